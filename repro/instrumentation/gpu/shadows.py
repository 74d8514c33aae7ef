"""The shadows of one launch's storages on the GPU, and what a run's notes about them mean."""

from collections.abc import Sequence

import torch

from ..launch import Conflict, Launch, Outcome, Program, Suspect
from ..marks import MARK_OF, UNWRITTEN
from ..memory import Buffer
from .table import MOST_PROGRAMS, NOTHING, Entry, read_note, read_tag, word
from .variant import Variant

SYNCHRONISED = "races in kernels that use a lock, a volatile load or the result of an atomic"


class Shadows:
    """A storage has a shadow if it has marked cells and is read, or if several programs may write it."""

    def __init__(self, launch: Launch, variant: Variant, ranges: Sequence[Sequence[Buffer]]) -> None:
        self._grid, self._device = launch.grid, launch.device
        self._accesses = variant.accesses
        self._ranges = ranges
        self._tags: dict[Buffer, torch.Tensor] = {}
        uses = [
            (access, buffer)
            for access, buffers in zip(self._accesses, ranges, strict=True)
            for buffer in buffers
        ]
        # A write that leaves no tag would leave a mark standing.
        unfollowed = {
            buffer
            for access, buffer in uses
            if access.dtype.itemsize != buffer.unit or (access.site.writes and not access.shadowed)
        }
        followed = [
            (access, buffer) for access, buffer in uses if access.shadowed and buffer not in unfollowed
        ]
        if launch.checks and not all(access.shadowed for access in self._accesses):
            launch.not_looked_for.add(
                "races, unwritten memory and reads past a view where the GPU's guards can't tell "
                "which tensor a pointer belongs to"
            )
        read = {buffer for access, buffer in followed if access.site.operation != "store"}
        self._marks = {buffer: marks for buffer in read if (marks := launch.marks.of(buffer)) is not None}
        self.contended: set[Buffer] = set()
        if "race" in launch.checks and 1 < launch.grid[0] * launch.grid[1] * launch.grid[2] <= MOST_PROGRAMS:
            if variant.synchronised:
                launch.not_looked_for.add(SYNCHRONISED)
            else:
                written = {buffer for access, buffer in followed if access.site.writes}
                self.contended = set(filter(launch.marks.can_follow, written))

    def open_locks(self) -> None:
        """Zeroes the unwritten cells that an atomic may wait on, since the canary would never change."""
        for access, buffers in zip(self._accesses, self._ranges, strict=True):
            for buffer in self._marks.keys() & buffers if access.site.writes and access.result_used else ():
                cells = buffer.raw[: buffer.cells * buffer.unit].view(-1, buffer.unit)
                cells[self._marks[buffer] == UNWRITTEN] = 0

    def reset(self, contended: bool = False) -> None:
        self._tags = {}
        for buffer in self._marks.keys() | (self.contended if contended else set()):
            marks = self._marks.get(buffer)
            fresh = (
                torch.zeros(buffer.cells, dtype=torch.int64, device=self._device) if marks is None else marks
            )
            self._tags[buffer] = fresh.to(self._device, torch.int64)

    def address(self, number: int) -> int:
        tags = self._tags.get(self._ranges[number][0]) if self._accesses[number].shadowed else None
        return 0 if tags is None else int(tags.data_ptr())

    def note_suspects(self, table: list[int], outcome: Outcome) -> None:
        for number, access in enumerate(self._accesses):
            for cause in ("unwritten", "outside"):
                note = table[word(number, Entry.CONFLICT + MARK_OF[cause])]
                reads = not access.site.writes or (cause == "unwritten" and not access.overwrites)
                if note != NOTHING and reads:
                    suspect = Suspect(access.dtype, self._ranges[number][0], read_note(note)[0])
                    outcome.suspects[cause].setdefault(access.site, suspect)

    def conflicts(self, table: list[int]) -> list[Conflict]:
        """Reads the conflicts from the table of a run that compared its accesses with earlier tags."""
        found = []
        for number, access in enumerate(self._accesses):
            if (note := table[word(number, Entry.CONFLICT)]) != NOTHING:
                buffer = self._ranges[number][0]
                cell, program = read_note(note)
                writer, writing_program = read_tag(int(self._tags[buffer][cell]))
                own = access.site, self._program(program)
                other = self._accesses[writer].site, self._program(writing_program)
                found.append(Conflict.of(buffer, cell, own, other))
        return found

    def _program(self, number: int) -> Program:
        width, height, _ = self._grid
        return number % width, number // width % height, number // (width * height)
