"""Tells a race from a harmless conflict, by running the two programs alone and in both orders."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

from .compare import changed, elements
from .launch import Conflict, Launch, Program, Trial
from .memory import Buffer, Contents
from .sites import Site


@dataclass(frozen=True)
class Race:
    conflict: Conflict
    buffer: Buffer
    cell: int
    """One whose content depends on the order."""
    values: tuple[object, object]


def races(launch: Launch, conflicts: Iterable[Conflict]) -> dict[Site, Race]:
    """Returns the conflicts that are races, keyed by the access that writes."""
    found: dict[Site, Race] = {}
    # Two stores say more than a store and a load.
    for conflict in sorted(conflicts, key=lambda each: not each.sites[1].writes):
        if conflict.sites[0] not in found and (race := _confirmed(launch, conflict)):
            found[conflict.sites[0]] = race
    return found


def _confirmed(launch: Launch, conflict: Conflict) -> Race | None:
    def after(*programs: Program) -> Contents | None:
        outcome = launch.replay(Trial(programs=programs))
        return None if outcome.endless or outcome.failed else launch.memory.results()

    one, other = conflict.programs
    forwards, backwards = after(one, other), after(other, one)
    if not (forwards and backwards and (only_one := after(one)) and (only_other := after(other))):
        return None

    def differ(buffer: Buffer, left: Contents, right: Contents, roughly: bool = False) -> torch.Tensor:
        before = launch.memory.before[buffer]
        return changed(buffer, left.get(buffer, before), right.get(buffer, before), roughly=roughly)

    def race(buffer: Buffer, cell: int, *results: Contents) -> Race:
        before = launch.memory.before[buffer]
        left, right = (elements(buffer, each.get(buffer, before))[cell].item() for each in results)
        return Race(conflict, buffer, cell, (left, right))

    if conflict.sites[1].writes:
        # Two programs that both load a cell and store it again agree in either order, but not if they
        # overlap: then one works as if it were alone.
        overlapping = [only_one, only_other] if conflict.sites[1].operation == "store" else []
        for result in (backwards, *overlapping):
            if differ(conflict.buffer, forwards, result)[conflict.cell]:
                return race(conflict.buffer, conflict.cell, forwards, result)
        return None
    for buffer in forwards.keys() | backwards.keys():
        # Where the later program simply overwrites the earlier one, the load is not to blame.
        overwritten = ~differ(buffer, forwards, only_other) & ~differ(buffer, backwards, only_one)
        moved = differ(buffer, forwards, backwards, roughly=launch.has_atomics) & ~overwritten
        if moved.any():
            return race(buffer, int(moved.view(torch.uint8).argmax()), forwards, backwards)
    return None
