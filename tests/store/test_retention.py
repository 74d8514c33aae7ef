"""Old logs and old builds go. Reports, the matrix and links stay."""

import os
import time

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from oddlane.bot.handlers import retention
from oddlane.bot.web.app import create_app
from oddlane.jobs.model import Build
from oddlane.jobs.projects import TRITON
from oddlane.jobs.queue.artefacts import Artefacts
from oddlane.jobs.queue.tasks import BuildTask, Built
from oddlane.jobs.store.database import Base
from oddlane.jobs.store.queue import TaskRow
from tests.support import year
from tests.support.year import DAY


def everything_stored(bot):
    """But the regressions, whose posts are written anew from them for as long as they stand."""
    tables = [table for name, table in Base.metadata.tables.items() if name != "regressions"]
    with bot.database.reading() as session:
        return str([tuple(row) for table in tables for row in session.execute(select(table))])


def finished_jobs(bot, days_ago):
    when = time.time() - days_ago * DAY
    with bot.database.transaction() as session:
        year.end_search(bot, session, search := year.begin_search(session, "nan/a", when))
        return search, year.store_run(
            bot, session, {"cpu": [year.result("nan/a", "cuda", "fail")]}, when=when
        )


def test_an_old_job_loses_its_logs_and_keeps_its_report(tmp_path):
    bot = year.bot_on(f"sqlite:///{tmp_path}/db", tmp_path)
    web = TestClient(create_app(bot, lambda: None))
    search, run = finished_jobs(bot, days_ago=91)
    assert "Traceback" in everything_stored(bot)

    retention.apply(bot)

    assert "Traceback" not in everything_stored(bot)
    page = web.get(f"/jobs/{search}").text
    for kept in ("its logs have been removed", "arith.maxnumf", "fails 3 of 3 runs", "oddlane bisect nan/a"):
        assert kept in page
    assert year.WRONG in web.get(f"/jobs/{run}").text
    assert year.WRONG in web.get("/matrix").text


@pytest.mark.parametrize(("days_ago", "table"), [(89, {}), (9000, {"log_days": float("inf")})])
def test_what_is_young_enough_or_still_running_is_untouched(tmp_path, days_ago, table):
    bot = year.bot_on(f"sqlite:///{tmp_path}/db", tmp_path, {"retention": table})
    finished_jobs(bot, days_ago)
    with bot.database.transaction() as session:
        year.begin_search(session, "nan/b", time.time() - 200 * DAY)
    before = everything_stored(bot)

    retention.apply(bot)

    assert everything_stored(bot) == before


def test_only_our_own_old_and_unwanted_archives_are_removed(tmp_path):
    folder = tmp_path / "store"
    bot = year.bot_on(f"sqlite:///{tmp_path}/db", tmp_path, {"runner": {"artefacts": str(folder)}})
    retention.apply(bot)  # Before the store exists.
    store, names = Artefacts(str(folder), tmp_path / "scratch"), {}
    for name in ("old", "wanted", "young"):
        (tmp_path / name / name).mkdir(parents=True)
        names[name] = store.put(tmp_path / name)
    (folder / "backup.tar.gz").touch()
    (folder / f"{'0' * 64}.tar.gz.1234abcd").touch()
    for file in folder.iterdir():
        age = 13 * DAY if file.name.startswith(names["young"]) else 15 * DAY
        os.utime(file, (time.time() - age,) * 2)
    task = BuildTask(build=Build(project=TRITON, commit=year.commit(0)), python=None, kernels=True)
    with bot.database.transaction() as session:
        running = year.begin_search(session, "nan/a", time.time() - 15 * DAY)
        built = Built(task=task, artefact=names["wanted"]).model_dump(mode="json")
        session.add(
            TaskRow(
                job_id=running,
                build_key="b",
                queue="build",
                state="done",
                payload={},
                result=built,
                created=0,
            )
        )

    retention.apply(bot)

    kept = {"backup.tar.gz", f"{names['wanted']}.tar.gz", f"{names['young']}.tar.gz"}
    assert {file.name for file in folder.iterdir()} == kept
