"""Wraps the few methods through which the interpreter makes pointers and touches memory."""

import functools
import sys
from typing import Any

import numpy as np
from triton.runtime import interpreter

from ...patching import wrap
from ..memory import Buffer
from ..overflow import INT32_MAX, argument, source
from ..sites import module_of
from .calls import caller, while_guarded
from .run import Guarded, Run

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
# Threads wait for each other in these, or may.
BARRIERS = ("create_barrier", "create_dot", "create_gather", "create_histogram", "create_trans")


def _lanes(mask: Any, pointers: Any) -> Any:
    """Returns a mask as a flag for each pointer. A block pointer's mask comes as a bare array."""
    flags = mask if isinstance(mask, np.ndarray) else mask.data
    return np.broadcast_to(flags, pointers.data.shape).astype(bool)


def _mask(lanes: Any) -> Any:
    return interpreter.TensorHandle(lanes, interpreter.tl.int1)


def _redirected(access: Guarded, pointers: Any) -> Any:
    same = access.addresses is pointers.data
    return pointers if same else interpreter.TensorHandle(access.addresses, pointers.dtype)


@while_guarded
def _load(
    run: Run, load: Any, builder: Any, pointers: Any, mask: Any, other: Any, *rest: Any, **more: Any
) -> Any:
    site, active = caller("load"), _lanes(mask, pointers)
    access = run.guard(site, pointers, active)
    if more.get("is_volatile", rest[-1] if rest else False) is True:
        run.history.acquire(polled=True)
    loaded = load(builder, _redirected(access, pointers), _mask(access.allowed), other, *rest, **more)
    loaded.data = run.loaded(access, loaded.data)
    # An unmasked load comes through here too. A descriptor's padding is defined, `other` or not.
    if other is None and not getattr(pointers, "padded", False):
        loaded.data = run.fill(site, loaded.data, active, access.dtype)
    if run.follows_offsets and not access.dtype.is_floating_point:
        loaded.index = source(site, min(2 ** (8 * access.dtype.itemsize), INT32_MAX))
    return loaded


@while_guarded
def _store(run: Run, store: Any, builder: Any, pointers: Any, value: Any, mask: Any, *rest: Any) -> None:
    access = run.guard(caller("store"), pointers, _lanes(mask, pointers))
    earlier = [run.contents(part)[part.cells] for part in access.parts]
    store(builder, _redirected(access, pointers), value, _mask(access.allowed), *rest)
    for part, words in zip(access.parts, earlier, strict=True):
        run.stored(part, words)


@while_guarded
def _atomic(
    run: Run, atomic: Any, builder: Any, kind: Any, pointers: Any, value: Any, mask: Any, *rest: Any
) -> Any:
    access = run.guard(caller("atomic"), pointers, _lanes(mask, pointers))
    run.before_atomic(access)
    return atomic(builder, kind, _redirected(access, pointers), value, _mask(access.allowed), *rest)


@while_guarded
def _compare_and_swap(run: Run, swap: Any, builder: Any, pointers: Any, expected: Any, *rest: Any) -> Any:
    """Guards a CAS, which has no mask. Stray lanes use a spare word and succeed, or a lock would spin."""
    access = run.guard(caller("atomic"), pointers, np.ones(pointers.data.shape, dtype=bool))
    run.before_atomic(access)
    spare = np.zeros(1, dtype=np.uint64)
    safe = np.where(access.allowed, access.addresses, np.uint64(spare.ctypes.data))
    found = swap(builder, interpreter.TensorHandle(safe, pointers.dtype), expected, *rest)
    found.data = np.where(access.allowed, found.data, expected.data)
    return found


@while_guarded
def _start_program(run: Run, start: Any, builder: Any, *program: int) -> None:
    if run.trial.programs:  # The executor counts through them along the first axis.
        builder.grid_dim, program = run.launch.grid, run.trial.programs[program[0]]
    run.history.start(program)
    start(builder, *program)


@while_guarded
def _atomic_store(run: Run, store: Any, *operands: Any) -> Any:
    run.history.acquire(polled=True)  # Such stores may meet in any order.
    return store(*operands)


@while_guarded
def _barrier(run: Run, operate: Any, *operands: Any, **more: Any) -> Any:
    run.history.barrier()
    return operate(*operands, **more)


@while_guarded
def _argument(run: Run, convert: Any, value: Any) -> Any:
    converted = convert(value)
    if hasattr(value, "data_ptr"):
        # The interpreter has wrapped the tensor anew, so its name is found by its storage and address.
        storage = Buffer.of("", getattr(value, "base", value))
        views = (buffer for buffer in run.memory.buffers if buffer == storage)
        converted.handle.origins = (
            next(view for view in views if view.tensor.data_ptr() == value.data_ptr()),
        )
    elif isinstance(value, int) and hasattr(converted, "handle"):
        converted.handle.index = argument(value)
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


@while_guarded
def _count(run: Run, operate: Any, *operands: Any) -> Any:
    run.step()
    return operate(*operands)


@while_guarded
def _equality(run: Run, compare: Any, builder: Any, left: Any, right: Any) -> Any:
    run.note_equality(left, right)
    return compare(builder, left, right)


@while_guarded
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
    wrap(builder, "create_atomic_store", _atomic_store, optional=True)
    wrap(builder, "binary_op", _count)
    wrap(builder, "set_grid_idx", _start_program)
    for name in BARRIERS:
        wrap(builder, name, _barrier, optional=True)
    wrap(interpreter.ReduceOps.__base__, "apply", _barrier)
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
