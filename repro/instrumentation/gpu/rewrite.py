"""Puts guards into TTIR. Python has no way to edit a module, so this edits its text, one op to a line.

The variant keeps the kernel's signature, and so its launcher. The table's address travels in place of the
first pointer argument, and that argument travels in the table.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum

from .flow import MASK_POSITION, READS

NO_STRAY = 2**63 - 1
VALUE = re.compile(r"%[\w$.#-]+")
OP = re.compile(r"\s*(?:(?P<result>%\S+) = )?(?P<name>[a-z_]+\.[\w.]+)")
TABLE = "%oddlane_table"
POINTER = "!tt.ptr<i64>"


class Header(IntEnum):
    """The table's first words. One `Entry` for each access follows, and then lists of ranges."""

    FIRST_POINTER = 0
    MUTE = 1
    """Not zero while assertions are off."""
    SPARE = 2
    """Where a stray compare-and-swap goes."""
    ROUNDS = 3
    """Counts the rounds of those `while` loops that an undefined lane could keep going."""
    MOST_ROUNDS = 4


class Entry(IntEnum):
    STRAY = 0
    """The lowest address that was out of bounds, or NO_STRAY."""
    START = 1
    """The first address allowed. For an access with several ranges, where their list starts."""
    SPAN = 2
    """How many addresses are allowed. For an access with several ranges, where their list ends."""
    POISON = 3
    NOISE = 4
    """Multiplies the lane's address, to give each lane its own poison."""


def word(access: int, field: int) -> int:
    return len(Header) + access * len(Entry) + field


@dataclass(frozen=True)
class Guard:
    """What to know of one access in order to guard it."""

    pointer_type: str
    one_range: bool
    poisoned: bool

    @property
    def shape(self) -> list[str]:
        return re.findall(r"(\d+)x", self.pointer_type.partition("!")[0])

    @property
    def lane(self) -> str:
        return str(re.findall(r"!tt\.ptr<(\w+)", self.pointer_type)[0])

    @property
    def bits(self) -> int:
        return int(re.findall(r"\d+", self.lane)[0])

    def block_of(self, lane: str) -> str:
        return _block(self.shape, lane)


def accesses(text: str) -> list[str]:
    return [line for line in text.splitlines() if (op := OP.match(line)) and op["name"] in MASK_POSITION]


def rewrite(text: str, guards: Sequence[Guard], bounded_loops: Collection[int]) -> str:
    """`guards` are in the order of `accesses`. `bounded_loops` count the `while` loops in the same way."""
    code = _Code()
    waiting = iter(enumerate(guards))
    loops = 0
    for line in text.splitlines():
        op = OP.match(line)
        name = op["name"] if op else ""
        if op and name in MASK_POSITION:
            _Access(code, op, *next(waiting)).guard()
        elif name == "scf.condition":
            code.lines.append(_bounded(code, line) if loops in bounded_loops else line)
            loops += 1
        elif name in EDITS:
            EDITS[name](code, line)
        elif name not in ("tt.print", "llvm.intr.assume"):  # A poison may break what the kernel assumes.
            code.lines.append(line)
    return "\n".join(code.lines)


def _block(shape: Sequence[str], lane: str) -> str:
    return f"tensor<{'x'.join([*shape, lane])}>" if shape else lane


class _Code:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names = 0

    def name(self) -> str:
        self._names += 1
        return f"%oddlane_{self._names}"

    def emit(self, op: str) -> str:
        name = self.name()
        self.lines.append(f"{name} = {op}")
        return name

    def constant(self, number: int, lane: str = "i64") -> str:
        return self.emit(f"arith.constant {number} : {lane}")

    def splat(self, scalar: str, lane: str, shape: Sequence[str]) -> str:
        return self.emit(f"tt.splat {scalar} : {lane} -> {_block(shape, lane)}") if shape else scalar

    def address(self, index: int | str) -> str:
        offset = self.constant(index) if isinstance(index, int) else index
        return self.emit(f"tt.addptr {TABLE}, {offset} : {POINTER}, i64")

    def read(self, index: int | str) -> str:
        return self.emit(f"tt.load {self.address(index)} : {POINTER}")

    def atomic(self, kind: str, index: int, value: str, mask: str) -> str:
        operands = f"{self.address(index)}, {value}, {mask}"
        return self.emit(f"tt.atomic_rmw {kind}, relaxed, gpu, {operands} : ({POINTER}, i64, i1) -> i64")

    def least(self, values: str, shape: list[str]) -> str:
        while shape:
            left, right, less = self.name(), self.name(), self.name()
            values = self.emit(
                f'"tt.reduce"({values}) <{{axis = {len(shape) - 1} : i32}}> ({{\n'
                f"^bb0({left}: i64, {right}: i64):\n"
                f"{less} = arith.minsi {left}, {right} : i64\n"
                f"tt.reduce.return {less} : i64\n"
                f"}}) : ({_block(shape, 'i64')}) -> {_block(shape[:-1], 'i64')}"
            )
            shape = shape[:-1]
        return values


