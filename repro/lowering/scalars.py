"""The arithmetic that the evaluators share. A register is an unsigned integer, or None while undefined."""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from ..targets.base import UnsupportedError

UNDEFINED = "undefined"
POISON = "poison"

_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


class UnreadableError(UnsupportedError):
    def __init__(self, what: str) -> None:
        super().__init__(f"oddlane can't follow {what}")


def unsigned(value: int, bits: int) -> int:
    return value & ((1 << bits) - 1)


def signed(value: int, bits: int) -> int:
    half = 1 << (bits - 1)
    return unsigned(value + half, bits) - half


def decode(raw: int, kind: str, bits: int) -> Any:
    """The number in a register. `kind` is `f` for a float, `s` or `i` for a signed integer, else unsigned."""
    if kind == "f":
        return struct.unpack(_FLOAT_FORMATS[bits], unsigned(raw, bits).to_bytes(bits // 8, "little"))[0]
    return signed(raw, bits) if kind in ("s", "i") else unsigned(raw, bits)


def encode(value: Any, kind: str, bits: int) -> int:
    if kind != "f":
        return unsigned(int(value), bits)
    try:
        packed = struct.pack(_FLOAT_FORMATS[bits], value)
    except OverflowError:
        packed = struct.pack(_FLOAT_FORMATS[bits], math.copysign(math.inf, value))
    return int.from_bytes(packed, "little")


def split(value: int | None, parts: int, bits: int) -> list[int | None]:
    """Splits a value into parts, the low part first."""
    return [None if value is None else unsigned(value >> (bits * part), bits) for part in range(parts)]


def join(parts: list[int | None], bits: int) -> int | None:
    known = [unsigned(part, bits) << (bits * place) for place, part in enumerate(parts) if part is not None]
    return sum(known) if len(known) == len(parts) else None


def unordered(a: float, b: float) -> bool:
    return math.isnan(a) or math.isnan(b)


def compare(relation: str, a: float, b: float, *, on_nan: bool) -> bool:
    return on_nan if unordered(a, b) else bool(RELATIONS[relation](a, b))


def keeping_nan(choose: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """IEEE 754's `maximum` or `minimum`, from `max` or `min`."""
    return lambda a, b: math.nan if unordered(a, b) else choose(a, b)


def skipping_nan(choose: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """IEEE 754's `maxNum` or `minNum`."""
    return lambda a, b: b if math.isnan(a) else a if math.isnan(b) else choose(a, b)
