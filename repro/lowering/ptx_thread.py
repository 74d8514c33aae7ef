"""Follows PTX one thread at a time. Shuffles and shared memory, which join threads, are beyond it."""

import operator
import re
from collections.abc import Callable
from typing import Any

from .assembly import Instruction, Listing, Walker, known
from .memory import Run
from .scalars import (
    RELATIONS,
    UnreadableError,
    compare,
    decode,
    encode,
    join,
    keeping_nan,
    skipping_nan,
    split,
    unordered,
    unsigned,
)

WARP = 32

# By opcode, with its type only where that changes the rule.
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "neg": operator.neg,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "mul.lo": operator.mul,
    "mul.wide": operator.mul,
    "mad.lo": lambda a, b, c: a * b + c,
    "mad.wide": lambda a, b, c: a * b + c,
    "shl": lambda a, by: a << min(by, 64),
    "shr": operator.rshift,
    "bfe.u32": lambda a, start, length: unsigned(a >> start, length),
    "max": skipping_nan(max),
    "min": skipping_nan(min),
    "max.NaN": keeping_nan(max),
    "min.NaN": keeping_nan(min),
}


def follow_ptx(ptx: str, run: Run) -> None:
    """Evaluates the first program of a kernel that was compiled for one warp."""
    body = re.sub(r"//.*", "", ptx).partition(".entry")[2].partition("{")[2].partition(".section")[0]
    body = re.sub(r"(?m)^\s*(\.(loc|file)\b.*|[{}]\s*)$", "", body)
    listing = Listing.of(re.sub(r"(?m)^\s*([\w$]+:)\s*$", r"\1;", body).split(";"))
    for thread in range(WARP):
        _Thread(listing, run, thread).follow()


class _Thread(Walker):
    def __init__(self, listing: Listing, run: Run, thread: int) -> None:
        super().__init__(listing)
        self.run = run
        self.thread = thread
        self.registers.update({"%tid.x": thread, "%laneid": thread, "%ctaid.x": 0})

    def execute(self, instruction: Instruction) -> None:
        words, operands = instruction.opcode.split("."), instruction.operands
        if instruction.guard and not known(self._read(instruction.guard)) & 1:
            if "global" in words:
                self.run.guards.add("predicate")
        elif words[0] in ("bra", "ret", "exit", "trap", "call", "bar"):
            self._steer(words[0], operands)
        elif words[0] in ("ld", "st", "atom"):
            self._access(words, operands)
        else:
            self._write(operands[0], self._compute(words, operands[1:]), _type(words[-1])[1])

    def _steer(self, name: str, operands: list[str]) -> None:
        if name == "bra":
            self.jump(operands[0])
        elif name == "call" and operands[0] != "__assertfail":
            raise UnreadableError(f"a call of {operands[0]}")
        elif name != "bar":
            if name in ("call", "trap"):
                self.run.trapped.add(self.thread)
            self.stop()

    def _compute(self, words: list[str], sources: list[str]) -> int | None:
        kind, bits = _type(words[-1])
        raw = [self._read(source, bits) for source in sources]
        if words[0] in ("mov", "cvta"):
            return raw[0]
        if words[0] == "selp":
            return None if raw[2] is None else raw[0 if raw[2] & 1 else 1]
        result_bits = 2 * bits if "wide" in words else bits
        widths = [bits, bits, result_bits]
        values = [decode(value, kind, widths[place]) for place, value in enumerate(raw) if value is not None]
        defined = len(values) == len(raw)
        if words[0] == "setp":
            (relation,) = words[1:-1]
            return _holds(relation, *values) if defined else None
        if words[0] == "cvt":
            if words[1:-2] not in ([], ["rn"]):
                raise ValueError("another rounding")
            return encode(values[0], *_type(words[-2])) if defined else None
        operation = ARITHMETIC.get(".".join(words)) or ARITHMETIC[".".join(words[:-1])]
        return encode(operation(*values), kind, result_bits) if defined else None

    def _access(self, words: list[str], operands: list[str]) -> None:
        kind, bits = _type(words[-1])
        if "param" in words:
            if words[0] == "ld":  # A store is an argument of the call that reports a failed assertion.
                self._load_parameter(operands[0], operands[1], kind, bits)
            return
        if "global" not in words or (words[0] == "atom" and "add" not in words):
            raise ValueError("another address space, or another atomic")
        place, value = (operands[0], operands[1]) if words[0] == "st" else (operands[1], operands[0])
        address = self._address(place)
        if words[0] == "atom":
            self._write(value, self.run.add(address, kind, bits, self._read(operands[2])), bits)
            return
        for number, register in enumerate(_members(value)):
            at = None if address is None else address + number * bits // 8
            if words[0] == "st":
                self.run.write(at, bits // 8, self._read(register))
            else:
                self._load(register, self.run.read(at, bits // 8), kind, bits)

    def _load_parameter(self, register: str, place: str, kind: str, bits: int) -> None:
        parameters = self.run.parameters()
        number = int(place.strip("[ ]").rpartition("_")[2])
        # Triton adds parameters of its own after the kernel's.
        self._load(register, parameters[number][0] if number < len(parameters) else None, kind, bits)

    def _load(self, register: str, raw: int | None, kind: str, bits: int) -> None:
        """A signed load fills a wider register with its sign."""
        self.registers[register] = decode(raw, kind, bits) if raw is not None and kind == "s" else raw

    def _address(self, operand: str) -> int | None:
        base, _, offset = operand.strip("[ ]").partition("+")
        address = self._read(base.strip())
        return None if address is None else decode(address, "s", 64) + int(offset.strip() or "0", 0)

    def _read(self, operand: str, bits: int = 0) -> int | None:
        if operand.startswith("{"):
            members = _members(operand)
            return join([self._read(member) for member in members], bits // len(members))
        if operand.startswith("!"):
            return 1 ^ known(self._read(operand[1:]))
        if re.match(r"0[fd]", operand):
            return int(operand[2:], 16)
        if re.match(r"-?\d", operand):
            return int(operand.rstrip("U"), 0)
        if re.fullmatch(r"%[a-z_]+(\.[xyz])?", operand):
            return self.registers[
                operand
            ]  # One that the hardware fills is not undefined, only unknown to us.
        return self.registers.get(operand)

    def _write(self, operand: str, value: int | None, bits: int) -> None:
        if operand.startswith("{"):
            members = _members(operand)
            self.registers.update(zip(members, split(value, len(members), bits // len(members)), strict=True))
        else:
            self.registers[operand] = value


def _members(operand: str) -> list[str]:
    return [member.strip() for member in operand.strip("{}").split(",")]


def _type(word: str) -> tuple[str, int]:
    return ("u", 1) if word == "pred" else (word[0], int(word[1:]))


def _holds(relation: str, a: float, b: float) -> bool:
    if relation in ("nan", "num"):
        return unordered(a, b) == (relation == "nan")
    if relation in RELATIONS:
        return compare(relation, a, b, on_nan=False)
    return compare(relation.removesuffix("u"), a, b, on_nan=True)
