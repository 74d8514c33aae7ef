"""What a runner can be asked to do, and what it answers."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from oddlane.jobs.catalogue.report import Report
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.data import Data
from oddlane.jobs.model import Build, CheckTest, Probe, ProbeResult, ScriptTest, Variant


class BuildTask(Data):
    kind: Literal["build"] = "build"
    build: Build
    python: Path | None
    kernels: bool
    """With `python`, this picks the base, as in a variant."""


class ProbeTask(Data):
    kind: Literal["probe"] = "probe"
    probe: Probe

    @property
    def variant(self) -> Variant:
        return self.probe.variant


class CatalogueTask(Data):
    kind: Literal["catalogue"] = "catalogue"
    variant: Variant
    select: tuple[str, ...]
    targets: tuple[str, ...]
    """With none, no case is run."""
    named: bool
    """A person named the targets, so one that can't run is `unsupported` instead of left out."""
    scripts: tuple[ScriptTest, ...] = ()
    script_target: str | None = None


class CheckTask(Data):
    kind: Literal["check"] = "check"
    variant: Variant
    test: CheckTest
    target: str
    in_checkout: bool


class Built(Data):
    kind: Literal["built"] = "built"
    task: BuildTask
    fit: str = ""
    """Equal on the machines that can use it."""
    tied_to: Path | None = None
    """The build holds this path, so it runs only where the cache is at the same one."""
    artefact: str | None = None
    made: bool = False
    failure: str | None = None


class Probed(Data):
    kind: Literal["probed"] = "probed"
    result: ProbeResult


class Catalogued(Data):
    kind: Literal["catalogued"] = "catalogued"
    report: Report


class Checked(Data):
    kind: Literal["checked"] = "checked"
    result: CheckResult


class Unusable(Data):
    """The task's variant can't be made runnable."""

    kind: Literal["unusable"] = "unusable"
    reason: str
    built: bool = False


Task = Annotated[BuildTask | ProbeTask | CatalogueTask | CheckTask, Field(discriminator="kind")]
Answer = Annotated[Built | Probed | Catalogued | Checked | Unusable, Field(discriminator="kind")]

TASK: TypeAdapter[Task] = TypeAdapter(Task)
ANSWER: TypeAdapter[Answer] = TypeAdapter(Answer)


def builds_for(task: Task) -> list[BuildTask]:
    if isinstance(task, BuildTask):
        return []
    variant = task.variant
    builds = [source for source in variant.sources if isinstance(source, Build)]
    return [BuildTask(build=build, python=variant.python, kernels=variant.kernels) for build in builds]
