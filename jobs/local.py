"""Runs a bisection in this process. Each probe is stored as it ends, so that the search can be resumed."""

import json
import platform
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from oddlane.jobs.bisect.driver import Wanted, step
from oddlane.jobs.bisect.evidence import Probed
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.bisect.oracle import NEW_OUTPUT
from oddlane.jobs.bisect.output import OutputChange
from oddlane.jobs.bisect.request import Budget, Request
from oddlane.jobs.bisect.result import Note, Result
from oddlane.jobs.data import digest
from oddlane.jobs.environments import companions
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UnableError, UsageError, explained
from oddlane.jobs.execution.executor import RUNS_AT_ONCE, Executor
from oddlane.jobs.gpu import why_no_gpu
from oddlane.jobs.history.cuda import driver_cuda
from oddlane.jobs.model import Probe, Variant, Wheel
from oddlane.jobs.sandbox.process import CancelledError
from oddlane.jobs.targets import default_target

if TYPE_CHECKING:
    from oddlane.jobs.store.terminal import StoredSearch


class Watcher(Protocol):
    def resuming(self, probes: int) -> None: ...

    def starting_over(self) -> None: ...

    def wanted(self, step: Wanted) -> None: ...

    def may_build(self, probe: Probe) -> bool:
        """Asks before a probe that needs a build. After a no, the search ends with what it has."""

    def recorded(self, probed: Probed) -> None: ...


@dataclass
class Effort:
    """The builds and runs of this call, without those that it resumed."""

    builds: int = 0
    runs: int = 0


def open_store(url: str) -> Future["StoredSearch"]:
    """Opens the database in the background. SQLAlchemy loads while the caller waits for pip and torch."""

    def load() -> "StoredSearch":
        from oddlane.jobs.store.database import Database
        from oddlane.jobs.store.terminal import StoredSearch

        return StoredSearch(Database(url))

    return ThreadPoolExecutor(1).submit(load)


class LocalSearch:
    def __init__(
        self, request: Request, executor: Executor, lookups: Lookups, store: "StoredSearch", watcher: Watcher
    ) -> None:
        self.effort = Effort()
        self._request = request
        self._executor = executor
        self._lookups = lookups
        self._store = store
        self._watcher = watcher
        self._table: list[Probed] = []

    def run(self, key: str, *, fresh: bool = False, jobs: int = 1) -> Result:
        """Runs or resumes the search. `key` identifies all that its runs depend on."""
        self._table = self._store.open(key, fresh=fresh)
        if self._table:
            self._watcher.resuming(len(self._table))
        resumed, so_far = tuple(self._table), None
        # Not waited for on the way out: after Ctrl-C, its threads end only when the launcher is cancelled.
        pool, wide_pool = ThreadPoolExecutor(jobs), ThreadPoolExecutor(max(jobs, RUNS_AT_ONCE))
        try:
            while isinstance(wanted := self._step(jobs), Wanted):
                so_far = wanted.so_far
                self._carry_out(wanted, wide_pool if self._can_overlap(wanted) else pool)
            if self._is_outdated(wanted, resumed, pool):
                self._watcher.starting_over()
                return self.run(key, fresh=True, jobs=jobs)
        except CancelledError:
            self._limit(seconds=0)
            wanted = step(self._request, self._table, self._lookups, jobs)
            assert isinstance(wanted, Result)
        except (UnableError, OSError) as error:
            return unable(error, so_far)
        finally:
            for each in (pool, wide_pool):
                each.shutdown(wait=False, cancel_futures=True)
        self._store.finish()
        return wanted

    def _step(self, jobs: int) -> Wanted | Result:
        """Asks for two probes at once where they can run side by side, and else for `jobs`."""
        wanted = step(self._request, self._table, self._lookups, jobs)
        if jobs < min(2, RUNS_AT_ONCE) and self._can_overlap(wanted):
            wider = step(self._request, self._table, self._lookups, 2)
            return wider if self._can_overlap(wider) else wanted
        return wanted

    def _can_overlap(self, wanted: Wanted | Result) -> bool:
        return isinstance(wanted, Wanted) and all(map(self._executor.can_overlap, wanted.probes))

    def _carry_out(self, wanted: Wanted, pool: ThreadPoolExecutor) -> None:
        self._watcher.wanted(wanted)
        to_build = next(filter(self._needs_a_build, wanted.probes), None)
        if self._request.budget.builds and to_build and not self._watcher.may_build(to_build):
            self._limit(builds=0)
            return
        running = {pool.submit(self._executor.observe, probe): probe for probe in wanted.probes}
        for future in as_completed(running):
            probed = running[future], future.result()
            self._store.add(*probed)
            self._table.append(probed)
            self.effort.builds += probed[1].built
            self.effort.runs += probed[1].ran
            self._watcher.recorded(probed)

    def _limit(self, **limits: float) -> None:
        self._request = self._request.model_copy(
            update={"budget": self._request.budget.model_copy(update=limits)}
        )

    def _is_outdated(self, result: Result, resumed: Sequence[Probed], pool: ThreadPoolExecutor) -> bool:
        """Repeats the deterministic runs from before a stop on which the result depends.

        A variable or an imported file may have changed since, and the key can't cover them all.
        """
        sides = [side for change in result.changes for side in (change.before, change.after)]
        by_output = any(side.example.signature == NEW_OUTPUT for side in sides)
        blamed = {change.culprit.commit for change in result.changes if change.culprit}
        undone = [
            probe.variant
            for probe, _ in resumed
            if any(diff.start in blamed for diff in getattr(probe.variant.sources[0], "diffs", ()))
        ]
        shown = [sample.variant for sample in (*sides, *result.ends)]
        for variant in dict.fromkeys([*shown, *undone]):
            earlier = [(probe, done) for probe, done in resumed if probe.variant == variant and done.ran]
            said = {(run.outcome, run.signature) for _, done in earlier for run in done.runs}
            if len(said) == 1:
                again = pool.submit(
                    self._executor.observe, earlier[0][0].model_copy(update={"runs": 1})
                ).result()
                self.effort.runs += again.ran
                if said != {(run.outcome, run.signature) for run in again.runs}:
                    return True
                printed = [run.printed or "" for _, done in earlier for run in done.runs]
                if by_output and OutputChange.between(printed, [run.printed or "" for run in again.runs]):
                    return True
        return False

    def _needs_a_build(self, probe: Probe) -> bool:
        return probe.variant.sources[0].kind == "build" and not self._executor.provider.is_ready(
            probe.variant
        )


