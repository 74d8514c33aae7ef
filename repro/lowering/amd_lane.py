"""Follows AMD's assembly for the gfx9 family, each lane as if it were the only live one of its wave.

Comparisons set this lane's bit of a mask, and vector instructions do nothing while its bit of `exec` is
clear.
"""

import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

from .assembly import Instruction, Listing, Walker, known
from .memory import Run
from .scalars import (
    UnreadableError,
    compare,
    decode,
    encode,
    join,
    keeping_nan,
    signed,
    skipping_nan,
    split,
    unordered,
)

WAVE = 64
KERNEL_ARGUMENTS = 0
"""Their address. No buffer is near it."""

# By opcode without its unit and its type: `v_lshl_add_u64` is `lshl_add`.
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "subrev": lambda a, b: b - a,
    "and": operator.and_,
    "andn2": lambda a, b: a & ~b,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
    "mul": operator.mul,
    "mul_lo": operator.mul,
    "mul_hi": lambda a, b: a * b >> 32,
    "lshl": operator.lshift,
    "lshr": operator.rshift,
    "ashr": operator.rshift,
    "lshlrev": lambda by, a: a << by,
    "lshrrev": lambda by, a: a >> by,
    "ashrrev": lambda by, a: a >> by,
    "lshl_or": lambda a, by, b: a << by | b,
    "lshl_add": lambda a, by, b: (a << by) + b,
    "add_lshl": lambda a, b, by: (a + b) << by,
    "and_or": lambda a, b, c: a & b | c,
    "bfrev": lambda a: int(f"{a:032b}"[::-1], 2),
    "max": skipping_nan(max),
    "min": skipping_nan(min),
    "maximum3": lambda *three: reduce(keeping_nan(max), three),
    "minimum3": lambda *three: reduce(keeping_nan(min), three),
    "med3": lambda *three: _median(*three),
    "mov": lambda a: a,
    "movk": lambda a: signed(a, 16),
    "readfirstlane": lambda a: a,
}
SIZES = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}
WAITS = ("s_waitcnt", "s_nop", "s_barrier")
# The hardware fills the first scalar registers with those of these that the kernel asks for.
USER_REGISTERS = {"private_segment_buffer": 4, "dispatch_ptr": 2, "queue_ptr": 2}


def follow_amdgcn(assembly: str, run: Run) -> None:
    """Evaluates the first program of a kernel that was compiled for one wave."""
    text = re.sub(r";.*", "", assembly)
    settings = {name: int(value) for name, value in re.findall(r"\.amdhsa_user_sgpr_(\w+) (\d+)", text)}
    listing = Listing.of(text.partition(".amdhsa_kernel")[0].splitlines())
    for lane in range(WAVE):
        _Lane(listing, run, lane, settings).follow()


