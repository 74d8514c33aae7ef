"""Handles the CUDA state that a check's waits and copies would conflict with: graphs, streams, sync mode."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ...patching import wrap
from ..launch import one_at_a_time

_capturing: set[int] = set()
_filling: set[int] = set()
"""Threads whose stream may still be filling an allocation with the canary."""


def anyone_captures() -> bool:
    """Whether torch's Python side knows of a graph capture. This is cheap."""
    return bool(_capturing)


def is_capturing() -> bool:
    """Whether any thread is capturing a graph, which waiting for the device would break."""
    return bool(_capturing) or (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def may_fill() -> bool:
    """Whether an allocation may be filled with the canary now. A graph would capture the filling too."""
    _filling.add(threading.get_ident())
    return not is_capturing()


def _switch_stream(switch: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    """Waits for the canary's fill, since the program may write a new allocation from another stream."""
    if threading.get_ident() in _filling and torch.cuda.is_initialized() and not is_capturing():
        _filling.discard(threading.get_ident())
        with waiting_allowed():
            torch.cuda.current_stream().synchronize()
    switch(*args, **kwargs)


@contextmanager
def waiting_allowed() -> Iterator[None]:
    """Suspends torch's sync debug mode, in which an operation that waits for the GPU is an error."""
    mode = torch.cuda.get_sync_debug_mode() if torch.cuda.is_initialized() else 0
    if mode:
        torch.cuda.set_sync_debug_mode(0)
    try:
        yield
    finally:
        if mode:
            torch.cuda.set_sync_debug_mode(mode)


def _begin(begin: Callable[..., None], graph: Any, *args: Any, **kwargs: Any) -> None:
    with one_at_a_time:
        begin(graph, *args, **kwargs)
        _capturing.add(id(graph))


def _end(end: Callable[..., None], graph: Any, *args: Any, **kwargs: Any) -> None:
    try:
        end(graph, *args, **kwargs)
    finally:
        _capturing.discard(id(graph))


def install() -> None:
    wrap(torch.cuda.CUDAGraph, "capture_begin", _begin)
    wrap(torch.cuda.CUDAGraph, "capture_end", _end)
    wrap(torch.cuda, "set_stream", _switch_stream)
