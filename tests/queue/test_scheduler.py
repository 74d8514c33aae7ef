"""A real control worker and database. The test plays the runners, and so can lose or repeat any message."""

import threading
import time
from contextlib import ExitStack

import pytest

from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.queue import jobs
from oddlane.jobs.queue.fleet import Capabilities, Requirements
from oddlane.jobs.queue.jobs import Priority
from oddlane.jobs.queue.messages import (
    CONTROL,
    Assignment,
    Failure,
    Heartbeat,
    Progress,
    Release,
    Signal,
    TaskReport,
    decode,
)
from oddlane.jobs.queue.periodic import PeriodicTask
from oddlane.jobs.queue.scheduler import Hooks, Scheduler
from oddlane.jobs.queue.specs import CatalogueJob
from tests.support.quick_jobs import BARE, find, script_job, submit
from tests.support.waiting import wait_until

on_both = pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
CPU = Capabilities(name="plain", slots={"cpu": 1}, cpu="x86_64 AVX2")
H100 = Capabilities(name="big", slots={"gpu": 1}, cpu="x86_64 AVX2", gpu="H100")
L4 = Capabilities(name="small", slots={"gpu": 1}, cpu="x86_64 AVX2", gpu="L4")
CASE = "nan/sort-keeps-values"


def suite_result(note="", outcomes=()):
    results = [CaseResult(case="repro.py", target="", kind="promise", outcome=each) for each in outcomes]
    return Report(environment={"note": note}, results=results)


def on_cuda(variants=1, **more):
    return CatalogueJob(variants=(BARE,) * variants, select=(CASE,), targets=("cuda",), **more)


class World:
    """The post, the runners and the bot, around some control workers."""

    def __init__(self, database, setup_with, stack):
        self.database, self._setup_with, self._stack = database, setup_with, stack
        self.workers, self.assignments, self.released, self.told = [], [], [], []
        self.ordered = []
        self.broker_is_up = True

    def start(self, *workers, periodic_tasks=(), job_moved=None, **settings):
        hooks = Hooks(job_moved or (lambda _, job: self.told.append(job)), periodic_tasks)
        self.scheduler = Scheduler(self._setup_with(**settings), self.database, hooks, self)
        self._stack.enter_context(self.scheduler)
        for worker in workers:
            self.join(worker)

    def join(self, worker):
        self.workers.append(worker)
        self.scheduler.receive(Heartbeat(capabilities=worker))

    def send(self, address, message):
        if not self.broker_is_up:
            return
        message = decode(message.model_dump_json())
        if address == CONTROL:
            for worker in self.workers:
                self.scheduler.receive(Heartbeat(capabilities=worker))
            self.scheduler.receive(message)
        elif isinstance(message, Assignment):
            if message.lease not in self.ordered:
                self.assignments.append((address, message))
            self.ordered.append(message.lease)
        elif isinstance(message, Release):
            self.released.append(message.lease)

    def submit(self, spec, key="key", priority=Priority.PERSON):
        job_id = submit(self.database, spec, key, priority)
        self.scheduler.receive(Signal(kind="wake"))
        return job_id

    def next_order(self):
        wait_until(lambda: self.assignments, pause=0.01)
        self.address, assignment = self.assignments.pop(0)
        return assignment

    def report(self, lease, what=None):
        self.scheduler.receive(TaskReport(worker="any", lease=lease, result=what or suite_result()))

    def job(self, job_id):
        return find(self.database, job_id)

    def hears(self, condition):
        return wait_until(lambda: next(filter(condition, self.told), None), pause=0.01)


@pytest.fixture
def world(database, setup_with):
    with ExitStack() as stack:
        yield World(database, setup_with, stack)


