"""What every process under test is given: its path, its variables, and what the sandbox must show it."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oddlane.jobs.catalogue.catalogue import BUILT_IN_CASES, Catalogue
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.execution.isolation import Isolation
from oddlane.jobs.sandbox.process import Launch, Launcher, Limits

Variables = dict[str, str | None]

SUBJECT_SECONDS = 600
# Unless the user has set them. A stray store can show with one thread and hide with two, and a fork keeps its
# parent's hash seed, so a seed left to chance would make some revisions differ from others for no reason.
STEADY = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    "PYTHONHASHSEED": "0",
}


@dataclass(frozen=True)
class Access:
    """Whose run it is, and the files that it needs. In the sandbox, only equal accesses share a process."""

    owner: str = ""
    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    gpu: bool = True


@dataclass(frozen=True)
class Site:
    """The parts of a runner that never change."""

    launcher: Launcher
    catalogue: Catalogue
    limits: Limits
    scratch: Path
    staged: Path
    isolation: Isolation

    @property
    def seconds(self) -> float:
        return self.limits.seconds or SUBJECT_SECONDS

    @property
    def patience(self) -> float:
        """For the harness's own steps: a tight limit on the subject must not fail the import of torch."""
        return max(self.seconds, SUBJECT_SECONDS)

    @contextmanager
    def folder(self, parent: Path | None = None) -> Iterator[Path]:
        """Once foreign code may write in it, only name it to a fork: a link there could lead anywhere."""
        made = Path(tempfile.mkdtemp(prefix="", dir=parent or self.scratch))
        try:
            yield made
        finally:
            shutil.rmtree(made, ignore_errors=True)

    def python_path(self, environment: Environment, layers: Sequence[Path]) -> str:
        inherits = environment.inherits_path and not self.launcher.confined
        inherited = os.environ.get("PYTHONPATH", "") if inherits else ""
        users = [Path(entry).absolute() for entry in inherited.split(os.pathsep) if entry]
        return os.pathsep.join(map(str, [*layers, self.staged, *users]))

    def common_variables(self, kernels: bool) -> Variables:
        # Bytecode would be written into the user's environment, and could outlive its source in a checkout.
        variables: Variables = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
        if kernels:
            own = {} if self.launcher.confined else os.environ
            variables |= {name: value for name, value in STEADY.items() if name not in own}
        return variables

    def revision_variables(self, environment: Environment) -> Variables:
        programs = [*environment.programs, *([environment.python.parent] if environment.kernels else [])]
        return {
            "PYTHONPATH": self.python_path(environment, environment.python_path),
            "PATH": os.pathsep.join([*map(str, programs), os.environ.get("PATH", os.defpath)]),
            **environment.variables,
            **environment.layers_variable,
        }

    def launch(
        self,
        argv: Sequence[str | Path],
        folder: Path,
        environment: Environment,
        access: Access,
        variables: Variables,
        limits: Limits,
    ) -> Launch:
        revision = [environment.python, *environment.python_path, *environment.programs]
        if prefix := environment.variables.get("ODDLANE_PREFIX"):
            revision.append(Path(prefix))
        return Launch(
            argv,
            folder,
            self.common_variables(environment.kernels) | variables,
            reads=[*revision, self.staged, *access.reads],
            writes=access.writes,
            gpu=access.gpu and environment.kernels,
            limits=limits,
        )

    def catalogue_access(self) -> Access:
        """The cases, and each configured tool with the libraries that were installed beside it."""
        named = [*self.catalogue.tools.values(), *(target.tool for target in self.catalogue.targets.values())]
        tools = [Path(tool).resolve() for tool in named if tool and Path(tool).is_absolute()]
        wanted = [
            BUILT_IN_CASES,
            *self.catalogue.folders,
            *tools,
            *(tool.parent.parent / "lib" for tool in tools),
        ]
        return Access(reads=tuple(path for path in wanted if path.exists()))


def compile_caches(folder: Path) -> dict[str, str]:
    """Inductor keeps its precompiled headers in the temporary folder, whatever its cache is."""
    return {
        "TRITON_CACHE_DIR": str(folder / "caches" / "triton"),
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "caches" / "inductor"),
        "TMPDIR": str(folder),
    }
