"""Keeps Dynamo out of the interpreter. It can't put an interpreted kernel in a graph, and would trace it."""

import importlib.util
from typing import Any

import torch._dynamo
from torch._dynamo import disable

from ..patching import wrap
from . import Observer


def _allow_graph_breaks(optimize: Any, *args: Any, **kwargs: Any) -> Any:
    """Each launch breaks the graph here, as it would not on a GPU. So `fullgraph=True` can't be kept."""
    return optimize(*args, **kwargs | {"nopython": False} if "nopython" in kwargs else kwargs)


def install(observer: Observer) -> None:
    wrap(torch._dynamo, "optimize", _allow_graph_breaks)
    if importlib.util.find_spec("triton"):
        from triton.runtime.autotuner import Autotuner, Heuristics
        from triton.runtime.interpreter import GridExecutor, InterpretedFunction

        GridExecutor.__call__ = disable(GridExecutor.__call__)
        for launcher in (InterpretedFunction, Autotuner, Heuristics):
            launcher.run = disable(launcher.run)
