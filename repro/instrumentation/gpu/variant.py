"""The guarded variant of a compiled kernel, and what is known of each of its accesses."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from triton.runtime.errors import OutOfResources

from ..memory import CannotJudgeError
from ..overflow import Index
from ..sites import Operation, Site, locate
from ..values import INTEGER_OF_SIZE
from . import offsets, ttir
from .flow import MASK_POSITION, READS, Flow, Op
from .rewrite import Guard, rewrite
from .table import MOST_ACCESSES

FLOATS = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f8E4M3FN": torch.float8_e4m3fn,
    "f8E5M2": torch.float8_e5m2,
}
MOST_THREADS = 1024
EQUALITY = re.compile(r"arith\.cmp[if] (?:eq|ne|oeq|une), (%\S+), (%\S+) :")
CONSTANT = re.compile(r"(%\S+) = arith\.constant (?:dense<)?(-?\d[\d.e+-]*)[> ]")


@dataclass(frozen=True)
class Access:
    site: Site
    dtype: torch.dtype
    origins: tuple[int, ...]
    """As `Flow.origins` gives them."""
    lanes: int
    poisoned: bool
    shadowed: bool
    steers_loop: bool
    """Its lanes may decide how long a loop runs, so a large poison could take hours."""
    decides_accesses: bool
    """What it reads may go into a pointer, a mask or a branch."""
    result_used: bool
    overwrites: bool
    """What the cell held makes no difference."""


class Variant:
    """A kernel with guards. Constructing one compiles it, which needs no GPU."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._source = text = ttir.of(kernel)
        self._flow = flow = Flow(ttir.parse(text, ttir.context_for(kernel)))
        _refuse_unguardable(flow)
        self._ops = [op for op in flow.ops if op.name in MASK_POSITION]
        self._lines = ttir.lines_of(text, MASK_POSITION)
        self._reach = {op: flow.reach(*op.results) for op in self._ops}
        self._deciding = flow.deciding()
        self.synchronised = any(
            op.name in ("tt.atomic_load", "tt.atomic_store")
            or "isVolatile = true" in line
            or (op.name != "tt.load" and flow.is_used(op))
            for op, line in zip(self._ops, self._lines, strict=True)
        )
        """Its programs may wait for each other."""
        self.pointer_count = len(flow.pointer_parameters)
        self.deciding_parameters = [
            not self._deciding.isdisjoint(flow.reach(each)) for each in flow.parameters
        ]
        self.unguarded_loads = sum(op.leaves_lanes_undefined for op in self._ops)
        self.compares, self.compared_constants = _equalities(text)
        self._choices = self._ways_to_compile()
        self._compile_next()

    @functools.cached_property
    def indices(self) -> Sequence[Index]:
        return offsets.indices(self._source, self._flow)

    @functools.cached_property
    def stores(self) -> dict[int, Site]:
        """The first store through each pointer parameter, by its position."""
        stores = [access for access in self.accesses if access.site.operation == "store"]
        stores.sort(key=lambda access: access.site, reverse=True)
        return {position: access.site for access in stores for position in access.origins}

    def load(self) -> None:
        while True:
            try:
                self.compiled._init_handles()
            except OutOfResources:
                if not self._choices:
                    raise
                self._compile_next()
            else:
                return

    def _ways_to_compile(self) -> list[tuple[int, bool]]:
        """Lists the (warps, use shadows) to try. Later ones need fewer registers or less shared memory."""
        own = int(self._kernel.metadata.num_warps)
        shapes = [Guard(self._flow.types[op.operands[0]]).shape for op in self._ops]
        lanes = max((math.prod(map(int, shape)) for shape in shapes), default=1)
        # Code is unrolled over each thread's lanes, so more threads compile much faster. But programs that
        # wait for each other must fit on the device together.
        many = max(own, min(lanes, MOST_THREADS) // int(self._kernel.metadata.target.warp_size))
        return list(dict.fromkeys([(own if self.synchronised else many, True), (own, True), (own, False)]))

    def _compile_next(self) -> None:
        warps, shadowed = self._choices.pop(0)
        text = self._guarded(shadowed and len(self._ops) <= MOST_ACCESSES)
        try:
            # Guards defeat pipelining anyway, and it costs compile time and shared memory.
            self.compiled = ttir.compile_like(self._kernel, text, num_warps=warps, num_stages=1, maxnreg=None)
        except Exception:
            if not self._choices:
                raise
            self._compile_next()
        self.compiled.is_guarded_variant = True

    def _guarded(self, shadowed: bool) -> str:
        flow, guards = self._flow, []
        self.accesses: list[Access] = []
        whiles, bounded = set(flow.while_conditions), set()
        places = ttir.places(self._source, self._lines)
        for op, text, (file, line, column) in zip(self._ops, self._lines, places, strict=True):
            origins, reach = flow.origins(op.operands[0]), self._reach[op]
            guard = Guard(
                flow.types[op.operands[0]],
                one_range=len(origins) == 1,
                poisoned=op.leaves_lanes_undefined and not flow.stays_masked(op),
                shadowed=shadowed and len(origins) == 1,
                # A wait for another program takes any number of rounds, so it must not be cut short.
                marks_poisoned=not (self.synchronised and reach & whiles),
            )
            bounded |= reach if guard.poisoned or guard.marks_poisoned else set()
            guards.append(guard)
            access = Access(
                locate(file, line, _operation(op), column),
                FLOATS.get(guard.lane) or INTEGER_OF_SIZE[guard.bits // 8],
                origins,
                math.prod(map(int, guard.shape)),
                guard.poisoned,
                guard.shadowed,
                steers_loop=not reach.isdisjoint([*whiles, *flow.for_bounds]),
                decides_accesses=not reach.isdisjoint(self._deciding),
                result_used=flow.is_used(op),
                overwrites=op.name == "tt.atomic_store" or (" exch," in text and not flow.is_used(op)),
            )
            self.accesses.append(access)
        loops = {number for number, condition in enumerate(flow.while_conditions) if condition in bounded}
        return rewrite(self._source, guards, loops)


def _operation(op: Op) -> Operation:
    return "load" if op.name in READS else "store" if op.name == "tt.store" else "atomic"


def _refuse_unguardable(flow: Flow) -> None:
    if op := flow.unguardable():
        if any("tensordesc" in flow.types[value] for value in (*op.operands, *op.results)):
            raise CannotJudgeError("it uses tensor descriptors, which only the interpreter can follow")
        raise CannotJudgeError(f"it may reach memory through {op.name}, which can't be guarded")
    if not flow.pointer_parameters:
        raise CannotJudgeError("it takes no tensor")


def _equalities(text: str) -> tuple[bool, list[float]]:
    """Whether it tests anything for equality, and the constants that it tests against."""
    sides = {side for pair in EQUALITY.findall(text) for side in pair}
    return bool(sides), [float(number) for name, number in CONSTANT.findall(text) if name in sides]