@on_both
def test_a_job_is_made_once_run_once_and_told_once(world):
    world.start(CPU)
    first, again = world.submit(script_job()), world.submit(script_job())
    lease = world.next_order().lease
    world.report(lease, suite_result("first"))
    world.report(lease, suite_result("repeated"))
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
    job_id = world.submit(script_job())
    old, new = world.next_order().lease, world.next_order().lease
    world.broker_is_up = False
    assert (old.task, old.attempt + 1) == (new.task, new.attempt)
    world.report(old, suite_result("old"))
    world.report(new.model_copy(update={"secret": old.secret}), suite_result("wrong secret"))
    assert world.job(job_id).tasks_done == 0
    world.report(new, suite_result("new"))
    assert world.hears(lambda job: job.finished).result.runs[0].report.environment["note"] == "new"


def test_an_order_that_never_arrived_is_repeated(world):
    world.start(CPU, lease_seconds=2)
    world.submit(script_job())
    lease = world.next_order().lease
    wait_until(lambda: world.ordered.count(lease) > 1)


def test_an_outage_of_the_broker_costs_no_lease(world):
    world.start(CPU, lease_seconds=1)
    world.submit(script_job())
    lease = world.next_order().lease
    world.broker_is_up = False
    time.sleep(1.5)
    world.scheduler.receive(Signal(kind="sweep"))
    world.report(lease)
    assert world.hears(lambda job: job.finished).state == "done"


def test_a_person_goes_ahead_of_the_night_and_a_gpu_has_one_step_at_a_time(world):
    world.start(H100)
    night = world.submit(on_cuda(variants=2), "night", Priority.NIGHTLY)
    running = world.next_order().lease
    person = world.submit(on_cuda(), "person", Priority.PERSON)
    time.sleep(0.3)
    assert world.assignments == []
    assignment = [running.job]
    for _ in range(2):
        world.report(running)
        running = world.next_order().lease
        assignment.append(running.job)
    assert assignment == [night, person, night]


def test_the_night_does_not_slip_in_between_a_persons_steps(world):
    world.start(CPU)
    person = world.submit(script_job(variants=(BARE, BARE), confirm=1), "person")
    lease = world.next_order().lease
    night = world.submit(script_job(), "night", Priority.NIGHTLY)
    assignment = []
    for outcome in ("pass", "fail", "pass", "fail"):
        world.report(lease, suite_result(outcomes=[outcome]))
        assignment.append((lease := world.next_order().lease).job)
    assert assignment == [person, person, person, night]


def test_a_job_stays_on_one_kind_of_gpu_and_says_when_that_has_gone(world):
    world.start(H100, L4, lease_seconds=1)
    world.submit(on_cuda(variants=2))
    world.report(world.next_order().lease)
    assert world.address == "gpu.big"
    world.workers.remove(H100)
    assert world.hears(lambda job: job.no_worker).no_worker == Requirements(queue="gpu", hardware="H100")
    assert {address for address, _ in world.assignments} <= {"gpu.big"}
    world.assignments.clear()
    world.join(H100.model_copy(update={"name": "another"}))
    world.report(world.next_order().lease)
    assert world.address == "gpu.another"
    assert world.hears(lambda job: job.finished).no_worker is None


def test_a_job_does_not_wait_for_a_runner_for_ever(world):
    world.start(CPU, lease_seconds=1, wait_hours=1e-5)
    world.submit(on_cuda())
    failed = world.hears(lambda job: job.finished)
    assert (failed.state, failed.problem) == ("failed", "No runner takes the gpu queue.")


def test_a_nightly_runs_on_each_kind_of_runner(world):
    world.start(CPU, H100, L4, H100.model_copy(update={"name": "twin"}))
    world.submit(CatalogueJob(variants=(BARE,), select=(CASE,), every_kind=True))
    assignments = [world.next_order() for _ in range(3)]
    for assignment in assignments:
        world.report(assignment.lease)
    assert sorted(assignment.payload.targets for assignment in assignments) == [
        ("cuda",),
        ("cuda",),
        ("interpreter",),
    ]
    assert {run.hardware for run in world.hears(lambda job: job.finished).result.runs} == {
        "H100",
        "L4",
        CPU.cpu,
    }


