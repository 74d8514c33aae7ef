"""The scheduler, which serves the `control` queue. It has the database and runs no code under test.

Messages are stored as they come. One thread dispatches tasks, tells the bot of changed jobs, and starts a
thread for each job to plan and each periodic task that is due. Several schedulers may run at once.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.jobs.clock import SKEW_SECONDS
from oddlane.jobs.queue import leases, periodic, sweep
from oddlane.jobs.queue.claims import Claims
from oddlane.jobs.queue.dispatch import dispatch, unreceived
from oddlane.jobs.queue.fleet import Capabilities, live_workers
from oddlane.jobs.queue.jobs import Job, view
from oddlane.jobs.queue.logs import about_job, logged_failures
from oddlane.jobs.queue.messages import (
    CONTROL,
    Heartbeat,
    Lease,
    Message,
    Release,
    Signal,
    TaskReport,
    Transport,
    address_of,
)
from oddlane.jobs.queue.periodic import PeriodicTask
from oddlane.jobs.queue.planning import Planner
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, PeriodicRow, WorkerRow, lock_queue

PLANNERS = 4
NEWS_A_TURN = 20


@dataclass(frozen=True)
class Hooks:
    """The bot's callbacks, since the queue can't import the bot."""

    job_moved: Callable[[Session, Job], None] = lambda session, job: None
    """Called in the transaction that marks a change as reported. The job's end is reported exactly once."""
    periodic_tasks: Sequence[PeriodicTask] = ()