class _Access:
    def __init__(self, code: _Code, op: re.Match[str], number: int, guard: Guard) -> None:
        self.code, self.number, self.about = code, number, guard
        self.result, self.name = op["result"], op["name"]
        self.line = op.string
        found = list(VALUE.finditer(self.line, op.end()))
        self.operands = [operand[0] for operand in found]
        self.before = self.line[op.start("name") : found[0].start()]
        self.after = self.line[found[-1].end() :]
        self.flags, self.words = guard.block_of("i1"), guard.block_of("i64")
        self.lanes = guard.block_of(guard.lane)

    def guard(self) -> None:
        emit, position = self.code.emit, MASK_POSITION[self.name]
        address = emit(f"tt.ptr_to_int {self.operands[0]} : {self.about.pointer_type} -> {self.words}")
        active = self.operands[position] if position < len(self.operands) else self._all(1, "i1")
        allowed = emit(f"arith.andi {active}, {self._inside(address)} : {self.flags}")
        self._note_strays(address, emit(f"arith.xori {active}, {allowed} : {self.flags}"))
        if self.name == "tt.atomic_cas":
            self._compare_and_swap(allowed)
        elif self.name in READS:
            self._load(address, active, allowed)
        else:
            access = self._with([*self.operands[:position], allowed])
            self.code.lines.append(f"{self.result} = {access}" if self.result else access)

    def _load(self, address: str, active: str, allowed: str) -> None:
        other = self.operands[2:] or [self._from_bits(self._all(0, f"i{self.about.bits}"))]
        if self.name == "tt.load":
            load = self._with([self.operands[0], allowed, *other])
        else:
            self.after = f" : ({self.about.pointer_type}, {self.flags}) -> {self.lanes}"
            load = self._with([self.operands[0], allowed])
        if self.about.poisoned:
            self._choose(active, self.code.emit(load), self._poison(address))
        else:
            self.code.lines.append(f"{self.result} = {load}")

    def _compare_and_swap(self, allowed: str) -> None:
        """It takes no mask, so stray lanes go to a spare word. They seem to succeed, or a lock would spin."""
        pointer, expected, value = self.operands
        scalar = f"!tt.ptr<{self.about.lane}>"
        spare = self.code.emit(f"tt.bitcast {self.code.address(Header.SPARE)} : {POINTER} -> {scalar}")
        spare = self.code.splat(spare, scalar, self.about.shape)
        safe = self.code.emit(self._select(allowed, pointer, spare, self.about.pointer_type))
        self._choose(allowed, self.code.emit(self._with([safe, expected, value])), expected)

    def _inside(self, address: str) -> str:
        start, span = (self.code.read(word(self.number, field)) for field in (Entry.START, Entry.SPAN))
        if self.about.one_range:
            return self._within(address, start, span)
        code = self.code
        index, so_far = code.name(), code.name()
        step, none = code.constant(2), self._all(0, "i1")
        carried = f"iter_args({so_far} = {none}) -> ({self.flags})"
        inside = code.emit(f"scf.for {index} = {start} to {span} step {step} {carried} : i64 {{")
        following = code.emit(f"arith.addi {index}, {code.constant(1)} : i64")
        within = self._within(address, code.read(index), code.read(following))
        either = code.emit(f"arith.ori {so_far}, {within} : {self.flags}")
        code.lines += [f"scf.yield {either} : {self.flags}", "}"]
        return inside

    def _within(self, address: str, start: str, span: str) -> str:
        offset = self.code.emit(f"arith.subi {address}, {self._splat(start)} : {self.words}")
        return self.code.emit(f"arith.cmpi ult, {offset}, {self._splat(span)} : {self.words}")

    def _note_strays(self, address: str, stray: str) -> None:
        code = self.code
        strays = code.emit(self._select(stray, address, self._all(NO_STRAY, "i64"), self.words))
        lowest = code.least(strays, self.about.shape)
        any_stray = code.emit(f"arith.cmpi ne, {lowest}, {code.constant(NO_STRAY)} : i64")
        code.atomic("min", word(self.number, Entry.STRAY), lowest, any_stray)

    def _poison(self, address: str) -> str:
        emit = self.code.emit
        bits = self._splat(self.code.read(word(self.number, Entry.POISON)))
        if self.about.lane.startswith("i"):
            factor = self._splat(self.code.read(word(self.number, Entry.NOISE)))
            mixed = emit(f"arith.muli {address}, {factor} : {self.words}")
            noise = emit(f"arith.shrui {mixed}, {self._all(29, 'i64')} : {self.words}")
            bits = emit(f"arith.addi {bits}, {noise} : {self.words}")
        if self.about.bits < 64:
            bits = emit(f"arith.trunci {bits} : {self.words} to {self.about.block_of(f'i{self.about.bits}')}")
        return self._from_bits(bits)

    def _from_bits(self, bits: str) -> str:
        return self.code.emit(
            f"tt.bitcast {bits} : {self.about.block_of(f'i{self.about.bits}')} -> {self.lanes}"
        )

    def _choose(self, flags: str, chosen: str, otherwise: str) -> None:
        self.code.lines.append(f"{self.result} = {self._select(flags, chosen, otherwise, self.lanes)}")

    def _select(self, flags: str, chosen: str, otherwise: str, block: str) -> str:
        return f"arith.select {flags}, {chosen}, {otherwise} : {self.flags}, {block}"

    def _with(self, operands: list[str]) -> str:
        return self.before + ", ".join(operands) + self.after

    def _splat(self, scalar: str) -> str:
        return self.code.splat(scalar, "i64", self.about.shape)

    def _all(self, number: int, lane: str) -> str:
        return self.code.splat(self.code.constant(number, lane), lane, self.about.shape)


