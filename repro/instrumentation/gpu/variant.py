"""The guarded variant of a compiled kernel, and what is known of each of its accesses."""

import math
import re
from dataclasses import dataclass
from typing import Any

import torch
from triton.runtime.errors import OutOfResources

from ..memory import CannotJudgeError
from ..sites import Operation, Site, locate
from ..values import INTEGER_OF_SIZE
from . import ttir
from .flow import MASK_POSITION, READS, Flow, Op
from .rewrite import Guard, accesses, rewrite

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
    poisoned: bool
    steers_loop: bool
    """Its undefined lanes may decide how long a loop runs, so a large poison could take hours."""


class Variant:
    """Making one compiles it, and needs no GPU."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        text = ttir.of(kernel)
        flow = Flow(ttir.parse(text, ttir.context_for(kernel)))
        _refuse_unguardable(flow)
        ops = [op for op in flow.ops if op.name in MASK_POSITION]
        reach = {op: flow.reach(op) for op in ops if op.leaves_lanes_undefined and not flow.stays_masked(op)}
        origins = [flow.origins(op.operands[0]) for op in ops]
        guards = [
            Guard(flow.types[op.operands[0]], one_range=len(origin) == 1, poisoned=op in reach)
            for op, origin in zip(ops, origins, strict=True)
        ]
        steering = {*flow.while_conditions, *flow.for_bounds}
        self.accesses = [
            Access(
                locate(file, line, _operation(op), column),
                FLOATS.get(guard.lane) or INTEGER_OF_SIZE[guard.bits // 8],
                origin,
                guard.poisoned,
                steers_loop=not steering.isdisjoint(reach.get(op, ())),
            )
            for op, guard, origin, (file, line, column) in zip(
                ops, guards, origins, ttir.places(text, accesses(text)), strict=True
            )
        ]
        self.pointer_count = len(flow.pointer_parameters)
        self.unguarded_loads = sum(op.leaves_lanes_undefined for op in ops)
        self.compares, self.compared_constants = _equalities(text)
        reached = set().union(*reach.values())
        bounded = {number for number, condition in enumerate(flow.while_conditions) if condition in reached}
        self._text = rewrite(text, guards, bounded)
        try:
            self.compiled = self._compile(_warps(kernel, flow, guards))
        except Exception:  # Too few registers for that many threads, perhaps.
            self.compiled = self._compile(kernel.metadata.num_warps)

    def load(self) -> None:
        try:
            self.compiled._init_handles()
        except OutOfResources:
            self.compiled = self._compile(self._kernel.metadata.num_warps)
            self.compiled._init_handles()

    def _compile(self, warps: int) -> Any:
        # Guards defeat pipelining anyway, and it costs compile time and shared memory.
        compiled = ttir.compile_like(self._kernel, self._text, num_warps=warps, num_stages=1, maxnreg=None)
        compiled.is_guarded_variant = True
        return compiled


def _operation(op: Op) -> Operation:
    return "load" if op.name in READS else "store" if op.name == "tt.store" else "atomic"


def _refuse_unguardable(flow: Flow) -> None:
    if op := flow.unguardable():
        if any("tensordesc" in flow.types[value] for value in (*op.operands, *op.results)):
            raise CannotJudgeError("it uses tensor descriptors, which only the interpreter can follow")
        raise CannotJudgeError(f"it may reach memory through {op.name}, which can't be guarded")
    if not flow.pointer_parameters:
        raise CannotJudgeError("it takes no tensor")


def _warps(kernel: Any, flow: Flow, guards: list[Guard]) -> int:
    """Code is unrolled over each thread's lanes, so a variant with more threads compiles much faster."""
    own = int(kernel.metadata.num_warps)
    if {"scf.while", "tt.atomic_rmw"} <= (names := {op.name for op in flow.ops}) or "tt.atomic_cas" in names:
        return own  # It may wait for other programs, which must then fit on the device together.
    lanes = max((math.prod(map(int, guard.shape)) for guard in guards), default=1)
    return max(own, min(lanes, MOST_THREADS) // int(kernel.metadata.target.warp_size))


def _equalities(text: str) -> tuple[bool, list[float]]:
    """Whether it tests anything for equality, and the constants that it tests against."""
    sides = {side for pair in EQUALITY.findall(text) for side in pair}
    return bool(sides), [float(number) for name, number in CONSTANT.findall(text) if name in sides]
