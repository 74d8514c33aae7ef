"""Whatever stops the bot from testing a project is told in one issue, which is closed when it is over."""

import sqlite3

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import event

from oddlane.bot.web.app import create_app
from tests.support.monitoring import land, outage, regressions


def test_a_failed_fetch_is_told_once_and_the_old_head_is_not_tested(scene, watch):
    sums = scene.sums
    watch()
    web, tested = TestClient(create_app(scene.bot, lambda: None)), len(scene.jobs())
    away = sums.path.rename(scene.folder / "away")
    scene.watch()
    scene.watch()

    issue = outage(scene.repository)
    assert (issue.title, issue.state) == ("oddlane can't fully test sums", "open")
    assert "git can't fetch …/sums" in issue.body
    assert len(scene.jobs()) == tested
    health = web.get("/healthz")
    assert health.status_code == 200
    assert health.json() == {"status": "degraded", "projects_untested": 1, "posts_refused": 0}
    assert "oddlane_projects_untested 1.0" in web.get("/metrics").text

    away.rename(sums.path)
    scene.watch()
    assert (scene.repository.filed, issue.state) == ([issue], "closed")
    assert web.get("/healthz").json() == {"status": "ok"}


def test_one_script_of_several_stops_answering(scene, watch):
    (scene.folder / "b.py").write_text("import sums\nexit(125 if sums.b == 0 else sums.b - 1)\n")
    (scene.folder / "c.py").write_text("import sums\nblock = b'x' * (sums.c - 1) * 2**20\n")
    watch("abc", tables={"runner": {"lease_seconds": 4, "memory_gb": 0.3}})
    land(scene, 41, b=0)
    scene.watch()
    issue = outage(scene.repository)
    assert [name in issue.body for name in ("a.py", "b.py", "c.py")] == [False, True, False]

    land(scene, 51, c=1500)
    scene.watch()
    assert [name in issue.body for name in ("a.py", "b.py", "c.py")] == [False, True, True]
    assert (issue.state, regressions(scene.repository)) == ("open", [])

    land(scene, 61, b=1, c=1)
    scene.watch()
    assert (scene.repository.filed, issue.state) == ([issue], "closed")


@pytest.mark.slow
def test_a_search_that_the_machine_cuts_short_posts_its_range_and_narrows_it_later(scene, watch):
    # The first probe of the search, at the last good commit, runs out of memory.
    script = "import os, sums\nif 'TIGHT' in os.environ and sums.a == 1: b'x' * 2**31\nassert sums.a == 1\n"
    (scene.folder / "a.py").write_text(script)
    watch()
    scene.sums.tidy()
    pull, culprit = land(scene, 41, a=2)
    watch(tables={"runner": {"lease_seconds": 1, "memory_gb": 0.3}, "runner.variables": {"TIGHT": "1"}})
    (issue,) = regressions(scene.repository)
    assert issue.title.startswith("a.py changed between sums")
    assert "was interrupted" in outage(scene.repository).body

    scene.sums.tidy()
    watch()
    assert (regressions(scene.repository), pull.replies) == ([issue], [])
    assert issue.title == f"a.py broke in sums commit {culprit[:10]}"
    assert outage(scene.repository).state == "closed"


def test_health_is_not_ok_while_the_database_can_only_be_read(scene):
    scene.start()
    bot = scene.bot
    scene.stop()

    @event.listens_for(bot.database.engine, "connect")
    def read_only(connection: sqlite3.Connection, _):
        connection.execute("PRAGMA query_only=ON")

    web = TestClient(create_app(bot, lambda: None))
    assert [web.get(path).status_code for path in ("/metrics", "/healthz")] == [200, 503]
    bot.database.close()
