"""Finds the 32-bit products in an access's offset that wrap, or would on a larger tensor.

Both targets describe each integer as an `Index`, and combine them as the kernel combines the integers.
"""

import math
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, replace

from .memory import Buffer
from .sites import Site

INT32_MAX = 2**31 - 1
MOST_PROGRAMS = (INT32_MAX, 65_535, 65_535)
GPU_BYTES = 2**37
"""128 GiB: the most that one tensor is taken to hold."""
FAR = 2**24
"""A stray that is nearer than this to the start of its tensor is an ordinary negative index."""


@dataclass(frozen=True)
class Index:
    most: float = INT32_MAX
    """How large it can get, whatever the sizes of the tensors."""
    fixed: bool = False
    """It is known when the kernel is compiled."""
    sources: frozenset[Hashable] = frozenset()
    """What makes it grow with a tensor: program ids, loop counters and loaded numbers."""
    step: float = 0
    """How far its largest term moves when a source goes up by one. Infinite if an argument decides that."""
    rank: float = 0
    """The step that a term needs in order to be the one that grows with the tensor."""
    products: frozenset[tuple[Site, float]] = frozenset()
    """Its terms that are 32-bit products and can pass 2**31, each with its step."""


def constant(largest: float) -> Index:
    return Index(abs(largest), fixed=True)


def argument(value: object) -> Index:
    return constant(1) if value == 1 else Index()  # Triton compiles an argument of 1 into the kernel.


def source(name: Hashable, most: float = INT32_MAX) -> Index:
    return Index(most, sources=frozenset([name]), step=1)


def program_id(axis: int) -> Index:
    return source(axis, MOST_PROGRAMS[axis])


def combine(operation: str, left: Index, right: Index, bits: int, site: Callable[[], Site]) -> Index:
    """Combines two indices. `operation` is add, multiply, divide, remainder, minimum, or either."""
    fixed, sources = left.fixed and right.fixed, left.sources | right.sources
    both = Index(
        max(left.most, right.most), fixed, sources, max(left.step, right.step), max(left.rank, right.rank)
    )
    if operation in ("add", "either"):
        most = left.most + right.most if operation == "add" else both.most
        return replace(both, most=most, products=left.products | right.products)
    if operation == "multiply":
        return _product(both, left, right, bits, site)
    if operation == "divide":
        return replace(
            both, most=left.most / max(right.most if right.fixed else 1, 1), step=min(left.step, 1), rank=0
        )
    most = min(left.most, right.most)
    bounded = right.fixed or (operation == "minimum" and left.fixed)
    return Index(most, fixed) if bounded else replace(both, most=most)


def _product(both: Index, left: Index, right: Index, bits: int, site: Callable[[], Site]) -> Index:
    if right.fixed and right.most == 1:
        return left
    if left.fixed and left.most == 1:
        return right
    factor = left.most if left.fixed else right.most if right.fixed else math.inf
    step = both.step * factor if both.step and factor else 0
    # A product inside another counts rows, not elements: the outer one would wrap long before it.
    most = min(left.most * right.most, 2.0**64)
    wraps = bits == 32 and most > INT32_MAX
    # A block is often a row rounded up to a power of two. So a term that stays small outranks only the
    # terms of half its step or less.
    rank = step if most > INT32_MAX else step * 0.501
    return replace(
        both, most=most, step=step, rank=rank, products=frozenset([(site(), step)] if wraps else [])
    )


@dataclass(frozen=True)
class Offset:
    access: Site
    buffer: Buffer
    index: Index


def would_wrap(offsets: Collection[Offset]) -> Iterator[tuple[Site, Offset]]:
    """Each product that wraps once its tensor has 2**31 elements, if the launch would then fit a GPU."""
    for offset in sorted(offsets, key=lambda each: each.access):
        growing = [other.buffer for other in offsets if other.index.sources & offset.index.sources]
        largest = max((buffer.end - buffer.start for buffer in growing), default=math.inf)
        if largest * INT32_MAX <= GPU_BYTES * offset.buffer.cells:
            # A term with a smaller step, such as a tile's place in its row, stays small.
            yield from (
                (site, offset) for site, step in offset.index.products if step and step >= offset.index.rank
            )


def did_wrap(offsets: Collection[Offset], access: Site, buffer: Buffer, address: int) -> list[Site]:
    """The products that explain a stray: without wrapping, its offset would have been in bounds."""
    start = (buffer.tensor.data_ptr() - buffer.start) // buffer.unit
    distance = (address - buffer.tensor.data_ptr()) // buffer.unit
    if distance > -FAR or start + distance % 2**32 >= buffer.cells:
        return []
    products = {product for each in offsets if each.access == access for product in each.index.products}
    largest = max((step for _, step in products), default=0)
    return sorted({site for site, step in products if step == largest})
