"""The parts put together: all in one process, or as a client, a worker and a beat around a broker."""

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
from oddlane.jobs.queue import duties, hardware
from oddlane.jobs.queue.broker import Broker
from oddlane.jobs.queue.control import Control
from oddlane.jobs.queue.failures import logged_failures
from oddlane.jobs.queue.hooks import Hooks
from oddlane.jobs.queue.messages import CONTROL, Message, Order, Post, Presence, Release, Signal
from oddlane.jobs.queue.runner import Runner
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.queue.threads import in_background
from oddlane.jobs.sandbox.bubblewrap import Sandbox
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import UNFINISHED_JOB, DutyRow, JobRow, QueueName, lock_queue

BEAT_SECONDS = 1.0
PAUSE_SECONDS = 0.05

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    database: Database
    hooks: Hooks
    wake: Callable[[], None]
    """Call it after committing something for the queue or for a prompt duty. It never blocks."""

    def drain(self) -> None:
        """Waits until every job has ended, the bot has been told, and the prompt duties have run."""
        with self.database.transaction() as session:
            lock_queue(session)
            duties.register(session, self.hooks.duties)
            duties.call_prompt(session, self.hooks.duties)
        self.wake()
        while self._is_busy():
            time.sleep(PAUSE_SECONDS)

    def _is_busy(self) -> bool:
        prompt = [duty.name for duty in self.hooks.duties if not duty.on_beat]
        # Not news that the bot has failed on and that is put off: it may fail for ever.
        untold = ~JobRow.news_at.between(time.time() + PAUSE_SECONDS, time.time() + HOUR)
        jobs = exists().where(or_(JobRow.state.in_(UNFINISHED_JOB), untold))
        called = exists().where(DutyRow.name.in_(prompt), DutyRow.calls > DutyRow.calls_served)
        with self.database.reading() as session:
            return bool(session.scalar(select(or_(jobs, called))))


@contextmanager
def in_process(setup: Setup, database: Database, hooks: Hooks, *, beat: bool) -> Iterator[Service]:
    """A control worker, a runner and perhaps a beat, as threads of this process."""
    post = _Tray()
    runner = Runner(setup, get_args(QueueName), setup.gpu or hardware.find_gpu(), post)
    control = Control(setup, database, hooks, post, own=runner.offer)
    # So that the very first plan knows what this machine has.
    control.receive(Presence(offer=runner.offer))
    with ExitStack() as stack:
        stack.enter_context(post.delivering(_router(control, runner)))
        # Control stops first, or it would give the runner back what that hands in as it leaves.
        stack.enter_context(runner)
        stack.enter_context(control)
        if beat:
            stack.enter_context(in_background(lambda stopping: keep_the_beat(post, stopping)))
        yield Service(database, hooks, stack.enter_context(_waker(post)))


@contextmanager
def as_client(broker: Broker, database: Database, hooks: Hooks) -> Iterator[Service]:
    with _waker(broker) as wake:
        yield Service(database, hooks, wake)


def work(setup: Setup, broker: Broker, queues: Collection[QueueName], control: Control | None) -> None:
    """Is a worker until it is told to stop."""
    gpu = (setup.gpu or hardware.find_gpu()) if "gpu" in queues else None
    runner = Runner(setup, queues, gpu, broker)
    if "gpu" in queues and gpu is None:
        if not (control or runner.addresses):
            raise UnableError(
                "The gpu queue needs a GPU, and nvidia-smi shows none. "
                "For another maker's, set `gpu_name` in [runner]."
            )
        log.info("nvidia-smi shows no GPU, so the gpu queue is left to others.")
    if runner.addresses:
        with logged_failures():
            Sandbox(setup.policy).verify()
    addresses = [*([CONTROL] if control else []), *runner.addresses]
    with ExitStack() as stack:
        if control:
            stack.enter_context(control)
        if runner.addresses:
            stack.enter_context(runner)
        log.info("Listening on %s.", ", ".join(addresses))
        broker.listen(addresses, _router(control, runner))


def keep_the_beat(post: Post, stopping: threading.Event) -> None:
    """The control workers know which duties are due, so a beat needs neither the database nor a memory."""
    while not stopping.is_set():
        post.send(CONTROL, Signal(kind="beat"))
        stopping.wait(BEAT_SECONDS)


def _router(control: Control | None, runner: Runner) -> Callable[[Message], None]:
    def receive(message: Message) -> None:
        if isinstance(message, Order | Release):
            runner.receive(message)
        elif control:
            control.receive(message)

    return receive


class _Tray:
    """The post within one process."""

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
def _waker(post: Post) -> Iterator[Callable[[], None]]:
    """A webhook must not wait for Redis, and fifty wakes a second are no better than twenty."""
    asked = threading.Event()

    def pass_on(stopping: threading.Event) -> None:
        while asked.wait() and not stopping.is_set():
            asked.clear()
            post.send(CONTROL, Signal(kind="wake"))
            if stopping.wait(PAUSE_SECONDS):
                return

    with in_background(pass_on, nudge=asked.set):
        yield asked.set
