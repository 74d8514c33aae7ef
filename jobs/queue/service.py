"""Starts the queue: all in one process, or as clients, workers and a beat around a broker."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import get_args

from sqlalchemy import exists, or_, select

from oddlane.jobs.clock import HOUR
from oddlane.jobs.errors import UnableError
from oddlane.jobs.queue import hardware, periodic
from oddlane.jobs.queue.broker import Broker
from oddlane.jobs.queue.logs import logged_failures
from oddlane.jobs.queue.messages import CONTROL, Assignment, Heartbeat, Message, Release, Signal, Transport
from oddlane.jobs.queue.scheduler import Hooks, Scheduler
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.queue.threads import in_background
from oddlane.jobs.queue.worker import Worker
from oddlane.jobs.sandbox.bubblewrap import Sandbox
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, PeriodicRow, QueueName, lock_queue

BEAT_SECONDS = 1.0
PAUSE_SECONDS = 0.05

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    database: Database
    hooks: Hooks
    wake: Callable[[], None]
    """Call it after committing something for the queue or for a prompt periodic task. It never blocks."""

    def drain(self) -> None:
        """Waits until every job has ended, the bot has been told, and the prompt periodic tasks have run."""
        with self.database.transaction() as session:
            lock_queue(session)
            periodic.register(session, self.hooks.periodic_tasks)
            periodic.request_prompt(session, self.hooks.periodic_tasks)
        self.wake()
        while self._is_busy():
            time.sleep(PAUSE_SECONDS)

    def _is_busy(self) -> bool:
        prompt = [
            periodic_task.name for periodic_task in self.hooks.periodic_tasks if not periodic_task.on_beat
        ]
        # Leaves out notifications that the bot failed on, since it may fail on them for ever.
        unreported = ~JobRow.news_at.between(time.time() + PAUSE_SECONDS, time.time() + HOUR)
        jobs = exists().where(or_(JobRow.state.in_(UNFINISHED_JOB), unreported))
        called = exists().where(PeriodicRow.name.in_(prompt), PeriodicRow.calls > PeriodicRow.calls_served)
        with self.database.reading() as session:
            return bool(session.scalar(select(or_(jobs, called))))


@contextmanager
def in_process(setup: Setup, database: Database, hooks: Hooks, *, beat: bool) -> Iterator[Service]:
    """Runs a scheduler, a worker and perhaps a beat, as threads of this process."""
    transport = _LocalTransport()
    worker = Worker(setup, get_args(QueueName), setup.gpu or hardware.find_gpu(), transport)
    scheduler = Scheduler(setup, database, hooks, transport, own=worker.capabilities)
    # So that the very first plan knows what this machine has.
    scheduler.receive(Heartbeat(capabilities=worker.capabilities))
    with ExitStack() as stack:
        stack.enter_context(transport.delivering(_router(scheduler, worker)))
        # The scheduler stops first, or it would reassign the tasks that the worker hands back.
        stack.enter_context(worker)
        stack.enter_context(scheduler)
        if beat:
            stack.enter_context(in_background(lambda stopping: send_beats(transport, stopping)))
        yield Service(database, hooks, stack.enter_context(_waker(transport)))


@contextmanager
def as_client(broker: Broker, database: Database, hooks: Hooks) -> Iterator[Service]:
    with _waker(broker) as wake:
        yield Service(database, hooks, wake)


def run_worker(
    setup: Setup, broker: Broker, queues: Collection[QueueName], scheduler: Scheduler | None
) -> None:
    """Serves the queues until SIGTERM or Ctrl-C."""
    gpu = (setup.gpu or hardware.find_gpu()) if "gpu" in queues else None
    worker = Worker(setup, queues, gpu, broker)
    if "gpu" in queues and gpu is None:
        if not (scheduler or worker.addresses):
            raise UnableError(
                "The gpu queue needs a GPU, and nvidia-smi shows none. "
                "For another maker's, set `gpu_name` in [runner]."
            )
        log.info("nvidia-smi shows no GPU, so the gpu queue is left to others.")
    if worker.addresses:
        with logged_failures():
            Sandbox(setup.policy).verify()
    addresses = [*([CONTROL] if scheduler else []), *worker.addresses]
    with ExitStack() as stack:
        if scheduler:
            stack.enter_context(scheduler)
        if worker.addresses:
            stack.enter_context(worker)
        log.info("Listening on %s.", ", ".join(addresses))
        broker.listen(addresses, _router(scheduler, worker))


def send_beats(transport: Transport, stopping: threading.Event) -> None:
    """Sends beats until stopped. It needs no state, since the schedulers know what is due."""
    while not stopping.is_set():
        transport.send(CONTROL, Signal(kind="beat"))
        stopping.wait(BEAT_SECONDS)


def _router(scheduler: Scheduler | None, worker: Worker) -> Callable[[Message], None]:
    def receive(message: Message) -> None:
        if isinstance(message, Assignment | Release):
            worker.receive(message)
        elif scheduler:
            scheduler.receive(message)

    return receive


class _LocalTransport:
    """Carries messages between the threads of one process."""

    def __init__(self) -> None:
        self._messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()

    def send(self, address: str, message: Message) -> None:
        self._messages.put(message)

    @contextmanager
    def delivering(self, receive: Callable[[Message], None]) -> Iterator[None]:
        def deliver(_: threading.Event) -> None:
            while message := self._messages.get():
                receive(message)

        with in_background(deliver, nudge=lambda: self._messages.put(None)):
            yield


@contextmanager
def _waker(transport: Transport) -> Iterator[Callable[[], None]]:
    """Sends wake signals from a thread, at a limited rate, so that a webhook never waits for Redis."""
    asked = threading.Event()

    def pass_on(stopping: threading.Event) -> None:
        while asked.wait() and not stopping.is_set():
            asked.clear()
            transport.send(CONTROL, Signal(kind="wake"))
            if stopping.wait(PAUSE_SECONDS):
                return

    with in_background(pass_on, nudge=asked.set):
        yield asked.set
