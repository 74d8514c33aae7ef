"""The folder of one runner: a copy of `repro` under a name that no user has, and private caches."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from oddlane import repro

STAGED = "_oddlane"
"""What `repro` is called inside an environment under test."""


def stage(folder: Path) -> Path:
    """Copies the package into a folder that then goes on Python's path."""
    package = Path(repro.__file__).parent
    # File by file, since copytree would bury a full disk in a list of errors.
    for module in package.rglob("*.py"):
        if not module.is_relative_to(package / "cases"):
            copy = folder / STAGED / module.relative_to(package)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(module, copy)
    shutil.copyfile(package / "sitecustomize.py", folder / "sitecustomize.py")
    return folder


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder that goes at the end of the block or, if oddlane is killed, when the next one is made."""
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / "sweep.lock"):
        _remove_abandoned(parent)
        folder = Path(tempfile.mkdtemp(prefix="", dir=parent))
        in_use = FileLock(folder / "in-use.lock", thread_local=False)
        in_use.acquire()
    try:
        yield folder
    finally:
        with FileLock(parent / "sweep.lock"):
            shutil.rmtree(folder, ignore_errors=True)
            in_use.release()


def _remove_abandoned(parent: Path) -> None:
    for folder in filter(Path.is_dir, parent.iterdir()):
        with suppress(Timeout), FileLock(folder / "in-use.lock", blocking=False):
            shutil.rmtree(folder, ignore_errors=True)
