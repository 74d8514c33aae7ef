"""Moves one job on: reads its steps, asks for a plan, and stores it.

The plan is made outside any transaction, since it may have to clone a repository first.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from oddlane.jobs.bisect.sources import Sources
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.execution.shelf import Shelf
from oddlane.jobs.history.index import Index
from oddlane.jobs.queue.failures import failure_from
from oddlane.jobs.queue.fleet import RECENT_SECONDS, Need, Offer, live_runners
from oddlane.jobs.queue.jobs import finish, note_progress
from oddlane.jobs.queue.leases import give_up_if_hopeless, pause_after
from oddlane.jobs.queue.logs import about_job
from oddlane.jobs.queue.messages import Failure
from oddlane.jobs.queue.plans import make_plan
from oddlane.jobs.queue.plans.values import Plan, Situation, Step
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.queue.tasks import ANSWER, TASK, builds_for
from oddlane.jobs.queue.work import WORK
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import UNFINISHED_JOB, UNFINISHED_STEP, JobRow, StepRow, lock_queue

SEARCHES_KEPT = 32

log = logging.getLogger(__name__)


@dataclass
class _Remembered:
    """A search asks git and the index the same questions at every step."""

    sources: Sources
    alive: bool = True


class Planner:
    def __init__(self, database: Database, setup: Setup) -> None:
        self._database = database
        self._setup = setup
        self._searches: Shelf[_Remembered] = Shelf(SEARCHES_KEPT)

    def close(self) -> None:
        self._searches.close()

    def advance(self, job_id: int, attempt: int, calls: int) -> None:
        with about_job(job_id):
            plan = self._plan(job_id)
            with self._database.transaction() as session:
                lock_queue(session)
                job = session.get_one(JobRow, job_id)
                if job.attempt != attempt or job.state not in UNFINISHED_JOB:
                    return
                if isinstance(plan, Failure):
                    job.errors += 1
                    job.lease_until = pause_after(job.errors, self._setup.lease_seconds)
                    give_up_if_hopeless(session, job, plan, job.errors)
                else:
                    job.calls_served, job.lease_until, job.errors = calls, 0.0, 0
                    _store(session, job, plan)

    def _plan(self, job_id: int) -> Plan | Failure:
        try:
            with self._database.reading() as session:
                work = session.scalar(select(JobRow.work).filter_by(id=job_id))
                others = session.scalars(
                    select(StepRow.queue).where(StepRow.state.in_(UNFINISHED_STEP))
                ).all()
                situation = Situation(
                    steps=steps_of(session, job_id),
                    runners=live_runners(session, RECENT_SECONDS),
                    free_slots=partial(_free_slots, live_runners(session), list(others)),
                    catalogue=self._setup.catalogue,
                    sources=partial(self._sources, job_id),
                )
            return make_plan(WORK.validate_python(work), situation)
        except Exception as error:
            return failure_from(error)

    @contextmanager
    def _sources(self, job_id: int, python: Path | None, kernels: bool) -> Iterator[Sources]:
        @contextmanager
        def make() -> Iterator[_Remembered]:
            with Provider(self._setup.home) as provider:
                index = Index(self._setup.home.cache, provider.base(python, kernels).minor_version)
                yield _Remembered(Sources(provider, index))

        with self._searches.borrow(job_id, make) as remembered:
            # It remembers a host that was down too, so after a failure it is made anew.
            remembered.alive = False
            yield remembered.sources
            remembered.alive = True


def steps_of(session: Session, job_id: int) -> list[Step]:
    """Without its builds."""
    rows = select(StepRow).filter_by(job_id=job_id).options(undefer(StepRow.task), undefer(StepRow.answer))
    return [
        Step(
            name=row.name,
            task=TASK.validate_python(row.task),
            need=Need(queue=row.queue, hardware=row.hardware),
            answer=ANSWER.validate_python(row.answer) if row.answer else None,
        )
        for row in session.scalars(rows.where(StepRow.queue != "build").order_by(StepRow.id))
    ]


def _free_slots(runners: list[Offer], queued: list[str], need: Need) -> int:
    return sum(runner.slots[need.queue] for runner in runners if runner.meets(need)) - queued.count(
        need.queue
    )


def _store(session: Session, job: JobRow, plan: Plan) -> None:
    job.result = plan.result.model_dump(mode="json") if plan.result else None
    if job.state == "running":
        note_progress(job)
    if not plan.wanted:
        log.info("Done.")
        finish(session, job, "done")
        return
    built = set(session.scalars(select(StepRow.name).filter_by(job_id=job.id, queue="build")))
    for step in plan.wanted:
        builds = {build.digest(): build for build in builds_for(step.task)}
        for name in builds.keys() - built:
            session.add(_row(job, Step(name, builds[name], Need(queue="build")), []))
        built |= builds.keys()
        session.add(_row(job, step, list(builds)))


def _row(job: JobRow, step: Step, builds: list[str]) -> StepRow:
    task, need = step.task.model_dump(mode="json"), step.need.model_dump()
    return StepRow(job=job, name=step.name, task=task, builds=builds, created=time.time(), **need)
