"""Timed runs have their machine alone, and stay on one worker."""

from pathlib import Path

import pytest
from sqlalchemy import select

from oddlane.jobs.model import Probe, ScriptTest
from oddlane.jobs.queue.dispatch import dispatch
from oddlane.jobs.queue.fleet import Capabilities
from oddlane.jobs.store.queue import TaskRow
from tests.support.quick_jobs import BARE, script_job, submit

pytestmark = pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)


def worker(name, boot):
    return Capabilities(name=name, slots={"cpu": 2}, cpu="any", boot=boot)


def add(database, job, figure=None, tasks=1):
    probe = Probe(variant=BARE, test=ScriptTest(path=Path(job), figure=figure), target=None)
    job_id = submit(database, script_job(), job)
    with database.transaction() as session:
        for _ in range(tasks):
            session.add(TaskRow(job_id=job_id, queue="cpu", payload=probe.model_dump(mode="json"), created=0))


def started(database, *workers, after_finishing=False):
    with database.transaction() as session:
        for task in session.scalars(select(TaskRow).filter_by(state="leased")) if after_finishing else ():
            task.state = "done"
        return [(str(sent.payload.test.path), address) for address, sent in dispatch(session, workers, 20)]


def test_a_timed_run_waits_for_an_idle_machine_and_then_has_it_alone(database):
    workers = worker("one", "machine"), worker("two", "machine")
    add(database, "running")
    assert started(database, *workers) == [("running", "cpu.one")]
    add(database, "timed", "time")
    add(database, "later", "registers", tasks=2)

    assert started(database, *workers) == []
    assert started(database, *workers, after_finishing=True) == [("timed", "cpu.one")]
    assert started(database, *workers) == []
    assert len(started(database, *workers, after_finishing=True)) == 2


def test_timed_runs_follow_each_other_on_one_worker_for_as_long_as_it_lives(database):
    one, two = worker("one", "first"), worker("two", "second")
    add(database, "timed", "metric:cost", tasks=3)
    add(database, "other")

    assert started(database, one, two) == [("timed", "cpu.one"), ("other", "cpu.two")]
    assert started(database, two, one, after_finishing=True) == [("timed", "cpu.one")]
    assert started(database, two, after_finishing=True) == [("timed", "cpu.two")]
