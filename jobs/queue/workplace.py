"""Does one task on this machine. All foreign code runs in the sandbox, and a subject in an empty folder."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from jobs.catalogue.report import CaseResult, Report
from jobs.catalogue.run import run_catalogue
from jobs.check.program import run_check
from jobs.data import digest
from jobs.environments.environment import Environment
from jobs.errors import UnusableRevisionError
from jobs.execution.process import Limits
from jobs.execution.sandbox import Sandbox
from jobs.execution.subjects import ScriptSubject
from jobs.lab import Lab
from jobs.queue.artefacts import Artefacts
from jobs.queue.hardware import Gpu, alone_on
from jobs.queue.messages import Order
from jobs.queue.setup import Setup
from jobs.queue.shipping import Shipping
from jobs.queue.tasks import (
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
from jobs.store.queue import QueueName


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
            lab = stack.enter_context(
                Lab(
                    setup.home,
                    sandbox,
                    catalogue=setup.catalogue,
                    doing=doing,
                    limits=limits,
                    build_seconds=setup.build_seconds,
                )
            )
            shipping = Shipping(lab.provider, self._artefacts)
            if isinstance(task, BuildTask):
                return shipping.build(task, order.builds)
            made = any(built.made for built in order.builds)
            try:
                for built in order.builds:
                    shipping.adopt(built)
                return _run(lab, task, made, limits)
            except UnusableRevisionError as error:
                return Unusable(reason=str(error), built=made)


def _run(lab: Lab, task: ProbeTask | CatalogueTask | CheckTask, made: bool, limits: Limits) -> Answer:
    match task:
        case ProbeTask():
            result = lab.observe(task.probe)
            return Probed(result=result.model_copy(update={"built": result.built or made}))
        case CatalogueTask():
            return Catalogued(report=_catalogue(lab, task))
        case CheckTask():
            environment = lab.provider.provide(task.recipe, task.target, checkout=task.in_checkout)
            folder = environment.checkout if task.in_checkout else None
            return Checked(
                result=run_check(task.subject, environment, task.target, lab.launcher, folder, limits)
            )


def _catalogue(lab: Lab, task: CatalogueTask) -> Report:
    targets = {*task.targets, *([task.script_target] if task.scripts else [])}
    environment = lab.provider.provide(task.recipe, targets.pop() if len(targets) == 1 else None)
    if task.targets:
        report = run_catalogue(lab.runner, environment, task.select, task.targets)
    else:
        report = Report(
            environment=lab.runner.describe(environment), results=(), companions=environment.companions
        )
    cases = [result for result in report.results if task.named or result.target not in report.unavailable]
    scripts = [_script(lab, script, environment, task.script_target) for script in task.scripts]
    return report.model_copy(update={"results": (*cases, *scripts)})


def _script(lab: Lab, script: ScriptSubject, environment: Environment, target: str | None) -> CaseResult:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        seen = lab.runner.run(script, environment, target, folder=Path(empty))
    return CaseResult(
        case=script.path.name,
        target=target or "",
        kind="promise",
        case_hash=digest(script.source or "", *script.arguments),
        output="" if seen.outcome == "pass" else seen.output,
        **seen.model_dump(include={"outcome", "detail", "failure", "seconds"}),
    )
