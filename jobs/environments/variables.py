"""The environment variables of every process that runs code under test."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from oddlane.jobs.environments.environment import Environment
from oddlane.repro.harness import layers

Variables = dict[str, str | None]
"""Changes to the user's variables, or to the sandbox's. None removes one."""


def variables_for(environment: Environment, staged: Path, *, confined: bool) -> Variables:
    """Puts the revision's modules and programs first. `staged` holds oddlane's own modules."""
    inherited = os.environ.get("PYTHONPATH", "") if environment.inherits_path and not confined else ""
    users = [Path(entry).absolute() for entry in inherited.split(os.pathsep) if entry]
    programs = [*environment.programs, *([environment.python.parent] if environment.kernels else [])]
    return {
        "PYTHONPATH": _joined([staged, *environment.python_path, *users]),
        "PATH": _joined([*programs, os.environ.get("PATH", os.defpath)]),
        layers.VARIABLE: json.dumps([environment.python_path, environment.modules], default=str),
        **environment.variables,
    }


def compile_caches(folder: Path) -> dict[str, str]:
    """Points the compilers at a folder. Inductor keeps its precompiled headers in the temporary one."""
    return {
        "TRITON_CACHE_DIR": str(folder / "caches" / "triton"),
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "caches" / "inductor"),
        "TMPDIR": str(folder),
    }


def _joined(folders: Sequence[Path | str]) -> str:
    return os.pathsep.join(map(str, folders))
