"""What `tl` means, in numpy. A kernel's own source runs on this, with no Triton."""

import builtins
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import philox
from .blocks import SIGNIFICANT_BITS, Block, Pointer, alike, exact, require, rounded
from .program import FIRST_SLOT, InvalidError

TYPES = (*SIGNIFICANT_BITS, "int1", "int8", "uint8", "int16", "int32", "uint32", "int64", "uint64")


@dataclass(frozen=True)
class Window:
    """A block pointer, or a descriptor of a matrix."""

    base: Pointer
    shape: Any
    strides: Any
    offsets: Any
    block: Any

    def _cells(self, offsets: Any) -> tuple[Pointer, Block]:
        rows, columns = (
            np.arange(size) + int(start) for size, start in zip(self.block, offsets, strict=True)
        )
        rows = rows[:, None]
        inside = (rows >= 0) & (rows < int(self.shape[0])) & (columns >= 0) & (columns < int(self.shape[1]))
        return self.base + (rows * self.strides[0] + columns), Block(inside, "int1")

    def load(self, offsets: Any) -> Block:
        return load(*self._cells(offsets), 0)

    def store(self, offsets: Any, value: Block) -> None:
        pointer, inside = self._cells(offsets)
        store(pointer, value, inside)


def _allow(condition: bool) -> None:
    """For types and shapes. Other values can't put those right."""
    if not condition:
        raise InvalidError


def _cells(pointer: Pointer, mask: Block | None, *values: Any) -> list[Any]:
    return list(np.broadcast_arrays(pointer.offsets, True if mask is None else mask.data != 0, *values))


def load(pointer: Pointer | Window, mask: Block | None = None, other: Any = None, **hints: Any) -> Block:
    if isinstance(pointer, Window):
        return pointer.load(pointer.offsets)
    offsets, active = _cells(pointer, mask)
    require(~active | ((offsets >= 0) & (offsets < FIRST_SLOT)))
    fill = other.data if isinstance(other, Block) else other or 0
    return Block(np.where(active, pointer.buffer.data[offsets * active], fill), pointer.buffer.dtype)


def store(pointer: Pointer, value: Block, mask: Block | None = None) -> None:
    offsets, active, data, known = _cells(pointer, mask, value.data, value.known)
    _allow(value.dtype == pointer.buffer.dtype)
    pointer.buffer.data[offsets[active]] = data[active]
    pointer.buffer.known[offsets[active]] = known[active]


def _atomic(function: Any, floats: bool = True) -> Callable[..., Block]:
    def atomic(pointer: Pointer, value: Block, mask: Block | None = None) -> Block:
        buffer = pointer.buffer
        _allow(buffer.dtype in ("int32", "int64", "uint32", *(("float32", "float64") if floats else ())))
        offsets, active, data = _cells(pointer, mask, value.data)
        old = buffer.data[offsets]
        if function is np.add:
            _sums_exactly(np.concatenate([data.ravel(), np.ravel(old)]), buffer.dtype, 0)
        require(function in (np.add, None) or not (np.isnan(old).any() or np.isnan(data).any()))
        if function is None:
            buffer.data[offsets[active]] = data[active]
        else:
            function.at(buffer.data, offsets[active], data[active])
        buffer.data[offsets] = exact(buffer.data[offsets], buffer.dtype).data
        return Block(old, buffer.dtype)

    return atomic


def atomic_cas(pointer: Pointer, expected: Block, value: Block) -> Block:
    _allow(value.dtype in ("int32", "int64", "uint32"))
    old = Block(pointer.buffer.data[pointer.offsets], value.dtype)
    store(pointer, value, old == expected)
    return old


def _wide(pointer: Pointer) -> Pointer:
    _allow(pointer.buffer.dtype not in ("int8", "uint8"))
    return pointer


def atomic_poll(pointer: Pointer, expected: Block, timeout_ns: int) -> Block:
    return Block(_wide(pointer).buffer.data[pointer.offsets] == expected.data, "int1")


def inline_asm_elementwise(text: str, constraints: str, operands: list[Block], *rest: Any) -> Block:
    """Every rule's assembly is an exclusive or. The last argument is how many lanes it takes at once."""
    _allow(operands[0].data.size % rest[-1] == 0)
    return Block(operands[0].data ^ operands[1].data, operands[0].dtype)


