"""Runs the kernels that a program registers with torch's dispatcher for CUDA, which no CPU tensor reaches."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..patching import wrap
from . import Observer
from .caller import NOT_THE_PROGRAM, has_gpu
from .tensors import any_on_cuda, emulating

Kernel = Callable[..., Any]


class Overrides(TorchDispatchMode):
    """The program's kernels for torch's own operators. On the CPU's key they would take every tensor."""

    def __init__(self) -> None:
        super().__init__()
        self.libraries: weakref.WeakKeyDictionary[Any, dict[str, Kernel]] = weakref.WeakKeyDictionary()

    def add(self, library: Any, name: str, kernel: Kernel) -> None:
        if not self._is_on():
            self.__enter__()
        self.libraries.setdefault(library, {})[name] = kernel

    def remove(self, destroy: Callable[[Any], None], library: Any) -> None:
        if self.libraries.pop(library, None) and not self.libraries and self._is_on():
            self.__exit__(None, None, None)
        destroy(library)

    def _is_on(self) -> bool:
        return self in torch.utils._python_dispatch._get_current_dispatch_mode_stack()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for kernels in self.libraries.values():
            if (kernel := kernels.get(func.name())) and any_on_cuda(args):
                return emulating(kernel, *args, **kwargs or {})
        return func(*args, **kwargs or {})


def _register(
    overrides: Overrides, impl: Any, library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **more: Any
) -> None:
    impl(library, op_name, fn, dispatch_key, **more)
    package = str(getattr(fn, "__module__", "")).partition(".")[0]
    if (dispatch_key or library.dispatch_key) != "CUDA" or package in NOT_THE_PROGRAM:
        return
    name = op_name if isinstance(op_name, str) else op_name.name()
    name = f"{library.ns}::{name.rpartition('::')[2].removesuffix('.default')}"
    if library.ns == "aten" or torch._C._dispatch_has_kernel_for_dispatch_key(name, "CPU"):
        overrides.add(library, name, fn)
    else:
        impl(library, op_name, functools.partial(emulating, fn), "CPU", **more)


def _register_custom(register: Any, operator: Any, devices: Any, function: Any = None) -> Any:
    if function is None:
        return functools.partial(_register_custom, register, operator, devices)
    named = [devices] if isinstance(devices, str) else list(devices or ())
    if "cuda" in named and "cpu" not in named:
        devices = [*named, "cpu"]
    register(operator, devices, lambda *args, **kwargs: emulating(function, *args, **kwargs))
    return function


def install(observer: Observer) -> None:
    if has_gpu():
        return
    overrides = Overrides()
    wrap(torch.library.Library, "impl", functools.partial(_register, overrides))
    wrap(torch.library.Library, "_destroy", overrides.remove, optional=True)
    wrap(getattr(torch.library, "CustomOpDef", None), "register_kernel", _register_custom, optional=True)
