"""Gives interpreted kernels the interface of compiled ones, for libraries that launch them themselves."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from triton.runtime import interpreter
from triton.runtime.jit import JITFunction

from ..patching import wrap
from . import Observer
from .caller import is_the_program


class Specialized:
    """What a launch or a warm-up returns: the kernel with its constants bound, ready to launch again."""

    n_regs, n_spills = 32, 0

    def __init__(self, kernel: Any, args: Any, kwargs: dict[str, Any]) -> None:
        self._kernel = kernel
        self._given = dict(zip(kernel.arg_names, args, strict=False)) | kwargs
        self.name = kernel.fn.__name__
        self.metadata = SimpleNamespace(name=self.name, shared=1024, num_warps=kwargs.get("num_warps", 4))
        # Tensors are given again at each launch, and must not be kept alive.
        self._given = {name: value for name, value in self._given.items() if not hasattr(value, "data_ptr")}

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        def launch(*args: Any, stream: object = None) -> None:
            names = self._kernel.arg_names
            if len(args) < len(names):  # Before Triton 3.3, constants are left out.
                parameters = inspect.signature(self._kernel.fn).parameters
                names = [name for name in names if "constexpr" not in str(parameters[name].annotation)]
            self._kernel[grid](**self._given | dict(zip(names, args, strict=True)))

        return launch

    def _init_handles(self) -> None:
        pass


def _run(run: Any, kernel: Any, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Specialized:
    if not warmup:
        run(kernel, *args, grid=grid, warmup=False, **kwargs)
    return Specialized(kernel, args, kwargs)


def _class(kernel: Any) -> type:
    return JITFunction if is_the_program() else type(kernel)  # type: ignore[no-any-return]


def _attribute(kernel: Any, name: str) -> Any:
    """Such as `params` or `cache_key`."""
    if name.startswith("_") or not is_the_program():
        raise AttributeError(name)
    if "_compiled" not in vars(kernel):
        kernel._compiled = JITFunction(kernel.fn, **kernel.rewriter.kwargs)
    return getattr(kernel._compiled, name)


def install(observer: Observer) -> None:
    kernel = interpreter.InterpretedFunction
    wrap(kernel, "run", _run)
    kernel.__getitem__ = lambda self, grid: lambda *args, **kwargs: self.run(*args, grid=grid, **kwargs)
    kernel.warmup = lambda self, *args, grid, **kwargs: Specialized(self, args, kwargs)
    # `isinstance` asks for `__class__`, which can be replaced only as a class is made.
    members = {"__class__": property(_class), "__getattr__": _attribute, "__module__": kernel.__module__}
    interpreter.InterpretedFunction = type(kernel.__name__, (kernel,), members)
