"""Runs users' own programs as tests: scripts, pytest nodes and commands."""

import os
import re
import threading
import uuid
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path

from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.environments.variables import Variables
from oddlane.jobs.execution.forks import Fork, StepError
from oddlane.jobs.execution.forkserver import ForkServers, TargetServer
from oddlane.jobs.execution.judging import NO_DEVICE, OUTPUT_KEPT, judge_program, judge_setup
from oddlane.jobs.execution.prelude import Prelude
from oddlane.jobs.execution.pytest_report import SKIPPED, judge_pytest
from oddlane.jobs.execution.workspace import Access
from oddlane.jobs.model import CommandTest, PytestTest, Run, ScriptTest, Test, figure_of, is_timed
from oddlane.jobs.sandbox.private_view import PrivateView
from oddlane.jobs.sandbox.process import ProcessResult
from oddlane.repro import emulation, meters
from oddlane.repro.harness import printing
from oddlane.repro.harness.prelude import CODE as PRELUDE

Program = ScriptTest | PytestTest | CommandTest

PYTEST = ("-m", "pytest", "--exitfirst", "--tb=native", "--color=no", "-p", "no:cacheprovider")
# A script that names one of these may set it before importing torch, which a fork has imported already.
READ_WHEN_TORCH_LOADS = re.compile(rb"""["'](?:PYTORCH|TORCH|ATEN|OMP|MKL|OPENBLAS)_\w+["']""")
# A script that names one of these may change what Triton or Inductor decides as it loads.
READ_WHEN_THE_COMPILER_LOADS = re.compile(rb"environ|putenv|vec_isa|cxx|sys\.(?:path|modules)")
# A script that names one of these may measure time, or use a port or all the cores.
NEEDS_THE_MACHINE = re.compile(
    rb"\btime(?:it)?\b|bench|profil|socket|distributed|multiprocessing|num_threads"
)
HAD_FINISHED = "The script had run to its end, and the crash came as Python was exiting."
WANTS_CUDA = re.compile(
    rf"{NO_DEVICE.pattern}|from the 'CUDA' backend|assert .*(cuda\.is_available\(\)|\.is_cuda)"
)
WRITING = threading.Lock()


