"""Users' own programs as subjects: scripts, pytest nodes and commands."""

import os
import re
import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.execution.benches import Benches, Root
from oddlane.jobs.execution.judging import SKIPPED, judge_program, judge_pytest
from oddlane.jobs.execution.site import Access, Site, Variables
from oddlane.jobs.execution.staging import STAGED
from oddlane.jobs.model import CommandTest, PytestTest, Run, ScriptTest
from oddlane.jobs.sandbox.private_view import PrivateView
from oddlane.jobs.sandbox.process import Ended
from oddlane.repro import emulation

Program = ScriptTest | PytestTest | CommandTest

PYTEST = (
    "-m",
    "pytest",
    "--exitfirst",
    "--tb=native",
    "--color=no",
    "--verbosity=0",  # Under a project's own -qq, nothing would say that the test ran.
    "--show-capture=no",
    "-p",
    "no:cacheprovider",
)
# A script that names one of these may set it before importing torch, which a fork has imported already.
READ_WHEN_TORCH_LOADS = re.compile(rb"""["'](?:PYTORCH|TORCH|ATEN|OMP|MKL|OPENBLAS)_\w+["']""")
NO_CUDA = re.compile(
    r"not compiled with CUDA|Found no NVIDIA driver|No CUDA GPUs are available|0 active drivers"
    r"|not linked with support for cuda|without ATen_cuda|from the 'CUDA' backend"
    r"|assert .*(cuda\.is_available\(\)|\.is_cuda)"
)
WRITING = threading.Lock()


class ProgramRun:
    def __init__(
        self, site: Site, benches: Benches, test: Program, environment: Environment, folder: Path
    ) -> None:
        self._site = site
        self._benches = benches
        self._test = test
        self._environment = environment
        self._folder = folder.absolute()
        self._script = self._place_script(test) if isinstance(test, ScriptTest) else None
        # A checkout may be kept for later runs, so the sandbox must not let this one change it.
        in_checkout = environment.checkout and self._folder.is_relative_to(environment.checkout)
        reads = (self._folder, self._script) if self._script else (self._folder,)
        self._access = Access(test.digest(), reads, writes=() if in_checkout else (self._folder,))

    def observe(self, target: str | None) -> Run:
        """With a target, the control comes first, and a Python program runs in a fork."""
        if self._script and not self._script.is_file():
            return Run(outcome="unsupported", detail=f"there is no script {self._script}")
        if target is None:
            return self._judge(self._launch({}))
        with self._benches.bench(self._environment, target, self._access, for_cases=False) as bench:
            if bench.refusal:
                return bench.refusal
            with bench.own_caches() as caches:
                variables = bench.variables | caches
                seen = self._run(bench.root, target, variables)
                # Only then, since the emulation also changes what the interpreter does.
                if variables.get("TRITON_INTERPRET") == "1" and _wants_cuda(seen):
                    again = self._run(bench.root, target, variables | {emulation.VARIABLE: "1"})
                    return again.model_copy(update={"emulated": True})
                return seen

    def _run(self, root: Root, target: str, variables: Variables) -> Run:
        if self._needs_own_process():
            return self._judge(self._launch(variables, root.folder))
        return self._judge(self._fork(root, target, variables))

    def _place_script(self, script: ScriptTest) -> Path:
        if script.source is None:
            return self._folder / script.path
        path = self._site.scratch / "scripts" / script.digest() / script.path.name
        with WRITING:
            if not path.exists():
                path.parent.mkdir(parents=True)
                path.write_text(script.source, encoding="utf-8")
        return path

    def _arguments(self) -> list[str]:
        """A command's own words, or those that follow `python`."""
        match self._test:
            case CommandTest(argv=argv):
                return list(argv)
            case PytestTest(node=node):
                return [*PYTEST, node]
            case ScriptTest(arguments=arguments):
                return [str(self._script), *arguments]

    def _needs_own_process(self) -> bool:
        if self._script:
            return bool(READ_WHEN_TORCH_LOADS.search(self._script.read_bytes()))
        return isinstance(self._test, CommandTest)

    def _fork(self, root: Root, target: str, variables: Variables) -> Ended:
        site, paths = self._site, self._environment.python_path
        with self._isolated() as view, root.for_programs().fork(site.patience, view) as fork:
            self._benches.enter(root, fork, self._environment, variables)
            fork.ask("import_modules", site.patience, names=site.catalogue.all_targets[target].imports)
            return fork.become(
                "run_python", site.seconds, arguments=self._arguments(), folder=self._folder, paths=paths
            )

    def _launch(self, variables: Variables, *writes: Path) -> Ended:
        site, environment, arguments = self._site, self._environment, self._arguments()
        if not isinstance(self._test, CommandTest):
            arguments = [str(environment.python), "-m", f"{STAGED}.harness.program", *arguments]
        launch = site.launch(
            arguments,
            self._folder,
            environment,
            replace(self._access, writes=(*self._access.writes, *writes)),
            site.revision_variables(environment) | variables,
            replace(site.limits, seconds=site.seconds),
        )
        with self._isolated() as view:
            return site.launcher.run(replace(launch, view=view))

    def _isolated(self) -> AbstractContextManager[PrivateView | None]:
        """The test's own folders are the one that it starts in, and those of the files that it names."""
        named = [self._folder / word.partition("::")[0] for word in self._arguments()]
        if isinstance(self._test, CommandTest):  # Its other words may name a log, which is to be kept.
            named = named[:2]
        files = [path for path in named if os.path.isfile(path) and os.access(path.parent, os.W_OK)]  # noqa: PTH113
        folders = [path.resolve().parent for path in (files[:1] if self._script else files)]
        return self._site.isolation.of_one_run(self._environment, self._folder, *folders)

    def _judge(self, ended: Ended) -> Run:
        match self._test:
            case CommandTest():
                return judge_program(ended)
            case PytestTest(node=node):
                return judge_pytest(ended, Path(node.partition("::")[0]))
            case ScriptTest(path=path):
                return judge_program(ended, path)


def _wants_cuda(seen: Run) -> bool:
    return seen.outcome != "pass" and (bool(NO_CUDA.search(seen.output)) or seen.detail == SKIPPED)
