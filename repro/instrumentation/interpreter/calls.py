"""What the interpreter's hooks share: the current run, and the kernel's line that called them."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from triton.runtime import interpreter

from ...patching import wrap
from ..sites import Operation, Site, locate
from .run import Run

_TRITON = Path(interpreter.__file__).parents[1]
_OURS = Path(inspect.getfile(wrap)).parent
NOT_KERNEL_CODE = (
    *(str(_TRITON / folder) for folder in ("runtime", "language")),
    *(str(_OURS / part) for part in ("patching.py", "emulation")),
    *(str(_OURS / "instrumentation" / part) for part in ("interpreter", "overflow.py")),
)


def caller(operation: Operation) -> Site:
    frame: Any = sys._getframe(1)
    while frame.f_code.co_filename.startswith(NOT_KERNEL_CODE):
        frame = frame.f_back
    return locate(frame.f_code.co_filename, frame.f_lineno, operation)


def while_guarded(guarded: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a hook so that it gets the current run, and is skipped when there is none."""

    def wrapper(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if Run.current is None:
            return original(*args, **kwargs)
        return guarded(Run.current, original, *args, **kwargs)

    return wrapper
