"""Keeps the check on in a subprocess that the program starts with its own environment variables."""

import os
import sys
from pathlib import Path
from typing import Any

from ..harness import layers
from ..patching import after_import, wrap
from .records import VARIABLE

STAGED_FOLDER = str(Path(__file__).parents[2])
CHECK_VARIABLES = (VARIABLE, layers.VARIABLE, "TRITON_INTERPRET", "TORCHINDUCTOR_COMPILE_THREADS")


def install() -> None:
    ours = {name: os.environ[name] for name in CHECK_VARIABLES if name in os.environ}
    folders = [STAGED_FOLDER, *(layers.told()[0] if layers.VARIABLE in os.environ else ())]

    def with_the_check(original: Any, *args: Any, **kwargs: Any) -> None:
        given = os.environ if kwargs.get("env") is None else kwargs["env"]
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        path = [each for each in variables.get("PYTHONPATH", "").split(os.pathsep) if each]
        if VARIABLE not in variables or STAGED_FOLDER not in path:
            test = {name: os.environ[name] for name in ["PYTEST_CURRENT_TEST"] if name in os.environ}
            restored = {"PYTHONPATH": os.pathsep.join(dict.fromkeys([*folders, *path]))}
            kwargs["env"] = ({} if VARIABLE in variables else ours | test) | variables | restored
        original(*args, **kwargs)

    after_import("subprocess", lambda: wrap(sys.modules["subprocess"].Popen, "__init__", with_the_check))
