"""What a fuzzing run has found and covered so far."""

import re
from dataclasses import dataclass, field

from pydantic import field_validator

from oddlane.jobs.data import Data
from oddlane.repro.fuzz.task import Cause


class Finding(Data):
    cause: Cause
    target: str
    summary: str
    script: str
    """Its text. Empty for a known finding that was only hit again."""
    known: bool
    hits: int = 1

    @field_validator("cause")
    @classmethod
    def _can_name_a_file(cls, cause: Cause) -> Cause:
        if not re.fullmatch(r"[a-z]+/[a-z0-9-]{1,100}", cause.id):
            raise ValueError("not a finding's id")
        return cause

    @property
    def file_name(self) -> str:
        """In a cases folder, this file gets the finding's id as its name."""
        return f"{self.cause.id.replace('-', '_')}.py"


@dataclass
class Tally:
    """For one target."""

    programs: int = 0
    discarded: int = 0
    """Programs with no defined result, or that this release does not support."""
    avoided: int = 0
    """Programs that were not run, since they hold the cause of a finding."""
    unconfirmed: list[str] = field(default_factory=list)
    """Failures that did not show again alone."""
    errors: list[str] = field(default_factory=list)
    """The first tracebacks of the fuzzer's own."""
    unexamined: int = 0
    """Failures that were waiting to be shrunk when the run ended."""
    operations: list[str] = field(default_factory=list)
    tried: set[str] = field(default_factory=set)
    unable: str | None = None
    """Why the target can't run, or stopped."""

    def count_tried(self, *kinds: str) -> int:
        """How many operations were run, and with each of these kinds of input."""
        suffixes = ["", *(f" {kind}" for kind in kinds)]
        return sum(all(name + suffix in self.tried for suffix in suffixes) for name in self.operations)


class FuzzReport(Data):
    seed: int
    versions: dict[str, str]
    tallies: dict[str, Tally]
    findings: tuple[Finding, ...] = ()
    seconds: float = 0.0
    interrupted: bool = False

    @property
    def programs(self) -> int:
        return sum(tally.programs for tally in self.tallies.values())

    @property
    def discarded(self) -> int:
        return sum(tally.discarded for tally in self.tallies.values())

    @property
    def unable(self) -> dict[str, str]:
        return {target: tally.unable for target, tally in self.tallies.items() if tally.unable}

    @property
    def new(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.known]
