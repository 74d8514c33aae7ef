"""Keeps Dynamo out of the interpreter. It can't put an interpreted kernel in a graph, and would trace it."""

import importlib.util

from torch._dynamo import disable

from . import Observer


def install(observer: Observer) -> None:
    if importlib.util.find_spec("triton"):
        from triton.runtime.autotuner import Autotuner, Heuristics
        from triton.runtime.interpreter import GridExecutor, InterpretedFunction

        GridExecutor.__call__ = disable(GridExecutor.__call__)
        for launcher in (InterpretedFunction, Autotuner, Heuristics):
            launcher.run = disable(launcher.run)
