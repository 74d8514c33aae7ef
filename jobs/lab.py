"""Probes, and the place on one machine where they are carried out."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from packaging.utils import canonicalize_name
from pydantic import Field

from jobs.catalogue.catalogue import Catalogue
from jobs.data import Data
from jobs.environments.builds import FailedBuildError
from jobs.environments.builds.job import DEFAULT_LIMIT_SECONDS
from jobs.environments.environment import Environment
from jobs.environments.provider import Provider
from jobs.environments.recipe import Recipe
from jobs.errors import UnableError, UnusableRevisionError
from jobs.execution.in_checkout import borrowed, brought_into, with_the_users_path
from jobs.execution.observation import Observation
from jobs.execution.process import Launcher, Limits
from jobs.execution.runner import Runner
from jobs.execution.subjects import Subject
from jobs.home import Home


class Probe(Data):
    """One step of a search: make a recipe, and run a subject in it some times."""

    recipe: Recipe
    subject: Subject
    target: str | None
    runs: int = 1
    in_checkout: bool = False
    versions_of: tuple[str, ...] = ()
    """Packages whose versions the result should give."""
    fresh: bool = False
    """Its runs are for checking a suspect, and had no part in choosing it."""
    place: tuple[int, int] | None = None
    """For progress and pages: its position in the line that is searched, and that line's length."""


class ProbeResult(Data):
    observations: tuple[Observation, ...]
    ran: int = 0
    """How many of them are runs. A revision that can't be built has none."""
    built: bool = False
    """A build was made for this probe, not found in the cache."""
    seconds: float = 0.0
    environment: dict[str, str] = Field(default_factory=dict)
    companions: tuple[str, ...] = ()
    versions: dict[str, str] = Field(default_factory=dict)


class Lab:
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
            environment = self.provider.provide(probe.recipe, probe.target, checkout=probe.in_checkout)
        except UnusableRevisionError as error:
            return ProbeResult(
                observations=(Observation(outcome="unsupported", detail=str(error)),) * probe.runs,
                built=isinstance(error, FailedBuildError) and error.made,
                seconds=time.monotonic() - started,
            )
        observations = tuple(self._run(probe, environment) for _ in range(probe.runs))
        answered = any(seen.outcome != "unsupported" for seen in observations)
        packages = {name: environment.packages.get(canonicalize_name(name)) for name in probe.versions_of}
        return ProbeResult(
            observations=observations,
            ran=probe.runs,
            built=environment.built,
            environment=self.runner.describe(environment) if answered and environment.kernels else {},
            companions=environment.companions,
            versions={name: version for name, version in packages.items() if version},
            seconds=time.monotonic() - started,
        )

    def _run(self, probe: Probe, environment: Environment) -> Observation:
        """One run that is killed from outside is bad luck; two in a row are the machine's fault."""
        for _ in range(2):
            seen = self._run_once(probe, environment)
            if seen.outcome != "error":
                return seen
        raise UnableError(f"The subject could not be run: {seen.detail}")

    def _run_once(self, probe: Probe, environment: Environment) -> Observation:
        subject, checkout = probe.subject, environment.checkout
        with ExitStack() as stack:
            if checkout and not self.launcher.confined:  # The sandbox lets nothing write there.
                stack.enter_context(borrowed(checkout))
                commit = environment.variables["ODDLANE_REVISION"]
                subject = brought_into(checkout, commit, subject)
                environment = with_the_users_path(checkout, commit, environment)
            folder = checkout or self._folder
            if folder is None:
                empty = tempfile.TemporaryDirectory(prefix="oddlane-", ignore_cleanup_errors=True)
                folder = Path(stack.enter_context(empty))
            return self.runner.run(subject, environment, probe.target, folder=folder)
