"""The long-lived processes of the tree: roots have imported torch, and benches are ready for a target.

Everything here raises StepError when a process fails it.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.execution.forks import Fork, Reply, StepError
from oddlane.jobs.execution.judging import cannot_tell, judge_program, judge_step
from oddlane.jobs.execution.shelf import Shelf
from oddlane.jobs.execution.site import Access, Site, Variables, compile_caches
from oddlane.jobs.execution.staging import STAGED
from oddlane.jobs.model import Run
from oddlane.jobs.sandbox.private_view import PrivateView
from oddlane.repro.targets import BUILT_IN, WITHOUT_TORCH

IDLE_ROOTS = 1
IDLE_BENCHES = len(BUILT_IN)
ROOT_SECONDS = 7 * 24 * 3600
"""A root is ended by its runner. Its forks have the limits on time."""


class Root:
    def __init__(self, site: Site, process: Fork, folder: Path, stack: ExitStack) -> None:
        self.process = process
        self.folder = folder
        """The one place where it and its forks may write, in the sandbox."""
        self._site = site
        self._stack = stack
        self._for_programs: Fork | None = None
        self._lock = threading.Lock()

    @property
    def alive(self) -> bool:
        return self.process.alive

    def for_programs(self) -> Fork:
        """The parent of users' programs: if it can be had, one that has used `torch.testing` already."""
        with self._lock:
            if self._for_programs is None or not self._for_programs.alive:
                warmer = self._stack.enter_context(self.process.fork(self._site.patience))
                is_clean = warmer.ask("use_torch_testing", self._site.patience)
                self._for_programs = warmer if is_clean else self.process
            return self._for_programs


@dataclass
class Bench:
    """One revision and one target, with the control behind it."""

    site: Site
    root: Root
    process: Fork
    folder: Path
    variables: Variables
    """What the target sets, such as TRITON_INTERPRET."""
    backends: list[str] = field(default_factory=list)
    """Those whose control passed."""
    refusals: dict[str, Run] = field(default_factory=dict)
    """Why the others can't answer."""
    shares_process: bool = False
    idle: list[Fork] = field(default_factory=list)
    """Forks in which every case so far has passed."""

    @property
    def alive(self) -> bool:
        machine_failed = any(seen.outcome == "error" for seen in self.refusals.values())
        return self.process.alive and not machine_failed

    @property
    def refusal(self) -> Run | None:
        """Why nothing can be judged here, if that is so."""
        return None if self.backends else list(self.refusals.values())[-1]

    def fork(self, view: PrivateView | None = None) -> Fork:
        return self.process.fork(self.site.patience, view)

    def take_idle(self) -> Fork | None:
        with suppress(IndexError):
            return self.idle.pop()
        return None

    @contextmanager
    def own_caches(self) -> Iterator[Variables]:
        """For one run, so that a repeat compiles afresh. They start with what the control built."""
        with self.site.folder(self.root.folder) as folder:
            self.process.ask("copy_caches", self.site.patience, source=self.folder, copy=folder)
            yield {**compile_caches(folder)}


