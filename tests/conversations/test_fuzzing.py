"""Fuzzing a fork of Triton, with real Redis and two runners that are processes of their own."""

import re
from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.visibility import ask_github
from oddlane.bot.settings.load import load
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import JobRow, TaskRow
from tests.support.browser import follow, visiting
from tests.support.fleet import Fleet
from tests.support.fork import RELEASE, Fork
from tests.support.github.scene import marker, toml, words
from tests.support.services import Redis

pytestmark = pytest.mark.slow
MINUTES = 0.4
OLD, NEW = "fuzz-interpreter-ceil.py", "fuzz-interpreter-floor.py"


@pytest.fixture
def world(github, tmp_path, warm_root, with_triton, oddlane, monkeypatch):
    fork, repository = Fork(tmp_path / "fork", with_triton(RELEASE)), github.repository("acme/triton")
    tables = {
        "projects.triton": fork.table(comment_on_culprits=True, pull_requests=False),
        "nightly": {"fuzz_minutes": MINUTES},
        "runner": {"memory_gb": 5},  # Room for one fuzzing process each.
    }
    with (
        Redis() as redis,
        Fleet(tmp_path, redis.url, toml(tables), home=warm_root, credentials=github.variables()) as fleet,
    ):
        for name, queues in {"control": "control", "one": "cpu", "two": "cpu"}.items():
            fleet.worker(name, queues)
        fleet.wait_for_runners(2)
        variables = {"ODDLANE_BROKER_URL": redis.url, "ODDLANE_DATABASE_URL": fleet.database_url}

        def night():
            ran = oddlane("nightly", "--config", "oddlane.toml", "--json", **variables, **github.variables())
            (project,) = ran.json["projects"]
            assert project["problems"] == []
            found = {each["case"]: each["last_good"] for each in project["fuzzing"]["findings"]}
            # Any night may also meet one of the release's real faults, which must count as old.
            assert not any(found.pop(case) for case in found.keys() - {OLD, NEW})
            return ran.status, found

        for name, value in github.variables().items():
            monkeypatch.setenv(name, str(value))
        with closing(Database(fleet.database_url)) as database:
            bot = Bot(load(tmp_path / "oddlane.toml"), database)
            yield SimpleNamespace(fork=fork, repository=repository, fleet=fleet, night=night, bot=bot)


@pytest.mark.timeout(2400)
def test_an_old_fault_is_recorded_a_regression_is_posted_and_the_fix_of_each_is_noticed(world, browser):
    fork, repository = world.fork, world.repository

    assert world.night() == (0, {OLD: None})
    assert (repository.filed, repository.comments) == ([], [])
    with world.bot.database.reading() as session:
        campaigns = select(TaskRow).join(JobRow).where(JobRow.kind == "fuzz").order_by(TaskRow.id).limit(2)
        ran = [(task.worker, task.payload["request"]["seed"]) for task in session.scalars(campaigns)]
    assert [len(set(each)) for each in zip(*ran, strict=True)] == [2, 2]

    culprit = fork.with_faults("Speed up floor (#41)", "ceil", "floor")
    pull = repository.merged(41, culprit)
    assert world.night() == (1, {NEW: fork.first})
    (comment,) = pull.replies
    assert words(comment).startswith(f"### `{NEW}` broke in triton commit [`{culprit[:10]}`]")
    assert "tl.floor(" in comment.body
    assert repository.filed == []

    with visiting(browser, world.bot) as page:
        assert NEW not in page.goto("/regressions").text() + page.goto("/jobs").text()
        ask_github(world.bot)
        assert "oddlane_findings_open 1.0" in page.goto("/metrics").text()
        page.goto("/")
        expect(page.locator("#projects")).to_contain_text(re.compile("Fuzzing: .*a new failure", re.DOTALL))
        follow(page, "Regressions", "nav")
        expect(page.locator("#regressions li")).to_contain_text([f"Culprit: {culprit[:10]}", "old fault"])
        follow(page, f"{OLD} fails in triton")
        expect(page.locator("#script")).to_contain_text("tl.ceil(")
        follow(page, "That night's fuzzing")
        follow(page, OLD, "#report")
        expect(page.locator("#rule")).to_contain_text("tl.ceil(")

    fix = fork.with_faults("Round again (#42)")
    assert world.night() == (0, {})
    assert marker(comment)["since"] == "fixed"
    assert (repository.filed, repository.comments) == ([], [comment])
    with visiting(browser, world.bot) as page:
        ask_github(world.bot)
        page.goto("/regressions?state=fixed")
        expect(page.locator("#regressions li")).to_contain_text([f"Fixed by triton {fix[:10]}"] * 2)


def test_a_pull_request_hears_only_of_what_its_head_gets_wrong_and_its_base_right(github, world):
    fork = world.fork
    github.webhook_url = world.fleet.server()
    fork.switch("topic", "main")
    pull = world.repository.pull_request(fork.with_faults("Speed up floor", "ceil", "floor"), fork.first)
    fork.switch("main")

    github.comment(pull, f"/oddlane fuzz --minutes {MINUTES} --seed 1")
    world.fleet.wait_until(lambda: any(marker(each)["state"] == "done" for each in pull.replies), 800)

    (reply,) = pull.replies
    assert marker(reply)["verdict"] == "fail", reply.body
    assert words(reply).startswith("### 1 new failure")
    assert "`interpreter/floor`" in reply.body
    assert "tl.floor(" in reply.body
    assert "interpreter/ceil" not in reply.body
    assert "Left out: 1 finding" in reply.body
