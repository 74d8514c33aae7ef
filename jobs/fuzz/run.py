"""Runs one campaign on this machine, in the sandbox if the executor has one."""

from collections.abc import Mapping

from oddlane.jobs.errors import UnableError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.fuzz.campaign import Campaign, Observer
from oddlane.jobs.fuzz.request import FuzzRequest
from oddlane.jobs.fuzz.result import FuzzReport
from oddlane.jobs.fuzz.workers import Workers
from oddlane.jobs.gpu import why_no_gpu

__all__ = ["OPINFO_NEEDS", "FuzzRequest", "run_fuzz"]

OPINFO_NEEDS = ("expecttest",)
PACKAGES = ("torch", "triton")


def run_fuzz(
    executor: Executor, request: FuzzRequest, observe: Observer = lambda report, finding: None
) -> FuzzReport:
    """`observe` is called at the start and after each event, with a finding if that is new to this run."""
    variant, asked = request.variant, request.targets
    if not asked or {"inductor", "check"} & set(asked):
        variant = variant.model_copy(update={"companions": (*variant.companions, *OPINFO_NEEDS)})
    environment = executor.provider.provide(
        variant, asked[0] if len(asked) == 1 and "check" not in asked else None
    )
    request = request.model_copy(update={"targets": _targets(asked, environment.packages)})
    versions = {name: environment.packages[name] for name in PACKAGES if name in environment.packages}
    report = Campaign(request, versions, Workers(environment, executor.workspace), observe).run()
    executor.launcher.raise_if_cancelled()
    return report


def _targets(asked: tuple[str, ...], packages: Mapping[str, str]) -> tuple[str, ...]:
    no_gpu = why_no_gpu(packages.get("torch", ""))
    if "cuda" in asked and no_gpu:
        raise UnableError(f"The cuda target can't run here: {no_gpu}. Try --target ptx or interpreter.")
    return asked or (("inductor", "interpreter", "ptx", "amdgcn") if no_gpu else ("inductor", "cuda"))
