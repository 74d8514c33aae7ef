"""Turns one of OpInfo's sample calls into a step, with odd sizes, layouts and constants."""

import math
import random
from typing import Any

import torch
from torch.utils._pytree import tree_flatten

from .operations import BREAKS_TIES_FREELY, NEEDS_DISTINCT_INDICES, Operation
from .program import LAYOUTS, NAMES, Input, Step, Values

# One past and one short of a vector or a block, and sizes that span several.
TAIL_SIZES = (9, 17, 17, 19, 31, 33, 37, 67, 129, 257, 1031, 4099)
MOST_LANES = 40_000
MOST_FIXED_VALUES = 40
# Zero and one have special cases of their own in most decompositions.
FLOATS = (0.0, 0.0, 0.0, 1.0, 1.0, -1.0, 2.0, 0.5, -2.5, 3.0)
INTEGERS = (0, 1, -1, 2, 3)


class UnwritableError(Exception):
    """The sample can't be written as a short program."""


def _lanes(tensor: torch.Tensor, sizes: dict[int, int]) -> int:
    return math.prod(sizes.get(size, size) for size in tensor.shape)


class Call:
    """`x` stands for the sample's first tensor. With `current`, that is an earlier step's result."""

    def __init__(
        self, rng: random.Random, dtype: torch.dtype, taken: int, current: torch.Tensor | None, bold: bool
    ) -> None:
        self.inputs: list[Input] = []
        self._rng = rng
        self._dtype = dtype
        self._names = iter(NAMES[taken:])
        self._current = current
        self._bold = bold
        """Whether to change the sample's constants too."""
        self._sizes: dict[int, int] = {}
        self._own_sizes: dict[int, int] = {}
        """For the first tensor, where it differs from the others."""
        self._first: torch.Tensor | None = None

    def step(self, operation: Operation, sample: Any, carrier: torch.dtype, resize: bool) -> Step:
        """`carrier` is the type that the sample was made for. Its tensors of that type hold plain data."""
        arguments, keywords = sample
        self._carrier = carrier
        self._keeps_indices = bool(NEEDS_DISTINCT_INDICES.search(operation.path))
        tensors = [each for each in tree_flatten(sample)[0] if isinstance(each, torch.Tensor)]
        # On an empty tensor, eager lets a senseless constant through.
        self._bold &= all(each.numel() for each in tensors)
        if resize and self._current is None and tensors:
            self._stretch(tensors)
        elif resize and self._current is None:
            sizes = [each for each in tree_flatten(arguments)[0] if type(each) is int and each > 1]
            self._sizes = dict.fromkeys(sizes[-1:], self._rng.choice(TAIL_SIZES[:8]))
        if self._bold and self._current is None and tensors and not self._keeps_indices:
            self._flatten(tensors)
        options = sum(not isinstance(each, torch.Tensor) for each in (*arguments, *keywords.values()))
        if operation.name == "argsort":
            arguments, keywords = arguments[:1], {"stable": True}
        written = [self._write(each) for each in arguments]
        written += [f"{name}={self._write(each)}" for name, each in keywords.items()]
        if self._first is None and self._current is None:  # It makes a tensor, and `x` only says where.
            self.inputs.append(
                Input(next(self._names), (*self._sizes.values(),), self._dtype, fixed=Values((0,)))
            )
        code = self._call(operation, written)
        if BREAKS_TIES_FREELY.search(operation.path) and operation.name != "argsort":
            code += "; x = x[0] if isinstance(x, tuple) else x"
        return Step(operation.name, f"x = {code}", tuple(each.name for each in self.inputs), options)

    def _call(self, operation: Operation, written: list[str]) -> str:
        rest = ", ".join(written[1:])
        can_be_in_place = written[:1] == ["x"] and hasattr(torch.Tensor, f"{operation.path}_")
        if self._bold and self._rng.random() < 0.2 and can_be_in_place:
            return f"x.{operation.path}_({rest})"
        if not operation.is_method:
            return f"torch.{operation.path}({', '.join(written)})"
        if callable(getattr(torch.Tensor, operation.path)):
            return f"{written[0]}.{operation.path}({rest})"
        return f"{written[0]}.{operation.path}"

    def _stretch(self, tensors: list[torch.Tensor]) -> None:
        """Stretches a size or two wherever they occur, so that shapes which matched still do."""
        indices = [each for each in tensors if each.dtype == torch.int64] if self._keeps_indices else []
        sizes = {size for each in tensors for size in each.shape if size > 1}
        sizes -= {size for each in indices for size in each.shape}
        leading = [each.shape for each in tensors if sizes.intersection(each.shape)]
        if not leading:
            raise UnwritableError
        own, last = sorted(sizes.intersection(leading[0])), leading[0][-1]
        first = last if last in sizes and self._rng.random() < 0.6 else self._rng.choice(own)
        for old in dict.fromkeys([first, *self._rng.sample(own, self._rng.random() < 0.4)]):
            fitting = [
                new
                for new in TAIL_SIZES
                if all(_lanes(each, self._sizes | {old: new}) <= MOST_LANES for each in tensors)
            ]
            self._sizes[old] = self._rng.choice(fitting or [old])

    def _flatten(self, tensors: list[torch.Tensor]) -> None:
        """Sometimes makes a size one, for which a compiler drops a loop, an index or a mask."""
        if (sizes := sorted(set(tensors[0].shape) - {0, 1})) and self._rng.random() < 0.5:
            alone = len(tensors) > 1 and self._rng.random() < 0.3
            (self._own_sizes if alone else self._sizes)[self._rng.choice(sizes)] = 1

    def _write(self, value: Any) -> str:
        if isinstance(value, torch.Tensor):
            return self._tensor(value)
        if isinstance(value, list | tuple):
            items = [self._write(each) for each in value]
            return (
                f"[{', '.join(items)}]"
                if isinstance(value, list)
                else f"({', '.join(items)}{',' * (len(items) == 1)})"
            )
        if isinstance(value, torch.device) or (isinstance(value, str) and value == "cpu"):
            return "x.device"
        if isinstance(value, int | float):
            return repr(self._constant(value))
        if (
            value is None
            or value is ...
            or isinstance(value, str | slice | torch.dtype | torch.memory_format)
        ):
            return repr(value)
        raise UnwritableError

    def _constant(self, value: float) -> float:
        if self._bold and self._rng.random() < 0.3:
            if isinstance(value, bool):
                return not value
            if isinstance(value, int):
                return self._rng.choice(INTEGERS)
            return math.copysign(self._rng.choice(FLOATS), value)  # A negative epsilon means nothing.
        if isinstance(value, float):  # Eighths are exact in every type. A small one is an epsilon.
            return round(value * 8) / 8 if 0.125 <= abs(value) < math.inf else float(value)
        return value if isinstance(value, bool) else self._sizes.get(value, value)

    def _tensor(self, tensor: torch.Tensor) -> str:
        if tensor.layout != torch.strided or tensor.is_complex():
            raise UnwritableError
        is_first = self._first is None
        sizes = self._sizes | self._own_sizes if is_first else self._sizes
        shape = tuple(sizes.get(size, size) for size in tensor.shape)
        self._first = tensor if self._first is None else self._first
        if self._current is not None:
            if is_first:
                return "x"
            shape = tuple(self._current.shape) if tensor.shape == self._first.shape else shape
        name = next(self._names, None)
        if name is None or math.prod(shape) > MOST_LANES:
            raise UnwritableError
        dtype = self._dtype if tensor.dtype == self._carrier else tensor.dtype
        fixed = self._fixed_values(tensor, dtype)
        if fixed and tensor.dtype == self._carrier:  # Repeated, they would no longer be sorted.
            shape = tuple(tensor.shape)
        self.inputs.append(Input(name, shape, dtype, self._layout(shape), fixed))
        if not self._bold or is_first or fixed or (roll := self._rng.random()) > 0.45:
            return name
        if roll < 0.3 and dtype != torch.bool:  # Fused in, it is no longer zero in the lanes past the end.
            return f"({name} + 1)"
        constants = (*FLOATS, math.nan, math.inf, -math.inf) if dtype.is_floating_point else INTEGERS
        return f"torch.full_like({name}, {self._rng.choice(constants)})"

    def _fixed_values(self, tensor: torch.Tensor, dtype: torch.dtype) -> Values | None:
        lanes = tensor.flatten()
        if tensor.dtype == self._carrier or tensor.is_floating_point():
            if tensor.ndim != 1 or not 3 < len(lanes) <= MOST_FIXED_VALUES or not (lanes.diff() > 0).all():
                return None
            lanes = (lanes.double() * 2).round().div(2).clamp(min=-100 * dtype.is_signed, max=100).to(dtype)
        if tensor.dtype == torch.int64 and 1 in (*self._sizes.values(), *self._own_sizes.values()):
            return Values((0,))
        if self._keeps_indices and len(lanes) > MOST_FIXED_VALUES:
            raise UnwritableError
        return Values(tuple(lanes[:MOST_FIXED_VALUES].tolist()) or (0,))

    def _layout(self, shape: tuple[int, ...]) -> str:
        dimensions = {"transposed": len(shape) >= 2, "channels-last": len(shape) == 4}
        fitting = [name for name in LAYOUTS if shape and dimensions.get(name, True)]
        return self._rng.choice(fitting) if fitting and self._rng.random() < 0.35 else "plain"
