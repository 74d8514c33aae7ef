"""Python text for a value, or for a simpler value like it."""

import math
import os
import sys
from typing import Any

from .. import emulation

LONGEST = 100
"""Of a list of numbers. A longer one would take a line for each."""


def plain(value: Any, digits: int = 17) -> str | None:
    """For a number, a string, a type or a short sequence of those."""
    if isinstance(value, tuple | list) and len(value) <= LONGEST:
        items = [plain(each, digits) for each in value]
        inside = ", ".join(filter(None, items))
        text = f"[{inside}]" if isinstance(value, list) else f"({inside}{',' * (len(items) == 1)})"
        return text if all(items) else None
    if type(value) is float:
        return repr(float(f"{value:.{digits}g}")) if math.isfinite(value) else f'float("{value}")'
    if value is None or type(value) in (bool, int, str):
        return repr(value)
    kind = f"{type(value).__module__}.{type(value).__name__}"
    return repr(value) if kind == "torch.dtype" else repr(str(value)) if kind == "torch.device" else None


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and type(value) in (torch.Tensor, torch.nn.Parameter)


def exact(tensor: Any, digits: int = 9, longest: int = LONGEST) -> str | None:
    if not tensor.numel() or len({*map(repr, tensor.unique().tolist()[:2])}) == 1:
        return _filled(tensor, tensor.flatten()[0].item() if tensor.numel() else 0, digits)
    values = [plain(each, digits) or "0" for each in tensor.flatten()[:longest].tolist()]
    if len(flat := ", ".join(values)) > longest:
        return None
    nested = plain(tensor.tolist(), digits)
    if nested and len(nested) <= longest:
        return f"torch.tensor({nested}{_options(tensor)})"
    return f"torch.tensor([{flat}]{_options(tensor)}).view{(*tensor.shape,)}"


def stand_ins(tensor: Any) -> list[str]:
    """Tensors of its shape and type, the simplest first. Each NaN, infinity or -0.0 in it is in one."""
    flat, shape = tensor.flatten(), [*tensor.shape]
    if not flat.numel():
        return [_filled(tensor, 0)]
    ordinary, odd = flat, flat[:0]
    if tensor.is_floating_point():
        is_odd = ~flat.isfinite() | ((flat == 0) & flat.signbit())
        ordinary, odd = flat[~is_odd], flat[is_odd]
    low, high = (ordinary.min().item(), ordinary.max().item()) if ordinary.numel() else (1.0, 1.0)
    specials = [math.nan] * bool(odd.isnan().any()) + odd[~odd.isnan()].double().unique().tolist() or [high]
    forms = [*(_filled(tensor, each, 1) for each in specials), exact(tensor, 3)]
    if not forms[-1] and shape[-1] % 2 == 0:
        repeats = ", ".join(map(str, [*shape[:-1], shape[-1] // 2]))
        pairs = (plain([low, each], 1) for each in specials)
        forms += [f"torch.tensor({each}{_options(tensor)}).repeat({repeats})" for each in pairs]
    elif not forms[-1]:
        ends = f"{plain(low, 3)}, {plain(high, 3)}, {flat.numel()}{_options(tensor)}"
        forms.append(f"torch.linspace({ends})" + f".view{(*shape,)}" * (len(shape) > 1))
    return [*dict.fromkeys(filter(None, forms))]


def _filled(tensor: Any, value: Any, digits: int = 9) -> str:
    shape, number = (*tensor.shape,), plain(value, digits)
    if maker := {"0": "zeros", "0.0": "zeros", "1": "ones", "1.0": "ones"}.get(number or ""):
        return f"torch.{maker}({', '.join(map(str, shape)) or '()'}{_options(tensor)})"
    return f"torch.full({shape}, {number}{_options(tensor)})"


def _options(tensor: Any) -> str:
    options = [f"dtype={tensor.dtype}"] * (str(tensor.dtype) != "torch.float32")
    options += [f'device="{_device(tensor)}"'] * (_device(tensor) != "cpu")
    options += ["requires_grad=True"] * tensor.requires_grad
    return "".join(f", {each}" for each in options)


def _device(tensor: Any) -> str:
    """As the program sees it."""
    if emulation.VARIABLE in os.environ:
        from ..emulation.tensors import any_on_cuda

        return "cuda" if any_on_cuda([tensor]) else "cpu"
    return str(tensor.device.type)