class Benches:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._roots: Shelf[Root] = Shelf(IDLE_ROOTS)
        self._benches: Shelf[Bench] = Shelf(IDLE_BENCHES)

    def close(self) -> None:
        self._benches.close()
        self._roots.close()

    @contextmanager
    def entered(
        self, environment: Environment, target: str | None, access: Access
    ) -> Iterator[tuple[Root, Fork]]:
        """A fresh fork with the revision on its path."""
        needs_torch = target is None or self._site.catalogue.all_targets[target].like not in WITHOUT_TORCH
        with (
            self._root(environment, environment.kernels and needs_torch, access) as root,
            root.process.fork(self._site.patience) as fork,
        ):
            self.enter(root, fork, environment, {})
            yield root, fork

    def enter(self, root: Root, fork: Fork, environment: Environment, variables: Variables) -> None:
        fork.ask(
            "enter",
            self._site.patience,
            paths=environment.python_path,
            modules=environment.modules,
            bytecode=root.folder / "bytecode",
            variables=self._site.revision_variables(environment) | variables,
        )

    def prepare(self, fork: Fork, target: str) -> Variables:
        site, spec = self._site, self._site.catalogue.all_targets[target]
        fork.ask("set_variables", site.patience, variables=spec.variables)
        changed: Variables = fork.ask(
            "prepare",
            site.patience,
            name=target,
            like=spec.like,
            options=spec.options,
            tools=site.catalogue.tools,
            imports=spec.imports,
        )
        return {**spec.variables, **changed}

    def bench(
        self, environment: Environment, target: str, access: Access, *, for_cases: bool
    ) -> AbstractContextManager[Bench]:
        """For a user's program nothing is preloaded, and only the back end that it will get is controlled."""
        key = (identity(environment), target, self._apart(access), for_cases)
        return self._benches.borrow(key, lambda: self._make_bench(environment, target, access, for_cases))

    @contextmanager
    def _make_bench(
        self, environment: Environment, target: str, access: Access, for_cases: bool
    ) -> Iterator[Bench]:
        patience = self._site.patience
        with ExitStack() as stack:
            bench = stack.enter_context(self._prepared(environment, target, access))
            if for_cases and not bench.process.ask("preload", patience):
                stack.close()  # Preloading woke the GPU's driver, which no fork could use after that.
                bench = stack.enter_context(self._prepared(environment, target, access))
            traits = bench.process.ask("traits", patience)
            bench.shares_process = traits["shares_process"]
            for backend in traits["backends"] if for_cases else traits["backends"][-1:]:
                with self._site.isolation.of_one_run(environment) as view:
                    _control(bench, backend, None if bench.shares_process else view)
            yield bench

    @contextmanager
    def _prepared(self, environment: Environment, target: str, access: Access) -> Iterator[Bench]:
        site = self._site
        with self.entered(environment, target, access) as (root, process), site.folder(root.folder) as folder:
            process.ask("set_variables", site.patience, variables=compile_caches(folder))
            bench = Bench(site, root, process, folder, self.prepare(process, target))
            try:
                yield bench
            finally:
                for fork in (*bench.idle, process):  # Before their folder goes.
                    fork.close()

    def _root(self, environment: Environment, torch: bool, access: Access) -> AbstractContextManager[Root]:
        # A confined process sees only the folders that it started with, and must not outlive its revision.
        revision = identity(environment) if self._site.launcher.confined else environment.layers
        key = (environment.python, revision, torch, self._apart(access))
        return self._roots.borrow(key, lambda: self._make_root(environment, torch, access))

    @contextmanager
    def _make_root(self, environment: Environment, torch: bool, access: Access) -> Iterator[Root]:
        site = self._site
        with ExitStack() as stack:
            folder = stack.enter_context(site.folder())
            launch = site.launch(
                [environment.python, "-m", f"{STAGED}.harness.server"],
                folder,
                environment,
                replace(access, writes=(*access.writes, folder), gpu=access.gpu and torch),
                {"PYTHONPATH": site.python_path(environment, environment.layers)},
                replace(site.limits, seconds=ROOT_SECONDS, output_bytes=None),
            )
            process = stack.enter_context(Fork.launch(site.launcher, launch, site.limits))
            if torch and not process.ask("import_torch", site.patience):
                process.close()  # Each fork will have to import torch for itself.
                process = stack.enter_context(Fork.launch(site.launcher, launch, site.limits))
            yield Root(site, process, folder, stack)

    def _apart(self, access: Access) -> Access | None:
        return access if self._site.launcher.confined else None


def identity(environment: Environment) -> str:
    return repr(replace(environment, built=False, checkout=None))


def check_layers(environment: Environment) -> None:
    """If a module under test is in no layer, the base's copy would answer in its place."""
    for module in environment.modules:
        if not any(
            (layer / module).is_dir() or any(layer.glob(f"{module}.*")) for layer in environment.python_path
        ):
            raise StepError(Reply(unsupported=f"this revision installed no module called {module}"))


def _control(bench: Bench, backend: str, view: PrivateView | None) -> None:
    patience = bench.site.patience
    with ExitStack() as stack:
        fork = stack.enter_context(bench.fork(view))
        try:
            fork.ask("check_available", patience)
            fork.ask("control", patience, backend=backend)
        except StepError as error:
            seen = judge_step(error.cause)
        else:
            if bench.shares_process:
                bench.idle.append(fork)
                stack.pop_all()
            seen = Run(outcome="pass") if bench.shares_process else judge_program(fork.finish(patience))
    if seen.outcome == "pass":
        bench.backends.append(backend)
    else:
        bench.refusals[backend] = cannot_tell("the control kernel failed", seen)
