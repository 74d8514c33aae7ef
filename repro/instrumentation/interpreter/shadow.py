"""What one run in the interpreter has done to each cell of a storage, and where its accesses conflict."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..launch import Conflict, Program
from ..memory import Buffer
from ..sites import Site

LANE_BITS = 20
"""Triton's largest block has 2**20 lanes."""
CHANGED = 1 << LANE_BITS
SERIAL_SHIFT = LANE_BITS + 1
MOST_TRIED = 3
"""Conflicts that are kept for each pair of lines."""


@dataclass(frozen=True)
class Access:
    site: Site
    program: Program


class History:
    """The accesses of a run, numbered from 1. Programs run one after the other."""

    def __init__(self) -> None:
        self.accesses: list[Any] = [None]
        self.program: Program = (0, 0, 0)
        self.program_start = self.fence = 1
        """The numbers of the current program's first access, and of its first since a barrier."""
        self.conflicts: list[Conflict] = []
        self.acquired = False
        """The current program has used the result of an atomic, so it may have waited for another."""
        self.polled = False
        """It has made a volatile load, and so may have waited for any store."""
        self.synchronised = False
        """Some program has done either."""
        self._last_release: dict[Program, int] = {}
        self._tried: Counter[tuple[Site, Site]] = Counter()

    def start(self, program: Program) -> None:
        self.program = program
        self.acquired = self.polled = False
        self.program_start = self.fence = len(self.accesses)

    def barrier(self) -> None:
        self.fence = len(self.accesses)

    def acquire(self, polled: bool = False) -> None:
        self.acquired = self.synchronised = True
        self.polled |= polled

    def release(self) -> None:
        """Notes that the latest access may signal to other programs that the earlier ones are done."""
        self._last_release[self.program] = self.serial

    def unordered(self) -> list[Conflict]:
        """The conflicts that no lock or flag explains. The cells of those are made to be contended."""
        plain = [each for each in self.conflicts if "atomic" not in (site.operation for site in each.sites)]
        return plain if self.synchronised else self.conflicts

    def add(self, site: Site) -> None:
        self.accesses.append(Access(site, self.program))

    @property
    def serial(self) -> int:
        return len(self.accesses) - 1

    def compare(self, buffer: Buffer, cells: Any, serials: Any) -> None:
        """Notes a conflict between the latest access and those of earlier programs among `serials`."""
        earlier = (serials > 0) & (serials < self.program_start)
        if not earlier.any():
            return
        now = self.accesses[-1]
        numbers, firsts = np.unique(serials[earlier], return_index=True)
        for number, cell in zip(numbers[:8], cells[earlier][firsts], strict=False):
            then = self.accesses[number]
            if self.polled or (self.acquired and self._last_release.get(then.program, 0) >= number):
                continue
            conflict = Conflict.of(buffer, int(cell), (then.site, then.program), (now.site, now.program))
            if self._tried[conflict.sites] < MOST_TRIED:
                self._tried[conflict.sites] += 1
                self.conflicts.append(conflict)


class Shadow:
    def __init__(self, buffer: Buffer, marks: Any, history: History) -> None:
        self.buffer = buffer
        self.marks = marks
        """This run's own copy. A write clears a cell's mark."""
        self._history = history
        self._stores: Any = None
        """For each cell, its latest store: the serial number, whether it changed the cell, and the lane."""
        self._first: dict[str, Any] = {}
        """For each cell, the serial number of its first load, and of its first atomic."""

    def load_or_update(self, operation: str, cells: Any) -> None:
        """Records a load or an atomic. Two of the same kind never conflict."""
        if self._stores is not None:
            tags = self._stores[cells]
            matters = (tags & CHANGED) != 0 if operation == "load" else True
            self._history.compare(self.buffer, cells, (tags >> SERIAL_SHIFT) * matters)
        if operation not in self._first:
            self._first[operation] = np.zeros(self.buffer.cells, dtype=np.int32)
        for kind, first in self._first.items():
            serials = first[cells]
            if kind == operation:
                first[cells[serials == 0]] = self._history.serial
            else:
                self._history.compare(self.buffer, cells, serials)

    def store(self, cells: Any, lanes: Any, changed: Any) -> None:
        if self._stores is None:
            self._stores = np.zeros(self.buffer.cells, dtype=np.int64)
        elif self._history.program_start > 1:
            self._history.compare(self.buffer, cells, (self._stores[cells] >> SERIAL_SHIFT) * changed)
        if "atomic" in self._first and self._first["atomic"][cells].any():
            self._history.release()  # A lock may be opened by a plain store.
        for kind, first in self._first.items():
            self._history.compare(self.buffer, cells, first[cells] * (changed | (kind == "atomic")))
        self._stores[cells] = self._history.serial << SERIAL_SHIFT | changed * CHANGED | lanes

    def unfenced(self, cells: Any, lanes: Any, addresses: Any) -> tuple[Any, Site] | None:
        """Which of a load's cells another lane has changed since the last barrier, and the store that did.

        Threads share a block out by lane, so only the same lane is sure to be the same thread."""
        if self._stores is None:
            return None
        tags = self._stores[cells]
        serials, writers = tags >> SERIAL_SHIFT, tags & (CHANGED - 1)
        recent = (serials >= self._history.fence) & ((tags & CHANGED) != 0)
        if not recent.any():
            return None
        same_lane = (writers < len(addresses)) & (addresses[writers % len(addresses)] == addresses[lanes])
        flags = recent & ~same_lane
        return (flags, self._history.accesses[serials[flags][0]].site) if flags.any() else None
