"""Runs a selection of cases in one environment."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from oddlane.jobs.catalogue.case import Case
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import UsageError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import Run
from oddlane.jobs.suite.batch import Batch
from oddlane.repro.targets import WITHOUT_TORCH

MOST_JOBS = 16
"""On a GPU, each job has its own CUDA context of about half a gigabyte."""

Selection = list[tuple[Case, str]]
Progress = Callable[[CaseResult, int, int], None]
"""Is called with each result, the number done, and the total."""


def plan(catalogue: Catalogue, select: Sequence[str] = (), targets: Sequence[str] = ()) -> Selection:
    """Pairs each selected case with its targets that are asked for. Raises UsageError if none is left."""
    asked = [catalogue.target_name(name) for name in targets]
    offered = [(case, target) for case in catalogue.select(select) for target in catalogue.targets_of(case)]
    selection = [(case, target) for case, target in offered if target in asked or not asked]
    if not selection:
        theirs = ", ".join(dict.fromkeys(target for _, target in offered))
        raise UsageError(f"None of the selected cases runs on {', '.join(asked)}. They run on {theirs}.")
    return selection


def needs_kernels(catalogue: Catalogue, selection: Selection) -> bool:
    return any(catalogue.all_targets[target].like not in WITHOUT_TORCH for _, target in selection)


def run_catalogue(
    executor: Executor,
    environment: Environment,
    select: Sequence[str] = (),
    targets: Sequence[str] = (),
    *,
    jobs: int | None = None,
    twins: bool = False,
    progress: Progress = lambda *_: None,
) -> Report:
    """Runs the selected cases. A target that can't run here is left out or, if named, `unsupported`."""
    selection = plan(executor.catalogue, select, targets)
    wanted = list(dict.fromkeys(target for _, target in selection))
    with ThreadPoolExecutor() as pool:
        describing = pool.submit(executor.describe, environment)
        found = list(pool.map(lambda target: executor.availability(environment, target), wanted))
        facts = describing.result() | {name: version for each in found for name, version in each.tools}
    unavailable = {target: each.missing for target, each in zip(wanted, found, strict=True) if each.missing}

    results = [
        CaseResult.of(case, target, Run(outcome="unsupported", detail=unavailable[target]))
        for case, target in selection
        if target in unavailable and targets
    ]
    runnable = [(case, target) for case, target in selection if target not in unavailable]
    jobs = jobs or min(len(os.sched_getaffinity(0)), MOST_JOBS)
    batch = Batch(executor.servers, environment, twins)
    for count, result in enumerate(batch.run(runnable, jobs), 1):
        results.append(result)
        progress(result, count, len(runnable))
    unavailable |= {target: refusal.detail for target, refusal in batch.refusals.items()}

    place = {(case.id, target): index for index, (case, target) in enumerate(selection)}
    results.sort(key=lambda result: place[result.key])
    return Report(
        environment=facts, results=tuple(results), companions=environment.companions, unavailable=unavailable
    )
