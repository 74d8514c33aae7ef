"""Data flow in a TTIR module: which argument a pointer came from, and what an undefined lane can reach."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Value = int

# Where the mask is among each access's operands. The pointer is always first.
MASK_POSITION = {
    "tt.load": 1,
    "tt.atomic_load": 1,
    "tt.store": 2,
    "tt.atomic_store": 2,
    "tt.atomic_rmw": 2,
    "tt.atomic_cas": 3,  # It has none.
}
READS = ("tt.load", "tt.atomic_load")
LANE_BY_LANE = (
    *("arith.", "math.", "tt.addptr", "tt.bitcast", "tt.clampf", "tt.extern_elementwise", "tt.fp_to_fp"),
    *("tt.int_to_ptr", "tt.load", "tt.mulhiui", "tt.precise_", "tt.ptr_to_int"),
)
REARRANGING = (
    *("arith.select", "tt.addptr", "tt.bitcast", "tt.broadcast", "tt.cat", "tt.expand_dims", "tt.gather"),
    *("tt.join", "tt.reshape", "tt.splat", "tt.split", "tt.trans", "tt.unsplat"),
)
NO_ACCESS = ("scf.", "cf.", "tt.call", "tt.return", "tt.print", "tt.ptr_to_int")


@dataclass(frozen=True)
class Op:
    name: str
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    pure: bool

    @property
    def mask(self) -> Value | None:
        position = MASK_POSITION[self.name]
        return self.operands[position] if position < len(self.operands) else None

    @property
    def leaves_lanes_undefined(self) -> bool:
        return self.name == "tt.load" and len(self.operands) == 2


class Flow:
    def __init__(self, module: Any) -> None:
        self.ops: list[Op] = []
        """An op comes after those inside it; otherwise they are in the order of the text."""
        self.types: dict[Value, str] = {}
        self.parameters: tuple[Value, ...] = ()
        self.counters: dict[Value, tuple[Value, ...]] = {}
        """Of `for` loops, each with its bounds."""
        self._users: dict[Value, list[Op]] = defaultdict(list)
        self._sources: dict[Value, list[Value]] = defaultdict(list)
        self._passed_to: dict[Value, list[Value]] = defaultdict(list)
        self._entries: dict[int, tuple[Value, ...]] = {}
        self._exits: dict[int, tuple[Value, ...]] = {}
        module.walk(self._visit)
        self.pointer_parameters = list(filter(self.is_pointer, self.parameters))
        self.while_conditions = [op.operands[0] for op in self.ops if op.name == "scf.condition"]
        self.for_bounds = [bound for op in self.ops if op.name == "scf.for" for bound in op.operands[:3]]

    def is_pointer(self, value: Value) -> bool:
        return "!tt.ptr<" in self.types[value]

    def origins(self, pointer: Value) -> tuple[int, ...]:
        """Returns which pointer parameters a pointer may come from. Empty if it may come from elsewhere."""
        roots = [value for value in _closure([pointer], self._sources) if not self._sources[value]]
        if not set(roots) <= set(self.pointer_parameters):
            return ()
        return tuple(sorted(map(self.pointer_parameters.index, roots)))

    def unguardable(self) -> Op | None:
        """Finds an op that may touch memory in a way that no guard sees."""
        for op in self.ops:
            if any("tensordesc" in self.types[value] for value in (*op.operands, *op.results)):
                return op
            known = op.name in MASK_POSITION or op.name.startswith((*REARRANGING, *NO_ACCESS))
            if not known and (any(map(self.is_pointer, op.operands)) or (op.operands and not op.pure)):
                return op
        return None

    def stays_masked(self, load: Op) -> bool:
        """Whether a load's own mask drops its undefined lanes again, so that no poison can matter."""
        waiting, seen = list(load.results), set()
        while waiting:
            value = waiting.pop()
            for user in self._users[value]:
                if user in seen or _drops(user, value, load.mask):
                    continue
                if not user.name.startswith(LANE_BY_LANE):
                    return False
                seen.add(user)
                waiting += user.results
        return True

    def reach(self, *values: Value) -> set[Value]:
        """Returns every value that these may affect, other than through memory."""
        return _closure(values, self._passed_to)

    def deciding(self) -> set[Value]:
        """The values that say which accesses are made: pointers, masks, conditions and loop bounds."""
        values = {*self.while_conditions, *self.for_bounds}
        for op in self.ops:
            if op.name in MASK_POSITION:
                values |= {op.operands[0], op.operands[0] if op.mask is None else op.mask}
            elif op.name.startswith(("scf.if", "cf.", "tt.call")):
                values |= set(op.operands)
        return values

    def is_used(self, op: Op) -> bool:
        return any(self._users[result] for result in op.results)

    def first_source(self, value: Value) -> Value | None:
        return next(iter(self._sources[value]), None)

    def _visit(self, raw: Any) -> None:
        operands = self._values(raw.get_operand(index) for index in range(raw.get_num_operands()))
        results = self._values(raw.get_result(index) for index in range(raw.get_num_results()))
        op = Op(raw.get_name(), operands, results, pure=raw.get_bool_attr("pure") is not False)
        self.ops.append(op)
        for operand in operands:
            self._users[operand].append(op)
            self._passed_to[operand] += results
        if block := raw.get_block():
            region = block.get_parent().id()
            if region not in self._entries:
                self._entries[region] = self._values(
                    map(block.get_argument, range(block.get_num_arguments()))
                )
            self._exits[region] = operands
        regions = [raw.get_region(index).id() for index in range(raw.get_num_regions())]
        if op.name == "tt.func" and raw.get_str_attr("sym_visibility") in (None, "public"):
            self.parameters = self._entries[regions[0]]
        self._link(op, regions)

    def _link(self, op: Op, regions: list[int]) -> None:
        entries = [self._entries.get(region, ()) for region in regions]
        exits = [self._exits.get(region, ()) for region in regions]
        if op.name == "scf.for":  # Three bounds and the counter come before what is carried.
            self.counters[entries[0][0]] = op.operands[:3]
            self._pass([op.operands[3:], exits[0]], [entries[0][1:], op.results])
        elif op.name == "scf.if":
            self._pass(exits, [op.results])
        elif op.name == "scf.while":  # The condition comes before what is carried.
            self._pass([op.operands, exits[1]], [entries[0]])
            self._pass([exits[0][1:]], [entries[1], op.results])
        elif op.name.startswith(REARRANGING):
            for result in op.results:
                self._sources[result] += filter(self.is_pointer, op.operands)

    def _pass(self, senders: list[tuple[Value, ...]], receivers: list[tuple[Value, ...]]) -> None:
        for sent in senders:
            for received in receivers:
                for source, target in zip(sent, received, strict=False):
                    self._sources[target].append(source)
                    self._passed_to[source].append(target)

    def _values(self, raw_values: Iterable[Any]) -> tuple[Value, ...]:
        values = []
        for raw in raw_values:
            values.append(value := raw.id())
            if value not in self.types:
                self.types[value] = str(raw.get_type())
        return tuple(values)


def _drops(user: Op, value: Value, mask: Value | None) -> bool:
    if user.name == "arith.select":
        return user.operands[0] == mask and user.operands[2] != value
    return user.name == "tt.store" and user.mask == mask


def _closure(start: Iterable[Value], edges: dict[Value, list[Value]]) -> set[Value]:
    found = set(start)
    waiting = list(found)
    while waiting:
        fresh = set(edges[waiting.pop()]) - found
        found |= fresh
        waiting += fresh
    return found