def _sums_exactly(data: Any, dtype: str, axis: int | None) -> None:
    """In whichever order the lanes are added."""
    finite = np.where(np.isfinite(data), np.abs(data), 0)
    if dtype in SIGNIFICANT_BITS:
        _within(finite.sum(axis), finite, dtype)
    elif dtype in ("int32", "int64"):
        exact(finite.sum(axis), dtype)


def _within(total: Any, terms: Any, dtype: str) -> None:
    unit = next((2.0**-bits for bits in range(13) if not (terms * 2**bits % 1).any()), 0)
    require(total <= unit * 2.0 ** SIGNIFICANT_BITS[dtype])


def _widened(block: Block) -> str:
    """Sums of integers narrower than 32 bits are taken in 32."""
    return {"int1": "uint32", "uint8": "uint32", "int8": "int32", "int16": "int32"}.get(
        block.dtype, block.dtype
    )


def sum_(block: Block, axis: int | None = None, keep_dims: bool = False) -> Block:
    _sums_exactly(block.data, block.dtype, axis)
    return exact(block.data.sum(axis, keepdims=keep_dims), _widened(block))


def _scan(function: Any) -> Callable[..., Block]:
    def scan(block: Block, axis: int, reverse: bool = False) -> Block:
        _sums_exactly(block.data, block.dtype, axis)
        turn = functools.partial(np.flip, axis=axis) if reverse else np.asarray
        return exact(turn(function(turn(block.data), axis)), _widened(block))

    return scan


def _ordered(block: Block) -> Any:
    """Triton does not say where a NaN goes in an order."""
    require(~np.isnan(block.data))
    return block.data


def _extreme(value: Any, position: Any) -> Callable[..., Any]:
    def extreme(
        block: Block, axis: int | None = None, return_indices: bool = False, keep_dims: bool = False
    ) -> Any:
        # Without indices a NaN is passed over, as Triton's own tests require.
        found = Block(value.reduce(block.data, axis, keepdims=keep_dims), block.dtype)
        _ordered(block if return_indices else found)
        return (found, Block(position(block.data, axis), "int32")) if return_indices else found

    return extreme


def _pairwise(function: Any) -> Callable[..., Block]:
    def pairwise(*operands: Any, propagate_nan: bool = False) -> Block:
        arrays, dtype = alike(*operands)
        require(propagate_nan or not any(np.isnan(each).any() for each in arrays))
        return Block(function(*arrays), dtype)

    return pairwise


def associative_scan(blocks: Any, axis: int, combine: Callable[..., Any], reverse: bool = False) -> Any:
    """By doubling, which keeps the order of the operands."""
    given = blocks if isinstance(blocks, tuple) else (blocks,)
    order = slice(None, None, -1 if reverse else 1)
    parts = [Block(np.moveaxis(each.data, axis, 0)[order].copy(), each.dtype) for each in given]
    for step in (2**bit for bit in range(len(parts[0].data).bit_length() - 1)):
        combined = combine(*(each[:-step] for each in parts), *(each[step:] for each in parts))
        for part, new in zip(parts, combined if isinstance(blocks, tuple) else (combined,), strict=True):
            part.data[step:] = new.data
    scanned = tuple(Block(np.moveaxis(each.data[order], 0, axis), each.dtype) for each in parts)
    return scanned if isinstance(blocks, tuple) else scanned[0]


def reduce(blocks: Any, axis: int, combine: Callable[..., Any]) -> Any:
    def last(block: Block) -> Block:
        return Block(np.take(block.data, -1, axis), block.dtype)

    scanned = associative_scan(blocks, axis, combine)
    return tuple(map(last, scanned)) if isinstance(scanned, tuple) else last(scanned)