def _function(code: _Code, line: str) -> None:
    if "tt.func private" in line:  # A `noinline` helper gets the table as one more parameter.
        code.lines.append(_with_first(line, r'@(?:"[^"]*"|[\w$.]+)\(', f"{TABLE}: {POINTER}"))
        return
    name, pointer = re.findall(rf"({VALUE.pattern}): (!tt\.ptr<\w+>)", line)[0]
    code.lines.append(line.replace(f"{name}: ", "%oddlane_carrier: ", 1))
    code.lines.append(f"{TABLE} = tt.bitcast %oddlane_carrier : {pointer} -> {POINTER}")
    code.lines.append(f"{name} = tt.int_to_ptr {code.read(Header.FIRST_POINTER)} : i64 -> {pointer}")


def _call(code: _Code, line: str) -> None:
    line = _with_first(line, r'@(?:"[^"]*"|[\w$.]+)\(', TABLE)
    code.lines.append(_with_first(line, r"\) : \(", POINTER))


def _with_first(line: str, opening: str, item: str) -> str:
    return re.sub(rf"({opening})(\)?)", lambda found: found[1] + item + (found[2] or ", "), line, count=1)


def _assertion(code: _Code, line: str) -> None:
    condition = VALUE.findall(line)[0]
    shape = re.findall(r"\d+(?=x)", line.rpartition(" : ")[2])
    mute = code.emit(f"arith.cmpi ne, {code.read(Header.MUTE)}, {code.constant(0)} : i64")
    holds = code.emit(f"arith.ori {condition}, {code.splat(mute, 'i1', shape)} : {_block(shape, 'i1')}")
    code.lines.append(line.replace(condition, holds, 1))


def _bounded(code: _Code, line: str) -> str:
    condition = VALUE.findall(line)[0]
    rounds = code.atomic("add", Header.ROUNDS, code.constant(1), code.constant(1, "i1"))
    may_go_on = code.emit(f"arith.cmpi slt, {rounds}, {code.read(Header.MOST_ROUNDS)} : i64")
    return line.replace(condition, code.emit(f"arith.andi {condition}, {may_go_on} : i1"), 1)


EDITS = {"tt.func": _function, "tt.call": _call, "tt.assert": _assertion}
