"""Runs subjects in environments. A runner keeps its warm processes until closed; threads may share it."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from oddlane.jobs.catalogue.case import Case
from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.check.program import run_check
from oddlane.jobs.check.subject import observe
from oddlane.jobs.data import digest
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.execution.batch import Batch, Finished
from oddlane.jobs.execution.benches import Benches, check_layers, identity
from oddlane.jobs.execution.forks import StepError
from oddlane.jobs.execution.isolation import Isolation
from oddlane.jobs.execution.judging import judge_setup, judge_step, unless_disk_is_full
from oddlane.jobs.execution.programs import ProgramRun
from oddlane.jobs.execution.site import Site, compile_caches
from oddlane.jobs.execution.staging import scratch_folder, stage
from oddlane.jobs.execution.trials import combined, try_case_alone
from oddlane.jobs.home import Home
from oddlane.jobs.model import (
    CaseTest,
    CheckTest,
    CommandTest,
    PytestTest,
    Run,
    ScriptTest,
    Test,
)
from oddlane.jobs.sandbox.process import Launcher, Limits


@dataclass(frozen=True)
class Availability:
    missing: str | None = None
    """Why the target can't run here, and how to mend that."""
    tools: tuple[tuple[str, str], ...] = ()
    """The versions of the outside tools that it uses."""


class Runner:
    def __init__(
        self,
        home: Home,
        launcher: Launcher | None = None,
        catalogue: Catalogue | None = None,
        limits: Limits | None = None,
    ) -> None:
        """The limit on time is for one run of a program, or one trial of a case."""
        self.catalogue = catalogue or Catalogue()
        self._stack = ExitStack()
        scratch = self._stack.enter_context(scratch_folder(home.cache / "scratch"))
        staged = stage(scratch / "staged")
        launcher = launcher or Launcher()
        isolation = Isolation(launcher, home.cache, scratch)
        self._site = Site(launcher, self.catalogue, limits or Limits(), scratch, staged, isolation)
        self._benches = Benches(self._site)
        self._stack.callback(self._benches.close)
        self._descriptions: dict[str, dict[str, str]] = {}
        self._availability: dict[tuple[str, str], Availability] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def run(self, test: Test, environment: Environment, target: str | None, *, folder: Path) -> Run:
        """With no target, a subject that needs one gets the default."""
        return unless_disk_is_full(
            self._observe(test, environment, target, folder), self._site.scratch, folder
        )

    def run_cases(
        self, work: Sequence[tuple[Case, str]], environment: Environment, *, jobs: int, twins: bool = False
    ) -> Iterator[Finished]:
        """Each case on its target, `jobs` at a time, in the order in which they end."""
        return Batch(self._site, self._benches, environment, twins).run(work, jobs)

    def describe(self, environment: Environment) -> dict[str, str]:
        """The versions and the hardware. Raises UnableError if Python or torch doesn't start there."""
        key = identity(environment)
        if key not in self._descriptions:
            try:
                with self._benches.entered(environment, None, self._site.catalogue_access()) as (_, fork):
                    facts = fork.ask("describe_machine", self._site.patience, kernels=environment.kernels)
            except StepError as error:
                raise UnableError(
                    f"{environment.python} can't run: {judge_step(error.cause).detail}"
                ) from None
            self._descriptions[key] = facts
        return dict(self._descriptions[key])

    def availability(self, environment: Environment, target: str) -> Availability:
        key = (identity(environment), target)
        if key not in self._availability:
            try:
                with self._benches.entered(environment, target, self._site.catalogue_access()) as (_, fork):
                    self._benches.prepare(fork, target)
                    tools = fork.ask("check_available", self._site.patience)
                self._availability[key] = Availability(tools=tuple(tools.items()))
            except StepError as error:
                seen = judge_step(error.cause)
                if seen.outcome == "error":
                    raise UnableError(f"Looking for the target {target} failed: {seen.detail}.") from None
                self._availability[key] = Availability(missing=seen.detail)
        return self._availability[key]

    def targets(self, environment: Environment) -> tuple[str, ...]:
        """Those that this machine can run."""
        return tuple(name for name in self.catalogue.all_targets if self._can_run(environment, name))

    def default_target(self, environment: Environment, test: Test | None = None) -> str:
        """`cuda` if it can run, else a case's first target that can, or for a program the interpreter."""
        names: Sequence[str] = ("cuda", "interpreter")
        if isinstance(test, CaseTest):
            named = self.catalogue.targets_of(self.catalogue.case(test.case))
            names = sorted(named, key=lambda name: name != "cuda")
        return next((name for name in names[:-1] if self._can_run(environment, name)), names[-1])

    def content_hash(self, test: Test, folder: Path) -> str:
        """Changes when the subject does: its words, or a file that they name."""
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

    def _observe(self, test: Test, environment: Environment, target: str | None, folder: Path) -> Run:
        try:
            check_layers(environment)
            if isinstance(test, CheckTest):
                return self._check(test, environment, target, folder)
            if isinstance(test, CaseTest):
                return self._case(test, environment, target or self.default_target(environment, test))
            target = (target or self.default_target(environment)) if environment.kernels else None
            return ProgramRun(self._site, self._benches, test, environment, folder).observe(target)
        except StepError as error:
            return judge_setup(error.cause)

    def _can_run(self, environment: Environment, target: str) -> bool:
        return self.availability(environment, target).missing is None

    def _case(self, test: CaseTest, environment: Environment, target: str) -> Run:
        case = self.catalogue.case(test.case)
        if target not in self.catalogue.targets_of(case):
            raise UsageError(
                f"{case.id} runs on {', '.join(self.catalogue.targets_of(case))}, not on {target}."
            )
        with (
            self._benches.bench(environment, target, self._site.catalogue_access(), for_cases=True) as bench,
            self._site.isolation.of_one_run(environment, case.path.parent) as view,
        ):
            return bench.refusal or combined(try_case_alone(bench, case.path, view))

    def _check(self, test: CheckTest, environment: Environment, target: str | None, folder: Path) -> Run:
        limits = replace(self._site.limits, seconds=self._site.seconds)
        site, named = self._site, (folder / test.argv[0]).parent
        with site.folder() as caches, site.isolation.of_one_run(environment, folder, named) as view:
            if not site.launcher.confined:
                environment = replace(environment, variables=environment.variables | compile_caches(caches))
            result = run_check(test, environment, target, site.launcher, folder, limits=limits, view=view)
        seen = observe(result, test.finding)
        prefix = environment.variables.get("ODDLANE_PREFIX")
        return seen.model_copy(update={"detail": seen.detail.replace(f"{prefix}/", "")}) if prefix else seen


def _content(path: Path) -> bytes:
    """Of a file that a word names. Most words name none."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return b""
