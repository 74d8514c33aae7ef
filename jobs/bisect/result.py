"""What a bisection found. The JSON of `oddlane bisect` is a view of this."""

from typing import Literal, Self

from pydantic import Field

from oddlane.jobs.bisect.request import Level
from oddlane.jobs.data import Data
from oddlane.jobs.model import Run, Variant
from oddlane.jobs.search.interface import Verdict

Direction = Literal["regressed", "fixed", "drifted"]
Method = Literal["build", "overlay", "patch"]
CheckKind = Literal[
    "flip",
    "other-context",
    "release-agrees",
    "one-wheel",
    "earlier-undone",
    "undo",
    "undo-earlier",
    "later-wheels",
    "later-edits",
    "other-faults",
]
NoteKind = Literal[
    "untestable",
    "another-failure",
    "budget",
    "import",
    "different-failures",
    "machine",
    "good-fails",
    "swapped",
    "no-history",
    "shallow",
    "no-nightlies",
    "index-down",
    "overlays-differ",
    "doubted",
    "only-overlaid",
    "no-patch",
    "builds-differ",
    "no-builds",
    "merged-branch",
    "older-branch",
    "backport",
    "refuted",
    "no-undo",
    "later-edits",
    "many-edits",
    "pin",
    "crossed-project",
    "crossed-pin",
    "crossed-neither",
    "unseen",
    "long-output",
    "noise",
    "same-figure",
    "another-step",
]


class Note(Data):
    """Why the search stopped where it did, or something that it learned on the way."""

    kind: NoteKind
    detail: str = ""


class Check(Data):
    """An experiment that confirmed a culprit."""

    kind: CheckKind
    on: tuple[str, ...] = ()
    """The wheels or commits that it was made on."""


class Step(Data):
    """Two revisions between which the result changed."""

    project: str
    level: Level
    before: str
    after: str
    versions: dict[str, str] = Field(default_factory=dict)
    """For each of the two that is a commit standing for a release or a typed nightly, that version."""

    @property
    def names(self) -> tuple[str, str]:
        return self.versions.get(self.before, self.before), self.versions.get(self.after, self.after)


class NamedCommit(Data):
    commit: str
    subject: str
    pull_request: int | None


class Culprit(NamedCommit):
    project: str
    evidence: Method
    checks: tuple[Check, ...] = ()


class Candidate(NamedCommit):
    why: Literal["lead", "first-failure", "later", "older-branch"]
    """`lead`: it flips, but could not be verified. `first-failure`: it lies where the failure first shows.
    `later`: it comes after that, and has not been ruled out. `older-branch`: only the older end has it, and
    it may be the fix of a fault that both ends had."""
    weight: float = 0.0
    """Its share of the range's weight, which is a guess: see `ranking`."""
    reasons: tuple[str, ...] = ()
    """What gave it that weight, the strongest first."""


class Sample(Data):
    """All the runs of one variant."""

    revision: str
    variant: Variant
    runs: int
    passes: int
    failures: int
    """Of the kind that tells the ends apart."""
    example: Run
    varies: bool = False
    """Those failures did not all have the same values."""
    environment: dict[str, str] = Field(default_factory=dict)
    companions: tuple[str, ...] = ()
    pinned: dict[str, str] = Field(default_factory=dict)
    """The versions of the pinned packages that came with it."""


class Measurement(Data):
    """A figure on the two sides of a change, from runs made in turns."""

    name: str
    unit: str
    before: float
    after: float
    difference: float
    """The median of the pairs' differences."""
    interval: tuple[float, float]
    """Holds the true difference with at least 99.9% confidence."""


class ShownHunk(Data):
    path: str
    line: int
    """Its first changed line, in the culprit's file."""
    text: str


class Change(Data):
    direction: Direction
    target: str | None
    confidence: float
    """The probability that the runs behind it are no flake."""
    path: tuple[Step, ...]
    before: Sample
    after: Sample
    culprit: Culprit | None = None
    candidates: tuple[str, ...] = ()
    """What may still be the cause, oldest first. Empty once it is narrowed as far as was asked."""
    until: str | None = None
    """The bad end, where the candidates go on past the last step to it."""
    suspects: tuple[Candidate, ...] = ()
    """The first few candidates that are commits, likeliest first."""
    notes: tuple[Note, ...] = ()
    measurement: Measurement | None = None
    hunks: tuple[ShownHunk, ...] = ()
    """Of a Python culprit: with only these undone, the change goes away."""

    @property
    def failing(self) -> Sample:
        return max(self.before, self.after, key=lambda side: side.failures / side.runs)

    def noting(self, *notes: Note) -> Self:
        return self.model_copy(update={"notes": tuple(dict.fromkeys((*self.notes, *notes)))})

    def stopped(self, *notes: Note) -> Self:
        """It can't be narrowed as far as was asked, so even two neighbours are only a range."""
        return self.noting(*notes).model_copy(
            update={"candidates": self.candidates or (self.path[-1].after,)}
        )

    def refined(self, finer: Self) -> Self:
        """The same change, as a finer level saw it."""
        return finer.model_copy(update={"path": self.path + finer.path, "notes": self.notes + finer.notes})


class Result(Data):
    verdict: Verdict
    changes: tuple[Change, ...] = ()
    ends: tuple[Sample, ...] = ()
    """Oldest first."""
    notes: tuple[Note, ...] = ()
