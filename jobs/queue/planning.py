"""Decides a job's next tasks from the results so far, and stores them.

Planning can be repeated at any time. It happens outside any transaction, since it may clone a repository.
"""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.jobs.bisect import driver
from oddlane.jobs.bisect.driver import Wanted
from oddlane.jobs.bisect.evidence import Probed
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UnableError
from oddlane.jobs.execution.pool import Pool
from oddlane.jobs.history.index import Index
from oddlane.jobs.model import Probe, ProbeResult, is_timed
from oddlane.jobs.queue.catalogue import plan_catalogue
from oddlane.jobs.queue.fleet import Fleet, Requirements
from oddlane.jobs.queue.fuzzing import plan_fuzz
from oddlane.jobs.queue.jobs import finish, note_progress
from oddlane.jobs.queue.leases import fail_if_final, pause_after
from oddlane.jobs.queue.logs import about_job, failure_from
from oddlane.jobs.queue.messages import Failure
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.queue.specs import SPEC, BisectionJob, CatalogueJob, CheckJob, FuzzJob, JobResult, ToolJob
from oddlane.jobs.queue.tasks import Task, Unusable, builds_for, tasks_of
from oddlane.jobs.queue.tools import plan_tool
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, TaskRow, lock_queue

SEARCHES_KEPT = 32

Plan = tuple[Sequence[Task], JobResult | None]
"""The tasks to run next, and the result so far. With no tasks, the job is done."""

log = logging.getLogger(__name__)


@dataclass
class _Cached:
    """Kept between plans, since a bisection repeats its look-ups at every step."""

    lookups: Lookups
    alive: bool = True


class Planner:
    def __init__(self, database: Database, setup: Setup) -> None:
        self._database = database
        self._setup = setup
        self._searches: Pool[_Cached] = Pool(SEARCHES_KEPT)

    def close(self) -> None:
        self._searches.close()

    def advance(self, job_id: int, attempt: int, calls: int) -> None:
        with about_job(job_id):
            plan: Plan | Failure
            try:
                plan = self._plan(job_id)
            except Exception as error:
                plan = failure_from(error)
            with self._database.transaction() as session:
                lock_queue(session)
                job = session.get_one(JobRow, job_id)
                if job.attempt != attempt or job.state not in UNFINISHED_JOB:
                    return
                if isinstance(plan, Failure):
                    job.errors += 1
                    job.lease_until = pause_after(job.errors, self._setup.lease_seconds)
                    fail_if_final(session, job, plan, job.errors)
                else:
                    job.calls_served, job.lease_until, job.errors = calls, 0.0, 0
                    _store(session, job, *plan)

    def _plan(self, job_id: int) -> Plan:
        with self._database.reading() as session:
            spec = SPEC.validate_python(session.scalar(select(JobRow.spec).filter_by(id=job_id)))
            tasks, fleet = tasks_of(session, job_id), Fleet(session, self._setup.catalogue)
        match spec:
            case BisectionJob():
                with self._lookups(job_id, spec.request) as lookups:
                    return plan_bisection(spec, tasks, fleet, lookups)
            case CatalogueJob():
                return plan_catalogue(spec, tasks, fleet)
            case CheckJob():
                return plan_check(spec, tasks, fleet)
            case ToolJob():
                return plan_tool(spec, tasks, fleet)
            case FuzzJob():
                return plan_fuzz(spec, tasks, fleet, self._setup.subject_seconds)

    @contextmanager
    def _lookups(self, job_id: int, request: Request) -> Iterator[Lookups]:
        @contextmanager
        def make() -> Iterator[_Cached]:
            with Provider(self._setup.home) as provider:
                base = provider.base(request.python, request.project.kernels)
                yield _Cached(Lookups(provider, Index(self._setup.home.cache, base.minor_version)))

        with self._searches.borrow(job_id, make) as cached:
            # It also remembers that a host was down, so it is discarded after a failure.
            cached.alive = False
            yield cached.lookups
            cached.alive = True


def plan_bisection(spec: BisectionJob, tasks: Sequence[Task], fleet: Fleet, lookups: Lookups) -> Plan:
    """Plans as many probes at once as there are free workers."""
    request, table = spec.request, [*map(_probed, tasks)]
    project, target = request.project, request.target
    if table:
        # Workers come and go, but a search keeps its target, its hardware and its wheel feed.
        first, requirements = table[0][0], tasks[0].requirements
        tested = (source.project for source in first.variant.sources)
        project, target = next((each for each in tested if each.name == project.name), project), first.target
    else:
        if request.needs_a_target:
            target = target or fleet.default_target(request.test, project, spec.hardware)
        requirements = fleet.requirements_for(target, spec.hardware)
        if requirements.queue == "gpu":
            with suppress(UnableError):
                project = lookups.on_a_gpu(project, fleet.driver)
    request = request.model_copy(update={"target": target, "project": project})
    workers, builders = (max(1, fleet.free(each)) for each in (requirements, Requirements(queue="build")))
    if is_timed(request.test):
        workers = builders = 1
    step = driver.step(request, table, lookups, width=workers)
    # Builds take minutes and runs take seconds, so the number of builders counts where there are builds.
    if builders != workers and isinstance(step, Wanted) and builds_for(step.probes[0]):
        step = driver.step(request, table, lookups, width=builders)
    if isinstance(step, Wanted):
        return [Task(probe, requirements) for probe in step.probes], step.so_far
    return [], step


def plan_check(spec: CheckJob, tasks: Sequence[Task], fleet: Fleet) -> Plan:
    """The base is checked only if there are findings to compare, and on the same hardware."""
    match [task.result for task in tasks]:
        case [CheckResult() as result] if spec.base and result.findings and not result.problem:
            return [
                Task(tasks[0].payload.model_copy(update={"variant": spec.base}), tasks[0].requirements)
            ], None
        case [CheckResult() as result]:
            return [], result
        case [CheckResult() as result, base]:
            return [], result.since_run(base if isinstance(base, CheckResult) else CheckResult())
        case [Unusable(reason=reason)]:
            return [], CheckResult(problem=reason)
    target = spec.target or fleet.default_target(spec.test, None, None)
    return [Task(spec.model_copy(update={"target": target}), fleet.requirements_for(target, None))], None


def _probed(task: Task) -> Probed:
    assert isinstance(task.payload, Probe)
    assert isinstance(task.result, ProbeResult)
    return task.payload, task.result


def _store(session: Session, job: JobRow, tasks: Sequence[Task], result: JobResult | None) -> None:
    job.result = result.model_dump(mode="json") if result else None
    if job.state == "running":
        note_progress(job)
    if not tasks:
        log.info("Done.")
        finish(session, job, "done")
        return
    built = set(session.scalars(select(TaskRow.build_key).filter_by(job_id=job.id, queue="build")))
    for task in tasks:
        builds = {build.digest(): build for build in builds_for(task.payload)}
        for key in builds.keys() - built:
            session.add(_row(job, Task(builds[key], Requirements(queue="build")), build_key=key))
        built |= builds.keys()
        session.add(_row(job, task, builds=list(builds)))


def _row(job: JobRow, task: Task, **columns: object) -> TaskRow:
    payload, requirements = task.payload.model_dump(mode="json"), task.requirements.model_dump()
    return TaskRow(job=job, payload=payload, created=time.time(), **requirements, **columns)