class Scheduler:
    def __init__(
        self,
        setup: Setup,
        database: Database,
        hooks: Hooks,
        transport: Transport,
        own: Capabilities | None = None,
    ) -> None:
        """`own` is the one worker that can be reached, where there is no broker."""
        self._database = database
        self._hooks = hooks
        self._transport = transport
        self._setup = setup
        self._own = own
        self._planner = Planner(database, setup)
        self._woken = threading.Event()
        self._stopping = False
        self._plans = Claims(JobRow, setup.lease_seconds, self._woken.set)
        self._periodic = Claims(PeriodicRow, setup.lease_seconds, self._woken.set)
        self._thread = threading.Thread(target=self._take_turns, name="oddlane-scheduler", daemon=True)

    def __enter__(self) -> Self:
        with self._locked() as session:
            periodic.register(session, self._hooks.periodic_tasks)
            periodic.request_prompt(session, self._hooks.periodic_tasks)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._woken.set()
        self._thread.join()
        self._periodic.wait()
        self._plans.wait()
        self._planner.close()

    def receive(self, message: Message) -> None:
        with logged_failures():
            if self._store(message):
                self._woken.set()

    def _store(self, message: Message) -> bool:
        """Stores a message. Returns whether to take a turn now, rather than at the next heartbeat."""
        match message:
            case Heartbeat():
                return self._take_heartbeat(message)
            case TaskReport():
                with about_job(message.lease.job), self._locked() as session:
                    leases.take_report(session, message, self._setup.lease_seconds)
                self._release(message.worker, [message.lease])
            case Signal(kind="wake"):
                with self._locked() as session:
                    periodic.request_prompt(session, self._hooks.periodic_tasks)
            case Signal(kind="beat"):
                with self._locked() as session:
                    return periodic.request_overdue(session, self._hooks.periodic_tasks, on_beat=True)
            case Signal(kind="sweep"):
                with self._locked() as session:
                    self._sweep(session)
        return True

    def _take_heartbeat(self, heartbeat: Heartbeat) -> bool:
        worker = heartbeat.capabilities.name
        with self._locked() as session:
            is_new = session.get(WorkerRow, worker) is None
            over = leases.take_heartbeat(session, heartbeat, self._setup.lease_seconds)
            lost = unreceived(session, heartbeat, since=time.time() - self._setup.heartbeat_seconds)
        self._release(worker, over)
        for assignment in lost:
            self._transport.send(address_of(worker, assignment.lease.queue), assignment)
        return is_new or heartbeat.leaving

    def _sweep(self, session: Session) -> None:
        hearing = sweep.was_up_for_a_lease(session, self._setup.lease_seconds)
        if hearing:
            sweep.requeue_expired(session)
        if self._own:
            sweep.mark_stranded(session, [self._own, *live_workers(session)], patience_seconds=0)
        elif hearing:
            sweep.mark_stranded(session, live_workers(session), self._setup.patience_seconds)

    def _release(self, worker: str, over: list[Lease]) -> None:
        for lease in over:
            self._transport.send(address_of(worker, lease.queue), Release(lease=lease))

    def _take_turns(self) -> None:
        next_heartbeat = 0.0
        while not self._stopping:
            self._woken.clear()
            with logged_failures():
                if time.monotonic() >= next_heartbeat:
                    next_heartbeat = time.monotonic() + self._setup.heartbeat_seconds
                    self._heartbeat()
                self._turn()
            self._woken.wait(next_heartbeat - time.monotonic())

    def _heartbeat(self) -> None:
        with self._locked() as session:
            self._plans.renew(session)
            self._periodic.renew(session)
            periodic.request_overdue(session, self._hooks.periodic_tasks, on_beat=False)
        self._transport.send(CONTROL, Signal(kind="sweep"))

    def _turn(self) -> None:
        with self._locked() as session:
            workers = [self._own] if self._own else live_workers(session)
            assignments = dispatch(session, workers, self._setup.lease_seconds)
            starts = self._claim(session)
            # No notification is delayed for longer than a lease, so a later time came from a wrong clock.
            now, longest = time.time(), self._setup.lease_seconds + SKEW_SECONDS
            due = (JobRow.news_at <= now) | (JobRow.news_at > now + longest)
            unreported = select(JobRow.id).where(due).order_by(JobRow.news_at)
            news = session.scalars(unreported.limit(NEWS_A_TURN)).all()
        for address, assignment in assignments:
            self._transport.send(address, assignment)
        for start in starts:
            start()
        for job_id in news:
            self._notify(job_id)
            self._woken.set()

    def _claim(self, session: Session) -> list[Callable[[], None]]:
        """Claims due jobs and periodic tasks. Returns the functions that start them after the commit."""
        starts: list[Callable[[], None]] = []
        jobs = select(JobRow).where(JobRow.state.in_(UNFINISHED_JOB)).order_by(JobRow.priority, JobRow.id)
        for job in self._plans.claim(session, jobs, most=PLANNERS):
            plan = partial(self._planner.advance, job.id, job.attempt, job.calls)
            starts.append(partial(self._plans.start, job.id, job.attempt, plan))
        ours = {periodic_task.name: periodic_task for periodic_task in self._hooks.periodic_tasks}
        for row in self._periodic.claim(
            session, select(PeriodicRow).where(PeriodicRow.name.in_(ours)), most=len(ours)
        ):
            run = partial(self._run_periodic, ours[row.name], row.attempt, row.calls)
            starts.append(partial(self._periodic.start, row.name, row.attempt, run))
        return starts

    def _run_periodic(self, periodic_task: PeriodicTask, attempt: int, calls: int) -> None:
        left_work = False
        with logged_failures():
            left_work = bool(periodic_task.run())
        with self._locked() as session:
            periodic.mark_served(session, periodic_task.name, attempt, calls)
            if left_work or periodic_task.on_beat:
                periodic.request_prompt(session, self._hooks.periodic_tasks)

    def _notify(self, job_id: int) -> None:
        with about_job(job_id), self._locked() as session:
            job = session.get_one(JobRow, job_id)
            if job.news_at is None:
                return
            # If the bot fails on this job, the call is retried later, and other jobs are not held up.
            job.news_at = time.time() + self._setup.lease_seconds
            with logged_failures(), session.begin_nested():
                job.news_at = None
                self._hooks.job_moved(session, view(session, job))
                periodic.request_prompt(session, self._hooks.periodic_tasks)

    @contextmanager
    def _locked(self) -> Iterator[Session]:
        with self._database.transaction() as session:
            lock_queue(session)
            yield session
