"""A visitor follows links in Chromium, after the real bot has seen a break, its fix and a wrong blame."""

import re
import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from oddlane.bot.handlers import one_shot, visibility
from tests.support.browser import follow, visiting
from tests.support.github import StandIn
from tests.support.github.scene import Scene
from tests.support.monitoring import land, revert


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    with StandIn(validate=False) as github, pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIRTUAL_ENV", sys.prefix)
        scene = Scene(github, tmp_path_factory.mktemp("life"), patch)
        try:
            yield play(scene)
        finally:
            scene.stop()


def play(scene):
    scene.start(scripts="abc", comment_on_culprits=True)
    visibility.ask_github(scene.bot)

    def night():
        one_shot.nightly_run(scene.bot, scene.service, lambda _: None)
        scene.settle()

    night()
    pull, culprit = land(scene, 41, a=2, b=2)
    _, blamed = land(scene, 42, c=2)
    night()
    fix = scene.sums.set("Fix a and b (#43)", a=1, b=1)
    revert(scene.sums, blamed, c=3)
    night()
    return SimpleNamespace(bot=scene.bot, pull=pull, culprit=culprit, blamed=blamed, fix=fix)


@pytest.fixture
def page(browser, told):
    with visiting(browser, told.bot) as page:
        page.goto("/")
        yield page


def test_a_fixed_regression_tells_its_whole_life(told, page):
    expect(page.locator("#projects")).to_contain_text(
        re.compile("sums.*Nightly run: .*a new failure", re.DOTALL)
    )
    follow(page, f"[fixed] a.py broke in sums commit {told.culprit[:10]}")

    life = page.locator("#life li")
    expect(life).to_contain_text(
        ["in a nightly run", "Speed up a and b (#41)", "acme/sums#41", told.fix[:10]]
    )
    (comment,) = told.pull.replies
    expect(life.nth(2).get_by_role("link")).to_have_attribute(
        "href", re.compile(f"/acme/sums/pull/41#issuecomment-{comment.id}$")
    )
    expect(page.get_by_text("Confidence that")).to_be_hidden()
    page.get_by_text("The original report").click()
    expect(page.get_by_text("Confidence that")).to_be_visible()

    follow(page, "b.py", "#cases")
    expect(page.locator("#rule")).to_contain_text("assert sums.b == 1")
    expect(page.locator("#regressions")).to_contain_text(f"Culprit: {told.culprit[:10]}")


def test_a_withdrawn_blame_is_withdrawn_on_every_page(told, page):
    follow(page, "Regressions", "nav")
    follow(page, "withdrawn 1")
    expect(page.locator("#regressions li")).to_contain_text([f"Blame withdrawn from {told.blamed[:10]}"])

    for link in ("[withdrawn] c.py", "Each probe, with its log"):
        follow(page, link)
        expect(page.locator("#report")).to_contain_text("it still fails after the revert")
        assert not re.search("culprit|%", page.locator("main").inner_text(), re.IGNORECASE)


def test_a_search_finds_a_regression_by_its_second_case_or_its_commit(told, page):
    follow(page, "Regressions", "nav")
    for label, typed in (("Search", f" {told.culprit[:8].upper()} #41"), ("Case", "b.py")):
        page.get_by_label("Search").clear()
        page.get_by_label(label).fill(typed)
        page.get_by_label("Project").select_option("sums")
        page.get_by_role("button", name="Search").click()
        expect(page.locator("#regressions li")).to_have_text([re.compile(r"\[fixed\] a.py broke")])


def test_the_jobs_say_what_each_found_and_a_fix_is_no_culprit(told, page):
    follow(page, "All jobs")
    expect(page.locator("#jobs")).to_contain_text(f"Culprit: {told.culprit[:10]}")
    expect(page.locator("#jobs")).not_to_contain_text("merge base")
    page.locator("li", has_text=f"Fix: {told.fix[:10]}").get_by_role("link").first.click()
    expect(page.locator(".probe.fix")).to_contain_text(told.fix[:10])
    assert "culprit" not in page.locator("main").inner_text()

    follow(page, "Jobs", "nav")
    page.locator("li", has_text="compared").get_by_role("link").last.click()
    expect(page.locator(".differences")).to_contain_text("b.py")
    expect(page.locator("main")).not_to_contain_text("merge base")


def test_a_red_cell_leads_to_its_result_and_a_name_to_its_case(page):
    follow(page, "Matrix", "nav")
    page.locator("td.FAIL a").click()
    expect(page.locator("li:target")).to_contain_text("c is 3")

    follow(page, "Cases", "nav")
    page.get_by_label("Search").fill("atomic_add masked")
    page.keyboard.press("Enter")
    follow(page, "masked/atomic-add-skips-masked-lanes")
    expect(page.locator("#rule p").first).to_contain_text("tl.atomic_add leaves masked lanes alone")
    expect(page.locator("#kernel")).to_have_text(
        re.compile(r"^@triton.jit\ndef accumulate.*offsets < n\)$", re.DOTALL)
    )
    expect(page.get_by_role("link", name="github.com/triton-lang/triton/pull/4971")).to_be_visible()


def test_a_forks_regression_links_to_the_pull_request_that_has_its_comment(browser, scene, watch):
    watch()
    merge = scene.repository.merged(7, scene.sums.set("From upstream (#4100)", a=2))
    scene.watch()
    visibility.ask_github(scene.bot)

    with visiting(browser, scene.bot) as page:
        page.goto("/regressions/1")
        expect(page.get_by_role("link", name="acme/sums#7")).to_have_attribute(
            "href", re.compile(f"/acme/sums/pull/7#issuecomment-{merge.replies[0].id}$")
        )