class ProgramRun:
    def __init__(
        self, servers: ForkServers, test: Program, environment: Environment, folder: Path, quick_exit: bool
    ) -> None:
        self._quick_exit = quick_exit
        self._workspace = servers.workspace
        self._servers = servers
        self._test = test
        self._environment = environment
        self._folder = folder.absolute()
        self._script = self._place_script(test) if isinstance(test, ScriptTest) else None
        # A checkout may be kept for later runs, so the sandbox must not let this one change it.
        in_checkout = environment.checkout and self._folder.is_relative_to(environment.checkout)
        reads = (self._folder, self._script) if self._script else (self._folder,)
        self._access = Access(test.digest(), reads, writes=() if in_checkout else (self._folder,))

    def observe(self, target: str | None, prelude: Prelude | None = None) -> Run:
        """Runs it once. With a target, the control runs too, and a Python program runs in a fork."""
        if self._script and not self._script.is_file():
            return Run(outcome="unsupported", detail=f"there is no script {self._script}")
        if target is None:
            with self._workspace.folder() as writable, ExitStack() as stack:
                variables = stack.enter_context(prelude.writing_in(writable)) if prelude else {}
                return self._run(writable, variables)
        with self._servers.for_programs(self._environment, target, self._access) as server:
            # A timed run waits for the control, which would otherwise run beside it.
            if (server.refusals or is_timed(self._test)) and (refusal := server.refusal):
                return refusal
            try:
                seen = self._run_on(server, target, prelude)
            except StepError as error:
                seen = judge_setup(error.cause)
            return server.refusal or seen  # The control may have run meanwhile.

    def _run_on(self, server: TargetServer, target: str, prelude: Prelude | None) -> Run:
        forked = None if self._needs_own_process() else (server, target)
        with server.own_caches(prelude) as caches:
            variables = server.variables | caches
            seen = self._run(server.base.folder, variables, forked)
            # Only then, since the emulation also changes what the interpreter does.
            compiles = bool(variables.get(emulation.COMPILE_FOR))
            if (compiles or variables.get("TRITON_INTERPRET") == "1") and _wants_cuda(seen):
                again = self._run(server.base.folder, variables | {emulation.VARIABLE: "1"}, forked)
                return again.model_copy(update={"emulated": True, "compiled": compiles})
            return seen

    def _run(
        self, writable: Path, variables: Variables, forked: tuple[TargetServer, str] | None = None
    ) -> Run:
        report = writable / f"{uuid.uuid4().hex}.xml"
        arguments = self._arguments(report)
        variables = variables | {meters.VARIABLE: figure_of(self._test)}
        with self._isolated(arguments) as view:
            if forked:
                ended = self._fork(arguments, variables, view, *forked)
            else:
                ended = self._launch(arguments, variables, view, writable)
        if isinstance(self._test, PytestTest):
            return judge_pytest(ended, report, Path(self._test.node.partition("::")[0]))
        output, figures = meters.split(ended.output) if figure_of(self._test) else (ended.output, {})
        if self._script:
            output, printed = printing.split(output)
        else:
            printed = output if len(output) <= OUTPUT_KEPT else None
        seen = judge_program(replace(ended, output=output), self._script)
        if seen.failure == "crash" and self._script and printed is not None:
            return seen.model_copy(update={"detail": f"{seen.detail}\n{HAD_FINISHED}"})
        passed = {"printed": printed, "figures": figures}
        return seen.model_copy(update=passed) if seen.outcome == "pass" else seen

    def _place_script(self, script: ScriptTest) -> Path:
        if script.source is None:
            return self._folder / script.path
        path = self._workspace.scratch / "scripts" / script.digest() / script.path.name
        with WRITING:
            if not path.exists():
                path.parent.mkdir(parents=True)
                path.write_text(script.source, encoding="utf-8")
        return path

    def _arguments(self, report: Path) -> list[str]:
        """Gives a command's own words, or those that follow `python`."""
        match self._test:
            case CommandTest(argv=argv):
                return list(argv)
            case PytestTest(node=node):
                return [*PYTEST, f"--junitxml={report}", node]
            case ScriptTest(arguments=arguments):
                return [str(self._script), *arguments]

    def _needs_own_process(self) -> bool:
        if self._script:
            return bool(READ_WHEN_TORCH_LOADS.search(self._script.read_bytes()))
        return isinstance(self._test, CommandTest)

    def _isolated(self, arguments: list[str]) -> AbstractContextManager[PrivateView | None]:
        """Covers the folder that the test starts in, and that of its own file, as in `sh test.sh`."""
        words = (
            arguments[:2]
            if isinstance(self._test, CommandTest)
            else arguments[:1]
            if self._script
            else arguments[-1:]
        )
        named = (self._folder / word.partition("::")[0] for word in words)
        folders = [path.resolve().parent for path in named if os.path.isfile(path)]  # noqa: PTH113
        writable = [folder for folder in folders if os.access(folder, os.W_OK)]
        return self._workspace.isolation.of_one_run(self._environment, self._folder, *writable)

    def _fork(
        self,
        arguments: list[str],
        variables: Variables,
        view: PrivateView | None,
        server: TargetServer,
        target: str,
    ) -> ProcessResult:
        parent = self._parent(server, target, variables)
        with self._servers.cores, parent.fork(view) as fork:
            self._servers.enter(server.base, fork, self._environment, variables)
            fork.ask("import_modules", names=self._workspace.catalogue.all_targets[target].imports)
            return fork.become(
                "run_python",
                arguments=arguments,
                folder=self._folder,
                paths=self._environment.python_path,
                quick_exit=self._quick_exit,
            )

    def _parent(self, server: TargetServer, target: str, variables: Variables) -> Fork:
        """Picks the process that has done most of the program's start-up, and none that it might change."""
        if self._script is None:
            return server.base.with_torch_testing()
        text, emulated = self._script.read_bytes(), emulation.VARIABLE in variables
        can_preload = server.forks_programs and not emulated and not READ_WHEN_THE_COMPILER_LOADS.search(text)
        if b"testing" in text and can_preload and PRELUDE in variables:  # Such runs come by the dozen.
            server.process.ask("use_torch_testing")
            return server.process
        # torch.testing takes longer to load than Triton, but not as long as Inductor.
        if b"testing" in text and not (
            can_preload and self._workspace.catalogue.all_targets[target].like == "inductor"
        ):
            return server.base.with_torch_testing()
        return server.process if can_preload else server.base.process

    def _launch(
        self, arguments: list[str], variables: Variables, view: PrivateView | None, writable: Path
    ) -> ProcessResult:
        workspace, environment = self._workspace, self._environment
        if not isinstance(self._test, CommandTest):
            arguments = [str(environment.python), "-m", f"{STAGED}.harness.program", *arguments]
        elif self._test.figure == "memory":
            arguments = [str(environment.python), "-m", f"{STAGED}.meters", *arguments]
        access = replace(self._access, writes=(*self._access.writes, writable))
        variables = workspace.variables(environment) | variables
        launch = workspace.launch(arguments, self._folder, environment, access, variables)
        return workspace.launcher.run(replace(launch, view=view))


def needs_the_machine_alone(test: Test, folder: Path) -> bool:
    """Whether other runs beside it could change its result. Only a script can be read to rule it out."""
    if not isinstance(test, ScriptTest) or not (test.source or (folder / test.path).is_file()):
        return True
    return is_timed(test) or bool(
        NEEDS_THE_MACHINE.search(test.source.encode() if test.source else (folder / test.path).read_bytes())
    )


def _wants_cuda(seen: Run) -> bool:
    return seen.outcome != "pass" and (bool(WANTS_CUDA.search(seen.output)) or seen.detail == SKIPPED)
