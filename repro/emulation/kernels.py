"""Gives interpreted kernels the interface of compiled ones, for libraries that launch them themselves."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from triton.runtime import interpreter
from triton.runtime.jit import JITFunction

from . import Observer
from .caller import is_the_program


class Specialized:
    """What a launch or a warm-up returns: the kernel with its constants bound, ready to launch again."""

    n_regs, n_spills = 32, 0

    def __init__(self, kernel: Any, args: Any, kwargs: dict[str, Any]) -> None:
        self._kernel = kernel
        given = dict(zip(kernel.arg_names, args, strict=False)) | kwargs
        self.name = kernel.fn.__name__
        self.metadata = SimpleNamespace(name=self.name, shared=1024, num_warps=kwargs.get("num_warps", 4))
        # Tensors are given again at each launch, and must not be kept alive.
        self._given = {name: value for name, value in given.items() if not hasattr(value, "data_ptr")}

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


class InterpretedFunction(interpreter.InterpretedFunction):
    def __init__(self, function: Any, **options: Any) -> None:
        super().__init__(function, **options)
        self._launch = self.__dict__.pop("run", None) or super().run  # Triton 3.2 has it on the instance.
        self._compiled = functools.cache(lambda: JITFunction(function, **options))

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """For `isinstance`."""
        return JITFunction if is_the_program() else type(self)

    def __getattr__(self, name: str) -> Any:
        """Such as `params` or `signature`."""
        if name == "_compiled" or not is_the_program():
            raise AttributeError(name)
        return getattr(self._compiled(), name)

    @property
    def cache_key(self) -> str:
        """Triton's own would refuse the interpreted helpers that the kernel calls."""
        return hashlib.sha256(self._compiled().src.encode()).hexdigest()

    def __getitem__(self, grid: Any) -> Callable[..., Specialized]:
        return functools.partial(self.run, grid=grid)

    def warmup(self, *args: Any, grid: Any, **kwargs: Any) -> Specialized:
        return Specialized(self, args, kwargs)

    def run(self, *args: Any, grid: Any, warmup: bool = False, **kwargs: Any) -> Specialized:
        if not warmup:
            named = {name: _as_tensor(value) for name, value in kwargs.items()}
            self._launch(*map(_as_tensor, args), grid=grid, warmup=False, **named)
        return Specialized(self, args, kwargs)


def _as_tensor(value: Any) -> Any:
    """The compiler takes a library's own view of a storage. The interpreter takes only torch's."""
    if isinstance(value, torch.Tensor) or not hasattr(value, "untyped_storage"):
        return value
    storage = value.untyped_storage()
    offset = (value.data_ptr() - storage.data_ptr()) // value.dtype.itemsize
    with torch._C.DisableTorchFunction():
        return torch.tensor([], dtype=value.dtype).set_(storage, offset, value.size(), value.stride())


def install(observer: Observer) -> None:
    interpreter.InterpretedFunction = InterpretedFunction
