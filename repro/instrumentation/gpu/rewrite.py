"""Puts guards into TTIR. Python has no way to edit a module, so this edits its text, one op to a line.

The variant keeps the kernel's signature, and so its launcher. The table's address travels in place of the
first pointer argument, and that argument travels in the table.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..marks import UNWRITTEN
from .code import POINTER, TABLE, Code, block
from .flow import MASK_POSITION, READS
from .table import EQUAL, NOTE_CELL, NOTHING, PLAIN, TAG_ACCESS, TAG_PROGRAM, Entry, Header, word
from .ttir import OP

VALUE = re.compile(r"%[\w$.#-]+")
PROGRAM = "%oddlane_program"
"""Its number in the whole grid."""
HASH_FACTOR = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class Guard:
    """What must be known of one access in order to guard it."""

    pointer_type: str
    one_range: bool = False
    poisoned: bool = False
    shadowed: bool = False
    """It reads and leaves tags."""
    marks_poisoned: bool = False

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
        return block(self.shape, lane)


def rewrite(text: str, guards: Sequence[Guard], bounded_loops: Collection[int]) -> str:
    """`guards` are in the order of the accesses. `bounded_loops` count the `while` loops in the same way."""
    code = Code()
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


class _Access:
    def __init__(self, code: Code, op: re.Match[str], number: int, guard: Guard) -> None:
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
        inside, shift = self._inside(address)
        allowed = self._both(active, inside)
        self._note_strays(address, emit(f"arith.xori {active}, {allowed} : {self.flags}"))
        self.operands[0] = emit(
            f"tt.addptr {self.operands[0]}, {shift} : {self.about.pointer_type}, {self.words}"
        )
        tags = self._follow(address, allowed) if self.about.shadowed else None
        if self.name == "tt.atomic_cas":
            self._compare_and_swap(allowed)
        elif self.name in READS:
            self._load(address, active, allowed, tags)
        else:
            access = self._with([*self.operands[:position], allowed])
            self.code.lines.append(f"{self.result} = {access}" if self.result else access)

    def _follow(self, address: str, allowed: str) -> str:
        """Emits code that reads a cell's mark or tag, notes it if it matters, and leaves its own tag."""
        code, op, test = self.code, self._operation, self._test
        zero, pointers = self._all(0, "i64"), self.about.block_of(POINTER)
        shadow = self._entry(Entry.SHADOW)
        offset = op("subi", address, self._splat(self._entry(Entry.START)))
        cell = op("shrui", offset, self._all((self.about.bits // 8).bit_length() - 1, "i64"))
        first = code.splat(code.emit(f"tt.int_to_ptr {shadow} : i64 -> {POINTER}"), POINTER, self.about.shape)
        places = code.emit(f"tt.addptr {first}, {cell} : {pointers}, {self.words}")
        live = self._both(allowed, test("ne", self._splat(shadow), zero))
        tags = code.emit(f"tt.load {places}, {live}, {zero} {{isVolatile = true}} : {pointers}")

        comparing, program = self._splat(code.read(Header.COMPARING)), self._splat(PROGRAM)
        plain, writes = self.name == "tt.store", self.name not in READS
        writer = op("shrui", op("andi", tags, self._all(PLAIN - 1, "i64")), self._all(TAG_PROGRAM, "i64"))
        written = test("sge", tags, self._all(PLAIN if writes and not plain else 1, "i64"))
        conflict = self._both(self._both(written, test("ne", writer, program)), test("ne", comparing, zero))
        note = op("ori", op("shli", cell, self._all(NOTE_CELL, "i64")), program)
        tag = op("shli", program, self._all(TAG_PROGRAM, "i64"))
        tag = op("ori", tag, self._all((self.number + 1) << TAG_ACCESS | PLAIN * plain, "i64"))
        if plain:
            hashed = self._hash(self.operands[1])
            equal = test("eq", op("andi", tags, self._all(2**TAG_ACCESS - 1, "i64")), hashed)
            note = op("ori", note, code.emit(self._select(equal, self._all(EQUAL, "i64"), zero, self.words)))
            tag, noted = op("ori", tag, hashed), conflict
        else:
            noted = code.emit(f"arith.ori {conflict}, {test('slt', tags, zero)} : {self.flags}")
        last = code.splat(code.address(word(self.number, Entry.CONFLICT)), POINTER, self.about.shape)
        slots = code.emit(f"tt.addptr {last}, {op('minsi', tags, zero)} : {pointers}, {self.words}")
        self._atomic("min", slots, note, noted)
        if writes:
            # A cell's tag may be handled by another thread than the cell is.
            code.lines.append("gpu.barrier")
            self._atomic("max", places, tag, self._both(live, test("eq", comparing, zero)))
            code.lines.append("gpu.barrier")
        return tags

    def _hash(self, values: str) -> str:
        integers = self.about.block_of(f"i{self.about.bits}")
        bits = self.code.emit(f"tt.bitcast {values} : {self.lanes} -> {integers}")
        if self.about.bits < 64:
            bits = self.code.emit(f"arith.extui {bits} : {integers} to {self.words}")
        mixed = self._operation("muli", bits, self._all(HASH_FACTOR, "i64"))
        return self._operation("shrui", mixed, self._all(64 - TAG_ACCESS, "i64"))

    def _load(self, address: str, active: str, allowed: str, tags: str | None) -> None:
        zeros = self._from_bits(self._all(0, f"i{self.about.bits}"))
        other = self.operands[2:] or [zeros]
        if self.name == "tt.load":
            load = self._with([self.operands[0], allowed, *other])
        else:
            self.after = f" : ({self.about.pointer_type}, {self.flags}) -> {self.lanes}"
            load = self._with([self.operands[0], allowed])
        if tags:
            unwritten = self._test("eq", tags, self._all(UNWRITTEN, "i64"))
            load = self._select(unwritten, zeros, self.code.emit(load), self.lanes)
        if tags and self.about.marks_poisoned:
            chosen = self._test("eq", tags, self._splat(self._entry(Entry.MARK)))
            poison = self._from_word(self._splat(self._entry(Entry.MARK_POISON)))
            load = self._select(chosen, poison, self.code.emit(load), self.lanes)
        if self.about.poisoned:
            self._choose(active, self.code.emit(load), self._poison(address))
        else:
            self.code.lines.append(f"{self.result} = {load}")

    def _compare_and_swap(self, allowed: str) -> None:
        """Guards a CAS, which has no mask. Stray lanes use a spare word and succeed, or a lock would spin."""
        pointer, expected, value = self.operands
        scalar = f"!tt.ptr<{self.about.lane}>"
        spare = self.code.emit(f"tt.bitcast {self.code.address(Header.SPARE)} : {POINTER} -> {scalar}")
        spare = self.code.splat(spare, scalar, self.about.shape)
        safe = self.code.emit(self._select(allowed, pointer, spare, self.about.pointer_type))
        self._choose(allowed, self.code.emit(self._with([safe, expected, value])), expected)

    def _inside(self, address: str) -> tuple[str, str]:
        """Which lanes are in bounds, and how far each is from its stand-in."""
        start, span = self._entry(Entry.START), self._entry(Entry.SPAN)
        if self.about.one_range:
            return self._within(address, start, span), self._splat(self._entry(Entry.SHIFT))
        code = self.code
        index, so_far = code.name(), code.name()
        step, none = code.constant(3), self._all(NOTHING, "i64")
        carried = f"iter_args({so_far} = {none}) -> ({self.words})"
        shift = code.emit(f"scf.for {index} = {start} to {span} step {step} {carried} : i64 {{")
        words = [code.read(code.emit(f"arith.addi {index}, {code.constant(at)} : i64")) for at in range(3)]
        within = self._within(address, *words[:2])
        found = code.emit(self._select(within, self._splat(words[2]), so_far, self.words))
        code.lines += [f"scf.yield {found} : {self.words}", "}"]
        return self._test("ne", shift, none), shift

    def _within(self, address: str, start: str, span: str) -> str:
        return self._test("ult", self._operation("subi", address, self._splat(start)), self._splat(span))

    def _note_strays(self, address: str, stray: str) -> None:
        code = self.code
        strays = code.emit(self._select(stray, address, self._all(NOTHING, "i64"), self.words))
        lowest = code.least(strays, self.about.shape)
        any_stray = code.emit(f"arith.cmpi ne, {lowest}, {code.constant(NOTHING)} : i64")
        code.atomic("min", word(self.number, Entry.STRAY), lowest, any_stray)

    def _poison(self, address: str) -> str:
        emit = self.code.emit
        bits = self._splat(self._entry(Entry.POISON))
        if self.about.lane.startswith("i"):
            factor = self._splat(self._entry(Entry.NOISE))
            mixed = emit(f"arith.muli {address}, {factor} : {self.words}")
            noise = emit(f"arith.shrui {mixed}, {self._all(29, 'i64')} : {self.words}")
            bits = emit(f"arith.addi {bits}, {noise} : {self.words}")
        return self._from_word(bits)

    def _from_word(self, bits: str) -> str:
        if self.about.bits < 64:
            bits = self.code.emit(
                f"arith.trunci {bits} : {self.words} to {self.about.block_of(f'i{self.about.bits}')}"
            )
        return self._from_bits(bits)

    def _from_bits(self, bits: str) -> str:
        return self.code.emit(
            f"tt.bitcast {bits} : {self.about.block_of(f'i{self.about.bits}')} -> {self.lanes}"
        )

    def _choose(self, flags: str, chosen: str, otherwise: str) -> None:
        self.code.lines.append(f"{self.result} = {self._select(flags, chosen, otherwise, self.lanes)}")

    def _select(self, flags: str, chosen: str, otherwise: str, block: str) -> str:
        return f"arith.select {flags}, {chosen}, {otherwise} : {self.flags}, {block}"

    def _entry(self, field: Entry) -> str:
        return self.code.read(word(self.number, field))

    def _operation(self, name: str, left: str, right: str) -> str:
        return self.code.emit(f"arith.{name} {left}, {right} : {self.words}")

    def _test(self, predicate: str, left: str, right: str) -> str:
        return self.code.emit(f"arith.cmpi {predicate}, {left}, {right} : {self.words}")

    def _both(self, left: str, right: str) -> str:
        return self.code.emit(f"arith.andi {left}, {right} : {self.flags}")

    def _atomic(self, kind: str, pointers: str, values: str, mask: str) -> None:
        types = f"({self.about.block_of(POINTER)}, {self.words}, {self.flags}) -> {self.words}"
        self.code.emit(f"tt.atomic_rmw {kind}, relaxed, gpu, {pointers}, {values}, {mask} : {types}")

    def _with(self, operands: list[str]) -> str:
        return self.before + ", ".join(operands) + self.after

    def _splat(self, scalar: str) -> str:
        return self.code.splat(scalar, "i64", self.about.shape)

    def _all(self, number: int, lane: str) -> str:
        return self.code.splat(self.code.constant(number, lane), lane, self.about.shape)


def _function(code: Code, line: str) -> None:
    if "tt.func private" in line:  # A `noinline` helper gets the table as one more parameter.
        code.lines.append(_with_first(line, r'@(?:"[^"]*"|[\w$.]+)\(', f"{TABLE}: {POINTER}"))
        return
    name, pointer = re.findall(rf"({VALUE.pattern}): (!tt\.ptr<\w+>)", line)[0]
    code.lines.append(line.replace(f"{name}: ", "%oddlane_carrier: ", 1))
    code.lines.append(f"{TABLE} = tt.bitcast %oddlane_carrier : {pointer} -> {POINTER}")
    code.lines.append(f"{name} = tt.int_to_ptr {code.read(Header.FIRST_POINTER)} : i64 -> {pointer}")
    number = code.program_id("z")
    for axis, size in (("y", Header.GRID_Y), ("x", Header.GRID_X)):
        scaled = code.emit(f"arith.muli {number}, {code.read(size)} : i64")
        number = code.emit(f"arith.addi {scaled}, {code.program_id(axis)} : i64")
    code.lines.append(f"{PROGRAM} = arith.addi {number}, {code.constant(0)} : i64")


def _grid(code: Code, line: str) -> None:
    result, _, name, axis = line.split()[:4]
    value = (
        code.program_id(axis) if name == "tt.get_program_id" else code.read(Header[f"GRID_{axis.upper()}"])
    )
    code.lines.append(f"{result} = arith.trunci {value} : i64 to i32")


def _call(code: Code, line: str) -> None:
    line = _with_first(line, r'@(?:"[^"]*"|[\w$.]+)\(', TABLE)
    code.lines.append(_with_first(line, r"\) : \(", POINTER))


def _with_first(line: str, opening: str, item: str) -> str:
    return re.sub(rf"({opening})(\)?)", lambda found: found[1] + item + (found[2] or ", "), line, count=1)


def _assertion(code: Code, line: str) -> None:
    condition = VALUE.findall(line)[0]
    shape = re.findall(r"\d+(?=x)", line.rpartition(" : ")[2])
    mute = code.emit(f"arith.cmpi ne, {code.read(Header.MUTE)}, {code.constant(0)} : i64")
    holds = code.emit(f"arith.ori {condition}, {code.splat(mute, 'i1', shape)} : {block(shape, 'i1')}")
    code.lines.append(line.replace(condition, holds, 1))


def _bounded(code: Code, line: str) -> str:
    condition = VALUE.findall(line)[0]
    rounds = code.atomic("add", Header.ROUNDS, code.constant(1), code.constant(1, "i1"))
    may_go_on = code.emit(f"arith.cmpi slt, {rounds}, {code.read(Header.MOST_ROUNDS)} : i64")
    return line.replace(condition, code.emit(f"arith.andi {condition}, {may_go_on} : i1"), 1)


EDITS = {
    "tt.func": _function,
    "tt.call": _call,
    "tt.assert": _assertion,
    "tt.get_program_id": _grid,
    "tt.get_num_programs": _grid,
}
