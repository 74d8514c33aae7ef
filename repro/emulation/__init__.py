"""Runs a program that was written for an NVIDIA GPU, unchanged, on the CPU and in Triton's interpreter.

    tensors     `device="cuda"` and `.cuda()` make CPU tensors, which tell the program that they are on CUDA
    queries     `torch.cuda.*` describes one A100
    operators   kernels that the program registers with torch's dispatcher for CUDA
    driver      Triton's driver and timer
    tuning      its autotuner
    language    what the interpreter does otherwise than the compiler, with `syntax`
    kernels     what a library may ask of a kernel, or of the result of a launch
    floats      bfloat16 and float8, which numpy lacks
    compiling   under `--target ptx` or `amdgcn`, each launch is compiled too
    libdevice   its functions, computed by torch

Only the program is told of a GPU. torch's and Triton's own code get the true answers, so they never reach
for a driver. TRITON_INTERPRET or COMPILE_FOR must be set.
Nothing heavy is imported until the program imports it.
"""

import functools
import importlib
import os
from collections.abc import Callable
from contextlib import suppress

from ..patching import after_import

VARIABLE = "ODDLANE_EMULATE_CUDA"
"""Set for a script that is not under a check."""
COMPILE_FOR = "ODDLANE_COMPILE_FOR"
"""Set by a target that compiles ahead of time, as BACKEND:ARCHITECTURE:WARP."""
ONLY_COMPILE = "ODDLANE_ONLY_COMPILE"
"""With COMPILE_FOR: a launch is not run, and leaves its tensors as they were."""


class Observer:
    """Subclassed by whoever wants to know what the emulation does."""

    def emulated(self, part: str) -> None:
        """`cuda`: the program has put a tensor there. `inductor`: its Triton code ran, and not its C++."""

    def doing(self, work: str) -> None:
        """Slow work that is under way. Empty when it is over."""

    def attempt(self, step: Callable[[], None]) -> None:
        with suppress(ImportError, AttributeError):  # There is no Triton, or one too old for this part.
            step()


def is_compiling() -> bool:
    """Whether this program's launches are compiled for a GPU that is not there."""
    return VARIABLE in os.environ and COMPILE_FOR in os.environ


@functools.cache
def install_if_asked() -> None:
    if VARIABLE in os.environ:
        install(Observer())


def install(observer: Observer) -> None:
    """Where there is a GPU, its tensors and queries stay real."""
    steps = {
        "torch": ("queries", "tensors", "operators"),
        "triton.runtime.interpreter": ("floats", "language", "kernels"),
        "triton": ("driver", "tuning", "libdevice"),
        "torch._dynamo": ("dynamo",),
        "torch._inductor.compile_fx": ("inductor",),
    }
    if COMPILE_FOR in os.environ:
        steps = {"torch": steps["torch"], "torch._dynamo": steps["torch._dynamo"], "triton": ("compiling",)}
    for module, parts in steps.items():
        for part in parts:
            after_import(
                module, functools.partial(observer.attempt, functools.partial(_install, part, observer))
            )


def _install(part: str, observer: Observer) -> None:
    importlib.import_module(f"{__name__}.{part}").install(observer)