def unable(error: Exception, so_far: Result | None = None) -> Result:
    """The result when the machine fails: the range reached so far, with no culprit."""
    known = so_far.changes if so_far else ()
    changes = tuple(each.stopped().model_copy(update={"culprit": None}) for each in known)
    return Result(verdict="unable", changes=changes, notes=(Note(kind="machine", detail=explained(error)),))


def resolve(
    typed: Request, executor: Executor, lookups: Lookups, tell: Callable[[str], None]
) -> tuple[Request, str]:
    """Resolves the typed ends and the target on this machine. Also returns the key for resuming."""
    project = typed.project
    if any(wheel.project.name == project.name for wheel in typed.held):
        raise UsageError(
            f"--with fixes the version of another package. It can't name {project}, which is being bisected."
        )
    if project.cuda_nightly_index and not why_no_gpu() and (cuda := driver_cuda()):
        # A feed that is down is noted later, if the search needs it.
        with suppress(UnableError):
            project = lookups.on_a_gpu(project, cuda)
    ends = {
        "good": lookups.end(project, typed.good.revision),
        "bad": lookups.end(project, typed.bad.revision),
    }
    request = typed.model_copy(update={"project": project, **ends})
    request.check_ends()
    hardware = {"machine": platform.machine()}
    if request.needs_a_target:
        environment = _an_environment(request, executor)
        hardware |= executor.describe(environment)
        request = request.model_copy(update={"target": _target(request, executor, environment, tell)})
    base = executor.provider.base(request.python, project.kernels)
    # Leaves out the budget, so that a stopped search can be resumed with a larger one.
    question = request.model_copy(update={"budget": Budget()})
    content = executor.content_hash(request.test, Path.cwd())
    machine = json.dumps([str(base.python), base.version, base.packages, hardware], sort_keys=True)
    return request, digest(question.digest(), content, machine, str(Path.cwd()), executor.catalogue.digest())


def with_kernels_if_any(request: Request, provider: Provider) -> Request:
    """Gives a repository of Triton kernels a target, if the user's environment can run them."""
    project = request.project
    if project.kernels or not {"torch", "triton"} <= provider.base(request.python, False).packages.keys():
        return request
    repository = provider.repositories.fresh(project)
    commit = repository.resolve(request.bad.revision) or repository.branch(request.bad.revision)
    kernels = bool(commit and repository.mentions(commit, "@triton.jit", "*.py"))
    return request.model_copy(update={"project": project.model_copy(update={"kernels": kernels})})


def _an_environment(request: Request, executor: Executor) -> Environment:
    """An environment for inspecting the machine: if possible, one that the search needs anyway."""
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
    if request.target:
        if request.project.kernels and (
            missing := executor.availability(environment, request.target).missing
        ):
            raise UnableError(f"The target {request.target} can't run here: {missing}")
        return request.target
    can_run = partial(executor.can_run, environment)
    target = default_target(request.test, request.project, executor.catalogue, can_run)
    if target == "interpreter":
        tell("There is no GPU here, so kernels run in Triton's interpreter.")
    return target
