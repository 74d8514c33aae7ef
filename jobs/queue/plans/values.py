"""What a plan is made from, and what it says."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from oddlane.jobs.bisect.sources import Sources
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.queue.fleet import Need, Offer
from oddlane.jobs.queue.tasks import Answer, Task
from oddlane.jobs.queue.work import WorkResult


@dataclass(frozen=True)
class Step:
    name: str
    """Unique in its job."""
    task: Task
    need: Need
    """Once a runner has taken it, this names that runner's hardware."""
    answer: Answer | None = None


@dataclass(frozen=True)
class Situation:
    steps: Sequence[Step]
    """All answered, and in the order in which they were wanted. The queue sees to builds by itself."""
    runners: Sequence[Offer]
    """Those heard from lately."""
    free_slots: Callable[[Need], int]
    catalogue: Catalogue
    sources: Callable[[Path | None, bool], AbstractContextManager[Sources]]
    """Given a variant's `python` and `kernels`."""


@dataclass(frozen=True)
class Plan:
    wanted: Sequence[Step] = ()
    """They may run at once. With none, the job is done."""
    result: WorkResult | None = None
