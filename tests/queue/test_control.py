"""A real control worker and database. The test plays the runners, and so can lose or repeat any message."""

import threading
import time
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from oddlane.jobs.catalogue.report import CaseResult
from oddlane.jobs.catalogue.report import Report as CatalogueReport
from oddlane.jobs.queue import jobs
from oddlane.jobs.queue.control import Control
from oddlane.jobs.queue.fleet import Need, Offer
from oddlane.jobs.queue.hooks import Duty, Hooks
from oddlane.jobs.queue.jobs import Priority
from oddlane.jobs.queue.messages import (
    CONTROL,
    Failure,
    Order,
    Presence,
    Progress,
    Release,
    Report,
    Signal,
    seal,
    unseal,
)
from oddlane.jobs.queue.tasks import Catalogued
from oddlane.jobs.queue.work import CatalogueWork
from oddlane.jobs.store.database import Base
from tests.support.quick_jobs import BARE, find, script_work, submit
from tests.support.waiting import wait_until

on_both = pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
CPU = Offer(name="plain", slots={"cpu": 1}, cpu="x86_64 AVX2")
H100 = Offer(name="big", slots={"gpu": 1}, cpu="x86_64 AVX2", gpu="H100")
L4 = Offer(name="small", slots={"gpu": 1}, cpu="x86_64 AVX2", gpu="L4")
CASE = "nan/sort-keeps-values"


def answer(note="", outcomes=()):
    results = [CaseResult(case="repro.py", target="", kind="promise", outcome=each) for each in outcomes]
    return Catalogued(report=CatalogueReport(environment={"note": note}, results=results))


def on_cuda(variants=1, **more):
    return CatalogueWork(variants=(BARE,) * variants, select=(CASE,), targets=("cuda",), **more)


class World:
    """The post, the runners and the bot, around some control workers."""

    def __init__(self, database, setup_with, stack):
        self.database, self._setup_with, self._stack = database, setup_with, stack
        self.runners, self.orders, self.released, self.told = [], [], [], []
        self.ordered = []
        self.broker_is_up = True

    def start(self, *runners, duties=(), job_moved=None, **settings):
        hooks = Hooks(job_moved or (lambda _, job: self.told.append(job)), duties)
        self.control = Control(self._setup_with(**settings), self.database, hooks, self)
        self._stack.enter_context(self.control)
        for runner in runners:
            self.join(runner)

    def join(self, runner):
        self.runners.append(runner)
        self.control.receive(Presence(offer=runner))

    def send(self, address, message):
        if not self.broker_is_up:
            return
        message = unseal(seal(message))
        if address == CONTROL:
            for runner in self.runners:
                self.control.receive(Presence(offer=runner))
            self.control.receive(message)
        elif isinstance(message, Order):
            if message.lease not in self.ordered:
                self.orders.append((address, message))
            self.ordered.append(message.lease)
        elif isinstance(message, Release):
            self.released.append(message.lease)

    def submit(self, work, key="key", priority=Priority.PERSON):
        job_id = submit(self.database, work, key, priority)
        self.control.receive(Signal(kind="wake"))
        return job_id

    def next_order(self):
        wait_until(lambda: self.orders, pause=0.01)
        self.address, order = self.orders.pop(0)
        return order

    def report(self, lease, what=None):
        self.control.receive(Report(runner="any", lease=lease, answer=what or answer()))

    def job(self, job_id):
        return find(self.database, job_id)

    def hears(self, condition):
        return wait_until(lambda: next(filter(condition, self.told), None), pause=0.01)


@pytest.fixture
def world(database, setup_with):
    with ExitStack() as stack:
        yield World(database, setup_with, stack)


@on_both
def test_the_migrations_make_the_queues_tables(database):
    with database.engine.connect() as connection:
        ours = {"jobs", "steps", "runners", "duties", "queue_clock"}
        options = {"include_object": lambda thing, name, kind, *_: kind != "table" or name in ours}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), Base.metadata) == []


