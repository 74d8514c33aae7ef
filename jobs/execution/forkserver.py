"""The fork servers: long-lived processes that have imported torch, and those that are ready for a target.

Everything here raises StepError when a process fails.
"""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.environments.variables import Variables, compile_caches
from oddlane.jobs.execution.forks import Fork, Reply, StepError
from oddlane.jobs.execution.judging import cannot_tell, judge_program, judge_step
from oddlane.jobs.execution.pool import Pool
from oddlane.jobs.execution.prelude import Prelude
from oddlane.jobs.execution.workspace import Access, Workspace
from oddlane.jobs.model import Run
from oddlane.repro.targets import BUILT_IN, WITHOUT_TORCH

IDLE_BASE_SERVERS = 1
IDLE_TARGET_SERVERS = len(BUILT_IN)
SERVER_SECONDS = 7 * 24 * 3600
"""A server is ended by its executor. Only its forks have real time limits."""

Descriptions = dict[str, dict[str, str]]
"""The versions and the hardware, by an environment's identity."""


class BaseServer:
    """Has imported torch, and nothing else of the revision under test."""

    def __init__(self, process: Fork, folder: Path, stack: ExitStack) -> None:
        self.process = process
        self.folder = folder
        """The one place where it and its forks may write, in the sandbox."""
        self._stack = stack
        self._with_testing: Fork | None = None
        self._lock = threading.Lock()

    @property
    def alive(self) -> bool:
        return self.process.alive

    def with_torch_testing(self) -> Fork:
        """Gives a process that has used `torch.testing` already, if that leaves it fit to fork."""
        with self._lock:
            if self._with_testing is None or not self._with_testing.alive:
                warmer = self._stack.enter_context(self.process.fork())
                self._with_testing = warmer if warmer.ask("use_torch_testing") else self.process
            return self._with_testing


@dataclass
class TargetServer:
    """Has one revision on its path and one target prepared, and has run the control kernel."""

    workspace: Workspace
    base: BaseServer
    process: Fork
    folder: Path
    variables: Variables
    """What the target sets, such as TRITON_INTERPRET."""
    backends: list[str] = field(default_factory=list)
    """Those whose control passed."""
    refusals: dict[str, Run] = field(default_factory=dict)
    """Why the others can't give a result."""
    shares_process: bool = False
    idle: list[Fork] = field(default_factory=list)
    """Forks in which every case so far has passed."""
    forks_programs: bool = False
    """It has done a compiler's start-up, which a program's fork can then skip."""
    control: Future[None] | None = None
    """The control, where it runs beside the first program."""

    @property
    def alive(self) -> bool:
        machine_failed = any(seen.outcome == "error" for seen in [*self.refusals.values()])
        control_broke = self.control and self.control.done() and self.control.exception()
        return self.process.alive and not machine_failed and not control_broke

    @property
    def refusal(self) -> Run | None:
        """Why nothing can be judged here, if that is so. Waits for the control."""
        if self.control:
            self.control.result()
        return None if self.backends else list(self.refusals.values())[-1]

    def take_idle(self) -> Fork | None:
        with suppress(IndexError):
            return self.idle.pop()
        return None

    @contextmanager
    def own_caches(self, prelude: Prelude | None = None) -> Iterator[Variables]:
        """Gives one run its own compile caches, which start with what the control built."""
        with self.workspace.folder(self.base.folder) as folder, ExitStack() as stack:
            self.process.ask("copy_caches", source=self.folder, shared=self.base.folder, copy=folder)
            variables = stack.enter_context(prelude.writing_in(self.base.folder)) if prelude else {}
            yield {**compile_caches(folder), **variables}

    def run_control(
        self, backend: str, environment: Environment, descriptions: Descriptions | None = None
    ) -> None:
        """Runs the control kernel, and adds the environment to `descriptions` if they are given."""
        with ExitStack() as stack:
            view = stack.enter_context(self.workspace.isolation.of_one_run(environment))
            fork = stack.enter_context(self.process.fork(None if self.shares_process else view))
            try:
                fork.ask("check_available")
                fork.ask("control", backend=backend)
                if descriptions is not None:
                    descriptions[environment.identity] = fork.ask("describe_machine", kernels=True)
            except StepError as error:
                seen = judge_step(error.cause)
            else:
                if self.shares_process:
                    self.idle.append(fork)
                    stack.pop_all()
                seen = Run(outcome="pass") if self.shares_process else judge_program(fork.finish())
        if seen.outcome == "pass":
            self.backends.append(backend)
        else:
            self.refusals[backend] = cannot_tell("the control kernel failed", seen)


