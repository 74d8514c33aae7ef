"""What a bisection found. The JSON of `oddlane bisect` is a view of this."""

from typing import Literal, Self

from pydantic import Field

from jobs.bisection.request import Level
from jobs.data import Data
from jobs.environments.recipe import Recipe
from jobs.execution.observation import Observation
from jobs.search.values import Verdict

SHOWN_CANDIDATES = 20
Direction = Literal["regressed", "fixed", "drifted"]
Evidence = Literal["build", "overlay", "patch"]

NoteKind = Literal[
    "untestable",
    "another-failure",
    "budget",
    "import",
    "different-failures",
    "machine",
    "no-history",
    "shallow",
    "no-nightlies",
    "index-down",
    "uncovered",
    "overlays-differ",
    "doubted",
    "only-overlaid",
    "no-patch",
    "builds-differ",
    "no-builds",
    "merged-branch",
    "older-branch",
    "both-branches",
    "reverted",
    "outlived-revert",
    "pin",
    "crossed-project",
    "crossed-pin",
    "crossed-neither",
    "unseen",
]


class Note(Data):
    """Why the search stopped where it did, or something that it learned on the way."""

    kind: NoteKind
    detail: str = ""


class Step(Data):
    """Two revisions between which the answer changed."""

    project: str
    level: Level
    before: str
    after: str


class Culprit(Data):
    project: str
    commit: str
    subject: str
    pull_request: int | None
    evidence: Evidence


class Sample(Data):
    """All the runs at one revision."""

    revision: str
    recipe: Recipe
    runs: int
    passes: int
    failures: int
    """Of the kind that was hunted."""
    example: Observation
    varies: bool = False
    """Those failures were not all in the same words."""
    environment: dict[str, str] = Field(default_factory=dict)
    companions: tuple[str, ...] = ()
    pinned: dict[str, str] = Field(default_factory=dict)
    """The versions of the pinned packages that came with it."""
    source: str | None = None
    """The commit that a wheel says it was built from."""


class Change(Data):
    direction: Direction
    target: str | None
    confidence: float
    path: tuple[Step, ...]
    before: Sample
    after: Sample
    culprit: Culprit | None = None
    candidates: tuple[str, ...] = ()
    """Empty once it is narrowed to two confirmed neighbours at the level that was asked for."""
    subjects: dict[str, str] = Field(default_factory=dict)
    """Of the candidates, where they are few commits."""
    notes: tuple[Note, ...] = ()

    @property
    def failing(self) -> Sample:
        return max(self.before, self.after, key=lambda side: side.failures / side.runs)

    def noting(self, *notes: Note) -> Self:
        return self.model_copy(update={"notes": (*self.notes, *notes)})

    def stopped(self, *notes: Note) -> Self:
        """It can't be narrowed as far as was asked, so even two neighbours are only a range."""
        return self.noting(*notes).model_copy(
            update={"candidates": self.candidates or (self.path[-1].after,)}
        )

    def refined(self, finer: Self) -> Self:
        """The same change, as a lower rung saw it."""
        return finer.model_copy(update={"path": self.path + finer.path, "notes": self.notes + finer.notes})


class Result(Data):
    verdict: Verdict
    changes: tuple[Change, ...] = ()
    ends: tuple[Sample, ...] = ()
    """Oldest first."""
    notes: tuple[Note, ...] = ()
