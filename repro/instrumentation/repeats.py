"""Remembers the launches that were judged, so that one which makes the same accesses is not judged again."""

from collections.abc import Hashable
from dataclasses import dataclass

MOST_KEPT = 4096
AGAIN_AT = frozenset(8**power for power in range(12))
"""Where the data could change the verdict, these repeats are judged all the same."""


@dataclass
class Repeat:
    depends_on_values: bool
    fills_outputs: bool
    count: int = 0


class Repeats:
    def __init__(self) -> None:
        self._judged: dict[Hashable, Repeat] = {}

    def skippable(self, key: Hashable | None) -> Repeat | None:
        repeat = self._judged.get(key)
        if repeat is None:
            return None
        repeat.count += 1
        return None if repeat.depends_on_values and repeat.count in AGAIN_AT else repeat

    def remember(self, key: Hashable, depends_on_values: bool, fills_outputs: bool) -> None:
        earlier = self._judged.pop(key, None)
        if len(self._judged) >= MOST_KEPT:
            del self._judged[next(iter(self._judged))]
        self._judged[key] = Repeat(depends_on_values, fills_outputs, earlier.count if earlier else 0)
