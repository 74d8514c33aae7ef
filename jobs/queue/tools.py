"""Plans and runs `explain` and `reduce`. Each is one task, which keeps its processes warm between runs."""

from collections.abc import Sequence

from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.explain import Explanation, explain
from oddlane.jobs.model import ScriptTest
from oddlane.jobs.queue.fleet import Fleet
from oddlane.jobs.queue.specs import ToolJob
from oddlane.jobs.queue.tasks import Task, Unusable
from oddlane.jobs.reduce.reducer import reduce
from oddlane.jobs.reduce.result import Reduction


def plan_tool(
    spec: ToolJob, tasks: Sequence[Task], fleet: Fleet
) -> tuple[list[Task], Explanation | Reduction | None]:
    match [task.result for task in tasks]:
        case [Explanation() | Reduction() as result]:
            return [], result
        case [Unusable(reason=reason)] if spec.kind == "explain":
            return [], Explanation(verdict="unable", failure=reason)
        case [Unusable(reason=reason)]:
            return [], Reduction(verdict="unable", detail=reason)
    # This only picks the queue. With no target, the tool chooses one there by what the script imports.
    usual = fleet.default_target(spec.test, None, spec.hardware) if spec.variant.kernels else None
    return [Task(spec, fleet.requirements_for(spec.target or usual, spec.hardware))], None


def run_tool(executor: Executor, job: ToolJob) -> Explanation | Reduction:
    if job.kind == "explain":
        return explain(executor, job.test, job.variant, job.target, good=job.base, seconds=job.seconds)
    assert isinstance(job.test, ScriptTest)
    return reduce(executor, job.test, job.variant, job.target, good=job.base, seconds=job.seconds)