@on_both
def test_a_job_is_made_once_run_once_and_told_once(world):
    world.start(CPU)
    first, again = world.submit(script_work()), world.submit(script_work())
    lease = world.next_order().lease
    world.report(lease, answer("first"))
    world.report(lease, answer("repeated"))
    done = world.hears(lambda job: job.finished)
    assert (first, done.state, world.address) == (again, "done", "cpu.plain")
    assert [(run.hardware, run.report.environment["note"]) for run in done.result.runs] == [
        (CPU.cpu, "first")
    ]
    assert [job for job in world.told if job.finished] == [done]
    assert lease in world.released


@on_both
def test_a_lapsed_step_is_sent_again_and_the_old_attempt_counts_for_nothing(world):
    world.start(CPU, lease_seconds=1)
    job_id = world.submit(script_work())
    old, new = world.next_order().lease, world.next_order().lease
    world.broker_is_up = False
    assert (old.step, old.attempt + 1) == (new.step, new.attempt)
    world.report(old, answer("old"))
    world.report(new.model_copy(update={"secret": old.secret}), answer("wrong secret"))
    assert world.job(job_id).steps_done == 0
    world.report(new, answer("new"))
    assert world.hears(lambda job: job.finished).result.runs[0].report.environment["note"] == "new"


def test_an_order_that_never_arrived_is_repeated(world):
    world.start(CPU, lease_seconds=2)
    world.submit(script_work())
    lease = world.next_order().lease
    wait_until(lambda: world.ordered.count(lease) > 1)


def test_an_outage_of_the_broker_costs_no_lease(world):
    world.start(CPU, lease_seconds=1)
    world.submit(script_work())
    lease = world.next_order().lease
    world.broker_is_up = False
    time.sleep(1.5)
    world.control.receive(Signal(kind="sweep"))
    world.report(lease)
    assert world.hears(lambda job: job.finished).state == "done"


def test_a_person_goes_ahead_of_the_night_and_a_gpu_has_one_step_at_a_time(world):
    world.start(H100)
    night = world.submit(on_cuda(variants=2), "night", Priority.NIGHTLY)
    running = world.next_order().lease
    person = world.submit(on_cuda(), "person", Priority.PERSON)
    time.sleep(0.3)
    assert world.orders == []
    order = [running.job]
    for _ in range(2):
        world.report(running)
        running = world.next_order().lease
        order.append(running.job)
    assert order == [night, person, night]


def test_the_night_does_not_slip_in_between_a_persons_steps(world):
    world.start(CPU)
    person = world.submit(script_work(variants=(BARE, BARE), confirm=1), "person")
    lease = world.next_order().lease
    night = world.submit(script_work(), "night", Priority.NIGHTLY)
    order = []
    for outcome in ("pass", "fail", "pass", "fail"):
        world.report(lease, answer(outcomes=[outcome]))
        order.append((lease := world.next_order().lease).job)
    assert order == [person, person, person, night]


def test_a_job_stays_on_one_kind_of_gpu_and_says_when_that_has_gone(world):
    world.start(H100, L4, lease_seconds=1)
    world.submit(on_cuda(variants=2))
    world.report(world.next_order().lease)
    assert world.address == "gpu.big"
    world.runners.remove(H100)
    assert world.hears(lambda job: job.no_runner).no_runner == Need(queue="gpu", hardware="H100")
    assert {address for address, _ in world.orders} <= {"gpu.big"}
    world.orders.clear()
    world.join(H100.model_copy(update={"name": "another"}))
    world.report(world.next_order().lease)
    assert world.address == "gpu.another"
    assert world.hears(lambda job: job.finished).no_runner is None


def test_a_job_does_not_wait_for_a_runner_for_ever(world):
    world.start(CPU, lease_seconds=1, wait_hours=1e-5)
    world.submit(on_cuda())
    failed = world.hears(lambda job: job.finished)
    assert (failed.state, failed.problem) == ("failed", "No runner takes the gpu queue.")