class _Lane(Walker):
    def __init__(self, listing: Listing, run: Run, lane: int, settings: dict[str, int]) -> None:
        super().__init__(listing)
        self.run = run
        self.bit = 1 << lane
        self.kernel_arguments = _kernel_arguments(run)
        self.registers["v0"] = lane
        self._write("exec", self.bit)

        first = sum(size * settings.get(name, 0) for name, size in USER_REGISTERS.items())
        self._write(f"s[{first}:{first + 1}]", KERNEL_ARGUMENTS)
        count, preloaded = settings["count"], settings.get("kernarg_preload_length", 0)
        for word in range(preloaded):
            self.registers[f"s{count - preloaded + word}"] = self.kernel_arguments.get(word)
        self.registers[f"s{count}"] = 0  # The program's id.
        if preloaded and listing.instructions[0].opcode == "s_trap":
            self.position = 1  # Only firmware that can't preload arguments enters at this trap.

    @property
    def _live(self) -> bool:
        return bool(known(self._read("exec")) & self.bit)

    def execute(self, instruction: Instruction) -> None:
        unit, _, name = re.sub(r"_e(32|64)$", "", instruction.opcode).partition("_")
        if instruction.opcode in WAITS:
            return
        if unit == "s":
            self._scalar(name, instruction.operands)
        elif unit == "v":
            self._vector(name, instruction.operands)
        elif self._live:
            self._access(unit, name, instruction.operands)
        else:
            self.run.guards.add("exec mask")

    def _scalar(self, name: str, operands: list[str]) -> None:
        if name == "endpgm":
            self.stop()
        elif "branch" in name:
            if {"branch": True, "cbranch_execz": not self._live, "cbranch_execnz": self._live}[name]:
                self.jump(operands[0])
            if name == "cbranch_execz" and not self._live:
                self.run.guards.add("exec mask")
        elif name.startswith("load_dword"):
            self._load_scalars(*operands)
        elif "_saveexec" in name:
            saved = self._read("exec")
            self._arithmetic(name.replace("_saveexec", ""), ["exec", operands[1], "exec"])
            self._write(operands[0], saved)
        elif name in ("add_u32", "addc_u32"):
            carry = self.registers.get("scc") if name == "addc_u32" else 0
            total = known(self._read(operands[1])) + known(self._read(operands[2])) + known(carry)
            self._write(operands[0], total)
            self.registers["scc"] = total >> 32
        else:
            self._arithmetic(name, operands)

    def _load_scalars(self, destination: str, base: str, offset: str) -> None:
        start, registers = known(self._read(base)), _registers(destination)
        for word, register in enumerate(registers, known(self._read(offset)) // 4):
            from_arguments = start == KERNEL_ARGUMENTS
            self.registers[register] = (
                self.kernel_arguments.get(word) if from_arguments else self.run.read(start + 4 * word, 4)
            )

    def _vector(self, name: str, operands: list[str]) -> None:
        if name.startswith("cmp_"):
            _, relation, type_ = name.split("_")
            values = self._values(operands[1:], type_)
            holds = None if values is None else self.bit * _holds(relation, *values)
            self._write(operands[0], holds if self._live else 0)
        elif not self._live:
            return
        elif name == "cndmask_b32":
            mask = self._read(operands[3])
            self._write(
                operands[0], None if mask is None else self._read(operands[2 if mask & self.bit else 1])
            )
        elif name in ("cvt_f32_i32", "cvt_f32_u32"):
            values = self._values(operands[1:], name[-3:])
            self._write(operands[0], None if values is None else encode(values[0], "f", 32))
        else:
            self._arithmetic(name, operands)

    def _arithmetic(self, name: str, operands: list[str]) -> None:
        name, _, type_ = name.rpartition("_")
        operation, values = ARITHMETIC[name], self._values(operands[1:], type_)
        self._write(
            operands[0], None if values is None else encode(operation(*values), type_[0], int(type_[1:]))
        )

    def _values(self, operands: list[str], type_: str) -> list[Any] | None:
        """Returns the operands' values, or None if one of them is undefined."""
        kind, bits = type_[0], int(type_[1:])
        raw = [self._read(operand, bits) for operand in operands]
        values = [decode(value, kind, bits) for value in raw if value is not None]
        return values if len(values) == len(raw) else None

    def _access(self, unit: str, name: str, operands: list[str]) -> None:
        action, _, what = name.partition("_")
        returns = action == "load" or (action == "atomic" and bool({"sc0", "glc"} & set(operands)))
        size = {"add": 4}[what] if action == "atomic" else SIZES[re.sub(r"^(u|s(?!h))", "", what)]
        offset = sum(int(word.removeprefix("offset:"), 0) for word in operands if word.startswith("offset:"))
        data, address = {"global": self._global, "buffer": self._buffer}[unit](
            action, returns, operands, offset
        )
        if address is None:
            self.run.guards.add("range check")
            value = 0 if action == "load" else None
        elif action == "load":
            value = self.run.read(address, size)
            if value is not None and what in ("sbyte", "sshort"):
                value = signed(value, 8 * size)
        elif action == "atomic":
            value = self.run.add(address, "u", 32, self._read(data))
        else:
            for word, register in enumerate(_registers(data)):
                self.run.write(address + 4 * word, min(size, 4), self.registers.get(register))
        if returns:
            self._write(operands[0], value)

    def _global(self, action: str, returns: bool, operands: list[str], offset: int) -> tuple[str, int | None]:
        """The operands are: a result if there is one, the address, data unless it is a load, and a base."""
        address, *rest = operands[returns:]
        base = rest[action != "load"]
        return rest[0], known(self._read(address)) + (
            0 if base == "off" else known(self._read(base))
        ) + offset

    def _buffer(self, action: str, returns: bool, operands: list[str], offset: int) -> tuple[str, int | None]:
        """No address if the offset is past the descriptor's size: a load gives zero, a store is dropped."""
        data, lane_offset, descriptor, scalar_offset = operands[:4]
        low, high, size, _ = (known(self.registers.get(register)) for register in _registers(descriptor))
        offset += known(self._read(lane_offset)) if "offen" in operands else 0
        if high >> 16 or offset >> 32 or self._read(scalar_offset) or "idxen" in operands:
            raise UnreadableError("the range check of a buffer with a stride or a scalar offset")
        return data, (high << 32) + low + offset if offset < size else None

    def _read(self, operand: str, bits: int = 32) -> int | None:
        if re.fullmatch(r"-?\d+\.\d+", operand):
            return encode(float(operand), "f", bits)
        if re.fullmatch(r"-?(\d+|0x\w+)", operand):
            return encode(int(operand, 0), "u", bits)
        return join([self.registers.get(register) for register in _registers(operand)], 32)

    def _write(self, operand: str, value: int | None) -> None:
        registers = _registers(operand)
        self.registers.update(zip(registers, split(value, len(registers), 32), strict=True))


def _registers(operand: str) -> list[str]:
    if operand in ("vcc", "exec"):
        return [f"{operand}_lo", f"{operand}_hi"]
    if several := re.fullmatch(r"([sv])\[(\d+):(\d+)\]", operand):
        return [f"{several[1]}{number}" for number in range(int(several[2]), int(several[3]) + 1)]
    if not re.fullmatch(r"[sv]\d+|(vcc|exec)_(lo|hi)", operand):
        raise ValueError(f"{operand} is no register")
    return [operand]


def _kernel_arguments(run: Run) -> dict[int, int | None]:
    """By the number of each 32-bit word. An argument is aligned to its size."""
    words: dict[int, int | None] = {}
    position = 0
    for value, size in run.parameters():
        position += -position % (size // 4)
        words.update(enumerate(split(value, size // 4, 32), position))
        position += size // 4
    return words


def _median(a: float, b: float, c: float) -> Any:
    """Returns the median. Given a NaN, the instruction returns the least of the numbers."""
    least = skipping_nan(min)
    return least(least(a, b), c) if unordered(a, b) or unordered(b, c) else sorted((a, b, c))[1]


def _holds(relation: str, a: float, b: float) -> bool:
    if relation in ("o", "u"):
        return unordered(a, b) == (relation == "u")
    if relation.startswith("n") and relation != "ne":  # `nlt` is "not less than", so a NaN passes it.
        return not _holds(relation[1:], a, b)
    return compare("ne" if relation == "lg" else relation, a, b, on_nan=False)
