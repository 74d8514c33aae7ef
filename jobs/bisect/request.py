"""What to bisect, with every name in it already resolved."""

import re
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from oddlane.jobs.data import Data
from oddlane.jobs.errors import UsageError
from oddlane.jobs.model import Test, Wheel
from oddlane.jobs.projects import Project
from oddlane.jobs.search import DEFAULT_BUDGET
from oddlane.repro.meters import KERNEL_FIGURES

Level = Literal["release", "nightly", "commit"]
LEVELS: tuple[Level, ...] = get_args(Level)
OF_THE_COMPILER = ("compile-time", *KERNEL_FIGURES)
BY = ("status", "output", "time", "memory", *OF_THE_COMPILER)
"""Beside `metric:NAME`."""


class End(Data):
    level: Level
    revision: str
    """A version, or a full commit id."""


class Budget(Data):
    builds: int = DEFAULT_BUDGET.builds
    runs: int = DEFAULT_BUDGET.runs
    seconds: float | None = None


class Request(Data):
    project: Project
    test: Test
    good: End
    bad: End
    target: str | None = None
    pinned: dict[str, Project] = Field(default_factory=dict)
    """The projects that a pin may lead into, by name."""
    by: str | None = None
    """As `by_named` gives it. None is the status, and then a script's output if that shows no change."""
    stop_at: Level = "commit"
    find_all: bool = False
    python: Path | None = None
    held: tuple[Wheel, ...] = ()
    """Other packages, at one release throughout."""
    in_checkout: bool = False
    habit: bool = False
    """The test records a habit, so a change is drift."""
    words: tuple[str, ...] = ()
    """Names that the test uses. Patches that mention them are tried first."""
    hints: tuple[str, ...] = ()
    """Passes, files or pinned projects that may be at fault. They only decide what is tried first."""
    untrusted: tuple[str, ...] = ()
    """A pull request's commits, whose builds are never reused as trusted ones."""
    seen_on_wheels: bool = False
    """The ends were seen to differ on wheels and overlays. If they no longer do, no build is tried."""
    budget: Budget = Budget()

    @property
    def starts_from_wheels(self) -> bool:
        """A wheel has no checkout to run in."""
        return self.good.level == self.bad.level != "commit" and not self.in_checkout

    @property
    def needs_a_target(self) -> bool:
        return self.project.kernels or self.test.kind == "case"

    @property
    def falls_back_on_output(self) -> bool:
        return self.by is None and self.test.kind == "script" and not self.seen_on_wheels

    @property
    def figure(self) -> str | None:
        return None if self.by in ("status", "output") else self.by

    def check_by(self) -> None:
        if self.by not in (None, "status") and self.test.kind not in ("script", "command"):
            raise UsageError(f"--by {self.by} takes a script or a command, and no --check.")
        if self.by in OF_THE_COMPILER and self.test.kind != "script":
            raise UsageError(f"--by {self.by} takes a script. A command can print it, for --by metric:NAME.")

    def check_ends(self) -> None:
        if self.good == self.bad:
            raise UsageError(f"--good and --bad are the same revision, {self.good.revision}.")
        reachable = LEVELS[LEVELS.index(self.good.level) :] if self.starts_from_wheels else ("commit",)
        if self.stop_at not in reachable:
            raise UsageError(f"--stop-at {self.stop_at} can't start from these ends: it needs two wheels.")


def by_named(typed: str) -> str:
    kind, colon, name = map(str.strip, typed.partition(":"))
    if kind.lower() == "metric" and name:
        return f"metric:{name}"
    if (word := re.sub(r"[\s_-]+", "-", kind.lower())) in BY and not colon:
        return word
    raise UsageError(f"--by takes {', '.join(BY)} or metric:NAME, not {typed!r}.")
