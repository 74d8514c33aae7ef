"""What goes into a decision, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["found", "range", "no-change", "flaky", "unable"]

Reason = Literal["untestable", "another-failure", "budget", "import", "different-failures"]
"""
untestable          revisions that don't build, or say that they can't tell
another-failure     revisions that fail, but not in the way that counts
budget              the budget is spent
import              both ends fail on an import
different-failures  both ends always fail, each in its own way
"""


@dataclass(frozen=True)
class CountedRun:
    """One run at one revision. A failed build is a run too, with the outcome `unknown`."""

    outcome: Literal["pass", "fail", "unknown"]
    signature: str = ""
    own_assertion: bool = False
    """The test's own check failed, and not something on the way to it."""
    import_failure: bool = False


RunsByIndex = Mapping[int, Sequence[CountedRun]]


@dataclass(frozen=True)
class BudgetLeft:
    """What is left to spend. With no builds, only what is built is run; with no runs, it concludes."""

    builds: int
    runs: int


DEFAULT_BUDGET = BudgetLeft(builds=100, runs=3000)


@dataclass(frozen=True)
class Ask:
    probes: tuple[tuple[int, int], ...]
    """Pairs of an index and how many more runs to make there. Each must get at least one run."""


@dataclass(frozen=True)
class Flip:
    """The result changed after `before`, and no later than `after`."""

    before: int
    after: int
    direction: Literal["regressed", "fixed"]
    confidence: float
    signature: str
    """How the failing side fails."""
    reason: Reason | None = None
    """Why no culprit is named. None means that the two are neighbours, and confirmed."""


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    flips: tuple[Flip, ...] = ()
    """Oldest first."""
    signature: str | None = None
    """The failure that counted, if the ends or the caller named one."""
    reason: Reason | None = None
    """Why it is `unable`; or why a search for every change could not see the whole line."""
    deterministic: bool = False
    """No revision both passed and failed."""
    longest_gap: int | None = None
    """In a search for every change: a stretch of up to this many revisions could have been missed."""
