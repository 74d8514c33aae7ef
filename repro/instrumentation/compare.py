"""Finds where two copies of a storage differ."""

import torch

from .memory import Buffer
from .values import INTEGER_OF_SIZE


def identical(buffer: Buffer, raw: torch.Tensor, expected: torch.Tensor) -> bool:
    """Whether all bytes are equal. This is the usual case, and quick to test."""
    return bool(torch.equal(words(buffer, raw), words(buffer, expected)))


def elements(buffer: Buffer, raw: torch.Tensor) -> torch.Tensor:
    """A storage's bytes as numbers that torch can compare."""
    dtype, bits = buffer.tensor.dtype, words(buffer, raw)
    if not dtype.is_floating_point:
        return bits
    return bits.view(dtype).half() if dtype.itemsize == 1 else bits.view(dtype)


def same(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Compares element by element. Any NaN equals any other."""
    return (left == right) | (left.isnan() & right.isnan())


def changed(buffer: Buffer, raw: torch.Tensor, expected: torch.Tensor, *, roughly: bool) -> torch.Tensor:
    """Flags the elements that differ. `roughly` allows for floats that were added in another order."""
    now, then = elements(buffer, raw), elements(buffer, expected)
    differs = ~same(now, then)
    if roughly and buffer.tensor.dtype.is_floating_point:
        size = then.abs().nan_to_num_(nan=0.0, posinf=0.0)
        # A sum that cancels to almost nothing still carries the rounding of its terms.
        size += size.mean(dtype=torch.float32)
        differs &= ~((now - then).abs_() <= size.mul_(torch.finfo(buffer.tensor.dtype).eps ** 0.5))
    return differs


def words(buffer: Buffer, raw: torch.Tensor) -> torch.Tensor:
    """A storage's bytes as one integer for each element."""
    size = buffer.tensor.element_size()
    return raw[: len(raw) - len(raw) % size].view(INTEGER_OF_SIZE[size])
