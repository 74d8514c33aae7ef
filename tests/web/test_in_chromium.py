"""What only a browser can show: the script, the form, the policy and the layout."""

import time

import pytest
from playwright.sync_api import expect

from oddlane.jobs.projects import Project
from tests.support import year
from tests.support.browser import visiting
from tests.support.story import TOKEN


@pytest.fixture
def page(browser, bot):
    with visiting(browser, bot) as page:
        yield page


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


def test_a_page_says_when_it_is_stale_and_keeps_the_focus(bot, page, search):
    page.clock.install()
    page.goto(f"/jobs/{search}")
    status, log = page.get_by_role("status"), page.get_by_role("link", name="All logs as text")

    page.locator("h1").select_text()
    page.clock.run_for(2000)
    expect(status).to_contain_text("paused while text is selected")
    page.context.set_offline(True)
    page.evaluate("getSelection().empty()")
    page.clock.run_for(2000)
    expect(status).to_contain_text("The server doesn't answer")

    log.focus()
    with bot.database.transaction() as session:
        year.end_search(bot, session, search)
    page.context.set_offline(False)
    page.clock.run_for(2000)
    expect(page.locator(".probe.culprit")).to_be_visible()
    expect(log).to_be_focused()
    expect(status).to_be_empty()


def test_a_login_from_a_private_page_or_the_top_bar_leads_back(bot, page, monkeypatch):
    monkeypatch.setattr(year, "TRITON", Project(name="vault"))
    with bot.database.transaction() as session:
        search = year.begin_search(session, "nan/a", time.time())

    assert page.goto(f"/jobs/{search}").status == 404
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("between vault")

    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("#running")).to_contain_text("Nothing is running.")

    page.goto("/jobs?kind=bisection")
    page.locator("nav").get_by_role("link", name="Sign in").click()
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page).to_have_url("/jobs?kind=bisection")
    expect(page.locator("#jobs")).to_contain_text("between vault")


def test_every_page_fits_a_phone_and_has_a_dark_side(bot, page, search):
    with bot.database.transaction() as session:
        year.end_search(bot, session, search)
        for night in range(20):
            results = {"cpu": [year.result("nan/" + "long" * 30, "cuda", "fail")]}
            run = year.store_run(bot, session, results, when=time.time() - night * year.DAY)
    page.set_viewport_size({"width": 360, "height": 700})

    lists = ("/", "/regressions", "/cases", "/jobs", "/login")
    for path in (
        *lists,
        "/regressions/1",
        "/cases/nan/" + "long" * 30,
        f"/jobs/{search}",
        f"/jobs/{run}",
        "/matrix",
    ):
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    expect(page.locator("thead a").last).to_be_in_viewport()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
