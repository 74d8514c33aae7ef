"""The catalogue is one step for each variant on each kind of runner, and then the same for what differs."""

from collections.abc import Iterator
from itertools import pairwise

from oddlane.jobs.catalogue.compare import compare
from oddlane.jobs.catalogue.run import plan
from oddlane.jobs.errors import UsageError
from oddlane.jobs.queue.fleet import Need
from oddlane.jobs.queue.plans.placing import default_target, is_offered, need_for, project_of, queues_for
from oddlane.jobs.queue.plans.values import Plan, Situation, Step
from oddlane.jobs.queue.tasks import Catalogued, CatalogueTask, Unusable
from oddlane.jobs.queue.work import CatalogueResult, CatalogueRun, CatalogueWork
from oddlane.jobs.store.queue import QueueName

QUEUES: tuple[QueueName, ...] = ("gpu", "cpu")


def plan_catalogue(work: CatalogueWork, situation: Situation) -> Plan:
    if not situation.steps:
        return Plan(_first_steps(work, situation))
    result = CatalogueResult(runs=tuple(map(_run_of, situation.steps)))
    if any(run.repeat for run in result.runs):
        return Plan(result=result)
    return Plan(list(_repeats(work, situation)), result)


def _first_steps(work: CatalogueWork, situation: Situation) -> list[Step]:
    pairs = [] if work.select is None else plan(situation.catalogue, work.select, work.targets)
    targets = list(dict.fromkeys(target for _, target in pairs))
    if not (targets or work.scripts):
        raise UsageError("There is neither a case nor a script to run.")
    shares = {need: _share(targets, need, situation) for need in _needs(work, targets, situation)}
    script_needs = _script_needs(work, situation)
    return [
        Step(
            _name(0, number, need),
            CatalogueTask(
                variant=variant,
                select=work.select or (),
                targets=shares.get(need, ()),
                named=bool(work.targets),
                scripts=work.scripts if need in script_needs else (),
                script_target=script_needs.get(need),
            ),
            need,
        )
        for need in dict.fromkeys([*shares, *script_needs])
        for number, variant in enumerate(work.variants)
    ]


def _offered(work: CatalogueWork, situation: Situation) -> list[Need]:
    """One need for each queue that has a runner or, for `every_kind`, for each kind of hardware on it."""
    needs = [
        Need(queue=queue, hardware=work.hardware or (runner.hardware(queue) if work.every_kind else None))
        for queue in QUEUES
        for runner in situation.runners
        if queue in runner.slots
    ]
    return [need for need in dict.fromkeys(needs) if is_offered(need, situation)]


def _needs(work: CatalogueWork, targets: list[str], situation: Situation) -> list[Need]:
    needs = [need for need in _offered(work, situation) if _share(targets, need, situation)]
    # A target that was named waits for its runner. So does a job that would otherwise run nothing.
    awaited = targets if work.targets else []
    if not needs and not awaited:
        awaited = sorted(targets, key=lambda target: "cpu" not in queues_for(target, situation))[:1]
    for target in awaited:
        if not any(need.queue in queues_for(target, situation) for need in needs):
            needs.append(need_for(target, work.hardware, situation))
    return needs


def _share(targets: list[str], need: Need, situation: Situation) -> tuple[str, ...]:
    return tuple(target for target in targets if need.queue in queues_for(target, situation))


def _script_needs(work: CatalogueWork, situation: Situation) -> dict[Need, str | None]:
    """Where the scripts run, and on which target there."""
    if not work.scripts:
        return {}
    variant, placed = work.variants[0], {}
    for need in _offered(work, situation) or [Need(queue="cpu", hardware=work.hardware)]:
        target = None
        if variant.kernels:
            usual = default_target(work.scripts[0], project_of(variant), need.queue == "gpu", situation)
            target = work.targets[0] if work.targets else usual
        if need.queue in queues_for(target, situation):
            placed[need] = target
    placed = placed or {need_for(target, work.hardware, situation): target}
    return placed if work.every_kind else dict(list(placed.items())[:1])


def _repeats(work: CatalogueWork, situation: Situation) -> Iterator[Step]:
    for need in dict.fromkeys(step.need for step in situation.steps):
        steps = [step for step in situation.steps if step.need == need]
        reports = [step.answer.report for step in steps if isinstance(step.answer, Catalogued)]
        differing = [each.after for pair in pairwise(reports) for each in compare(*pair)]
        for repeat in range(1, work.confirm + 1) if differing else ():
            for number, step in enumerate(steps):
                assert isinstance(step.task, CatalogueTask)
                task = _only({result.key for result in differing}, step.task)
                yield Step(_name(repeat, number, need), task, need)


def _only(keys: set[tuple[str, str]], task: CatalogueTask) -> CatalogueTask:
    scripts = tuple(script for script in task.scripts if script.path.name in dict(keys))
    cases = sorted(key for key in keys if key[0] not in {script.path.name for script in scripts})
    select, targets = (tuple(dict.fromkeys(key[part] for key in cases)) for part in (0, 1))
    return task.model_copy(update={"select": select, "targets": targets, "scripts": scripts})


def _name(repeat: int, variant: int, need: Need) -> str:
    return f"{repeat} {variant} {need.queue} {need.hardware or ''}".strip()


def _run_of(step: Step) -> CatalogueRun:
    repeat, variant = map(int, step.name.split()[:2])
    return CatalogueRun(
        variant=variant,
        repeat=repeat,
        hardware=step.need.hardware or "",
        report=step.answer.report if isinstance(step.answer, Catalogued) else None,
        unusable=step.answer.reason if isinstance(step.answer, Unusable) else None,
    )
