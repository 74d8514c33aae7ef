"""What one run of the catalogue showed. This is what is stored, sent between machines and compared."""

from collections.abc import Collection

from pydantic import Field

from oddlane.jobs.catalogue.case import Kind
from oddlane.jobs.data import Data
from oddlane.jobs.model import Failure, Outcome

HARDWARE = ("device", "driver", "cpu")


class Call(Data):
    """Enough to call a case's `check` again."""

    backend: str
    arguments: str


class CaseResult(Data):
    case: str
    target: str
    kind: Kind
    outcome: Outcome
    detail: str = ""
    seconds: float = 0.0
    failure: Failure | None = None
    failing: tuple[str, ...] = ()
    """The back ends and parameters with which it failed."""
    untried: tuple[str, ...] = ()
    """Those that were unsupported."""
    failing_call: Call | None = None
    answer: str = ""
    figures: dict[str, float] = Field(default_factory=dict)
    case_hash: str = ""
    output: str = ""
    """For a failure, its traceback or last words."""

    @property
    def key(self) -> tuple[str, str]:
        return self.case, self.target

    @property
    def is_broken_promise(self) -> bool:
        return self.outcome == "fail" and self.kind == "promise"


class Report(Data):
    environment: dict[str, str]
    """Versions and hardware."""
    results: tuple[CaseResult, ...]
    companions: tuple[str, ...] = ()
    unavailable: dict[str, str] = Field(default_factory=dict)
    """The selected cases' targets that this machine lacks, or whose control failed, with the reason."""

    @property
    def hardware(self) -> str:
        return ", ".join(self.environment[key] for key in HARDWARE if key in self.environment)

    def could_not_run(self, needed: Collection[str]) -> bool:
        """The machine failed, one of the needed targets was out of reach, or all targets were."""
        return (
            any(result.outcome == "error" for result in self.results)
            or any(target in self.unavailable for target in needed)
            or all(result.target in self.unavailable for result in self.results)
        )
