"""What only a browser can show: the script, the form, the policy and the layout."""

import time

import pytest
from playwright.sync_api import expect

from oddlane.jobs.store.queue import JobRow
from tests.support import year
from tests.support.browser import chromium, serving
from tests.support.story import TOKEN

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, bot):
    """It fails its test if it breaks the policy, throws, or asks another server for anything."""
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


@pytest.fixture
def search(bot):
    with bot.database.transaction() as session:
        return year.begin_search(session, "nan/sort-keeps-values", time.time())


def test_a_page_follows_its_search_to_the_end_and_keeps_a_log_open(bot, page, search):
    page.goto(f"/jobs/{search}")
    expect(page.locator(".probe.pending")).to_contain_text("under way")
    page.locator(".probe.unknown summary").click()

    with bot.database.transaction() as session:
        year.end_search(bot, session, search)

    expect(page.locator(".probe.culprit")).to_contain_text(year.commit(year.CULPRIT)[:10])
    expect(page.get_by_text("The control kernel doesn't compile.")).to_be_visible()
    expect(page.locator(".diff .added").last).to_contain_text("arith.maxnumf")
    expect(page).to_have_title(f"Job {search}: found · oddlane")
    track, ring = (page.locator(f"svg .{part}").bounding_box() for part in ("track", "ring"))
    across = (ring["x"] + ring["width"] / 2 - track["x"]) / track["width"]
    assert across == pytest.approx(year.CULPRIT / (year.COMMITS - 1), abs=0.01)


def test_a_link_to_a_private_job_leads_through_the_login_and_back(bot, page, search):
    with bot.database.transaction() as session:
        job = session.get_one(JobRow, search)
        request = job.spec["request"]
        job.spec = job.spec | {"request": request | {"project": {"name": "vault"}}}

    assert page.goto(f"/jobs/{search}").status == 404
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("between vault")

    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("#running")).to_contain_text("Nothing is running.")


def test_every_page_fits_a_phone_and_has_a_dark_side(bot, page, search):
    with bot.database.transaction() as session:
        year.end_search(bot, session, search)
        for night in range(20):
            results = {"cpu": [year.result("nan/" + "long" * 30, "cuda", "fail")]}
            run = year.store_run(bot, session, results, when=time.time() - night * year.DAY)
    page.set_viewport_size({"width": 360, "height": 700})

    for path in ("/", f"/jobs/{search}", f"/jobs/{run}", "/login", "/matrix"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    expect(page.locator("thead a").last).to_be_in_viewport()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
