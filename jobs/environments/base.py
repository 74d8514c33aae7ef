"""The base: the user's own environment, or one that oddlane makes and keeps."""

import functools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from oddlane.jobs.errors import UsageError
from oddlane.jobs.projects import NUMPY_1

# torch and Triton are installed over it like any other release. This numpy suits every one of them.
OWN_PACKAGES = (NUMPY_1, "numpy<2.4", "pytest", "setuptools")

DESCRIBE = """
import importlib.metadata, json, platform, sys
found = [[each["Name"], each["Version"]] for each in (d.metadata for d in importlib.metadata.distributions())]
print(json.dumps([sys.executable, platform.python_version(), found]))
"""
LOCATE = "import importlib.util, sys; print(importlib.util.find_spec(sys.argv[1]).origin)"


@dataclass(frozen=True)
class Base:
    python: Path
    version: str
    packages: dict[str, str]

    @property
    def minor_version(self) -> str:
        return self.version.rpartition(".")[0]

    def applies(self, requirement: Requirement) -> bool:
        return not requirement.marker or requirement.marker.evaluate({"python_version": self.minor_version})


@functools.cache
def inspect(path: Path) -> Base:
    """Describes a Python, or an environment's folder. Links are not followed: they lead out of it."""
    path = path.expanduser()
    python = (path / "bin" / "python" if path.is_dir() else Path(shutil.which(path) or path)).absolute()
    try:
        ended = subprocess.run([python, "-B", "-c", DESCRIBE], capture_output=True, timeout=120, cwd="/")
        executable, version, found = json.loads(ended.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.TimeoutExpired):
        raise UsageError(f"{path} is neither a Python 3 that runs nor an environment's folder.") from None
    packages: dict[str, str] = {canonicalize_name(name): release for name, release in reversed(found) if name}
    return Base(Path(executable), version, packages)


@functools.cache
def folder_holding(python: Path, module: str) -> Path | None:
    """The folder that a package is imported from, found without importing it."""
    ended = subprocess.run([python, "-B", "-c", LOCATE, module], capture_output=True, cwd="/", text=True)
    origin = Path(ended.stdout.strip())
    return origin.parent.parent if origin.name == "__init__.py" else None


def active() -> Base:
    """Describes the Python that `python` would start in the user's shell."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if (folder := os.environ.get(variable)) and Path(folder, "bin", "python").exists():
            return inspect(Path(folder))
    return inspect(Path(shutil.which("python3") or sys.executable))
