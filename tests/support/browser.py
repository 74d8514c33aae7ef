"""The pages on a loopback port, and the system's Chromium to look at them."""

import shutil
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from oddlane.bot.web.app import create_app, listen

expect.set_options(timeout=60_000)


@contextmanager
def serving(bot):
    with listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(bot, lambda: None), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "Chromium is not installed: run .ci/install/chromium.sh."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def follow(page, name, within="body"):
    page.locator(within).get_by_role("link", name=name).first.click()


@contextmanager
def visiting(browser, bot):
    """A tab that fails its test if it breaks the policy, throws, or asks another server for anything."""
    with serving(bot) as url, browser.new_context(base_url=url) as context:
        page, complaints = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", complaints.append)
        page.on(
            "console", lambda said: "Content Security Policy" in said.text and complaints.append(said.text)
        )
        page.on("request", lambda request: request.url.startswith(url) or complaints.append(request.url))
        yield page
    assert complaints == []
