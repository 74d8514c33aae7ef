"""Marks the cells of a launch's storages that its results should not depend on."""

from collections.abc import Collection

import torch

from .memory import Buffer, Memory
from .unwritten import Allocation, allocation_of, unwritten_cells

UNWRITTEN, OUTSIDE = -1, -2
"""The second is for a cell that lies in none of the views that the kernel was given."""
MARK_OF = {"unwritten": UNWRITTEN, "outside": OUTSIDE}
SHADOW_BYTES = 8
"""What it takes to follow one cell."""


class Marks:
    def __init__(self, memory: Memory, checks: Collection[str], not_looked_for: set[str]) -> None:
        self._memory = memory
        self._checks = checks
        self._not_looked_for = not_looked_for
        self._marks: dict[Buffer, torch.Tensor | None] = {}
        self.allocations: dict[Buffer, Allocation | None] = {}

    def can_follow(self, buffer: Buffer) -> bool:
        """Whether its cells can be followed one by one."""
        most = int(min(self._memory.limit / SHADOW_BYTES, 2**31)) if self._checks else 0
        if buffer.cells > most > 0:
            self._not_looked_for.add(
                f"races, unwritten memory and reads past a view in storages of over {most:,} elements"
            )
        return (
            0 < buffer.cells <= most
            and all(view.unit == buffer.unit for view in self._memory.views_of(buffer))
            and not self._memory.overlaps_another(buffer)
        )

    def of(self, buffer: Buffer) -> torch.Tensor | None:
        """Returns a mark or zero for each cell, or None if none has one. First call it before any write."""
        if buffer not in self._marks:
            self._marks[buffer] = self._find(buffer)
        return self._marks[buffer]

    def _find(self, buffer: Buffer) -> torch.Tensor | None:
        views = [view.tensor for view in self._memory.views_of(buffer)]
        unwritten = unwritten_cells(buffer.tensor) if "unwritten" in self._checks else None
        self.allocations[buffer] = allocation_of(buffer.tensor)
        whole = not views or any(view.numel() == buffer.cells and view.is_contiguous() for view in views)
        if unwritten is None and (whole or "outside" not in self._checks):
            return None
        if not self.can_follow(buffer):
            return None
        marks = torch.zeros(buffer.cells, dtype=torch.int8, device=buffer.tensor.device)
        if "outside" in self._checks and not whole:
            marks.fill_(OUTSIDE)
            for view in views:
                marks.as_strided(view.shape, view.stride(), view.storage_offset()).fill_(0)
        if unwritten is not None:
            marks.masked_fill_(unwritten & (marks == 0), UNWRITTEN)
        return marks if marks.any() else None