@on_both
def test_cancelling_releases_the_running_step(world):
    world.start(CPU)
    job_id = world.submit(script_job())
    lease = world.next_order().lease
    with world.database.transaction() as session:
        assert (jobs.cancel(session, job_id), jobs.cancel(session, job_id)) == (True, False)
    world.scheduler.receive(Heartbeat(capabilities=CPU, holding=(Progress(lease=lease),)))
    assert world.released == [lease]
    world.report(lease)
    assert world.hears(lambda job: job.finished).state == world.job(job_id).state == "cancelled"


@on_both
def test_a_machines_failure_is_tried_again_and_then_said(world):
    world.start(CPU, lease_seconds=1)
    world.submit(script_job())
    while not any(job.finished for job in world.told):
        wait_until(lambda: world.assignments or any(job.finished for job in world.told))
        if world.assignments:
            world.report(lease := world.next_order().lease, Failure(problem="The disk\0 is full."))
    assert lease.attempt >= 3
    assert (world.told[-1].state, world.told[-1].problem) == ("failed", "The disk is full.")


def test_retries_and_lapsed_leases_do_not_wait_for_a_clock_that_was_a_day_ahead(world, monkeypatch):
    now = time.time
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time", lambda: now() + 24 * 3600)
        world.start(CPU, lease_seconds=1)
        world.submit(script_job())
        world.report(world.next_order().lease, Failure(problem="No network."))
    retried, after_its_lease_lapsed = world.next_order(), world.next_order()
    assert (retried.lease.attempt, after_its_lease_lapsed.lease.attempt) == (2, 3)


def test_a_wrong_request_is_refused_at_once(world):
    world.start(CPU)
    world.submit(CatalogueJob(variants=(BARE,), select=("nan/sort-keeps-value",)))
    refused = world.hears(lambda job: job.finished)
    assert refused.refused
    assert f"Did you mean {CASE}?" in refused.problem


@on_both
def test_news_that_the_bot_fails_on_is_undone_and_told_again(world):
    def job_moved(session, job):
        if job.key == "key" and job.finished:
            jobs.submit(session, script_job(), f"follow-up {len(world.told)}")
            world.told.append(job)
            assert len(world.told) > 1

    world.start(CPU, job_moved=job_moved, lease_seconds=1)
    first = world.submit(CatalogueJob(variants=(BARE,), select=("no-such-case",)))
    assert world.job(world.next_order().lease.job).key == "follow-up 1"
    assert [job.id for job in world.told] == [first, first]


@on_both
def test_two_workers_and_two_beats_run_a_duty_once(world):
    nights, prompt = [], threading.Semaphore(0)
    periodic_tasks = (
        PeriodicTask("night", 3600, lambda: nights.append(1), on_beat=True),
        PeriodicTask("outbox", 3600, prompt.release),
    )
    world.start(periodic_tasks=periodic_tasks)
    first = world.scheduler
    world.start(periodic_tasks=periodic_tasks)
    assert prompt.acquire(timeout=60)
    assert nights == []
    for _ in range(10):
        first.receive(Signal(kind="beat"))
        world.scheduler.receive(Signal(kind="beat"))
        time.sleep(0.02)
    assert wait_until(lambda: nights) == [1]


def test_a_slow_duty_holds_up_neither_another_nor_a_job(world):
    ended, flushed = threading.Event(), threading.Semaphore(0)
    world.start(
        CPU,
        periodic_tasks=(
            PeriodicTask("fetch", 3600, ended.wait),
            PeriodicTask("outbox", 3600, flushed.release),
        ),
    )
    assert flushed.acquire(timeout=60)
    world.submit(script_job())
    world.next_order()
    assert flushed.acquire(timeout=60)
    ended.set()


def test_a_message_of_another_version_is_dropped_without_showing_it(caplog):
    assert decode('{"kind": "release", "lease": {"step": 1, "secret": "made-up"}}') is None
    assert "same oddlane" in caplog.text
    assert "made-up" not in caplog.text
