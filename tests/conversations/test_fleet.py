"""End to end: real Redis and PostgreSQL, and a server, a beat and workers that are processes of their own."""

from contextlib import closing

import pytest
from sqlalchemy import select

from oddlane.bot.state.tables import MonitorRunRow
from oddlane.jobs.store.database import Database
from tests.support.fleet import Fleet
from tests.support.github.scene import Stage, marker, words
from tests.support.services import Postgres, Redis


@pytest.fixture
def stage(github, tmp_path):
    return Stage(github, tmp_path)


@pytest.fixture
def fleet(github, stage, tmp_path, warm_root):
    tables = {
        "projects.triton": {"clone": str(tmp_path / "no-history")},
        "bot": {"watch_seconds": 1},
        "runner": {},
    }
    settings = stage.settings(scripts="a", watch=True, comment_on_culprits=True, tables=tables).read_text()
    credentials = github.variables(app_key_file=tmp_path / "key.pem")
    with Redis() as redis, Postgres() as postgres:
        where = {"database_url": postgres.new_database(), "home": warm_root}
        with Fleet(tmp_path, redis.url, settings, credentials=credentials, **where) as fleet:
            fleet.worker("control", "control")
            fleet.worker("runner", "build,cpu")
            fleet.beat()
            github.webhook_url = fleet.server()
            yield fleet
            for secret in (github.webhook_secret, redis.password, postgres.password, *github.app_tokens):
                assert secret not in fleet.logs()


def ended(thread):
    return next((reply for reply in thread.replies if marker(reply)["state"] == "done"), None)


def has_seen_the_branch(database):
    with database.reading() as session:
        return session.scalar(select(MonitorRunRow.id))


def test_a_command_is_answered_and_a_bad_commit_is_blamed_with_nobody_asking(github, stage, fleet):
    issue = stage.repository.issue()
    command = (
        "/oddlane bisect nan/sort-keeps-values --project triton --good v3.3.1 --bad 3.5 --stop-at release"
    )
    github.comment(issue, command)
    answer = fleet.wait_until(lambda: ended(issue), seconds=800)
    assert marker(answer)["verdict"] == "found", answer.body
    assert words(answer).startswith("### `nan/sort-keeps-values` broke in triton `3.4.0`")

    with closing(Database(fleet.database_url)) as database:
        fleet.wait_until(lambda: has_seen_the_branch(database))
    sums = stage.sums
    sums.tidy()
    culprit = sums.set("Speed up a (#41)", a=2)
    pull = stage.repository.merged(41, culprit)
    sums.tidy()
    blame = fleet.wait_until(lambda: ended(pull))
    assert words(blame).startswith(f"### `a.py` broke in sums commit [`{culprit[:10]}`]")
    assert len(stage.repository.comments) == 3
