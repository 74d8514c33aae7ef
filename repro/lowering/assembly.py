"""What PTX and AMD's assembly have in common: instructions in a row, labels, and a program counter."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from .scalars import UnreadableError

MOST_STEPS = 20_000


@dataclass(frozen=True)
class Instruction:
    text: str
    opcode: str
    operands: list[str]
    guard: str = ""
    """In PTX, the predicate after `@`."""


@dataclass
class Listing:
    instructions: list[Instruction] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, statements: Iterable[str]) -> "Listing":
        listing = cls()
        for statement in filter(None, (" ".join(statement.split()) for statement in statements)):
            if statement.endswith(":"):
                listing.labels[statement[:-1]] = len(listing.instructions)
            elif parts := re.fullmatch(r"(?:@(\S+) )?([a-z]\S*) ?(.*)", statement):  # Else a directive.
                operands = re.findall(r"\{[^}]*\}|(?:\[[^]]*\]|[^\s,[])+", parts[3])
                listing.instructions.append(Instruction(statement, parts[2], operands, parts[1] or ""))
        return listing


class Walker:
    """One thread on its way through a listing."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.position = 0
        self.registers: dict[str, int | None] = {}

    def follow(self) -> None:
        for _ in range(MOST_STEPS):
            if self.position >= len(self.listing.instructions):
                return
            instruction = self.listing.instructions[self.position]
            self.position += 1
            try:
                self.execute(instruction)
            except (LookupError, ValueError, TypeError) as error:
                # A form of it that we don't know. That is our gap, and must not read as the compiler's fault.
                raise UnreadableError(f"`{instruction.text}`") from error
        raise UnreadableError(f"more than {MOST_STEPS} instructions")

    def execute(self, instruction: Instruction) -> None:
        raise NotImplementedError

    def jump(self, label: str) -> None:
        self.position = self.listing.labels[label]

    def stop(self) -> None:
        self.position = len(self.listing.instructions)


def known(value: int | None) -> int:
    """Requires that a value which decides a branch is defined."""
    if value is None:
        raise UnreadableError("a decision that rests on an undefined register")
    return value
