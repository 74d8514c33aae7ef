"""The results of one run of the catalogue, as they are stored, sent between machines and compared."""

from collections.abc import Collection

from pydantic import Field

from oddlane.jobs.catalogue.case import Case, Kind
from oddlane.jobs.data import Data
from oddlane.jobs.model import Run, RunSummary

HARDWARE = ("device", "driver", "cpu")


class Call(Data):
    """The back end and the arguments with which a case's `check` was called."""

    backend: str
    arguments: str


class _Names(Data):
    """A separate base class, so that these fields come first in JSON."""

    case: str
    target: str
    kind: Kind


class CaseResult(RunSummary, _Names):
    failing_call: Call | None = None
    case_hash: str = ""

    @classmethod
    def of(cls, case: Case, target: str, run: Run, failing_call: Call | None = None) -> "CaseResult":
        fields = run.model_dump(include=set(RunSummary.model_fields))
        fields |= {"seconds": round(run.seconds, 3), "output": "" if run.outcome == "pass" else run.output}
        return cls(
            case=case.id,
            target=target,
            kind=case.kind,
            case_hash=case.content_hash,
            failing_call=failing_call,
            **fields,
        )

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
        """Whether the machine failed, a `needed` target was unavailable, or every target was."""
        return (
            any(result.outcome == "error" for result in self.results)
            or any(target in self.unavailable for target in needed)
            or all(result.target in self.unavailable for result in self.results)
        )
