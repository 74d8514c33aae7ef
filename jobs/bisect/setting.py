"""Fits a request to this machine: what its ends name, which target it runs on, and what it may resume."""

import json
import platform
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from oddlane.jobs.bisect.request import Budget, Request
from oddlane.jobs.bisect.sources import Sources
from oddlane.jobs.data import digest
from oddlane.jobs.environments import companions
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.history.cuda import driver_cuda
from oddlane.jobs.model import CaseTest, Variant, Wheel


def settle(
    typed: Request, executor: Executor, sources: Sources, tell: Callable[[str], None]
) -> tuple[Request, str]:
    """Takes a request whose ends are as typed. Gives the real one, and the key under which it resumes."""
    project = typed.project
    if any(wheel.project.name == project.name for wheel in typed.held):
        raise UsageError(
            f"--with holds another package still. It can't hold {project}, which is being bisected."
        )
    if project.cuda_nightly_index and Path("/dev/nvidiactl").exists():
        # A feed that is down is noted later, if the search needs it.
        with suppress(UnableError):
            project = sources.on_a_gpu(project, driver_cuda())
    ends = {
        "good": sources.end(project, typed.good.revision),
        "bad": sources.end(project, typed.bad.revision),
    }
    request = typed.model_copy(update={"project": project, **ends})
    request.check_ends()
    hardware = {"machine": platform.machine()}
    if project.kernels or isinstance(request.test, CaseTest):
        environment = _an_environment(request, executor)
        hardware |= executor.runner.describe(environment)
        request = request.model_copy(update={"target": _target(request, executor, environment, tell)})
    base = executor.provider.base(request.python, project.kernels)
    # A search that ran out of budget is finished, so a larger one only ever meets a search that was stopped.
    question = request.model_copy(update={"budget": Budget()})
    content = executor.runner.content_hash(request.test, Path.cwd())
    machine = json.dumps([str(base.python), base.version, base.packages, hardware], sort_keys=True)
    return request, digest(
        question.digest(), content, machine, str(Path.cwd()), executor.runner.catalogue.digest()
    )


def _an_environment(request: Request, executor: Executor) -> Environment:
    """If it can be, one that the search needs anyway: asking about the machine should install nothing."""
    project, end = request.project, request.bad
    wheels = (
        []
        if end.level == "commit"
        else [Wheel(project=project, version=end.revision, nightly=end.level == "nightly")]
    )
    needed = (
        companions.needed(project, [request.good.revision, end.revision], request.target)
        if wheels and request.good.level == end.level
        else ()
    )
    variant = Variant(
        sources=(*wheels, *request.held), companions=needed, python=request.python, kernels=project.kernels
    )
    return executor.provider.provide(variant, request.target)


def _target(
    request: Request, executor: Executor, environment: Environment, tell: Callable[[str], None]
) -> str:
    runner, test = executor.runner, request.test
    if request.target:
        if request.project.kernels and (missing := runner.availability(environment, request.target).missing):
            raise UnableError(f"The target {request.target} can't run here: {missing}")
        return request.target
    target = runner.default_target(environment, test)
    if target == "interpreter" and request.project.module == "torch" and not isinstance(test, CaseTest):
        target = "inductor"
    if target == "interpreter":
        tell("There is no GPU here, so kernels run in Triton's interpreter.")
    return target
