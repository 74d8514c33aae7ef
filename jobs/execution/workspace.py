"""An executor's scratch folder, and how it starts a process under test."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from oddlane.jobs.catalogue.catalogue import BUILT_IN_CASES, Catalogue
from oddlane.jobs.environments.builds.trees import remove_tree
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.staging import stage
from oddlane.jobs.environments.variables import Variables, variables_for
from oddlane.jobs.execution.isolation import Isolation
from oddlane.jobs.sandbox.process import Launch, Launcher, Limits

TEST_SECONDS = 600
# Unless the user has set them. A stray store can show with one thread and hide with two, and a fork keeps its
# parent's hash seed, so a seed left to chance would make some revisions differ from others for no reason.
DETERMINISTIC = {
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
class Workspace:
    launcher: Launcher
    catalogue: Catalogue
    limits: Limits
    """For one run of a test."""
    scratch: Path
    staged: Path
    isolation: Isolation

    @contextmanager
    def folder(self, parent: Path | None = None) -> Iterator[Path]:
        """Makes a temporary folder. Code under test may leave links in it, so only a fork should open it."""
        made = Path(tempfile.mkdtemp(prefix="", dir=parent or self.scratch))
        try:
            yield made
        finally:
            shutil.rmtree(made, ignore_errors=True)

    def variables(self, environment: Environment) -> Variables:
        return variables_for(environment, self.staged, confined=self.launcher.confined)

    def launch(
        self,
        argv: Sequence[str | Path],
        folder: Path,
        environment: Environment,
        access: Access,
        variables: Variables,
    ) -> Launch:
        revision = [environment.python, *environment.python_path, *environment.programs]
        if prefix := environment.variables.get("ODDLANE_PREFIX"):
            revision.append(Path(prefix))
        # Bytecode would be written into the user's environment, and could outlive its source in a checkout.
        common: Variables = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}
        if environment.kernels:
            users = {} if self.launcher.confined else os.environ
            common |= {name: value for name, value in DETERMINISTIC.items() if name not in users}
        return Launch(
            argv,
            folder,
            common | variables,
            reads=[*revision, self.staged, *access.reads],
            writes=access.writes,
            gpu=access.gpu and environment.kernels,
            limits=self.limits,
        )

    def catalogue_access(self) -> Access:
        """Names the cases, and each configured tool with the libraries that were installed beside it."""
        named = [*self.catalogue.tools.values(), *(target.tool for target in self.catalogue.targets.values())]
        tools = [Path(tool).resolve() for tool in named if tool and Path(tool).is_absolute()]
        libraries = [tool.parent.parent / "lib" for tool in tools]
        wanted = [BUILT_IN_CASES, *self.catalogue.folders, *tools, *libraries]
        return Access(reads=tuple(path for path in wanted if path.exists()))


@contextmanager
def open_workspace(
    cache: Path, launcher: Launcher, catalogue: Catalogue, limits: Limits
) -> Iterator[Workspace]:
    """Its folder is removed at the end of the block or, if oddlane is killed, when the next one is made."""
    parent = cache / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / "sweep.lock"):
        for other in filter(Path.is_dir, parent.iterdir()):
            with suppress(Timeout), FileLock(other / "in-use.lock", blocking=False):
                remove_tree(other)
        scratch = Path(tempfile.mkdtemp(prefix="", dir=parent))
        in_use = FileLock(scratch / "in-use.lock", thread_local=False)
        in_use.acquire()
    try:
        limits = replace(limits, seconds=limits.seconds or TEST_SECONDS)
        isolation = Isolation(launcher, cache, scratch)
        yield Workspace(launcher, catalogue, limits, scratch, stage(scratch / "staged"), isolation)
    finally:
        with FileLock(parent / "sweep.lock"):
            remove_tree(scratch)
            in_use.release()