def dot(left: Block, right: Block, accumulator: Block | None = None, **precision: str) -> Block:
    _allow(left.dtype != "float64" and min(*left.data.shape[-2:], right.data.shape[-1]) >= 16)
    start = 0 if accumulator is None else accumulator.data
    if left.dtype == "int8":
        _allow(left.data.shape[-1] >= 32)
        return exact(left.data @ right.data + start, "int32")
    # Exact even as tf32, and in the tensor cores' own short accumulator.
    a, b, c = (np.nan_to_num(np.abs(each), posinf=0) for each in (left.data, right.data, start))
    for each in (a, b):
        exact(each, "bfloat16")
        require(each * 16 % 1 == 0)
    require((c * 256 % 1 == 0) & (a @ b + c < 2**13))
    return exact((left.data[..., None] * right.data[..., None, :, :]).sum(-2) + start, "float32")


def dot_scaled(left: Block, scale: Block, left_format: str, right: Block, *rest: Any) -> Block:
    require(np.isfinite(right.data))
    return dot(Block(left.data * 2.0 ** (scale.data.repeat(32, -1) - 127), "bfloat16"), right)


def where(condition: Block, *sides: Any) -> Block:
    arrays, dtype = alike(*sides)
    return Block(np.where(condition.data != 0, *arrays), dtype)


def sort(block: Block, descending: bool = False) -> Block:
    _allow(block.data.shape[-1] <= 256)  # Longer ones take minutes to compile.
    return Block(np.sort(_ordered(block))[..., :: -1 if descending else 1], block.dtype)


def histogram(block: Block, bins: int, mask: Block | None = None) -> Block:
    require((block.data >= 0) & (block.data < bins) & (bins <= 128))
    return Block(
        np.bincount(block.data if mask is None else block.data[mask.data != 0], minlength=bins), "int32"
    )


def softmax(block: Block, dim: int = 0, keep_dims: bool = False) -> Block:
    powers = np.exp(_ordered(block) - block.data.max(dim, keepdims=True))
    return Block(powers / powers.sum(dim, keepdims=True), "float32")


