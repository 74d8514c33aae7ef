"""The runners, as they have described themselves."""

import time
from collections.abc import Iterable

from packaging.version import Version
from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.jobs.data import Data
from oddlane.jobs.store.queue import QueueName, RunnerRow

# A runner that is being restarted still counts when a job's targets are chosen.
RECENT_SECONDS = 600


class Need(Data):
    """What a step asks of a runner."""

    queue: QueueName
    hardware: str | None = None


class Offer(Data):
    name: str
    """New at every start."""
    slots: dict[QueueName, int]
    cpu: str
    gpu: str | None = None
    cuda: str | None = None
    """The newest CUDA that its driver supports."""

    def hardware(self, queue: QueueName) -> str | None:
        """The kind of hardware that this queue's answers depend on."""
        return {"build": None, "cpu": self.cpu, "gpu": self.gpu}[queue]

    def meets(self, need: Need) -> bool:
        return need.queue in self.slots and need.hardware in (None, self.hardware(need.queue))


def live_runners(session: Session, within_seconds: float = 0) -> list[Offer]:
    alive = RunnerRow.alive_until > time.time() - within_seconds
    offers = session.scalars(select(RunnerRow.offer).where(alive).order_by(RunnerRow.name))
    return [Offer.model_validate(offer) for offer in offers]


def oldest_driver(runners: Iterable[Offer]) -> str | None:
    """The newest CUDA that every GPU runner supports."""
    return min((runner.cuda for runner in runners if runner.cuda), key=Version, default=None)


def has_gpu(session: Session) -> bool:
    return any("gpu" in runner.slots for runner in live_runners(session, RECENT_SECONDS))


def fleet_driver(session: Session) -> str | None:
    return oldest_driver(live_runners(session, RECENT_SECONDS))
