"""Plans a fuzz job: rounds of campaigns on every worker, then each new finding's script on every variant."""

import math
from collections import Counter
from collections.abc import Sequence

from oddlane.jobs.fuzz.request import FuzzRequest
from oddlane.jobs.fuzz.result import FuzzReport
from oddlane.jobs.queue.catalogue import QUEUES, plan_catalogue
from oddlane.jobs.queue.fleet import Fleet, Requirements
from oddlane.jobs.queue.specs import CatalogueJob, Found, FuzzJob, FuzzResult
from oddlane.jobs.queue.tasks import FuzzTask, Task, Unusable

ROUND_SECONDS = 300
"""Between rounds, more urgent jobs get the workers, and each worker learns what the others have found."""


def plan_fuzz(
    spec: FuzzJob, tasks: Sequence[Task], fleet: Fleet, longest_seconds: float
) -> tuple[list[Task], FuzzResult]:
    """`longest_seconds` is the sandbox's limit for one process."""
    campaigns = [task for task in tasks if isinstance(task.payload, FuzzTask)]
    result = _result_of(campaigns)
    rounds = math.ceil(spec.seconds / min(ROUND_SECONDS, longest_seconds / 2))
    done = len({task.payload.round for task in campaigns if isinstance(task.payload, FuzzTask)})
    if done == 0 or (done < rounds and result.programs):
        return _round(spec, done, spec.seconds / rounds, len(campaigns), result.found, fleet), result
    if not result.found:
        return [], result
    scripts = tuple(each.script for each in result.found)
    trial = CatalogueJob(variants=spec.variants, select=None, pinned=scripts, confirm=spec.confirm)
    more, trials = plan_catalogue(trial, tasks[len(campaigns) :], fleet)
    return more, result.model_copy(update={"trials": trials or result.trials})


def _round(
    spec: FuzzJob, number: int, seconds: float, seeds_used: int, found: Sequence[Found], fleet: Fleet
) -> list[Task]:
    tasks: list[Task] = []
    for where in _slots(spec, fleet):
        known = [*spec.known.get(where.queue, ())]
        known += [each.finding.cause for each in found if each.where.queue == where.queue]
        request = FuzzRequest(
            variant=spec.variants[-1],
            seed=spec.seed + seeds_used + len(tasks),
            targets=tuple(target for target in spec.targets if where.queue in fleet.queues_for(target)),
            seconds=seconds,
            known=tuple(known),
            only=spec.operations,
        )
        tasks.append(Task(FuzzTask(request=request, round=number), where))
    return tasks


def _slots(spec: FuzzJob, fleet: Fleet) -> list[Requirements]:
    """Every slot that can run one of the targets. With none, the job waits for the likeliest."""
    queues = {queue for target in spec.targets for queue in fleet.queues_for(target)}
    slots = [
        Requirements(queue=queue, hardware=worker.hardware(queue))
        for worker in fleet.connected
        for queue in QUEUES
        if queue in queues
        for _ in range(worker.slots.get(queue, 0))
    ]
    return slots or [Requirements(queue="cpu" if "cpu" in queues else "gpu")]


def _result_of(campaigns: Sequence[Task]) -> FuzzResult:
    programs: Counter[str] = Counter()
    found: dict[str, Found] = {}
    problems: dict[str, None] = {}
    for task in campaigns:
        if isinstance(report := task.result, Unusable):
            problems[report.reason] = None
        elif isinstance(report, FuzzReport):
            programs += Counter({target: tally.programs for target, tally in report.tallies.items()})
            problems |= {
                f"The target {target} can't run: {why}": None for target, why in report.unable.items()
            }
            for each in (Found(finding=finding, where=task.requirements) for finding in report.new):
                found.setdefault(each.name, each)
    return FuzzResult(programs=dict(programs), found=tuple(found.values()), problems=tuple(problems))
