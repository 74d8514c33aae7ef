"""A control worker. It has the database and the bot's hooks, and runs no foreign code.

Messages are stored as they come. One thread then takes a turn: it dispatches steps, tells the bot the news,
and starts a thread for each job to plan and each duty that is due. Several control workers may run at once.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Self

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.jobs.clock import SKEW_SECONDS
from oddlane.jobs.queue import duties, leases, sweep
from oddlane.jobs.queue.chores import Chores
from oddlane.jobs.queue.dispatch import dispatch, unreceived
from oddlane.jobs.queue.failures import logged_failures
from oddlane.jobs.queue.fleet import Offer, live_runners
from oddlane.jobs.queue.hooks import Duty, Hooks
from oddlane.jobs.queue.jobs import view
from oddlane.jobs.queue.logs import about_job
from oddlane.jobs.queue.messages import (
    CONTROL,
    Lease,
    Message,
    Post,
    Presence,
    Release,
    Report,
    Signal,
    address_of,
)
from oddlane.jobs.queue.planning import Planner
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import UNFINISHED_JOB, DutyRow, JobRow, RunnerRow, lock_queue

PLANNERS = 4
NEWS_A_TURN = 20


class Control:
    def __init__(
        self, setup: Setup, database: Database, hooks: Hooks, post: Post, own: Offer | None = None
    ) -> None:
        """`own` is the one runner that can be reached, where there is no broker."""
        self._database = database
        self._hooks = hooks
        self._post = post
        self._setup = setup
        self._own = own
        self._planner = Planner(database, setup)
        self._stirred = threading.Event()
        self._stopping = False
        self._plans = Chores(JobRow, setup.lease_seconds, self._stirred.set)
        self._duties = Chores(DutyRow, setup.lease_seconds, self._stirred.set)
        self._thread = threading.Thread(target=self._take_turns, name="oddlane-control", daemon=True)

    def __enter__(self) -> Self:
        with self._locked() as session:
            duties.register(session, self._hooks.duties)
            duties.call_prompt(session, self._hooks.duties)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._stirred.set()
        self._thread.join()
        self._duties.wait()
        self._plans.wait()
        self._planner.close()

    def receive(self, message: Message) -> None:
        with logged_failures():
            if self._store(message):
                self._stirred.set()

    def _store(self, message: Message) -> bool:
        """Says whether it calls for a turn now. One comes with each heartbeat anyway."""
        match message:
            case Presence():
                return self._meet(message)
            case Report():
                with about_job(message.lease.job), self._locked() as session:
                    leases.take_report(session, message, self._setup.lease_seconds)
                self._release(message.runner, [message.lease])
            case Signal(kind="wake"):
                with self._locked() as session:
                    duties.call_prompt(session, self._hooks.duties)
            case Signal(kind="beat"):
                with self._locked() as session:
                    return duties.call_overdue(session, self._hooks.duties, on_beat=True)
            case Signal(kind="sweep"):
                with self._locked() as session:
                    self._sweep(session)
        return True

    def _meet(self, presence: Presence) -> bool:
        runner = presence.offer.name
        with self._locked() as session:
            is_new = session.get(RunnerRow, runner) is None
            over = leases.take_presence(session, presence, self._setup.lease_seconds)
            lost = unreceived(session, presence, since=time.time() - self._setup.heartbeat_seconds)
        self._release(runner, over)
        for order in lost:
            self._post.send(address_of(runner, order.lease.queue), order)
        return is_new or presence.leaving

    def _sweep(self, session: Session) -> None:
        hearing = sweep.heard_for_a_whole_lease(session, self._setup.lease_seconds)
        if hearing:
            sweep.put_back_lapsed(session)
        if self._own:
            sweep.mark_stranded(session, [self._own, *live_runners(session)], patience_seconds=0)
        elif hearing:
            sweep.mark_stranded(session, live_runners(session), self._setup.patience_seconds)

    def _release(self, runner: str, over: list[Lease]) -> None:
        for lease in over:
            self._post.send(address_of(runner, lease.queue), Release(lease=lease))

    def _take_turns(self) -> None:
        next_heartbeat = 0.0
        while not self._stopping:
            self._stirred.clear()
            with logged_failures():
                if time.monotonic() >= next_heartbeat:
                    next_heartbeat = time.monotonic() + self._setup.heartbeat_seconds
                    self._heartbeat()
                self._turn()
            self._stirred.wait(next_heartbeat - time.monotonic())

    def _heartbeat(self) -> None:
        with self._locked() as session:
            self._plans.renew(session)
            self._duties.renew(session)
            duties.call_overdue(session, self._hooks.duties, on_beat=False)
        self._post.send(CONTROL, Signal(kind="sweep"))

    def _turn(self) -> None:
        with self._locked() as session:
            runners = [self._own] if self._own else live_runners(session)
            orders = dispatch(session, runners, self._setup.lease_seconds)
            chores = self._claim_chores(session)
            # No news is put off for longer than a lease, so a later time was set by a wrong clock.
            now, longest = time.time(), self._setup.lease_seconds + SKEW_SECONDS
            due = (JobRow.news_at <= now) | (JobRow.news_at > now + longest)
            untold = select(JobRow.id).where(due).order_by(JobRow.news_at)
            news = session.scalars(untold.limit(NEWS_A_TURN)).all()
        for address, order in orders:
            self._post.send(address, order)
        for start in chores:
            start()
        for job_id in news:
            self._tell(job_id)
            self._stirred.set()

    def _claim_chores(self, session: Session) -> list[Callable[[], None]]:
        """What it returns starts them, once the claims are committed."""
        starts: list[Callable[[], None]] = []
        jobs = select(JobRow).where(JobRow.state.in_(UNFINISHED_JOB)).order_by(JobRow.priority, JobRow.id)
        for job in self._plans.claim(session, jobs, most=PLANNERS):
            plan = partial(self._planner.advance, job.id, job.attempt, job.calls)
            starts.append(partial(self._plans.start, job.id, job.attempt, plan))
        ours = {duty.name: duty for duty in self._hooks.duties}
        for row in self._duties.claim(session, select(DutyRow).where(DutyRow.name.in_(ours)), most=len(ours)):
            run = partial(self._do_duty, ours[row.name], row.attempt, row.calls)
            starts.append(partial(self._duties.start, row.name, row.attempt, run))
        return starts

    def _do_duty(self, duty: Duty, attempt: int, calls: int) -> None:
        left_work = False
        with logged_failures():
            left_work = bool(duty.run())
        with self._locked() as session:
            duties.mark_served(session, duty.name, attempt, calls)
            if left_work or duty.on_beat:
                duties.call_prompt(session, self._hooks.duties)

    def _tell(self, job_id: int) -> None:
        with about_job(job_id), self._locked() as session:
            job = session.get_one(JobRow, job_id)
            if job.news_at is None:
                return
            # A fault in the bot's wording of one job must neither lose that news nor hold up the others'.
            job.news_at = time.time() + self._setup.lease_seconds
            with logged_failures(), session.begin_nested():
                job.news_at = None
                self._hooks.job_moved(session, view(session, job))
                duties.call_prompt(session, self._hooks.duties)

    @contextmanager
    def _locked(self) -> Iterator[Session]:
        with self._database.transaction() as session:
            lock_queue(session)
            yield session
