"""Works out an `Index` for the pointer of each access in a kernel's TTIR."""

import re
from collections.abc import Sequence

from ..overflow import INT32_MAX, Index, combine, constant, program_id, source
from ..sites import Site
from . import ttir
from .flow import MASK_POSITION, Flow, Value

# By what they do to their last two operands.
OPERATIONS = {
    **dict.fromkeys(["arith.addi", "arith.subi", "arith.ori", "tt.addptr"], "add"),
    **dict.fromkeys(["arith.divsi", "arith.divui"], "divide"),
    **dict.fromkeys(["arith.remsi", "arith.remui"], "remainder"),
    **dict.fromkeys(["arith.minsi", "arith.minui", "arith.andi"], "minimum"),
    **dict.fromkeys(["arith.select", "arith.maxsi", "arith.maxui"], "either"),
    "arith.muli": "multiply",
}
KEEPING = (
    *("arith.extsi", "arith.extui", "arith.trunci", "tt.bitcast", "tt.broadcast", "tt.expand_dims"),
    *("tt.reshape", "tt.splat", "tt.trans"),
)
READ_FROM_TEXT = ("arith.constant", "arith.muli", "tt.make_range", "tt.get_program_id", "tt.get_num_programs")


def indices(text: str, flow: Flow) -> Sequence[Index]:
    """Returns an `Index` for each access, in their order."""
    known = {value: constant(0) if flow.is_pointer(value) else Index() for value in flow.parameters}
    lines = iter(ttir.lines_of(text, READ_FROM_TEXT))
    products = ttir.places(text, ttir.lines_of(text, ["arith.muli"]))

    def index(value: Value) -> Index:
        if value in flow.counters:
            bounds = list(map(index, flow.counters[value]))
            most = max(bound.most for bound in bounds)
            return constant(most) if all(bound.fixed for bound in bounds) else source(value, most)
        # What a loop or a branch hands on is taken to be like its first value.
        first = flow.first_source(value)
        return known.get(value) or (constant(0) if first is None else index(first))

    for op in flow.ops:
        line = next(lines).partition(" = ")[2] if op.name in READ_FROM_TEXT else ""
        file, number, _ = next(products) if op.name == "arith.muli" else ("", 0, 0)
        bits = re.search(r"\bi(\d+)|(?<=x)i(\d+)", flow.types[op.results[0]]) if op.results else None
        width = int(bits[1] or bits[2]) if bits else 0
        if op.name in OPERATIONS:
            left, right = map(index, op.operands[-2:])
            site = Site(file, number, number, "product")
            known[op.results[0]] = combine(OPERATIONS[op.name], left, right, width, lambda: site)  # noqa: B023
        elif op.name in KEEPING:
            known[op.results[0]] = index(op.operands[0])
        elif op.name == "tt.load" and width:
            known[op.results[0]] = source(op.results[0], min(2**width, INT32_MAX))
        elif line:
            known[op.results[0]] = _literal(op.name, line)
    return [index(op.operands[0]) for op in flow.ops if op.name in MASK_POSITION]


def _literal(name: str, line: str) -> Index:
    if name.startswith("tt.get_"):
        own = program_id("xyz".index(line.split()[1]))
        return own if name == "tt.get_program_id" else Index(own.most)
    number = re.search(r"(?:end = |dense<|constant )(-?\d+)\b", line)
    return constant(int(number[1]) if number else 0)
