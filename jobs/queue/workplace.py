"""Does one task on this machine. All foreign code runs in the sandbox, and a subject in an empty folder."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.catalogue.run import run_catalogue
from oddlane.jobs.check.program import run_check
from oddlane.jobs.data import digest
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import ScriptTest
from oddlane.jobs.queue.artefacts import Artefacts
from oddlane.jobs.queue.hardware import Gpu, alone_on
from oddlane.jobs.queue.messages import Order
from oddlane.jobs.queue.setup import Setup
from oddlane.jobs.queue.shipping import Shipping
from oddlane.jobs.queue.tasks import (
    Answer,
    BuildTask,
    Catalogued,
    CatalogueTask,
    Checked,
    CheckTask,
    Probed,
    ProbeTask,
    Unusable,
)
from oddlane.jobs.sandbox.bubblewrap import Sandbox
from oddlane.jobs.sandbox.process import Limits
from oddlane.jobs.store.queue import QueueName


class Workplace:
    def __init__(self, setup: Setup, gpu: Gpu | None) -> None:
        self._setup = setup
        self._gpu = gpu
        self._artefacts = (
            Artefacts(setup.artefacts, setup.home.cache / "transit") if setup.artefacts else None
        )
        self._sandbox_works = False

    def sandbox(self, queue: QueueName) -> Sandbox:
        return Sandbox(replace(self._setup.policy, gpu=queue == "gpu"))

    def perform(self, order: Order, sandbox: Sandbox, doing: Callable[[str], None]) -> Answer:
        if not self._sandbox_works:
            sandbox.verify()
            self._sandbox_works = True
        setup, task = self._setup, order.task
        with ExitStack() as stack:
            if self._gpu and order.lease.queue == "gpu":
                stack.enter_context(alone_on(self._gpu, sandbox))
            limits = replace(
                setup.policy.limits, seconds=setup.subject_seconds, disk_bytes=setup.subject_disk_bytes
            )
            executor = stack.enter_context(
                Executor(
                    setup.home,
                    sandbox,
                    catalogue=setup.catalogue,
                    doing=doing,
                    limits=limits,
                    build_seconds=setup.build_seconds,
                )
            )
            shipping = Shipping(executor.provider, self._artefacts)
            if isinstance(task, BuildTask):
                return shipping.build(task, order.builds)
            made = any(built.made for built in order.builds)
            try:
                for built in order.builds:
                    shipping.adopt(built)
                return _run(executor, task, made, limits)
            except UnusableRevisionError as error:
                return Unusable(reason=str(error), built=made)


def _run(
    executor: Executor, task: ProbeTask | CatalogueTask | CheckTask, made: bool, limits: Limits
) -> Answer:
    match task:
        case ProbeTask():
            result = executor.observe(task.probe)
            return Probed(result=result.model_copy(update={"built": result.built or made}))
        case CatalogueTask():
            return Catalogued(report=_catalogue(executor, task))
        case CheckTask():
            environment = executor.provider.provide(task.variant, task.target, checkout=task.in_checkout)
            folder = environment.checkout if task.in_checkout else None
            return Checked(
                result=run_check(task.test, environment, task.target, executor.launcher, folder, limits)
            )


def _catalogue(executor: Executor, task: CatalogueTask) -> Report:
    targets = {*task.targets, *([task.script_target] if task.scripts else [])}
    environment = executor.provider.provide(task.variant, targets.pop() if len(targets) == 1 else None)
    if task.targets:
        report = run_catalogue(executor.runner, environment, task.select, task.targets)
    else:
        report = Report(
            environment=executor.runner.describe(environment), results=(), companions=environment.companions
        )
    cases = [result for result in report.results if task.named or result.target not in report.unavailable]
    scripts = [_script(executor, script, environment, task.script_target) for script in task.scripts]
    return report.model_copy(update={"results": (*cases, *scripts)})


def _script(
    executor: Executor, script: ScriptTest, environment: Environment, target: str | None
) -> CaseResult:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        seen = executor.runner.run(script, environment, target, folder=Path(empty))
    return CaseResult(
        case=script.path.name,
        target=target or "",
        kind="promise",
        case_hash=digest(script.source or "", *script.arguments),
        output="" if seen.outcome == "pass" else seen.output,
        **seen.model_dump(include={"outcome", "detail", "failure", "seconds"}),
    )
