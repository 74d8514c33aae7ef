"""The things that can be run in an environment and come out right or wrong."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from jobs.data import Data


class CaseSubject(Data):
    kind: Literal["case"] = "case"
    case: str


class ScriptSubject(Data):
    kind: Literal["script"] = "script"
    path: Path
    arguments: tuple[str, ...] = ()
    source: str | None = None
    """The text, where the script is on no disk (it came in a comment). `path` is then only its name."""


class PytestSubject(Data):
    kind: Literal["pytest"] = "pytest"
    node: str


class CommandSubject(Data):
    kind: Literal["command"] = "command"
    argv: tuple[str, ...]


class CheckSubject(Data):
    """A program under `oddlane check`: wrong means that there is a finding."""

    kind: Literal["check"] = "check"
    argv: tuple[str, ...]
    """What would follow `python`: a script and its arguments, or `-m pytest ...`."""
    source: str | None = None
    """As for a script: the text of argv[0]."""
    only: tuple[str, ...] = ()
    """The kinds of finding to look for, if not all."""
    large: bool = False
    finding: str | None = None
    """The one finding that a bisection is after: its fingerprint, or the name of its kernel."""


Subject = Annotated[
    CaseSubject | ScriptSubject | PytestSubject | CommandSubject | CheckSubject, Field(discriminator="kind")
]
