"""Why a job was submitted, so that its result reaches the right handler."""

from typing import Literal

from oddlane.bot.github.events import InThread
from oddlane.jobs.bisect.request import End
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.data import Data
from oddlane.jobs.queue.specs import Tool

Part = Literal["cases", "check"]
"""What a pull request can be tested for. Each has a check of its own."""


class CommandTrigger(InThread):
    """A job that someone asked for."""

    kind: Literal["command"] = "command"
    comment_id: int
    key: str
    """The key of the reply's post."""
    head: str | None = None
    """The pull request's head, if a push makes the job pointless."""
    part: Part | None = None
    """It is the configured test of the head, so it sets that check too."""
    strict: bool = False


class PushTrigger(InThread):
    """A job that a push started."""

    kind: Literal["push"] = "push"
    head: str
    part: Part
    push: str
    """The key of the event, shared by the jobs that make one comment."""


class MonitorTrigger(Data):
    """The run of the cases with which a monitor run begins."""

    kind: Literal["monitor"] = "monitor"
    run_id: int


class FuzzTrigger(Data):
    """The fuzzing that follows a nightly run's cases."""

    kind: Literal["fuzz"] = "fuzz"
    run_id: int


class SearchTrigger(Data):
    """A bisection for the first of some differences that appeared together."""

    kind: Literal["search"] = "search"
    run_id: int
    hardware: str
    since: End
    differences: tuple[Difference, ...]
    ever_passed: bool = True
    """False for a new case: `since` is then only the revision that was tested before this one."""


class ConfirmationTrigger(Data):
    """A run of the other differences on both sides of the change that a search found."""

    kind: Literal["confirmation"] = "confirmation"
    search: SearchTrigger
    search_job: int


class DiagnosisTrigger(Data):
    """`explain` or `reduce`, for the regression that a search reported."""

    kind: Literal["diagnosis"] = "diagnosis"
    run_id: int
    search_job: int
    tool: Tool


Trigger = (
    CommandTrigger
    | PushTrigger
    | MonitorTrigger
    | FuzzTrigger
    | SearchTrigger
    | ConfirmationTrigger
    | DiagnosisTrigger
)
