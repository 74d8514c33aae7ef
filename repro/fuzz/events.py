"""What a worker says, one to a line, as JSON. oddlane's own process imports this too."""

from dataclasses import dataclass
from typing import Literal

from .task import Cause


@dataclass(frozen=True)
class Ready:
    """The target works."""

    operations: list[str]
    """All that can be generated."""
    event: Literal["ready"] = "ready"


@dataclass(frozen=True)
class Unable:
    reason: str
    event: Literal["unable"] = "unable"


@dataclass(frozen=True)
class Ran:
    programs: int
    discarded: int
    """They had no defined result."""
    avoided: int
    """They held a known cause."""
    failed: int
    """A `Failed` follows for each."""
    tried: list[str]
    """What the programs that were judged covered."""
    event: Literal["ran"] = "ran"


@dataclass(frozen=True)
class Failed:
    cause: Cause
    summary: str
    script: str = ""
    """Empty if the cause was known."""
    confirmed: bool = True
    """The script failed in the same way, in a new process."""
    event: Literal["failed"] = "failed"


@dataclass(frozen=True)
class Slipped:
    """The fuzzer itself raised, and lost a program."""

    traceback: str
    event: Literal["slipped"] = "slipped"


@dataclass(frozen=True)
class Done:
    """The task is over."""

    event: Literal["done"] = "done"


Event = Ready | Unable | Ran | Failed | Slipped | Done
