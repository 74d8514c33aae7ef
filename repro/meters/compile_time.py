"""The seconds during which Triton's compiler or torch.compile is at work."""

import functools
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from ..patching import after_import, wrap
from .hooks import wrap_triton_compile

# A backward graph is compiled at its first use, after Dynamo has returned.
IN_TORCH = {"torch._dynamo.convert_frame": "_compile", "torch._inductor.compile_fx": "fx_codegen_and_compile"}


class Stopwatch:
    """Runs while any call is under way, so that nested and parallel compilations count once."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._calls = 0
        self._started = 0.0
        self._lock = threading.Lock()

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            self._started = self._started if self._calls else time.perf_counter()
            self._calls += 1
        try:
            return function(*args, **kwargs)
        finally:
            with self._lock:
                self._calls -= 1
                self.seconds += 0 if self._calls else time.perf_counter() - self._started


def start() -> Callable[[], dict[str, float]]:
    stopwatch = Stopwatch()

    def compile_kernel(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        _hash_the_installation()
        return stopwatch.call(function, *args, **kwargs)

    def time_in(module: str, name: str) -> None:
        wrap(sys.modules[module], name, stopwatch.call, optional=True)

    wrap_triton_compile(compile_kernel)
    for module, name in IN_TORCH.items():
        after_import(module, functools.partial(time_in, module, name))
    return lambda: {"compile-time": stopwatch.seconds} if stopwatch.seconds else {}


def _hash_the_installation() -> None:
    """Triton does so once in each process, for its cache. That takes longer than most kernels do."""
    for module in ("triton.runtime.cache", "triton.compiler.compiler"):
        getattr(sys.modules.get(module), "triton_key", str)()
