"""bfloat16 and float8. The interpreter keeps them as integers, and would do its arithmetic on the bits."""

from typing import Any

import numpy as np
import torch
import triton.language as tl
from triton.runtime import interpreter

from ..patching import wrap
from . import Observer

FLOAT8 = {"fp8e4nv": torch.float8_e4m3fn, "fp8e5": torch.float8_e5m2}
ARITHMETIC = ("binary_op", "unary_op", "create_clampf", "create_fma", "create_erf", "create_rsqrt")
CASTS = ("cast_impl", "create_fp_to_fp")


def is_narrow(handle: Any) -> bool:
    # A comparison's result keeps the type of its operands, so the array's type is asked too.
    is_bits = isinstance(handle, interpreter.TensorHandle) and handle.data.dtype.kind == "u"
    return is_bits and _is_narrow_type(handle.dtype.scalar)


def _is_narrow_type(dtype: Any) -> bool:
    return dtype.name == "bf16" or dtype.name in FLOAT8


def widened(handle: Any) -> Any:
    """As float32, if it is narrow."""
    if not is_narrow(handle):
        return handle
    if (name := handle.dtype.scalar.name) == "bf16":
        values = (handle.data.astype(np.uint32) << np.uint32(16)).view(np.float32)
    else:
        values = torch.tensor(handle.data).view(FLOAT8[name]).float().numpy()
    return interpreter.TensorHandle(values, tl.float32)


def converted(values: Any, dtype: Any, towards_zero: bool = False) -> Any:
    """A handle of any type, rounded to the nearest even as a GPU does."""
    if not _is_narrow_type(dtype):
        return interpreter.TensorHandle(values.astype(interpreter._get_np_dtype(dtype)), dtype)
    values = np.array(values, dtype=np.float32)
    if dtype.name in FLOAT8:
        largest = torch.finfo(FLOAT8[dtype.name]).max
        saturated = torch.from_numpy(values).clamp(-largest, largest)
        return interpreter.TensorHandle(saturated.to(FLOAT8[dtype.name]).view(torch.uint8).numpy(), dtype)
    bits = values.view(np.uint32)
    if not towards_zero:
        bits = bits + np.uint32(0x7FFF) + (bits >> np.uint32(16) & np.uint32(1))
    bits = np.where(np.isnan(values), 0x7FFF, bits >> np.uint32(16))
    return interpreter.TensorHandle(bits.astype(np.uint16), dtype)


def _arithmetic(operate: Any, builder: Any, first: Any, *rest: Any) -> Any:
    if not is_narrow(first):
        return operate(builder, first, *rest)
    result = operate(builder, widened(first), *map(widened, rest))
    return result if result.data.dtype == bool else converted(result.data, first.dtype.scalar)


def _cast(cast: Any, builder: Any, source: Any, dtype: Any, *rounding: Any) -> Any:
    types = (source.dtype.scalar, dtype.scalar)
    if not any(map(_is_narrow_type, types)) or any(t.is_fp8() and t.name not in FLOAT8 for t in types):
        return cast(builder, source, dtype, *rounding)
    return converted(widened(source).data, dtype.scalar, rounding == (interpreter._ir.ROUNDING_MODE.RTZ,))


def _dot(dot: Any, builder: Any, *operands: Any) -> Any:
    return dot(builder, *map(widened, operands))


def _fold(fold: Any, operation: Any, operand: Any, *rest: Any, **more: Any) -> Any:
    """A reduction or scan that numpy does in one call."""
    if not is_narrow(operand.handle):
        return fold(operation, operand, *rest, **more)

    def narrowed(part: Any) -> Any:
        if part.dtype != tl.float32:
            return part
        return operation.to_tensor(
            converted(part.handle.data, operand.dtype).data.reshape(_shape(part)), operand.dtype
        )

    result = fold(operation, operation.to_tensor(widened(operand.handle).data, tl.float32), *rest, **more)
    return narrowed(result) if isinstance(result, tl.tensor) else type(result)(map(narrowed, result))


def _shape(tensor: Any) -> list[int]:
    return list(tensor.handle.data.shape) if tensor.type.is_block() else []


def _atomic(atomic: Any, builder: Any, kind: Any, pointers: Any, value: Any, mask: Any, *rest: Any) -> Any:
    if not is_narrow(value) or kind != interpreter._ir.ATOMIC_OP.FADD:
        return atomic(builder, kind, pointers, value, mask, *rest)
    memory, dtype = interpreter._interpreter, value.dtype.scalar
    addresses, addends = pointers.data.ravel(), widened(value).data.ravel()
    found = np.zeros(addresses.shape, value.data.dtype)
    waiting = np.flatnonzero(np.broadcast_to(mask.data, pointers.data.shape))
    while waiting.size:  # Lanes with one address take turns.
        lanes = waiting[np.unique(addresses[waiting], return_index=True)[1]]
        every = np.ones(lanes.shape, bool)
        found[lanes] = memory.load(addresses[lanes], every, found[lanes], found.dtype)
        total = widened(interpreter.TensorHandle(found[lanes], dtype)).data + addends[lanes]
        memory.store(addresses[lanes], converted(total, dtype).data, every)
        waiting = np.setdiff1d(waiting, lanes)
    return interpreter.TensorHandle(found.reshape(pointers.data.shape), dtype)


def install(observer: Observer) -> None:
    builder = interpreter.InterpreterBuilder
    for name in ARITHMETIC:
        wrap(builder, name, _arithmetic)
    for name in CASTS:
        wrap(builder, name, _cast)
    wrap(builder, "create_dot", _dot)
    wrap(builder, "create_atomic_rmw", _atomic)
    builder.get_bf16 = lambda self, value: converted(np.array([value]), tl.bfloat16)
    for name in ("sum", "min_max"):
        wrap(interpreter.ReduceOps, name, _fold)
    for name in ("cumsum", "cumprod"):
        wrap(interpreter.ScanOps, name, _fold)
