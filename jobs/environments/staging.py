"""Copies `repro` to where an environment under test can import it, under a name that no user has."""

import shutil
from pathlib import Path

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
