"""Keeps the check's own tensor operations on torch's kernels, where a library has replaced them.

Otherwise each of them would be a launch to check, without end.
"""

import functools
from typing import Any

import torch

from ..patching import wrap
from .launch import one_at_a_time


def _register(
    key: str, impl: Any, library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **more: Any
) -> Any:
    name = (op_name if isinstance(op_name, str) else op_name.name()).rpartition("::")[2]
    if library.ns != "aten" or (dispatch_key or library.dispatch_key) != key:
        return impl(library, op_name, fn, dispatch_key, **more)
    try:
        torchs_own = torch.library.get_kernel(f"aten::{name}", key)
    except (AttributeError, RuntimeError):  # torch is older than 2.9, or has no such kernel.
        return impl(library, op_name, fn, dispatch_key, **more)

    parameters = torch._C._get_schema(*f"aten::{name}".partition(".")[::2]).arguments

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        if one_at_a_time._is_owned():  # type: ignore[attr-defined]
            return torchs_own.call_boxed(keys, *map(_boxed, args, parameters), **kwargs)
        return fn(keys, *args, **kwargs) if more.get("with_keyset") else fn(*args, **kwargs)

    return impl(library, op_name, kernel, dispatch_key, **more | {"with_keyset": True})


def _boxed(value: Any, parameter: Any) -> Any:
    """Makes numbers tensors again: the 1 of `x + 1` reaches a Python kernel as a number."""
    if isinstance(value, int | float) and isinstance(parameter.type, torch.TensorType):
        return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    return value


def install(key: str = "CUDA") -> None:
    wrap(torch.library.Library, "impl", functools.partial(_register, key))
