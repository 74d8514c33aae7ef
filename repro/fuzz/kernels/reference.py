"""Runs a kernel's source on `language`, to learn what it must leave in memory."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from .blocks import SIGNIFICANT_BITS, Block, Buffer, Pointer, UndefinedError
from .language import LIBDEVICE, language
from .program import ELEMENTS, InvalidError, Kernel, Trial

BUFFERS = ("x", "y", "out")
UNWRITTEN = 1
"""What `out` is filled with."""


def cycles(trial: Trial) -> tuple[tuple[float, ...], ...]:
    return trial.floats, trial.integers, (UNWRITTEN,)


def inputs(kernel: Kernel, trial: Trial) -> list[Buffer]:
    return [
        Buffer(_filled(cycle, dtype in SIGNIFICANT_BITS).copy(), dtype, np.ones(ELEMENTS, bool))
        for cycle, dtype in zip(cycles(trial), kernel.buffer_types, strict=True)
    ]


@functools.lru_cache(maxsize=64)
def _filled(cycle: tuple[float, ...], floats: bool) -> Any:
    return np.tile(np.array(cycle, np.float64 if floats else np.int64), ELEMENTS // len(cycle) + 1)[:ELEMENTS]


@functools.lru_cache(maxsize=16)
def _compiled(kernel: Kernel) -> Any:
    return compile("\n".join([*kernel.helpers().values(), kernel.source("kernel")]), "kernel", "exec")


def expected(kernel: Kernel, trial: Trial) -> list[Buffer]:
    """x, y and out after a launch. Raises UndefinedError."""
    buffers, programs = inputs(kernel, trial), kernel.options.programs
    for program in range(programs):
        namespace: dict[str, Any] = {"tl": language(program, programs), "libdevice": LIBDEVICE}
        exec(_compiled(kernel), namespace)
        with np.errstate(all="ignore"):
            namespace["kernel"](*map(Pointer, buffers), Block(kernel.n, "int32"), Block(trial.k, "int32"))
    return buffers


def vet(kernel: Kernel) -> Kernel | None:
    defined = []
    for trial in kernel.trials:
        try:
            expected(kernel, trial)
        except UndefinedError:
            continue
        except InvalidError:
            return None
        defined.append(trial)
    return replace(kernel, trials=tuple(defined)) if defined else None
