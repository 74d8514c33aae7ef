"""Runs tests on this machine."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from packaging.utils import canonicalize_name

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.check.as_test import observe
from oddlane.jobs.check.program import run_check
from oddlane.jobs.data import digest
from oddlane.jobs.environments.builds import FailedBuildError
from oddlane.jobs.environments.builds.commit_build import DEFAULT_LIMIT_SECONDS
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.environments.variables import compile_caches
from oddlane.jobs.errors import UnableError, UnusableRevisionError, UsageError
from oddlane.jobs.execution.forks import StepError
from oddlane.jobs.execution.forkserver import ForkServers, check_layers
from oddlane.jobs.execution.in_checkout import borrowed, brought_into, with_the_users_path
from oddlane.jobs.execution.judging import judge_setup, judge_step, unless_disk_is_full
from oddlane.jobs.execution.prelude import Prelude
from oddlane.jobs.execution.programs import ProgramRun, needs_the_machine_alone
from oddlane.jobs.execution.subtests import combined, try_case_alone
from oddlane.jobs.execution.workspace import open_workspace
from oddlane.jobs.gpu import why_no_gpu
from oddlane.jobs.home import Home
from oddlane.jobs.model import (
    CaseTest,
    CheckTest,
    CommandTest,
    Probe,
    ProbeResult,
    PytestTest,
    Run,
    ScriptTest,
    Test,
)
from oddlane.jobs.sandbox.process import Launcher, Limits
from oddlane.jobs.targets import default_target

RUNS_AT_ONCE = min(len(os.sched_getaffinity(0)), 4)


@dataclass(frozen=True)
class Availability:
    missing: str | None = None
    """Why the target can't run here, and how to fix that."""
    tools: tuple[tuple[str, str], ...] = ()
    """The versions of the outside tools that it uses."""


