"""libdevice for the interpreter, in which its functions give None or raise an error."""

import functools
import importlib
import inspect
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import triton.language as tl

from . import Observer
from .floats import converted, widened

MODULES = ("triton.language.extra.libdevice", "triton.language.extra.cuda.libdevice")
Function = Callable[..., Any]


def _round(x: Any) -> Any:
    """Halves go away from zero."""
    return torch.where((x - x.trunc()).abs() == 0.5, x.trunc() + x.sign(), x.round())


def _bits(x: Any) -> Any:
    return x.unsqueeze(-1) >> torch.arange(8 * x.element_size()) & 1


# The rest have the same name in `torch` or `torch.special`, without `fast_`, `f` and the rounding mode.
FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(("rint", "nearbyint"), torch.round),
    **dict.fromkeys(("finitef", "isfinited"), torch.isfinite),
    **dict.fromkeys(("ldexp", "scalbn"), torch.ldexp),
    **{name: getattr(torch.special, f"bessel_{name}") for name in ("j0", "j1", "y0", "y1")},
    "cbrt": lambda x: x.sign() * x.abs() ** (1 / 3),
    "clz": lambda x: (_bits(x).flip(-1).cumsum(-1) == 0).sum(-1).int(),
    "cospi": lambda x: torch.cos(math.pi * x),
    "cyl_bessel_i0": torch.special.i0,
    "cyl_bessel_i1": torch.special.i1,
    "erfcinv": lambda x: torch.erfinv(1 - x),
    "exp10": lambda x: 10**x,
    "fdim": lambda x, y: (x - y).clamp(min=0),
    "ffs": lambda x: torch.where(x == 0, 0, _bits(x).argmax(-1) + 1).int(),
    "float_as_int": lambda x: x.view(torch.int32),
    "fma": lambda x, y, z: (x.double() * y + z).to(x.dtype),
    "ilogb": lambda x: torch.frexp(x).exponent - 1,
    "int_as_float": lambda x: x.view(torch.float32),
    "llrint": lambda x: x.round().long(),
    "llround": lambda x: _round(x).long(),
    "logb": lambda x: x.abs().log2().floor(),
    "normcdf": torch.special.ndtr,
    "normcdfinv": torch.special.ndtri,
    "popc": lambda x: _bits(x).sum(-1).int(),
    "rcp": torch.reciprocal,
    "remainder": lambda x, y: x - (x / y).round() * y,
    "round": _round,
    "saturatef": lambda x: x.nan_to_num().clamp(0, 1),
    "sinpi": lambda x: torch.sin(math.pi * x),
    "tgamma": lambda x: x.lgamma().exp() * torch.where((x < 0) & (x.floor() % 2 == 1), -1, 1),
}
ROUNDINGS = {"rn": torch.round, "rz": torch.trunc, "rd": torch.floor, "ru": torch.ceil}
TYPES = {"int": torch.int32, "ll": torch.int64, "float": torch.float32, "double": torch.float64}


def _function(name: str) -> Function | None:
    if cast := re.fullmatch(r"[a-z]+2(int|ll|float|double)_(r[nzdu])", name):
        dtype = TYPES[cast[1]]
        return lambda x: (x if dtype.is_floating_point else ROUNDINGS[cast[2]](x)).to(dtype)
    name = re.sub(r"^fast_(\w+)f$|^(\w+)_r[nzdu]$", lambda match: match[1] or match[2], name)
    return FUNCTIONS.get(name) or getattr(torch, name, None) or getattr(torch.special, name, None)


def _call(name: str, *operands: Any) -> Any:
    if (function := _function(name)) is None:
        raise NotImplementedError(f"libdevice.{name} is not supported in interpreter mode")
    blocks = [each for each in operands if isinstance(each, tl.tensor)]
    values = [
        widened(each.handle).data if isinstance(each, tl.tensor) else [getattr(each, "value", each)]
        for each in operands
    ]
    with torch._C.DisableTorchFunction():
        result = function(*map(torch.tensor, values)).numpy()
    narrow = blocks and blocks[0].dtype.is_floating() and blocks[0].dtype.primitive_bitwidth < 32
    if result.dtype == bool:
        dtype = tl.int1
    elif narrow and result.dtype.kind == "f":
        dtype = blocks[0].dtype
    else:
        dtype = getattr(tl, result.dtype.name)
    is_block = any(each.type.is_block() for each in blocks)
    handle = converted(np.asarray(result), dtype)
    return tl.tensor(handle, tl.block_type(dtype, list(result.shape)) if is_block else dtype)


class Libdevice:
    def __getattr__(self, name: str) -> Function:
        return functools.partial(_call, name)


def install(observer: Observer) -> None:
    for module in map(importlib.import_module, MODULES):
        for name, _ in inspect.getmembers(module, inspect.isfunction):
            setattr(module, name, getattr(Libdevice(), name))
    # Programmatic dependent launch: here each kernel has ended before the next one starts.
    for name in ("gdc_wait", "gdc_launch_dependents"):
        if hasattr(tl.extra.cuda, name):
            setattr(tl.extra.cuda, name, lambda: None)
