"""Who is asking: the program, or torch, Triton or oddlane itself."""

import functools
import sys
from types import ModuleType
from typing import Any

import torch

NOT_THE_PROGRAM = frozenset({"torch", "triton", __name__.partition(".")[0]})


def is_the_program() -> bool:
    """Whether the function that calls this was itself called by the program."""
    return _package() not in NOT_THE_PROGRAM


def is_torch() -> bool:
    return _package() == "torch"


def _package() -> str:
    frame = sys._getframe(3)
    while frame.f_code.co_name == "__torch_function__" and frame.f_back:  # Another mode passed the call on.
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).partition(".")[0]


@functools.cache
def has_gpu() -> bool:
    # Unlike `is_available`, this does not start the driver, which would spoil later forks.
    return bool(torch.cuda.device_count())


def show_the_program(module: ModuleType, stand_ins: dict[str, Any]) -> None:
    """Others still get the module's own values, and whatever the program puts there itself stays."""
    own = {name: vars(module)[name] for name in stand_ins if name in vars(module)}

    def attribute(name: str) -> property:
        def read(_: ModuleType) -> Any:
            value = vars(module)[name]
            return stand_ins[name] if value is own[name] and is_the_program() else value

        def write(_: ModuleType, value: Any = own[name]) -> None:
            vars(module)[name] = own[name] if value is stand_ins[name] else value

        return property(read, write, write)

    module.__class__ = type("module", (type(module),), {name: attribute(name) for name in own})
