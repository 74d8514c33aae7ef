"""The kinds of job that can be submitted, and their results."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from oddlane.jobs.bisect.request import Request
from oddlane.jobs.bisect.result import Result
from oddlane.jobs.catalogue.report import Report
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.data import Data
from oddlane.jobs.environments.choice import Uncovered
from oddlane.jobs.explain import Explanation
from oddlane.jobs.fuzz.result import Finding
from oddlane.jobs.model import CheckTest, ScriptTest, Test, Variant
from oddlane.jobs.queue.fleet import Requirements
from oddlane.jobs.reduce.result import Reduction
from oddlane.jobs.store.queue import QueueName
from oddlane.repro.fuzz.task import TARGETS, Cause

FUZZ_TARGETS = tuple(target for target in TARGETS if target != "check")
"""Those whose findings are scripts that fail by themselves."""


class BisectionJob(Data):
    kind: Literal["bisection"] = "bisection"
    request: Request
    """With no target, it gets `cuda` if a worker has a GPU."""
    hardware: str | None = None
    """The kind of worker that it must have. Otherwise it stays with the kind that took its first task."""


class PinnedScript(Data):
    """A script that was written for one target and one kind of worker."""

    test: ScriptTest
    target: str
    where: Requirements

    @property
    def name(self) -> str:
        return self.test.path.name


class CatalogueJob(Data):
    kind: Literal["catalogue"] = "catalogue"
    variants: tuple[Variant, ...] = Field(min_length=1)
    select: tuple[str, ...] | None = ()
    """Empty is every case, and None is no case."""
    scripts: tuple[ScriptTest, ...] = ()
    """Each is reported as a promise with the script's name."""
    pinned: tuple[PinnedScript, ...] = ()
    """As `scripts`. One that names its hardware waits for it."""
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


Tool = Literal["explain", "reduce"]


class ToolJob(Data):
    """Work on one failing test, which one worker does from start to end."""

    kind: Tool
    variant: Variant
    base: Variant | None = None
    """Where the test passes."""
    test: Test
    target: str | None = None
    hardware: str | None = None
    seconds: float
    uncovered: Uncovered = Uncovered()


class FuzzJob(Data):
    kind: Literal["fuzz"] = "fuzz"
    variants: tuple[Variant, ...] = Field(min_length=1)
    """The last is fuzzed, and each new finding is then tried on all of them."""
    targets: tuple[str, ...] = Field(min_length=1)
    """Each worker takes those that it can run."""
    seconds: float
    """For each slot of each worker."""
    seed: int
    operations: tuple[str, ...] = ()
    known: dict[QueueName, tuple[Cause, ...]] = Field(default_factory=dict)
    confirm: int = 0
    """How many more times to run the findings that differ between the variants."""
    uncovered: Uncovered = Uncovered()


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


class Found(Data):
    """A new finding of the fuzzer, and the kind of worker that made it."""

    finding: Finding
    where: Requirements

    @property
    def name(self) -> str:
        """Its name as a case. Inductor has another back end on a GPU, with faults of its own."""
        on_a_gpu = (self.finding.target, self.where.queue) == ("inductor", "gpu")
        return f"fuzz-{self.finding.cause.id.replace('/', '-')}{'-gpu' if on_a_gpu else ''}.py"

    @property
    def script(self) -> PinnedScript:
        test = ScriptTest(path=Path(self.name), source=self.finding.script)
        return PinnedScript(test=test, target=self.finding.target, where=self.where)


class FuzzResult(Data):
    programs: dict[str, int]
    """By target, for those that ran any."""
    found: tuple[Found, ...] = ()
    problems: tuple[str, ...] = ()
    trials: CatalogueResult = CatalogueResult(runs=())
    """The findings' scripts on each variant."""


JobSpec = Annotated[BisectionJob | CatalogueJob | CheckJob | FuzzJob | ToolJob, Field(discriminator="kind")]
JobResult = Result | CatalogueResult | CheckResult | FuzzResult | Explanation | Reduction

SPEC: TypeAdapter[JobSpec] = TypeAdapter(JobSpec)
RESULT_OF: dict[str, type[JobResult]] = {
    "bisection": Result,
    "catalogue": CatalogueResult,
    "check": CheckResult,
    "fuzz": FuzzResult,
    "explain": Explanation,
    "reduce": Reduction,
}
