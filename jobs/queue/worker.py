"""A worker for the build, cpu and gpu queues. It runs untrusted code, so it has no database and no GitHub."""

import logging
import os
import threading
import time
from collections.abc import Collection
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Self

from oddlane.jobs.check.program import run_check
from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.fuzz.run import run_fuzz
from oddlane.jobs.model import Probe, ProbeResult, Run
from oddlane.jobs.queue import catalogue
from oddlane.jobs.queue.artefacts import Artefacts
from oddlane.jobs.queue.hardware import Gpu, alone_on, capabilities
from oddlane.jobs.queue.logs import about_job, failure_from
from oddlane.jobs.queue.messages import (
    CONTROL,
    Assignment,
    Failure,
    Heartbeat,
    Lease,
    Message,
    Progress,
    Release,
    TaskReport,
    Transport,
    address_of,
)
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.queue.shipping import Shipping
from oddlane.jobs.queue.specs import CheckJob, ToolJob
from oddlane.jobs.queue.tasks import BuildTask, CatalogueTask, FuzzTask, TaskResult, Unusable
from oddlane.jobs.queue.threads import join_briefly
from oddlane.jobs.queue.tools import run_tool
from oddlane.jobs.sandbox.bubblewrap import Sandbox
from oddlane.jobs.sandbox.process import CancelledError, Limits
from oddlane.jobs.store.queue import QueueName

FUZZ_JOB_BYTES = 3 * 2**30
MOST_FUZZ_JOBS = 16

log = logging.getLogger(__name__)


@dataclass
class Held:
    assignment: Assignment
    sandbox: Sandbox
    doing: str = ""
    report: TaskReport | None = None
    reported: float = 0.0


class Worker:
    def __init__(
        self, setup: Setup, queues: Collection[QueueName], gpu: Gpu | None, transport: Transport
    ) -> None:
        self.capabilities = capabilities(queues, setup.cpu_slots, gpu)
        self._setup = setup
        self._gpu = gpu
        self._artefacts = (
            Artefacts(setup.artefacts, setup.home.cache / "transit") if setup.artefacts else None
        )
        self._sandbox_works = False
        self._transport = transport
        # The scheduler counts slots too, but reuses one while a cancelled task may still be stopping.
        self._slots = {queue: threading.Semaphore(count) for queue, count in self.capabilities.slots.items()}
        self._threads: list[threading.Thread] = []
        self._held: dict[Lease, Held] = {}
        self._stopping = threading.Event()
        self._heartbeats = threading.Thread(
            target=self._send_heartbeats, name="oddlane-heartbeat", daemon=True
        )

    @property
    def addresses(self) -> list[str]:
        return [address_of(self.capabilities.name, queue) for queue in self.capabilities.slots]

    def __enter__(self) -> Self:
        self._heartbeats.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Kills the running tasks and hands them back, so that nobody waits for their leases to expire."""
        self._stopping.set()
        self._heartbeats.join()
        for held in self._held.copy().values():
            held.sandbox.cancel()
        self._transport.send(CONTROL, Heartbeat(capabilities=self.capabilities, leaving=True))
        join_briefly(self._threads)

    def receive(self, message: Message) -> None:
        match message:
            case Assignment(lease=lease) if lease not in self._held and not self._stopping.is_set():
                self._held[lease] = Held(
                    message, Sandbox(replace(self._setup.policy, gpu=lease.queue == "gpu"))
                )
                thread = threading.Thread(target=self._work, args=[self._held[lease]], daemon=True)
                thread.start()
                self._threads = [thread, *filter(threading.Thread.is_alive, self._threads)]
            case Release(lease=lease) if released := self._held.pop(lease, None):
                released.sandbox.cancel()

    def _work(self, held: Held) -> None:
        lease = held.assignment.lease
        with self._slots[lease.queue], about_job(lease.job), suppress(CancelledError):
            held.sandbox.raise_if_cancelled()
            log.info("Task %d, attempt %d, from the %s queue.", lease.task, lease.attempt, lease.queue)
            started = time.monotonic()
            result: TaskResult | Failure
            try:
                result = self._execute(held)
            except Exception as error:
                result = failure_from(error)
            held.reported = time.monotonic()
            held.report = TaskReport(
                worker=self.capabilities.name, lease=lease, result=result, seconds=held.reported - started
            )
            self._transport.send(CONTROL, held.report)

    def _execute(self, held: Held) -> TaskResult:
        def doing(work: str) -> None:
            log.info("%s", work)
            held.doing = work

        setup, assignment, sandbox = self._setup, held.assignment, held.sandbox
        if not self._sandbox_works:
            sandbox.verify()
            self._sandbox_works = True
        limits = replace(
            setup.policy.limits, seconds=setup.subject_seconds, disk_bytes=setup.subject_disk_bytes
        )
        with (
            alone_on(self._gpu, sandbox) if self._gpu and assignment.lease.queue == "gpu" else nullcontext(),
            Executor(
                setup.home,
                sandbox,
                catalogue=setup.catalogue,
                doing=doing,
                limits=limits,
                build_seconds=setup.build_seconds,
            ) as executor,
        ):
            return _run(assignment, executor, Shipping(executor.provider, self._artefacts), limits, setup)

    def _send_heartbeats(self) -> None:
        while not self._stopping.is_set():
            holding = self._held.copy().values()
            working = (
                Progress(lease=held.assignment.lease, doing=held.doing) for held in holding if not held.report
            )
            self._transport.send(CONTROL, Heartbeat(capabilities=self.capabilities, holding=tuple(working)))
            for held in holding:
                # A report is sent until its lease is released, so that a crash elsewhere costs no work.
                if held.report and time.monotonic() - held.reported > self._setup.heartbeat_seconds:
                    held.reported = time.monotonic()
                    self._transport.send(CONTROL, held.report)
            self._stopping.wait(self._setup.heartbeat_seconds)


def _run(
    assignment: Assignment, executor: Executor, shipping: Shipping, limits: Limits, setup: Setup
) -> TaskResult:
    payload = assignment.payload
    if isinstance(payload, BuildTask):
        return shipping.build(payload, assignment.builds)
    made = any(built.made for built in assignment.builds)
    try:
        for built in assignment.builds:
            shipping.adopt(built)
        match payload:
            case Probe():
                result = executor.observe(payload)
                return result.model_copy(update={"built": result.built or made})
            case CatalogueTask():
                return catalogue.run_task(executor, payload)
            case ToolJob():
                return run_tool(executor, payload)
            case FuzzTask(request=request):
                return run_fuzz(executor, request.model_copy(update={"jobs": _fuzz_jobs(setup)}))
            case CheckJob(target=target, in_checkout=in_checkout):
                assert target, "The plan chooses one."
                environment = executor.provider.provide(payload.variant, target, checkout=in_checkout)
                folder = environment.checkout if in_checkout else None
                return run_check(payload.test, environment, target, executor.launcher, folder, limits)
    except UnusableRevisionError as error:
        if isinstance(payload, Probe):
            return ProbeResult(
                runs=(Run(outcome="unsupported", detail=str(error)),) * payload.runs, built=made
            )
        return Unusable(reason=str(error))


def _fuzz_jobs(setup: Setup) -> int:
    """One slot's share of the cores, as far as its share of the memory allows."""
    by_memory = (setup.policy.limits.memory_bytes or 0) // FUZZ_JOB_BYTES
    return max(1, min(MOST_FUZZ_JOBS, min(len(os.sched_getaffinity(0)), by_memory) // setup.cpu_slots))
