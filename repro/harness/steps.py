"""What oddlane can ask of a process in the tree. A fork starts with its parent's state."""

import atexit
import gc
import importlib
import os
import pkgutil
import shutil
import sys
import tempfile
from contextlib import nullcontext, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .. import targets
from ..targets.base import Target
from ..targets.ir import normalise
from . import case, layers, machine, prelude, program, supervisor
from .bytecode import KeepingBytecode


class Steps:
    target: Target
    case: ModuleType
    choices: list[dict[str, Any]]

    def enter(
        self, paths: list[str], modules: list[str], variables: dict[str, str | None], bytecode: str
    ) -> None:
        """Put a revision first on the path."""
        layers.enter(paths, modules)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), KeepingBytecode(modules, Path(bytecode)))
        self.set_variables(variables)

    def set_variables(self, variables: dict[str, str | None]) -> None:
        for name, value in variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        tempfile.tempdir = None  # It remembers TMPDIR.

    def enter_view(self, mounts: list[tuple[str, str | None]]) -> None:
        supervisor.enter_view(mounts)

    def copy_caches(self, source: str, shared: str, copy: str) -> None:
        """Copies what the control compiled. Precompiled headers are large and named by content, so linked."""
        with suppress(FileNotFoundError):  # The interpreter compiles nothing, and makes no cache.
            shutil.copytree(Path(source, "caches"), Path(copy, "caches"), symlinks=True)
        for headers in Path(shared).glob("torchinductor_*"):
            Path(copy, headers.name).symlink_to(headers)

    def import_torch(self) -> bool:
        """Tells whether this process is still fit to fork for any revision and any target."""
        import torch  # noqa: F401

        return _is_uncommitted()

    def use_torch_testing(self) -> bool:
        """The first comparison imports a further second's worth of torch, and most scripts make one."""
        import torch

        with machine.sparing_the_driver(), suppress(Exception):
            torch.testing.assert_close(torch.zeros(1), torch.zeros(1))
        return _is_uncommitted()

    def describe_machine(self, kernels: bool) -> dict[str, str]:
        return machine.describe(kernels)

    def prepare(
        self, name: str, like: str, options: dict[str, str], tools: dict[str, str], imports: list[str]
    ) -> dict[str, str | None]:
        """Choose the target. Gives the variables that it changed, which a user's program needs as well."""
        before = dict(os.environ)
        self.target = pkgutil.resolve_name(f"{targets.__name__}.{targets.BUILT_IN[like]}")(
            name, options, tools
        )
        self.target.prepare()
        changed = {key for key, _ in before.items() ^ os.environ.items()}
        variables = {key: os.environ.get(key) for key in changed}
        self.import_modules(imports)
        return variables

    def import_modules(self, names: list[str]) -> None:
        for name in names:
            importlib.import_module(name)

    def check_available(self) -> dict[str, str]:
        self.target.check_available()
        return self.target.describe()

    def preload(self) -> bool:
        """Tells whether forks can still use a GPU. Errors can wait: if one matters, the control meets it."""
        with machine.sparing_the_driver():
            for module in self.target.preload:
                with suppress(Exception):
                    importlib.import_module(module)
            with suppress(Exception):
                self.target.warm()
        return machine.forks_can_use_gpu()

    def preload_for_programs(self) -> bool:
        """Tells whether programs gain from being forked from this process."""
        with suppress(Exception):  # If it matters, the control meets it too.
            return self.target.warm_for_programs() and machine.forks_can_use_gpu()
        return False

    def traits(self) -> dict[str, Any]:
        return {"backends": self.target.backends(), "shares_process": self.target.shares_process}

    def control(self, backend: str) -> None:
        case.call(lambda target: target.control(), self.target, backend, {})

    def load(self, path: str) -> list[tuple[str, str]]:
        """Import a case. Gives each choice of parameters twice: for a person, and as Python."""
        prelude.run_if_asked()
        self.case = case.load(Path(path))
        self.choices = case.choices(self.case)
        return [(case.label(choice), case.spelled(self.case, choice)) for choice in self.choices]

    def check(self, backend: str, choice: int) -> None:
        case.call(self.case.check, self.target, backend, self.choices[choice])

    def recorded(self) -> dict[str, Any]:
        record = self.target.recorded
        return {
            "ir": "\n".join(map(normalise, record.ir)),
            "answer": str(record.answer),
            "figures": {name: float(value) for name, value in record.figures.items()},
            "spent": self.target.spent,
        }

    def run_python(self, arguments: list[str], folder: str, paths: list[str], quick_exit: bool) -> NoReturn:
        """Become `python ARGUMENTS`. Without `quick_exit`, to the very end: a crash on the way out counts."""
        os.chdir(folder)
        os.environ["PWD"] = folder
        # Forks of one parent would all draw the same numbers, and a flaky script would look deterministic.
        if torch := sys.modules.get("torch"):
            torch.default_generator.seed()
        if random := sys.modules.get("numpy.random"):
            random.seed()
        with program.without_teardown() if quick_exit else nullcontext():
            program.run(arguments, paths)

    def finish(self) -> NoReturn:
        """Free what the case made, which is when a damaged heap shows, but spare torch's slow teardown."""
        if hasattr(self, "case"):
            atexit._run_exitfuncs()
            vars(self.case).clear()
        gc.collect()
        os._exit(0)


def _is_uncommitted() -> bool:
    """Triton decides as it is imported whether to interpret, and Dynamo remembers which Triton it found."""
    return not {"triton", "torch._dynamo"} & sys.modules.keys() and machine.forks_can_use_gpu()
