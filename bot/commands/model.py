"""What a comment can ask for, and how it can be wrong."""

from dataclasses import dataclass
from typing import Literal

StopAt = Literal["release", "nightly", "commit"]


@dataclass(frozen=True)
class Script:
    name: str
    source: str


@dataclass(frozen=True)
class Run:
    select: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()
    """NAME==VERSION."""


@dataclass(frozen=True)
class Bisect:
    test: str | Script
    """A name is a case's, or that of one of the project's scripts."""
    good: str | None = None
    bad: str | None = None
    project: str | None = None
    target: str | None = None
    stop_at: StopAt = "commit"
    every_change: bool = False
    check: bool = False
    by: str | None = None
    hints: tuple[str, ...] = ()


@dataclass(frozen=True)
class Check:
    script: Script | None = None
    """None means the project's configured program."""
    target: str | None = None
    wheels: tuple[str, ...] = ()
    strict: bool = False


@dataclass(frozen=True)
class Examine:
    """`explain` or `reduce`."""

    tool: Literal["explain", "reduce"]
    test: str | Script
    good: str | None = None
    bad: str | None = None
    project: str | None = None
    target: str | None = None
    wheels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fuzz:
    minutes: float | None = None
    seed: int | None = None
    targets: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    wheels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Status:
    pass


@dataclass(frozen=True)
class Cancel:
    pass


@dataclass(frozen=True)
class Help:
    pass


JobCommand = Run | Bisect | Check | Examine | Fuzz
"""A command that runs code."""
Command = JobCommand | Status | Cancel | Help

Problem = Literal[
    "unknown command",
    "unknown option",
    "not in comments",
    "no value",
    "given twice",
    "bad value",
    "stray word",
    "no subject",
    "issue changed",
    "several scripts",
    "too many commands",
    "too long",
]


class MistakeError(Exception):
    def __init__(
        self, problem: Problem, word: str = "", *, verb: str = "", corrected: str | None = None
    ) -> None:
        super().__init__(problem, word)
        self.problem = problem
        self.word = word
        """The part that is wrong, as it was typed."""
        self.verb = verb
        self.corrected = corrected
        """The whole line in its nearest right form, if one is near."""
