"""What a runner can be asked to do, and what it answers."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from jobs.catalogue.report import Report
from jobs.check.result import CheckResult
from jobs.data import Data
from jobs.environments.recipe import Build, Recipe
from jobs.execution.subjects import CheckSubject, ScriptSubject
from jobs.lab import Probe, ProbeResult


class BuildTask(Data):
    kind: Literal["build"] = "build"
    build: Build
    python: Path | None
    kernels: bool
    """With `python`, this picks the base, as in a recipe."""


class ProbeTask(Data):
    kind: Literal["probe"] = "probe"
    probe: Probe

    @property
    def recipe(self) -> Recipe:
        return self.probe.recipe


class CatalogueTask(Data):
    kind: Literal["catalogue"] = "catalogue"
    recipe: Recipe
    select: tuple[str, ...]
    targets: tuple[str, ...]
    """With none, no case is run."""
    named: bool
    """A person named the targets, so one that can't run is `unsupported` instead of left out."""
    scripts: tuple[ScriptSubject, ...] = ()
    script_target: str | None = None


class CheckTask(Data):
    kind: Literal["check"] = "check"
    recipe: Recipe
    subject: CheckSubject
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
    """The task's recipe can't be made runnable."""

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
    recipe = task.recipe
    builds = [source for source in recipe.sources if isinstance(source, Build)]
    return [BuildTask(build=build, python=recipe.python, kernels=recipe.kernels) for build in builds]
