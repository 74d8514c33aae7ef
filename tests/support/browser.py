"""The pages on a loopback port, and the system's Chromium to look at them."""

import shutil
import threading
from contextlib import contextmanager

import uvicorn
from playwright.sync_api import sync_playwright

from oddlane.bot.web.app import create_app, listen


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
