"""Vectors in three dialects, each with its own rule for an index outside the vector.

In `vector` and `llvm` the result is poison. In `spirv` the behaviour of the whole program is undefined.
A vector or a tensor is a numpy array of objects.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from .mlir_arithmetic import REDUCTIONS, constant, fold
from .mlir_syntax import DYNAMIC, Operation
from .scalars import POISON, UNDEFINED


class UndefinedBehaviourError(Exception):
    pass


def filled(operation: Operation, value: Any) -> Any:
    """The value in every element of the operation's result."""
    shaped = "<" in operation.type
    return numpy.broadcast_to(numpy.asarray(value, object), operation.shape).copy() if shaped else value


def mixed(static: list[int], dynamic: list[Any]) -> list[Any]:
    """Takes from the front of `dynamic` what `static` leaves open."""
    return [dynamic.pop(0) if number == DYNAMIC else number for number in static]


def _inside(vector: Any, position: Sequence[Any]) -> bool:
    return all(
        not isinstance(index, str) and 0 <= index < size
        for index, size in zip(position, vector.shape, strict=False)
    )


def _position(operation: Operation, vector: Any, dynamic: Sequence[Any]) -> tuple[Any, ...] | None:
    """Returns a position in the vector, or None where it is outside."""
    position = list(dynamic)
    if any(name in operation.text for name in ("position = ", "indices = ")):
        position = mixed(operation.numbers("static_position", "position", "indices"), position)
    if _inside(vector, position):
        return tuple(position)
    if operation.name.startswith(("spirv.", "tensor.")):
        raise UndefinedBehaviourError
    return None


def _extract(operation: Operation, vector: Any, *dynamic: Any) -> Any:
    position = _position(operation, vector, dynamic)
    return filled(operation, POISON) if position is None else vector[position]


def _insert(operation: Operation, value: Any, vector: Any, *dynamic: Any) -> Any:
    position = _position(operation, vector, dynamic)
    if position is None:
        return filled(operation, POISON)
    result = vector.copy()
    result[position] = value
    return result


def _insert_after_vector(operation: Operation, vector: Any, value: Any, *dynamic: Any) -> Any:
    return _insert(operation, value, vector, *dynamic)


def _reduce(operation: Operation, vector: Any) -> Any:
    return fold(REDUCTIONS[operation.name.rpartition(".")[2]], vector.tolist())


def _reduce_under_mask(operation: Operation, start: Any, vector: Any, mask: Any, length: int) -> Any:
    live = [value for value, on in zip(vector[:length], mask[:length], strict=True) if on]
    return fold(REDUCTIONS[operation.name.rpartition(".")[2]], [start, *live])


def _lanes(operation: Operation, source: Any, start: int, length: int, mask: Any) -> list[tuple[int, int]]:
    """Each live lane of a one-dimensional access, and the element that it touches."""
    lanes = [(lane, start + lane) for lane in range(length) if mask is None or mask[lane]]
    inside = [(lane, index) for lane, index in lanes if _inside(source, [index])]
    # Only a transfer that does not claim to be in bounds may reach past the end.
    if inside != lanes and ("transfer" not in operation.name or "in_bounds = [true]" in operation.text):
        raise UndefinedBehaviourError
    return inside


def _read(operation: Operation, source: Any, start: int, padding: Any = POISON, mask: Any = None) -> Any:
    result = filled(operation, padding)
    for lane, index in _lanes(operation, source, start, len(result), mask):
        result[lane] = source[index]
    return result


def _write(operation: Operation, vector: Any, tensor: Any, start: int, mask: Any = None) -> Any:
    result = tensor.copy()
    for lane, index in _lanes(operation, tensor, start, len(vector), mask):
        result[index] = vector[lane]
    return result


def _prefix_mask(operation: Operation, *lengths: int) -> Any:
    mask = filled(operation, 0)
    mask[tuple(slice(max(length, 0)) for length in lengths or operation.numbers("mask_dim_sizes"))] = 1
    return mask


_NAMES: dict[str, Callable[..., Any]] = {
    "arith.constant llvm.mlir.constant spirv.Constant": constant,
    "ub.poison llvm.mlir.poison": lambda operation: filled(operation, POISON),
    "llvm.mlir.undef spirv.Undef": lambda operation: filled(operation, UNDEFINED),
    "tensor.empty bufferization.alloc_tensor": lambda operation: filled(operation, UNDEFINED),
    "builtin.unrealized_conversion_cast": lambda _, value: value,
    "vector.extract tensor.extract llvm.extractelement llvm.extractvalue": _extract,
    "spirv.CompositeExtract spirv.VectorExtractDynamic": _extract,
    "vector.insert tensor.insert spirv.CompositeInsert": _insert,
    "llvm.insertelement llvm.insertvalue spirv.VectorInsertDynamic": _insert_after_vector,
    "vector.broadcast": filled,
    "vector.from_elements": lambda operation, *values: numpy.array(values, object).reshape(operation.shape),
    "vector.shape_cast tensor.collapse_shape": lambda operation, value: value.reshape(operation.shape),
    "vector.transpose": lambda operation, value: value.transpose(operation.numbers("permutation", "transp")),
    "vector.constant_mask vector.create_mask": _prefix_mask,
    "vector.load vector.transfer_read": _read,
    "vector.maskedload": lambda operation, source, start, mask, rest: _read(
        operation, source, start, rest, mask
    ),
    "vector.transfer_write": _write,
    " ".join(f"llvm.intr.vector.reduce.{name}" for name in REDUCTIONS): _reduce,
    " ".join(f"llvm.intr.vp.reduce.{name}" for name in REDUCTIONS): _reduce_under_mask,
}
VECTORS = {name: function for names, function in _NAMES.items() for name in names.split()}
