"""The poisons. No one value will do: max and min skip NaN, integers have none, and a count needs a match."""

import functools
import math
from dataclasses import dataclass

import torch

INTEGER_OF_SIZE = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


@dataclass(frozen=True)
class Poison:
    real: float
    """What a floating-point lane gets."""
    whole: float | None
    """What an integer lane gets, clamped to its type. None is a different value in each lane."""

    def bits(self, dtype: torch.dtype) -> int:
        """The lane's bytes, read as a signed integer."""
        return _bits(self.real if dtype.is_floating_point else self.whole or 0, dtype)

    def is_noise(self, dtype: torch.dtype) -> bool:
        return self.whole is None and not dtype.is_floating_point

    def shown(self, dtype: torch.dtype) -> str:
        if self.is_noise(dtype):
            return "noise"
        return str(self.real if dtype.is_floating_point else self.bits(dtype))


ZERO = Poison(0.0, 0)
ONE = Poison(1.0, 1)
# Mildest first. Integers are taken as signed: "minus one" is an unsigned type's largest.
POISONS = {
    "one": ONE,
    "minus one": Poison(-1.0, -1),
    "nan": Poison(math.nan, 3),
    "largest": Poison(math.inf, math.inf),
    "lowest": Poison(-math.inf, -math.inf),
    # Equal integers cancel in an xor, and wrap to zero in a narrow sum.
    "noise": Poison(0.5, None),
}
MOST_MATCHING = 8


def matching(value: float) -> Poison:
    """The poison that makes `lane == value` true."""
    return Poison(float(value), 0 if math.isnan(value) else value)


@functools.lru_cache(maxsize=1024)
def _bits(value: float, dtype: torch.dtype) -> int:
    if not dtype.is_floating_point:
        limits = torch.iinfo(dtype)
        return int(max(limits.min, min(limits.max, value)))
    if dtype.itemsize == 1 and math.isinf(value):  # Most 8-bit types have no infinity.
        value = math.copysign(torch.finfo(dtype).max, value)
    lane = torch.tensor([value], dtype=torch.float64, device="cpu").to(dtype)
    return int(lane.view(INTEGER_OF_SIZE[dtype.itemsize]).item())
