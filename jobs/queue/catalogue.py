"""Plans and runs a catalogue job: a task per variant and kind of worker, then repeats of what differs."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from oddlane.jobs.catalogue.compare import compare
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.data import digest
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import UsageError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import ScriptTest
from oddlane.jobs.queue.fleet import Fleet, Requirements
from oddlane.jobs.queue.specs import CatalogueJob, CatalogueResult, CatalogueRun, PinnedScript
from oddlane.jobs.queue.tasks import CatalogueTask, Task, Unusable
from oddlane.jobs.store.queue import QueueName
from oddlane.jobs.suite.run import plan, run_catalogue

QUEUES: tuple[QueueName, ...] = ("gpu", "cpu")


def plan_catalogue(
    spec: CatalogueJob, tasks: Sequence[Task], fleet: Fleet
) -> tuple[list[Task], CatalogueResult | None]:
    if not tasks:
        return _first_tasks(spec, fleet), None
    result = CatalogueResult(runs=tuple(map(_run_of, tasks)))
    return [] if any(run.repeat for run in result.runs) else [*_repeats(spec, tasks)], result


def run_task(executor: Executor, task: CatalogueTask) -> Report:
    scripts = [(script, task.script_target) for script in task.scripts]
    scripts += [(each.test, each.target) for each in task.pinned]
    targets = {*task.targets, *(target for _, target in scripts)}
    environment = executor.provider.provide(task.variant, targets.pop() if len(targets) == 1 else None)
    if task.targets:
        report = run_catalogue(executor, environment, task.select, task.targets)
    else:
        report = Report(
            environment=executor.describe(environment), results=(), companions=environment.companions
        )
    cases = [result for result in report.results if task.named or result.target not in report.unavailable]
    cases += [_script(executor, script, environment, target) for script, target in scripts]
    return report.model_copy(update={"results": tuple(cases)})


def _script(
    executor: Executor, script: ScriptTest, environment: Environment, target: str | None
) -> CaseResult:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        seen = executor.run(script, environment, target, folder=Path(empty))
    return CaseResult(
        case=script.path.name,
        target=target or "",
        kind="promise",
        case_hash=digest(script.source or "", *script.arguments),
        output="" if seen.outcome == "pass" else seen.output,
        **seen.model_dump(include={"outcome", "detail", "failure", "seconds"}),
    )


def _first_tasks(spec: CatalogueJob, fleet: Fleet) -> list[Task]:
    pairs = [] if spec.select is None else plan(fleet.catalogue, spec.select, spec.targets)
    targets = list(dict.fromkeys(target for _, target in pairs))
    if not (targets or spec.scripts or spec.pinned):
        raise UsageError("There is neither a case nor a script to run.")
    cases, scripts = _place_cases(spec, targets, fleet), _place_scripts(spec, fleet)
    pinned = _place_pinned(spec, fleet, must_wait=not (cases or scripts))
    return [
        Task(
            CatalogueTask(
                variant=variant,
                position=position,
                select=spec.select or (),
                targets=cases.get(where, ()),
                named=bool(spec.targets),
                scripts=spec.scripts if where in scripts else (),
                script_target=scripts.get(where),
                pinned=tuple(pinned.get(where, ())),
            ),
            where,
        )
        for where in dict.fromkeys([*cases, *scripts, *pinned])
        for position, variant in enumerate(spec.variants)
    ]


def _available(spec: CatalogueJob, fleet: Fleet) -> list[Requirements]:
    """Each queue that has a worker or, for `every_kind`, each kind of hardware on it."""
    every = [
        Requirements(
            queue=queue, hardware=spec.hardware or (one.hardware(queue) if spec.every_kind else None)
        )
        for queue in QUEUES
        for one in fleet.workers
        if queue in one.slots
    ]
    return [*filter(fleet.meets, dict.fromkeys(every))]


def _place_cases(spec: CatalogueJob, targets: list[str], fleet: Fleet) -> dict[Requirements, tuple[str, ...]]:
    """Where the cases run, and on which targets there."""

    def share(where: Requirements) -> tuple[str, ...]:
        return tuple(target for target in targets if where.queue in fleet.queues_for(target))

    places = [*filter(share, _available(spec, fleet))]
    # A target that was named waits for its worker. So does a job that would otherwise run nothing.
    awaited = targets if spec.targets else []
    if not places and not awaited:
        awaited = sorted(targets, key=lambda target: "cpu" not in fleet.queues_for(target))[:1]
    for target in awaited:
        if not any(target in share(where) for where in places):
            places.append(fleet.requirements_for(target, spec.hardware))
    return {where: share(where) for where in places}


def _place_scripts(spec: CatalogueJob, fleet: Fleet) -> dict[Requirements, str | None]:
    """Where the scripts run, and on which target there."""
    if not spec.scripts:
        return {}
    variant, placed = spec.variants[0], {}
    project = variant.sources[0].project if variant.sources else None
    for where in _available(spec, fleet) or [Requirements(queue="cpu", hardware=spec.hardware)]:
        target = None
        if variant.kernels:
            usual = fleet.default_target(spec.scripts[0], project, where.hardware, where.queue)
            target = spec.targets[0] if spec.targets else usual
        if where.queue in fleet.queues_for(target):
            placed[where] = target
    placed = placed or {fleet.requirements_for(target, spec.hardware): target}
    return placed if spec.every_kind else dict(list(placed.items())[:1])


def _place_pinned(
    spec: CatalogueJob, fleet: Fleet, *, must_wait: bool
) -> dict[Requirements, list[PinnedScript]]:
    """A script whose queue has no worker is left out, unless the job would then run nothing."""
    available, placed = _available(spec, fleet), defaultdict(list)
    for script in spec.pinned:
        alike = [where for where in available if where.queue == script.where.queue]
        for where in [script.where] if script.where.hardware else alike:
            placed[where].append(script)
    for script in spec.pinned if must_wait and not placed else ():
        placed[script.where].append(script)
    return placed


def _repeats(spec: CatalogueJob, tasks: Sequence[Task]) -> Iterator[Task]:
    for where in dict.fromkeys(task.requirements for task in tasks):
        sides = [task for task in tasks if task.requirements == where]
        reports = [task.result for task in sides if isinstance(task.result, Report)]
        differing = {each.after.key for pair in pairwise(reports) for each in compare(*pair)}
        for repeat in range(1, spec.confirm + 1) if differing else ():
            for task in sides:
                assert isinstance(task.payload, CatalogueTask)
                yield Task(_only(differing, task.payload, repeat), where)


def _only(keys: set[tuple[str, str]], task: CatalogueTask, repeat: int) -> CatalogueTask:
    scripts = tuple(script for script in task.scripts if script.path.name in dict(keys))
    pinned = tuple(script for script in task.pinned if script.name in dict(keys))
    names = {*(script.path.name for script in scripts), *(script.name for script in pinned)}
    cases = sorted(key for key in keys if key[0] not in names)
    select, targets = (tuple(dict.fromkeys(key[part] for key in cases)) for part in (0, 1))
    return task.model_copy(
        update={"select": select, "targets": targets, "scripts": scripts, "pinned": pinned, "repeat": repeat}
    )


def _run_of(task: Task) -> CatalogueRun:
    assert isinstance(task.payload, CatalogueTask)
    return CatalogueRun(
        variant=task.payload.position,
        repeat=task.payload.repeat,
        hardware=task.requirements.hardware or "",
        report=task.result if isinstance(task.result, Report) else None,
        unusable=task.result.reason if isinstance(task.result, Unusable) else None,
    )
