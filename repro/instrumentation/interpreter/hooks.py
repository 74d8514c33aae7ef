"""Wraps the few methods through which the interpreter makes pointers and touches memory."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from triton.runtime import interpreter

from ...patching import wrap
from ..memory import Buffer
from ..sites import Operation, Site, frames, locate, module_of
from .run import Run, lane_type

# The builder's methods that make pointers from pointers, and which of their arguments those are.
DERIVED = {
    "create_addptr": slice(0, 1),
    "create_bitcast": slice(0, 1),
    "create_broadcast": slice(0, 1),
    "create_expand_dims": slice(0, 1),
    "create_reshape": slice(0, 1),
    "create_trans": slice(0, 1),
    "create_splat": slice(0, 2),
    "create_select": slice(1, 3),
}
EQUALITIES = ("create_icmpEQ", "create_icmpNE", "create_fcmpOEQ", "create_fcmpUNE")
_TRITON = Path(interpreter.__file__).parents[1]
NOT_KERNEL_CODE = (str(_TRITON / "runtime"), str(_TRITON / "language"), __file__, inspect.getfile(wrap))


def _caller(operation: Operation) -> Site:
    frame = next(frame for frame in frames() if not frame.f_code.co_filename.startswith(NOT_KERNEL_CODE))
    return locate(frame.f_code.co_filename, frame.f_lineno, operation)


def _lanes(mask: Any, pointers: Any) -> Any:
    """Block pointers bring their mask as a bare array."""
    flags = mask if isinstance(mask, np.ndarray) else mask.data
    return np.broadcast_to(flags, pointers.data.shape).astype(bool)


def _mask(lanes: Any) -> Any:
    return interpreter.TensorHandle(lanes, interpreter.tl.int1)


def _while_guarded(guarded: Callable[..., Any]) -> Callable[..., Any]:
    """A wrapper that is given the current run, and stands aside when there is none."""

    def wrapper(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if Run.current is None:
            return original(*args, **kwargs)
        return guarded(Run.current, original, *args, **kwargs)

    return wrapper


@_while_guarded
def _load(
    run: Run, load: Any, builder: Any, pointers: Any, mask: Any, other: Any, *rest: Any, **more: Any
) -> Any:
    site, active = _caller("load"), _lanes(mask, pointers)
    loaded = load(builder, pointers, _mask(run.guard(site, pointers, active)), other, *rest, **more)
    # An unmasked load comes through here too. A descriptor's padding is defined, `other` or not.
    if other is None and not getattr(pointers, "padded", False):
        loaded.data = run.fill(site, loaded.data, active, lane_type(pointers))
    return loaded


@_while_guarded
def _store(run: Run, store: Any, builder: Any, pointers: Any, value: Any, mask: Any, *rest: Any) -> Any:
    allowed = run.guard(_caller("store"), pointers, _lanes(mask, pointers))
    return store(builder, pointers, value, _mask(allowed), *rest)


@_while_guarded
def _atomic(
    run: Run, atomic: Any, builder: Any, kind: Any, pointers: Any, value: Any, mask: Any, *rest: Any
) -> Any:
    allowed = run.guard(_caller("atomic"), pointers, _lanes(mask, pointers))
    return atomic(builder, kind, pointers, value, _mask(allowed), *rest)


@_while_guarded
def _compare_and_swap(run: Run, swap: Any, builder: Any, pointers: Any, expected: Any, *rest: Any) -> Any:
    """It takes no mask, so stray lanes go to a spare word. They seem to succeed, or a lock would spin."""
    allowed = run.guard(_caller("atomic"), pointers, np.ones(pointers.data.shape, dtype=bool))
    spare = np.zeros(1, dtype=np.uint64)
    safe = np.where(allowed, pointers.data, np.uint64(spare.ctypes.data))
    found = swap(builder, interpreter.TensorHandle(safe, pointers.dtype), expected, *rest)
    found.data = np.where(allowed, found.data, expected.data)
    return found


@_while_guarded
def _argument(run: Run, convert: Any, value: Any) -> Any:
    converted = convert(value)
    if hasattr(value, "data_ptr"):
        # The interpreter has wrapped the tensor anew, so its name is found by its storage and address.
        storage = Buffer.of("", getattr(value, "base", value))
        views = (buffer for buffer in run.memory.buffers if buffer == storage)
        converted.handle.origins = (
            next(view for view in views if view.tensor.data_ptr() == value.data_ptr()),
        )
    return converted


def _derive(sources: slice, original: Any, builder: Any, *operands: Any) -> Any:
    made = original(builder, *operands)
    handles = [operand for operand in operands[sources] if isinstance(operand, interpreter.TensorHandle)]
    if handles and all(getattr(handle, "origins", ()) for handle in handles):
        made.origins = tuple(dict.fromkeys(origin for handle in handles for origin in handle.origins))
    return made


def _materialize(padded: bool, original: Any, block: Any, *rest: Any) -> Any:
    pointers, mask = original(block, *rest)
    pointers.origins, pointers.padded = getattr(block.base, "origins", ()), padded
    return pointers, mask


@_while_guarded
def _count(run: Run, operate: Any, *operands: Any) -> Any:
    run.step()
    return operate(*operands)


@_while_guarded
def _equality(run: Run, compare: Any, builder: Any, left: Any, right: Any) -> Any:
    run.note_equality(left, right)
    return compare(builder, left, right)


@_while_guarded
def _assertion(run: Run, check: Any, *operands: Any) -> None:
    if not run.is_replay:
        check(*operands)


def _keep_zero_truthy(patch: Any, tensor: Any, *rest: Any) -> None:
    """Triton's front end writes `if other` and `if not mask` to ask whether one was given. In the interpreter
    a scalar zero is false there, so `other=0` would look undefined and a false mask like none at all."""
    patch(tensor, *rest)
    by_value = tensor.__bool__

    def truth(value: Any) -> bool:
        asked_if_given = Run.current is not None and module_of(sys._getframe(1)) == "triton.language.semantic"
        return asked_if_given or bool(by_value(value))

    tensor.__bool__ = truth


def install() -> None:
    builder = interpreter.InterpreterBuilder
    wrap(builder, "create_masked_load", _load)
    wrap(builder, "create_masked_store", _store)
    wrap(builder, "create_atomic_rmw", _atomic)
    wrap(builder, "create_atomic_cas", _compare_and_swap)
    wrap(builder, "binary_op", _count)
    for name, sources in DERIVED.items():
        wrap(builder, name, functools.partial(_derive, sources), optional=True)
    for name in EQUALITIES:
        wrap(builder, name, _equality, optional=True)
    for name in ("create_assert", "create_assume"):
        wrap(builder, name, _assertion, optional=True)
    for name, padded in (("BlockPointerHandle", False), ("TensorDescHandle", True)):
        block = getattr(interpreter, name, None)
        wrap(block, "materialize_pointers", functools.partial(_materialize, padded), optional=True)
    wrap(interpreter, "_implicit_cvt", _argument)
    wrap(interpreter, "_patch_lang_tensor", _keep_zero_truthy)
