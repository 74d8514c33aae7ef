"""What a fuzzing run has found and covered so far."""

from dataclasses import dataclass, field
from pathlib import Path

from oddlane.repro.fuzz.task import Cause


@dataclass
class Finding:
    cause: Cause
    target: str
    summary: str
    file: Path
    known: bool
    hits: int = 1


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


@dataclass
class FuzzResult:
    seed: int
    tallies: dict[str, Tally]
    findings: dict[str, Finding] = field(default_factory=dict)
    seconds: float = 0.0
    interrupted: bool = False

    @property
    def programs(self) -> int:
        return sum(tally.programs for tally in self.tallies.values())

    @property
    def discarded(self) -> int:
        return sum(tally.discarded for tally in self.tallies.values())

    @property
    def new(self) -> list[Finding]:
        return [finding for finding in self.findings.values() if not finding.known]
