"""Where every Triton kernel is compiled, be it for a launch, for Inductor or ahead of time."""

import sys
from collections.abc import Callable
from typing import Any

from ..patching import after_import, wrap


def wrap_triton_compile(wrapper: Callable[..., Any]) -> None:
    def install() -> None:
        for module in ("triton", "triton.compiler", "triton.compiler.compiler"):
            wrap(sys.modules.get(module), "compile", wrapper, optional=True)

    after_import("triton", install)