def swizzle2d(i: Block, j: Block, rows: int, columns: int, group: int) -> tuple[Block, Block]:
    number, place = divmod(i.data * columns + j.data, group * columns)
    height = np.minimum(rows - number * group, group)
    return Block(number * group + place % height, "int32"), Block(place // height, "int32")


def make_tensor_descriptor(base: Pointer, shape: Any, strides: Any, block: Any) -> Window:
    _allow(block[-1] >= 16 and max(block) <= 256)
    return Window(base, shape, strides, (0, 0), block)


def _moving(function: Callable[..., Any], blocks: int = 1) -> Callable[..., Block]:
    def move(*arguments: Any, **hints: Any) -> Block:
        return Block(
            function(*(each.data for each in arguments[:blocks]), *arguments[blocks:]), arguments[0].dtype
        )

    return move


def _approximate(functions: dict[str, Callable[..., Any]]) -> dict[str, Callable[..., Block]]:
    return {name: functools.partial(rounded, function) for name, function in functions.items()}


def _counting(*bounds: Any, **hints: Any) -> Any:
    return builtins.range(*bounds)


def _full(shape: Any, value: Any, dtype: str) -> Block:
    return exact(np.full(shape, value), dtype)


def language(program: int, programs: int) -> SimpleNamespace:
    return SimpleNamespace(
        **_LANGUAGE,
        program_id=lambda axis: Block(program, "int32"),
        num_programs=lambda axis: Block(programs, "int32"),
    )


_LANGUAGE: dict[str, Any] = {
    **{name: name for name in TYPES},
    **{
        function.__name__: function
        for function in (load, store, atomic_cas, associative_scan, reduce, dot, where)
    },
    **{
        function.__name__: function
        for function in (sort, histogram, softmax, swizzle2d, make_tensor_descriptor)
    },
    **{function.__name__: function for function in (atomic_poll, inline_asm_elementwise, dot_scaled)},
    **philox.FUNCTIONS,
    **dict.fromkeys(
        ("max_contiguous", "multiple_of", "max_constancy", "expect_zero", "to_tensor", "condition"),
        lambda value, *hints, **more: value,
    ),
    **dict.fromkeys(("assume", "static_assert", "device_assert"), lambda condition: require(bool(condition))),
    **dict.fromkeys(("debug_barrier", "static_print", "device_print"), lambda *shown: None),
    **_approximate(
        {name: getattr(np, name) for name in ("exp", "exp2", "log", "log2", "sin", "cos", "sqrt")}
    ),
    **_approximate(
        {"sqrt_rn": np.sqrt, "fdiv": np.divide, "div_rn": np.divide, "erf": np.vectorize(math.erf)}
    ),
    **_approximate({"rsqrt": lambda x: 1 / np.sqrt(x), "sigmoid": lambda x: 1 / (1 + np.exp(-x))}),
    "PropagateNan": SimpleNamespace(ALL=True),
    "range": _counting,
    "static_range": _counting,
    "arange": lambda start, stop: Block(np.arange(start, stop), "int32"),
    "full": _full,
    "zeros": lambda shape, dtype: _full(shape, 0, dtype),
    "zeros_like": _moving(np.zeros_like),
    "cast": Block.to,
    "add": Block.__add__,
    "sub": Block.__sub__,
    "mul": Block.__mul__,
    "fma": lambda a, b, c: a * b + c,
    "cdiv": lambda a, b: (a + (b - 1)) // b,
    "abs": lambda block: exact(np.abs(block.data), block.dtype),
    "floor": _moving(np.floor),
    "ceil": _moving(np.ceil),
    "umulhi": lambda a, b: exact(
        a.data.astype(np.uint64) * b.data.astype(np.uint64) >> np.uint64(32), "uint32"
    ),
    "maximum": lambda a, b, propagate_nan=False: _pairwise(np.maximum)(a, b, propagate_nan=propagate_nan),
    "minimum": _pairwise(np.minimum),
    "clamp": _pairwise(np.clip),
    "map_elementwise": lambda function, *blocks: function(*blocks),
    "trans": _moving(np.transpose),
    "permute": _moving(np.transpose),
    "reshape": _moving(np.reshape),
    "ravel": _moving(np.ravel),
    "broadcast_to": _moving(np.broadcast_to),
    "expand_dims": _moving(np.expand_dims),
    "broadcast": lambda a, b: [Block(each, a.dtype) for each in np.broadcast_arrays(a.data, b.data)],
    "split": lambda block: (block[..., 0], block[..., 1]),
    "join": _moving(lambda a, b: np.stack([a, b], -1), 2),
    "interleave": _moving(lambda a, b: np.stack([a, b], -1).reshape(*a.shape[:-1], -1), 2),
    "cat": _moving(lambda a, b: np.concatenate([a, b], -1), 2),
    "view": _moving(np.reshape),
    "squeeze": _moving(np.squeeze),
    "unsqueeze": _moving(np.expand_dims),
    "flip": _moving(np.flip),
    "gather": _moving(np.take_along_axis, 2),
    "sum": sum_,
    "max": _extreme(np.fmax, np.argmax),
    "min": _extreme(np.fmin, np.argmin),
    "argmax": lambda block, axis: Block(np.argmax(_ordered(block), axis), "int32"),
    "argmin": lambda block, axis: Block(np.argmin(_ordered(block), axis), "int32"),
    "xor_sum": _moving(np.bitwise_xor.reduce),
    "reduce_or": _moving(np.bitwise_or.reduce),
    "cumsum": _scan(np.cumsum),
    "cumprod": _scan(np.cumprod),
    "topk": lambda block, count: sort(block, descending=True)[..., :count],
    "bitonic_merge": sort,
    "atomic_load": lambda pointer: load(_wide(pointer)),
    "atomic_store": lambda pointer, value, mask: store(_wide(pointer), value, mask),
    "load_tensor_descriptor": Window.load,
    "store_tensor_descriptor": Window.store,
    "atomic_add": _atomic(np.add),
    "atomic_max": _atomic(np.maximum),
    "atomic_min": _atomic(np.minimum),
    "atomic_xchg": _atomic(None),
    "atomic_and": _atomic(np.bitwise_and, floats=False),
    "atomic_or": _atomic(np.bitwise_or, floats=False),
    "atomic_xor": _atomic(np.bitwise_xor, floats=False),
    "make_block_ptr": lambda base, shape, strides, offsets, block, order: Window(
        base, shape, strides, offsets, block
    ),
    "advance": lambda window, by: replace(window, offsets=np.add(window.offsets, by)),
}
