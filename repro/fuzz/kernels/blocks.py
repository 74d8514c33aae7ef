"""Blocks and pointers in numpy, with Triton's arithmetic. Whatever is undefined, or would round, is refused.

Floats are held as float64 and integers as int64, whatever their type.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

SIGNIFICANT_BITS = {"float8e5": 3, "bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
# Well inside the normal range of every type, so that neither overflow nor flushing to zero comes into it.
SMALLEST, LARGEST = 2.0**-12, 2.0**15


class UndefinedError(Exception):
    """Triton does not say what this gives, or it depends on rounding."""


def require(condition: Any) -> None:
    if not np.all(condition):
        raise UndefinedError


@functools.cache
def limits(dtype: str) -> tuple[int, int]:
    return (0, 1) if dtype == "int1" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def exact(data: Any, dtype: str) -> "Block":
    """The result of arithmetic. Unsigned integers wrap, and signed ones must not overflow."""
    if dtype in SIGNIFICANT_BITS:
        data = np.asarray(data, np.float64)
        finite = np.abs(data[np.isfinite(data) & (data != 0)])
        require((finite >= SMALLEST) & (finite <= (LARGEST if SIGNIFICANT_BITS[dtype] < 24 else 2.0**60)))
        require(np.ldexp(np.frexp(finite)[0], SIGNIFICANT_BITS[dtype]) % 1 == 0)
        require(dtype != "float8e5" or np.isfinite(data))
        return Block(data, dtype)
    data = np.asarray(data, np.int64)
    if limits(dtype)[0]:
        require((data >= max(limits(dtype)[0], -(2**61))) & (data <= min(limits(dtype)[1], 2**61)))
    return Block(data & 1 if dtype == "int1" else data.astype(dtype).astype(np.int64), dtype)


def alike(*values: Any) -> tuple[list[Any], str]:
    """The values' arrays, and their one type. A Python number takes the type of the block beside it."""
    types = {each.dtype for each in values if isinstance(each, Block)} or {"int32"}
    require(len(types) == 1)
    (dtype,) = types
    return [each.data if isinstance(each, Block) else np.asarray(each) for each in values], dtype


def _arithmetic(function: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: "Block", other: Any) -> Any:
        if isinstance(other, Pointer):
            return NotImplemented
        (left, right), dtype = alike(self, other)
        return exact(function(right, left) if reflected else function(left, right), dtype)

    return method


def _comparison(function: Callable[[Any, Any], Any]) -> Any:
    def method(self: "Block", other: Any) -> "Block":
        (left, right), _ = alike(self, other)
        return exact(function(left, right), "int1")

    return method


def _multiply(left: Any, right: Any) -> Any:
    require(left.dtype.kind == "f" or np.abs(left.astype(np.float64) * right) < 2.0**61)
    return left * right


def _remainder(left: Any, right: Any) -> Any:
    """As in C: it has the sign of the dividend."""
    if left.dtype.kind != "f":  # The least integer over -1 overflows.
        require((right != 0) & ((right != -1) | ~np.isin(left, [-(2**7), -(2**15), -(2**31)])))
    return np.fmod(left, right)


def _quotient(left: Any, right: Any) -> Any:
    return (left - _remainder(left, right)) // right


class Block:
    def __init__(self, data: Any, dtype: str, known: Any = True) -> None:
        self.data = np.asarray(data)
        self.dtype = dtype
        self.known = known
        """False in the lanes whose value is left open. Only a store may be given such a block."""

    def to(self, dtype: str, bitcast: bool = False) -> "Block":
        if dtype == self.dtype:
            return self
        if bitcast:
            require(~np.isnan(self.data))
            return Block(self.data.astype(self.dtype).view(dtype).astype(np.int64), dtype)
        if dtype == "int1":
            return exact(self.data != 0, dtype)
        if dtype in SIGNIFICANT_BITS:
            return exact(self.data, dtype)
        if self.dtype in SIGNIFICANT_BITS:
            low, high = limits(dtype)
            require((self.data >= low) & (self.data < high))
        return Block(self.data.astype(np.int64).astype(dtype).astype(np.int64), dtype)

    def __getitem__(self, axes: Any) -> "Block":
        return Block(self.data[axes], self.dtype)

    def __index__(self) -> int:
        return int(self.data)

    def __bool__(self) -> bool:
        return bool(self.data)

    def __neg__(self) -> "Block":
        return exact(-self.data, self.dtype)

    def __invert__(self) -> "Block":
        return exact(~self.data, self.dtype)

    def __truediv__(self, other: "Block") -> "Block":
        return rounded(np.divide, self, other)

    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, reflected=True)
    __mul__, __rmul__ = _arithmetic(_multiply), _arithmetic(_multiply)
    __floordiv__, __mod__ = _arithmetic(_quotient), _arithmetic(_remainder)
    __lshift__, __rshift__ = _arithmetic(operator.lshift), _arithmetic(operator.rshift)
    __and__, __or__, __xor__ = map(_arithmetic, (operator.and_, operator.or_, operator.xor))
    __lt__, __le__, __gt__, __ge__ = map(_comparison, (operator.lt, operator.le, operator.gt, operator.ge))
    __eq__, __ne__ = map(_comparison, (operator.eq, operator.ne))


def rounded(function: Callable[..., Any], *operands: Block) -> Block:
    """An approximate function. Lanes that are large, or depend on the sign of a zero, are left open."""
    results = [
        function(*(np.where(each.data == 0, zero, each.data) for each in operands)) for zero in (0.0, -0.0)
    ]
    known = (results[0] == results[1]) | (np.isnan(results[0]) & np.isnan(results[1]))
    for data in (results[0], *(each.data for each in operands)):
        known = known & ~(np.isfinite(data) & (np.abs(data) > 64))
    return Block(np.asarray(results[0], np.float64), "float32", known)


@dataclass
class Buffer:
    data: Any
    dtype: str
    known: Any


@dataclass(frozen=True)
class Pointer:
    buffer: Buffer
    offsets: Any = 0

    def __add__(self, other: Block | int) -> "Pointer":
        return Pointer(self.buffer, self.offsets + (other.data if isinstance(other, Block) else other))
