"""Carries an `Index` along with each integer and pointer, while a run follows offsets."""

import functools
from typing import Any

import numpy as np
from triton.runtime import interpreter

from ...emulation import syntax
from ...patching import wrap
from ..overflow import Index, combine, constant, program_id, source
from .calls import caller, while_guarded
from .run import Run

# The builder's methods, by what they do to their last two operands.
OPERATIONS = {
    "add": ("create_add", "create_sub", "create_addptr", "create_or"),
    "multiply": ("create_mul",),
    "divide": ("create_sdiv", "create_udiv"),
    "remainder": ("create_srem", "create_urem"),
    "minimum": ("create_minsi", "create_minui", "create_and"),
    "either": ("create_select", "create_maxsi", "create_maxui"),
}
KEEPING = ("int_cast", "splat", "broadcast", "expand_dims", "reshape", "trans", "bitcast")


def _index(handle: Any) -> Index:
    if index := getattr(handle, "index", None):
        return index  # type: ignore[no-any-return]
    return constant(0 if handle.dtype.is_ptr() else float(np.abs(handle.data.astype(float)).max()))


def _combine(operation: str, run: Run, original: Any, builder: Any, *operands: Any) -> Any:
    made = original(builder, *operands)
    if (
        run.follows_offsets
        and made.data.dtype.kind in "iu"
        and any(hasattr(each, "index") for each in operands)
    ):
        left, right = map(_index, operands[-2:])
        made.index = combine(operation, left, right, 8 * made.data.itemsize, lambda: caller("product"))
    return made


@while_guarded
def _keep(run: Run, original: Any, builder: Any, *operands: Any) -> Any:
    made = original(builder, *operands)
    for operand in operands:
        if isinstance(operand, interpreter.TensorHandle) and hasattr(operand, "index"):
            made.index = operand.index
    return made


def _program_id(original: Any, builder: Any, axis: int) -> Any:
    made = original(builder, axis)
    made.index = program_id(axis)
    return made


def _program_count(original: Any, builder: Any, axis: int) -> Any:
    made = original(builder, axis)
    made.index = Index(program_id(axis).most)
    return made


def _loop_variable(original: Any, number: int, dtype: Any, bounds: tuple[Any, ...]) -> Any:
    made = original(number, dtype, bounds)
    limits = [_index(bound.handle) for bound in bounds if isinstance(bound, interpreter.tl.tensor)]
    if not all(limit.fixed for limit in limits):
        made.handle.index = source(caller("product"), max(limit.most for limit in limits))
    return made


@functools.cache
def follow() -> None:
    """Installs the hooks. They slow every operation, so this is done only when they are first needed."""
    builder = interpreter.InterpreterBuilder
    for operation, names in OPERATIONS.items():
        for name in names:
            wrap(builder, name, while_guarded(functools.partial(_combine, operation)))
    for name in KEEPING:
        wrap(builder, f"create_{name}", _keep, optional=True)
    wrap(syntax, "loop_variable", _loop_variable)
    wrap(builder, "create_get_program_id", _program_id)
    wrap(builder, "create_get_num_programs", _program_count)
    for name in ("BlockPointerHandle", "TensorDescHandle"):
        wrap(getattr(interpreter, name, None), "materialize_pointers", _from_base, optional=True)


def _from_base(original: Any, block: Any, *rest: Any) -> Any:
    """Gives a block's pointers the `Index` of its base, since its own offsets are multiplied in 64 bits."""
    pointers, mask = original(block, *rest)
    pointers.index = getattr(block.base, "index", None)
    return pointers, mask