class Executor:
    """Installs variants and runs tests in them. Keeps its fork servers until closed. Thread-safe."""

    def __init__(
        self,
        home: Home,
        launcher: Launcher | None = None,
        *,
        catalogue: Catalogue | None = None,
        limits: Limits | None = None,
        folder: Path | None = None,
        doing: Callable[[str], None] = lambda _: None,
        build_seconds: float = DEFAULT_LIMIT_SECONDS,
    ) -> None:
        """A probe's runs start in `folder`, or in an empty one. The time limit is for one run or subtest."""
        self.launcher = launcher = launcher or Launcher()
        self.catalogue = catalogue or Catalogue()
        self._stack = ExitStack()
        self.provider = self._stack.enter_context(Provider(home, launcher, doing, build_seconds))
        self.workspace = self._stack.enter_context(
            open_workspace(home.cache, launcher, self.catalogue, limits or Limits())
        )
        self.servers = ForkServers(self.workspace)
        self._stack.callback(self.servers.close)
        self._folder = folder
        self._availability: dict[tuple[str, str], Availability] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def observe(self, probe: Probe) -> ProbeResult:
        """Carries out a probe. Raises UnableError if the machine fails, since that is no result."""
        started = time.monotonic()
        try:
            environment = self.provider.provide(probe.variant, probe.target, checkout=probe.in_checkout)
        except UnusableRevisionError as error:
            return ProbeResult(
                runs=(Run(outcome="unsupported", detail=str(error)),) * probe.runs,
                built=isinstance(error, FailedBuildError) and error.made,
                seconds=time.monotonic() - started,
            )
        runs = self._repeat(probe, environment)
        answered = any(seen.outcome != "unsupported" for seen in runs)
        packages = {name: environment.packages.get(canonicalize_name(name)) for name in probe.versions_of}
        return ProbeResult(
            runs=runs,
            ran=probe.runs,
            built=environment.built,
            environment=self.describe(environment) if answered and environment.kernels else {},
            companions=environment.companions,
            versions={name: version for name, version in packages.items() if version},
            seconds=time.monotonic() - started,
        )

    def can_overlap(self, probe: Probe) -> bool:
        """Whether its runs may be made beside others: isolated runs of a kernel's script, on the CPU."""
        builds = probe.in_checkout or any(source.kind == "build" for source in probe.variant.sources)
        on_the_cpu = probe.target == "interpreter" or bool(why_no_gpu())
        if builds or not (probe.variant.kernels and on_the_cpu and self._folder):
            return False
        return not needs_the_machine_alone(probe.test, self._folder) and self.workspace.isolation.has_views

    def run(
        self,
        test: Test,
        environment: Environment,
        target: str | None,
        *,
        folder: Path,
        prelude: Prelude | None = None,
        quick_exit: bool = False,
    ) -> Run:
        """Runs a test once. With no target, a test that needs one gets the default."""
        try:
            check_layers(environment)
            can_run = partial(self.can_run, environment)
            if isinstance(test, CheckTest):
                seen = self._check(test, environment, target, folder)
            elif isinstance(test, CaseTest):
                seen = self._case(
                    test, environment, target or default_target(test, None, self.catalogue, can_run), prelude
                )
            else:
                target = (
                    (target or default_target(test, None, self.catalogue, can_run))
                    if environment.kernels
                    else None
                )
                seen = ProgramRun(self.servers, test, environment, folder, quick_exit).observe(
                    target, prelude
                )
        except StepError as error:
            seen = judge_setup(error.cause)
        return unless_disk_is_full(seen, self.workspace.scratch, folder)

    def describe(self, environment: Environment) -> dict[str, str]:
        """Gives the versions and the hardware. Raises UnableError if Python or torch doesn't start."""
        if (key := environment.identity) not in self.servers.descriptions:
            try:
                with self.servers.entered(environment, None, self.workspace.catalogue_access()) as (_, fork):
                    self.servers.descriptions[key] = fork.ask("describe_machine", kernels=environment.kernels)
            except StepError as error:
                detail = judge_step(error.cause).detail
                raise UnableError(f"{environment.python} can't run: {detail}") from None
        return dict(self.servers.descriptions[key])

    def availability(self, environment: Environment, target: str) -> Availability:
        if (key := (environment.identity, target)) not in self._availability:
            try:
                with self.servers.entered(environment, target, self.workspace.catalogue_access()) as (
                    _,
                    fork,
                ):
                    self.servers.prepare(fork, target)
                    self._availability[key] = Availability(tools=tuple(fork.ask("check_available").items()))
            except StepError as error:
                seen = judge_step(error.cause)
                if seen.outcome == "error":
                    raise UnableError(f"Looking for the target {target} failed: {seen.detail}.") from None
                self._availability[key] = Availability(missing=seen.detail)
        return self._availability[key]

    def can_run(self, environment: Environment, target: str) -> bool:
        if target == "cuda" and why_no_gpu(environment.packages.get("torch", "")):
            return False
        return self.availability(environment, target).missing is None

    def content_hash(self, test: Test, folder: Path) -> str:
        """Gives a hash that changes when the test does: its words, or a file that they name."""
        match test:
            case CaseTest():
                return self.catalogue.case(test.case).content_hash
            case ScriptTest():
                words = [str(test.path), *test.arguments]
            case PytestTest():
                words = [test.node]
            case CommandTest() | CheckTest():
                words = list(test.argv)
        return digest(test.digest(), *(_content(folder / word.partition("::")[0]) for word in words))

    def _repeat(self, probe: Probe, environment: Environment) -> tuple[Run, ...]:
        """Makes a probe's runs. One that is killed from outside is made again, alone, but only once."""
        once, environments = partial(self._run_in_its_folder, probe), [environment] * probe.runs
        first: Iterable[Run] = map(once, environments)
        if self.can_overlap(probe):
            with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
                first = [*pool.map(once, environments)]
        runs = []
        for seen in first:
            runs.append(once(environment) if seen.outcome == "error" else seen)
            if runs[-1].outcome == "error":
                raise UnableError(f"The subject could not be run: {runs[-1].detail}")
        return tuple(runs)

    def _run_in_its_folder(self, probe: Probe, environment: Environment) -> Run:
        test, checkout = probe.test, environment.checkout
        with ExitStack() as stack:
            if checkout and not self.launcher.confined:  # The sandbox lets nothing write there.
                stack.enter_context(borrowed(checkout))
                commit = environment.variables["ODDLANE_REVISION"]
                test = brought_into(checkout, commit, test)
                environment = with_the_users_path(checkout, commit, environment)
            folder = checkout or self._folder or stack.enter_context(self.workspace.folder())
            return self.run(test, environment, probe.target, folder=folder, quick_exit=probe.quick_exit)

    def _case(self, test: CaseTest, environment: Environment, target: str, prelude: Prelude | None) -> Run:
        case = self.catalogue.case(test.case)
        if target not in (targets := self.catalogue.targets_of(case)):
            raise UsageError(f"{case.id} runs on {', '.join(targets)}, not on {target}.")
        with (
            self.servers.for_cases(environment, target) as server,
            self.workspace.isolation.of_one_run(environment, case.path.parent) as view,
        ):
            return server.refusal or combined(try_case_alone(server, case.path, view, prelude))

    def _check(self, test: CheckTest, environment: Environment, target: str | None, folder: Path) -> Run:
        workspace, programs_folder = self.workspace, (folder / test.argv[0]).parent
        with (
            workspace.folder() as caches,
            workspace.isolation.of_one_run(environment, folder, programs_folder) as view,
        ):
            if not self.launcher.confined:
                environment = replace(environment, variables=environment.variables | compile_caches(caches))
            result = run_check(test, environment, target, self.launcher, folder, workspace.limits, view=view)
        seen = observe(result, test.finding)
        prefix = environment.variables.get("ODDLANE_PREFIX")
        return seen.model_copy(update={"detail": seen.detail.replace(f"{prefix}/", "")}) if prefix else seen


def _content(path: Path) -> bytes:
    """Gives the hash of a file that a word names. Most words name none."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return b""
