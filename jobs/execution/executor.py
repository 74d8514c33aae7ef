"""Carries out probes on this machine."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from packaging.utils import canonicalize_name

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.environments.builds import FailedBuildError
from oddlane.jobs.environments.builds.job import DEFAULT_LIMIT_SECONDS
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UnableError, UnusableRevisionError
from oddlane.jobs.execution.in_checkout import borrowed, brought_into, with_the_users_path
from oddlane.jobs.execution.runner import Runner
from oddlane.jobs.home import Home
from oddlane.jobs.model import Probe, ProbeResult, Run
from oddlane.jobs.sandbox.process import Launcher, Limits


class Executor:
    """Any thread may ask. With no `folder`, each run starts in an empty one."""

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
        self.launcher = launcher = launcher or Launcher()
        self._stack = ExitStack()
        self.provider = self._stack.enter_context(Provider(home, launcher, doing, build_seconds))
        self.runner = self._stack.enter_context(Runner(home, launcher, catalogue, limits))
        self._folder = folder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def observe(self, probe: Probe) -> ProbeResult:
        """Raises UnableError if the machine fails, since that says nothing of the revision."""
        started = time.monotonic()
        try:
            environment = self.provider.provide(probe.variant, probe.target, checkout=probe.in_checkout)
        except UnusableRevisionError as error:
            return ProbeResult(
                runs=(Run(outcome="unsupported", detail=str(error)),) * probe.runs,
                built=isinstance(error, FailedBuildError) and error.made,
                seconds=time.monotonic() - started,
            )
        runs = tuple(self._run(probe, environment) for _ in range(probe.runs))
        answered = any(seen.outcome != "unsupported" for seen in runs)
        packages = {name: environment.packages.get(canonicalize_name(name)) for name in probe.versions_of}
        return ProbeResult(
            runs=runs,
            ran=probe.runs,
            built=environment.built,
            environment=self.runner.describe(environment) if answered and environment.kernels else {},
            companions=environment.companions,
            versions={name: version for name, version in packages.items() if version},
            seconds=time.monotonic() - started,
        )

    def _run(self, probe: Probe, environment: Environment) -> Run:
        """One run that is killed from outside is bad luck; two in a row are the machine's fault."""
        for _ in range(2):
            seen = self._run_once(probe, environment)
            if seen.outcome != "error":
                return seen
        raise UnableError(f"The subject could not be run: {seen.detail}")

    def _run_once(self, probe: Probe, environment: Environment) -> Run:
        test, checkout = probe.test, environment.checkout
        with ExitStack() as stack:
            if checkout and not self.launcher.confined:  # The sandbox lets nothing write there.
                stack.enter_context(borrowed(checkout))
                commit = environment.variables["ODDLANE_REVISION"]
                test = brought_into(checkout, commit, test)
                environment = with_the_users_path(checkout, commit, environment)
            folder = checkout or self._folder
            if folder is None:
                empty = tempfile.TemporaryDirectory(prefix="oddlane-", ignore_cleanup_errors=True)
                folder = Path(stack.enter_context(empty))
            return self.runner.run(test, environment, probe.target, folder=folder)
