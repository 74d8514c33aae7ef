"""The connected workers: what each can do, and where a target can run."""

import time
from collections import Counter

from packaging.version import Version
from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.data import Data
from oddlane.jobs.model import Test
from oddlane.jobs.projects import Project
from oddlane.jobs.store.queue import UNFINISHED_TASK, QueueName, TaskRow, WorkerRow
from oddlane.jobs.targets import default_target

# A worker that is being restarted still counts when a job's targets are chosen.
RECENT_SECONDS = 600


class Requirements(Data):
    """What a task asks of a worker."""

    queue: QueueName
    hardware: str | None = None


class Capabilities(Data):
    name: str
    """New at every start."""
    slots: dict[QueueName, int]
    cpu: str
    gpu: str | None = None
    cuda: str | None = None
    """The newest CUDA that its driver supports."""
    boot: str | None = None
    """The same for all the workers on one machine, whatever their containers."""

    @property
    def machine(self) -> str:
        return self.boot or self.name

    def hardware(self, queue: QueueName) -> str | None:
        """The kind of hardware that this queue's results depend on."""
        return {"build": None, "cpu": self.cpu, "gpu": self.gpu}[queue]

    def meets(self, requirements: Requirements) -> bool:
        return requirements.queue in self.slots and requirements.hardware in (
            None,
            self.hardware(requirements.queue),
        )


def live_workers(session: Session, within_seconds: float = 0) -> list[Capabilities]:
    alive = WorkerRow.alive_until > time.time() - within_seconds
    stored = session.scalars(select(WorkerRow.capabilities).where(alive).order_by(WorkerRow.name))
    return [Capabilities.model_validate(capabilities) for capabilities in stored]


class Fleet:
    """A snapshot of the workers, for planning."""

    def __init__(self, session: Session, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.workers = live_workers(session, RECENT_SECONDS)
        self.connected = live_workers(session)
        self._queued = Counter(
            session.scalars(select(TaskRow.queue).where(TaskRow.state.in_(UNFINISHED_TASK)))
        )

    @property
    def driver(self) -> str | None:
        """The newest CUDA that every GPU worker supports."""
        return min((worker.cuda for worker in self.workers if worker.cuda), key=Version, default=None)

    def meets(self, requirements: Requirements) -> bool:
        return any(worker.meets(requirements) for worker in self.workers)

    def free(self, requirements: Requirements) -> int:
        """The number of slots that no task has taken or waits for."""
        slots = sum(one.slots[requirements.queue] for one in self.connected if one.meets(requirements))
        return slots - self._queued[requirements.queue]

    def queues_for(self, target: str | None) -> tuple[QueueName, ...]:
        """The queues that can run a target, the preferred one first. Inductor runs on a GPU or a CPU."""
        if target is None:
            return ("cpu",)
        spec = self.catalogue.all_targets[self.catalogue.target_name(target)]
        if spec.device is not None:
            return ("gpu",) if spec.device.startswith("cuda") else ("cpu",)
        by_target: dict[str, tuple[QueueName, ...]] = {"cuda": ("gpu",), "inductor": ("gpu", "cpu")}
        return by_target.get(spec.like, ("cpu",))

    def requirements_for(self, target: str | None, hardware: str | None) -> Requirements:
        """The first that some worker meets, or else the easiest to meet."""
        choices = [Requirements(queue=queue, hardware=hardware) for queue in self.queues_for(target)]
        return next(filter(self.meets, choices), choices[-1])

    def default_target(
        self, test: Test, project: Project | None, hardware: str | None, queue: QueueName = "gpu"
    ) -> str:
        """The default target on this hardware. With `queue="cpu"`, as if no worker had a GPU."""
        gpu = queue == "gpu" and self.meets(Requirements(queue="gpu", hardware=hardware))
        return default_target(
            test, project, self.catalogue, lambda name: gpu or "cpu" in self.queues_for(name)
        )
