"""A runner. It runs foreign code, so it has no database and no GitHub: orders come in, reports go out."""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from oddlane.jobs.queue.failures import failure_from
from oddlane.jobs.queue.hardware import Gpu, offer
from oddlane.jobs.queue.logs import about_job
from oddlane.jobs.queue.messages import (
    CONTROL,
    Failure,
    Lease,
    Message,
    Order,
    Post,
    Presence,
    Progress,
    Release,
    Report,
    address_of,
)
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.queue.tasks import Answer
from oddlane.jobs.queue.threads import join_briefly
from oddlane.jobs.queue.workplace import Workplace
from oddlane.jobs.sandbox.bubblewrap import Sandbox
from oddlane.jobs.sandbox.process import CancelledError
from oddlane.jobs.store.queue import QueueName

log = logging.getLogger(__name__)


@dataclass
class Held:
    order: Order
    sandbox: Sandbox
    doing: str = ""
    report: Report | None = None
    reported: float = 0.0


class Runner:
    def __init__(self, setup: Setup, queues: Collection[QueueName], gpu: Gpu | None, post: Post) -> None:
        self.offer = offer(queues, setup.cpu_slots, gpu)
        self._workplace = Workplace(setup, gpu)
        self._post = post
        self._heartbeat_seconds = setup.heartbeat_seconds
        # Control counts the slots too, but gives one away while a cancelled step may still be dying in it.
        self._slots = {queue: threading.Semaphore(count) for queue, count in self.offer.slots.items()}
        self._threads: list[threading.Thread] = []
        self._held: dict[Lease, Held] = {}
        self._stopping = threading.Event()
        self._heart = threading.Thread(target=self._keep_in_touch, name="oddlane-runner", daemon=True)

    @property
    def addresses(self) -> list[str]:
        return [address_of(self.offer.name, queue) for queue in self.offer.slots]

    def __enter__(self) -> Self:
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Kills what runs, and hands it back at once: no lease has to lapse."""
        self._stopping.set()
        self._heart.join()
        for held in self._held.copy().values():
            held.sandbox.cancel()
        self._post.send(CONTROL, Presence(offer=self.offer, leaving=True))
        join_briefly(self._threads)

    def receive(self, message: Message) -> None:
        match message:
            case Order(lease=lease) if lease not in self._held and not self._stopping.is_set():
                self._held[lease] = Held(message, self._workplace.sandbox(lease.queue))
                thread = threading.Thread(target=self._work, args=[self._held[lease]], daemon=True)
                thread.start()
                self._threads = [thread, *filter(threading.Thread.is_alive, self._threads)]
            case Release(lease=lease) if released := self._held.pop(lease, None):
                released.sandbox.cancel()

    def _work(self, held: Held) -> None:
        lease = held.order.lease
        with self._slots[lease.queue], about_job(lease.job), suppress(CancelledError):
            held.sandbox.raise_if_cancelled()
            log.info("Step %d, attempt %d: %s.", lease.step, lease.attempt, held.order.task.kind)
            started = time.monotonic()
            answer = self._answer(held)
            held.reported = time.monotonic()
            held.report = Report(
                runner=self.offer.name, lease=lease, answer=answer, seconds=held.reported - started
            )
            self._post.send(CONTROL, held.report)

    def _answer(self, held: Held) -> Answer | Failure:
        def doing(work: str) -> None:
            log.info("%s", work)
            held.doing = work

        try:
            return self._workplace.perform(held.order, held.sandbox, doing)
        except Exception as error:
            return failure_from(error)

    def _keep_in_touch(self) -> None:
        while not self._stopping.is_set():
            holding = self._held.copy().values()
            working = (
                Progress(lease=held.order.lease, doing=held.doing) for held in holding if not held.report
            )
            self._post.send(CONTROL, Presence(offer=self.offer, holding=tuple(working)))
            for held in holding:
                # A report is sent until its lease is released, so that a crash elsewhere costs no work.
                if held.report and time.monotonic() - held.reported > self._heartbeat_seconds:
                    held.reported = time.monotonic()
                    self._post.send(CONTROL, held.report)
            self._stopping.wait(self._heartbeat_seconds)
