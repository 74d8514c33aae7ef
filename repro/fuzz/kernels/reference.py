"""Runs a kernel's source on `language`, to learn what it must leave in memory."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from .blocks import SIGNIFICANT_BITS, Block, Buffer, Pointer, UndefinedError, require
from .language import language
from .libdevice import Libdevice
from .program import ELEMENTS, InvalidError, Kernel, Trial
from .rules import LAWS

BUFFERS = ("x", "y", "out")
USUAL_K = 3
"""With it, loops make trips. A generated kernel's first trial has it, so that vetting adds no run."""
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
    scalars = Block(kernel.n, "int32"), Block(trial.k, "int32"), Block(int(trial.flag), "int1")
    arguments = kernel.arguments(*map(Pointer, buffers), *scalars).values()
    for program in range(programs):
        namespace: dict[str, Any] = {"tl": language(program, programs), "libdevice": Libdevice()}
        exec(_compiled(kernel), namespace)
        namespace |= dict.fromkeys(LAWS, _holds)
        with np.errstate(all="ignore"):
            namespace["kernel"](*arguments)
    return buffers


def _holds(block: Block, lanes: Block) -> Block:
    require(1 < block.data.size <= 256)
    return Block(1, "int1")


def vet(kernel: Kernel, most_trials: int) -> Kernel | None:
    defined = []
    # A loop that makes no trip would hide an invalid body, which the compiler sees all the same.
    with_trips = replace(kernel.trials[0], k=USUAL_K)
    for trial in dict.fromkeys([with_trips, *kernel.trials]):
        try:
            expected(kernel, trial)
        except UndefinedError:
            continue
        except InvalidError:
            return None
        defined += [trial] * (trial in kernel.trials)
        if len(defined) == most_trials:
            break
    return replace(kernel, trials=tuple(defined)) if defined else None
