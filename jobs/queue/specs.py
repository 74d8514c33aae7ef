"""The kinds of job that can be submitted, and their results."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from oddlane.jobs.bisect.request import Request
from oddlane.jobs.bisect.result import Result
from oddlane.jobs.catalogue.report import Report
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.data import Data
from oddlane.jobs.environments.choice import Uncovered
from oddlane.jobs.model import CheckTest, ScriptTest, Variant


class BisectionJob(Data):
    kind: Literal["bisection"] = "bisection"
    request: Request
    """With no target, it gets `cuda` if a worker has a GPU."""
    hardware: str | None = None
    """The kind of worker that it must have. Otherwise it stays with the kind that took its first task."""


class CatalogueJob(Data):
    kind: Literal["catalogue"] = "catalogue"
    variants: tuple[Variant, ...] = Field(min_length=1)
    select: tuple[str, ...] | None = ()
    """Empty is every case, and None is no case."""
    scripts: tuple[ScriptTest, ...] = ()
    """Each is reported as a promise with the script's name."""
    targets: tuple[str, ...] = ()
    """Empty is all that the workers can run."""
    every_kind: bool = False
    """Once on each kind of worker, instead of once on a CPU and once on a GPU."""
    hardware: str | None = None
    confirm: int = 0
    """How many more times to run what differs between the variants."""
    uncovered: Uncovered = Uncovered()
    """The native changes that the wheel under an overlay lacks."""


class CheckJob(Data):
    kind: Literal["check"] = "check"
    variant: Variant
    base: Variant | None = None
    """A pull request's merge base. The findings that it has too are known."""
    test: CheckTest
    target: str | None = None
    in_checkout: bool = False
    uncovered: Uncovered = Uncovered()
    """The native changes that the wheel under an overlay lacks."""


class CatalogueRun(Data):
    """One variant on one kind of worker. Compare only runs that have the same `hardware`."""

    variant: int
    """Its place in the job's variants."""
    hardware: str
    repeat: int = 0
    report: Report | None = None
    unusable: str | None = None
    """Why there is no report: the variant has no wheel, or its build fails."""


class CatalogueResult(Data):
    runs: tuple[CatalogueRun, ...]


JobSpec = Annotated[BisectionJob | CatalogueJob | CheckJob, Field(discriminator="kind")]
JobResult = Result | CatalogueResult | CheckResult

SPEC: TypeAdapter[JobSpec] = TypeAdapter(JobSpec)
RESULT_OF: dict[str, type[JobResult]] = {
    "bisection": Result,
    "catalogue": CatalogueResult,
    "check": CheckResult,
}
