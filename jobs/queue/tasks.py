"""What a worker can be asked to do, and what it returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from oddlane.jobs.catalogue.report import Report
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.data import Data
from oddlane.jobs.explain import Explanation
from oddlane.jobs.fuzz.request import FuzzRequest
from oddlane.jobs.fuzz.result import FuzzReport
from oddlane.jobs.model import Build, Probe, ProbeResult, ScriptTest, Variant
from oddlane.jobs.queue.fleet import Requirements
from oddlane.jobs.queue.specs import CheckJob, PinnedScript, ToolJob
from oddlane.jobs.reduce.result import Reduction
from oddlane.jobs.store.queue import TaskRow


class BuildTask(Data):
    kind: Literal["build"] = "build"
    build: Build
    python: Path | None
    kernels: bool
    """With `python`, this picks the base, as in a variant."""


class CatalogueTask(Data):
    kind: Literal["catalogue"] = "catalogue"
    variant: Variant
    position: int
    """Of the variant among its job's."""
    repeat: int = 0
    select: tuple[str, ...]
    targets: tuple[str, ...]
    """With none, no case is run."""
    named: bool
    """A person named the targets, so one that can't run is `unsupported` instead of left out."""
    scripts: tuple[ScriptTest, ...] = ()
    script_target: str | None = None
    pinned: tuple[PinnedScript, ...] = ()


class FuzzTask(Data):
    kind: Literal["fuzz"] = "fuzz"
    request: FuzzRequest
    round: int

    @property
    def variant(self) -> Variant:
        return self.request.variant


class Built(Data):
    task: BuildTask
    fit: str = ""
    """Equal on the machines that can use it."""
    tied_to: Path | None = None
    """The build holds this path, so it runs only where the cache is at the same one."""
    artefact: str | None = None
    made: bool = False
    failure: str | None = None


class Unusable(Data):
    """The task's variant can't be built or installed."""

    reason: str


Payload = BuildTask | Probe | CatalogueTask | CheckJob | FuzzTask | ToolJob
TaskResult = Built | ProbeResult | Report | CheckResult | FuzzReport | Explanation | Reduction | Unusable

PAYLOAD: TypeAdapter[Payload] = TypeAdapter(Payload)
RESULT: TypeAdapter[TaskResult] = TypeAdapter(TaskResult)


@dataclass(frozen=True)
class Task:
    payload: Payload
    requirements: Requirements
    """Once a worker has taken it, this names that worker's hardware."""
    result: TaskResult | None = None


def tasks_of(session: Session, job_id: int) -> list[Task]:
    """A job's tasks in the order in which they were planned, without its builds."""
    rows = select(TaskRow).filter_by(job_id=job_id).options(undefer(TaskRow.payload), undefer(TaskRow.result))
    return [
        Task(
            PAYLOAD.validate_python(row.payload),
            Requirements(queue=row.queue, hardware=row.hardware),
            RESULT.validate_python(row.result) if row.result else None,
        )
        for row in session.scalars(rows.where(TaskRow.queue != "build").order_by(TaskRow.id))
    ]


def builds_for(payload: Payload) -> list[BuildTask]:
    if isinstance(payload, BuildTask):
        return []
    base = payload.base if isinstance(payload, ToolJob) else None
    return [
        BuildTask(build=source, python=variant.python, kernels=variant.kernels)
        for variant in filter(None, [payload.variant, base])
        for source in variant.sources
        if isinstance(source, Build)
    ]