def test_a_nightly_runs_on_each_kind_of_runner(world):
    world.start(CPU, H100, L4, H100.model_copy(update={"name": "twin"}))
    world.submit(CatalogueWork(variants=(BARE,), select=(CASE,), every_kind=True))
    orders = [world.next_order() for _ in range(3)]
    for order in orders:
        world.report(order.lease)
    assert sorted(order.task.targets for order in orders) == [("cuda",), ("cuda",), ("interpreter",)]
    assert {run.hardware for run in world.hears(lambda job: job.finished).result.runs} == {
        "H100",
        "L4",
        CPU.cpu,
    }


@on_both
def test_cancelling_releases_the_running_step(world):
    world.start(CPU)
    job_id = world.submit(script_work())
    lease = world.next_order().lease
    with world.database.transaction() as session:
        assert (jobs.cancel(session, job_id), jobs.cancel(session, job_id)) == (True, False)
    world.control.receive(Presence(offer=CPU, holding=(Progress(lease=lease),)))
    assert world.released == [lease]
    world.report(lease)
    assert world.hears(lambda job: job.finished).state == world.job(job_id).state == "cancelled"


@on_both
def test_a_machines_failure_is_tried_again_and_then_said(world):
    world.start(CPU, lease_seconds=1)
    world.submit(script_work())
    while not any(job.finished for job in world.told):
        wait_until(lambda: world.orders or any(job.finished for job in world.told))
        if world.orders:
            world.report(lease := world.next_order().lease, Failure(problem="The disk\0 is full."))
    assert lease.attempt >= 3
    assert (world.told[-1].state, world.told[-1].problem) == ("failed", "The disk is full.")


def test_retries_and_lapsed_leases_do_not_wait_for_a_clock_that_was_a_day_ahead(world, monkeypatch):
    now = time.time
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time", lambda: now() + 24 * 3600)
        world.start(CPU, lease_seconds=1)
        world.submit(script_work())
        world.report(world.next_order().lease, Failure(problem="No network."))
    retried, after_its_lease_lapsed = world.next_order(), world.next_order()
    assert (retried.lease.attempt, after_its_lease_lapsed.lease.attempt) == (2, 3)


def test_a_wrong_request_is_refused_at_once(world):
    world.start(CPU)
    world.submit(CatalogueWork(variants=(BARE,), select=("nan/sort-keeps-value",)))
    refused = world.hears(lambda job: job.finished)
    assert refused.refused
    assert f"Did you mean {CASE}?" in refused.problem


@on_both
def test_news_that_the_bot_fails_on_is_undone_and_told_again(world):
    def job_moved(session, job):
        if job.key == "key" and job.finished:
            jobs.submit(session, script_work(), f"follow-up {len(world.told)}")
            world.told.append(job)
            assert len(world.told) > 1

    world.start(CPU, job_moved=job_moved, lease_seconds=1)
    first = world.submit(CatalogueWork(variants=(BARE,), select=("no-such-case",)))
    assert world.job(world.next_order().lease.job).key == "follow-up 1"
    assert [job.id for job in world.told] == [first, first]


@on_both
def test_two_workers_and_two_beats_run_a_duty_once(world):
    nights, prompt = [], threading.Semaphore(0)
    duties = (
        Duty("night", 3600, lambda: nights.append(1), on_beat=True),
        Duty("outbox", 3600, prompt.release),
    )
    world.start(duties=duties)
    first = world.control
    world.start(duties=duties)
    assert prompt.acquire(timeout=60)
    assert nights == []
    for _ in range(10):
        first.receive(Signal(kind="beat"))
        world.control.receive(Signal(kind="beat"))
        time.sleep(0.02)
    assert wait_until(lambda: nights) == [1]


def test_a_slow_duty_holds_up_neither_another_nor_a_job(world):
    ended, flushed = threading.Event(), threading.Semaphore(0)
    world.start(CPU, duties=(Duty("fetch", 3600, ended.wait), Duty("outbox", 3600, flushed.release)))
    assert flushed.acquire(timeout=60)
    world.submit(script_work())
    world.next_order()
    assert flushed.acquire(timeout=60)
    ended.set()


def test_a_message_of_another_version_is_dropped_without_showing_it(caplog):
    assert unseal('{"version": 2, "message": {"secret": "made-up"}}') is None
    assert "same oddlane" in caplog.text
    assert "made-up" not in caplog.text
