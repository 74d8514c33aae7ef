"""A regression that a monitor found, and how it ended."""

from typing import Literal

from oddlane.bot.state.monitors import MonitorKind, NotCovered, TriedFinding
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.bisect.result import Culprit, Result
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.data import Data
from oddlane.jobs.explain import Explanation
from oddlane.jobs.reduce.result import Reduction

CaseOnHardware = tuple[str, str, str]
"""A case, its target and a kind of worker."""


How = Literal[
    "fixed",
    "passes",
    "reverted",
    "dropped",
    "outlived its revert",
    "not reproduced",
    "not confirmed",
    "duplicate",
]


class Ending(Data):
    how: How
    revision: str
    project: str
    commit: str | None = None
    """The fix's commit in the monitored project. Revisions that lack it are expected to fail."""
    time: float = 0
    """When the bot learned of it."""


class Affected(Data):
    difference: Difference
    hardware: str
    seen: float = 0
    """When the monitor run that first saw it began."""
    revision: str = ""
    """What that run tested."""
    ending: Ending | None = None

    @property
    def key(self) -> CaseOnHardware:
        return (*self.difference.after.key, self.hardware)


class Regression(Data):
    """One change, with every case that it was seen to affect."""

    found_by: MonitorKind
    job_id: int
    request: Request
    result: Result
    affected: tuple[Affected, ...]
    seen_at: str | None = None
    """The commit at which it was first seen."""
    not_covered: NotCovered | None = None
    provisional: bool = False
    """Its search is still running, or was interrupted and will be made again."""
    finding: TriedFinding | None = None
    """If the fuzzer wrote its test."""
    explanation: Explanation | None = None
    reduction: Reduction | None = None

    @property
    def is_old(self) -> bool:
        """The fuzzer found it, and it was never seen to pass. It has no search and no post."""
        return self.finding is not None and self.finding.last_good is None

    @property
    def commit(self) -> str | None:
        """The oldest commit of the monitored project that is known to have it."""
        project = self.request.project.name
        steps = [step for change in self.result.changes[:1] for step in change.path]
        ours = [step.after for step in steps if (step.project, step.level) == (project, "commit")]
        return ours[-1] if ours else self.seen_at

    @property
    def culprit(self) -> Culprit | None:
        return self.result.changes[0].culprit if self.result.changes else None

    @property
    def open(self) -> bool:
        return any(each.ending is None for each in self.affected)

    @property
    def may_be_blamed_again(self) -> bool:
        """Whether its failure may still be there, so that another search may find its culprit."""
        return any(each.ending is None or each.ending.how == "outlived its revert" for each in self.affected)