class ForkServers:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.descriptions: Descriptions = {}
        self.cores = threading.Semaphore(len(os.sched_getaffinity(0)))
        """Held by each program's fork, so that runs side by side don't slow each other to the time limit."""
        self._bases: Pool[BaseServer] = Pool(IDLE_BASE_SERVERS)
        self._targets: Pool[TargetServer] = Pool(IDLE_TARGET_SERVERS)

    def close(self) -> None:
        self._targets.close()
        self._bases.close()

    def for_cases(self, environment: Environment, target: str) -> AbstractContextManager[TargetServer]:
        return self._target(environment, target, self.workspace.catalogue_access(), for_cases=True)

    def for_programs(
        self, environment: Environment, target: str, access: Access
    ) -> AbstractContextManager[TargetServer]:
        """Borrows a server for users' programs. Only the back end that a program gets has a control."""
        return self._target(environment, target, access, for_cases=False)

    @contextmanager
    def entered(
        self, environment: Environment, target: str | None, access: Access
    ) -> Iterator[tuple[BaseServer, Fork]]:
        """Gives a fresh fork with the revision on its path."""
        needs_torch = target is None or self.workspace.catalogue.all_targets[target].like not in WITHOUT_TORCH
        torch = environment.kernels and needs_torch
        # A confined process sees only the folders that it started with, and must not outlive its revision.
        shared_by = (environment.identity, access) if self.workspace.launcher.confined else environment.layers
        key = (environment.python, shared_by, torch)
        with (
            self._bases.borrow(key, lambda: self._make_base(environment, torch, access)) as base,
            base.process.fork() as fork,
        ):
            self.enter(base, fork, environment, {})
            yield base, fork

    def enter(self, base: BaseServer, fork: Fork, environment: Environment, variables: Variables) -> None:
        fork.ask(
            "enter",
            paths=environment.python_path,
            modules=environment.modules,
            bytecode=base.folder / "bytecode",
            variables=self.workspace.variables(environment) | variables,
        )

    def prepare(self, fork: Fork, target: str) -> Variables:
        """Chooses the target in a fork, and gives the variables that this set."""
        catalogue = self.workspace.catalogue
        spec = catalogue.all_targets[target]
        fork.ask("set_variables", variables=spec.variables)
        changed: Variables = fork.ask(
            "prepare",
            name=target,
            like=spec.like,
            options=spec.options,
            tools=catalogue.tools,
            imports=spec.imports,
        )
        return {**spec.variables, **changed}

    def _target(
        self, environment: Environment, target: str, access: Access, *, for_cases: bool
    ) -> AbstractContextManager[TargetServer]:
        key = (environment.identity, target, self.workspace.launcher.confined and access, for_cases)
        return self._targets.borrow(key, lambda: self._make_target(environment, target, access, for_cases))

    @contextmanager
    def _make_target(
        self, environment: Environment, target: str, access: Access, for_cases: bool
    ) -> Iterator[TargetServer]:
        with ExitStack() as stack:
            server = stack.enter_context(self._prepared(environment, target, access))
            if for_cases and not server.process.ask("preload"):
                stack.close()  # Preloading started the GPU's driver, which no fork could use after that.
                server = stack.enter_context(self._prepared(environment, target, access))
            traits = server.process.ask("traits")
            server.shares_process = traits["shares_process"]
            if for_cases:
                for backend in traits["backends"]:
                    server.run_control(backend, environment)
            else:
                self._start_for_programs(server, traits["backends"][-1], environment, target, stack)
            yield server

    def _start_for_programs(
        self, server: TargetServer, backend: str, environment: Environment, target: str, stack: ExitStack
    ) -> None:
        spec = self.workspace.catalogue.all_targets[target]
        server.forks_programs = server.process.ask("preload_for_programs")
        # A fork of its own for the description would import Triton once more.
        describe = spec.like not in WITHOUT_TORCH and not spec.variables
        server.control = stack.enter_context(ThreadPoolExecutor(1)).submit(
            server.run_control, backend, environment, self.descriptions if describe else None
        )
        # The control has the GPU, or builds what the programs will reuse, or finds why Triton can't load.
        if spec.like != "interpreter" or not server.forks_programs:
            server.control.result()

    @contextmanager
    def _prepared(self, environment: Environment, target: str, access: Access) -> Iterator[TargetServer]:
        with (
            self.entered(environment, target, access) as (base, process),
            self.workspace.folder(base.folder) as folder,
        ):
            # Servers with the same torch share the temporary folder, and so the precompiled headers.
            process.ask("set_variables", variables=compile_caches(folder) | {"TMPDIR": str(base.folder)})
            server = TargetServer(self.workspace, base, process, folder, self.prepare(process, target))
            try:
                yield server
            finally:
                for fork in (*server.idle, process):  # Before their folder is removed.
                    fork.close()

    @contextmanager
    def _make_base(self, environment: Environment, torch: bool, access: Access) -> Iterator[BaseServer]:
        workspace = self.workspace
        with ExitStack() as stack:
            folder = stack.enter_context(workspace.folder())
            launch = workspace.launch(
                [environment.python, "-m", f"{STAGED}.harness.server"],
                folder,
                environment,
                replace(access, writes=(*access.writes, folder), gpu=access.gpu and torch),
                {"PYTHONPATH": workspace.variables(replace(environment, late_layers=()))["PYTHONPATH"]},
            )
            launch = replace(launch, limits=replace(launch.limits, seconds=SERVER_SECONDS, output_bytes=None))
            process = stack.enter_context(Fork.launch(workspace.launcher, launch, workspace.limits))
            if torch and not process.ask("import_torch"):
                process.close()  # Each fork will have to import torch for itself.
                process = stack.enter_context(Fork.launch(workspace.launcher, launch, workspace.limits))
            yield BaseServer(process, folder, stack)


def check_layers(environment: Environment) -> None:
    """Raises StepError if a module under test is in no layer: the base's copy would run in its place."""
    for module in environment.modules:
        if not any(
            (layer / module).is_dir() or any(layer.glob(f"{module}.*")) for layer in environment.python_path
        ):
            raise StepError(Reply(unsupported=f"this revision installed no module called {module}"))
