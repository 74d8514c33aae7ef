"""Where to probe next, and what the budget can pay for."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from oddlane.jobs.search.interface import Ask, BudgetLeft, RunsByIndex

GRID = 32
"""A search for every change cuts the line into so many parts. So it tries all of a short line."""
SHORT_STRETCH = 16
"""Between revisions that are no further apart, every one is tried before a range is given."""
MISSES_INSIDE = 8
"""After so many untestable revisions, look only for the edges of their stretch."""
MOST_SKIPS = 24

Gap = tuple[int, int]
"""Two probed revisions with none probed between them."""


def grid(size: int) -> list[int]:
    """Coarse points first, so that a budget that runs out leaves even gaps."""
    parts = sorted(range(1, GRID), key=lambda part: -(part & -part))
    points = dict.fromkeys(part * (size - 1) // GRID for part in parts)
    return [point for point in points if point > 0]


def open_gaps(size: int, before: int, misses: Sequence[int], after: int, most_skips: int) -> list[Gap]:
    """The gaps worth a probe between two revisions, given the untestable ones that lie between them."""
    gaps = list(pairwise([before, *misses, after]))
    if size - 1 > GRID and after - before > SHORT_STRETCH:
        if len(misses) >= most_skips:
            return []
        if len(misses) >= MISSES_INSIDE:
            gaps = [gaps[0], gaps[-1]]
    return [(low, high) for low, high in gaps if high - low > 1]


class Planner:
    def __init__(
        self,
        table: RunsByIndex,
        budget: BudgetLeft,
        ready: Collection[int],
        width: int,
        weights: Sequence[float] = (),
    ) -> None:
        """`weights` say how likely each revision is to be the first that differs. The default is even."""
        self._up_to = [*accumulate(weights)]
        self._table = table
        self._budget = budget
        self._ready = ready
        self._width = width

    def ask(self, wanted: Iterable[tuple[int, int]]) -> Ask | None:
        """More runs at the first revisions that the budget covers; None if it covers none.

        Each index comes with the fewest runs that it should have in all.
        """
        probes: list[tuple[int, int]] = []
        builds_left, runs_left = self._budget.builds, self._budget.runs
        for index, at_least in dict(wanted).items():
            if runs_left <= 0 or len(probes) == self._width:
                break
            made = len(self._table.get(index, ()))
            if not made and index not in self._ready:
                if builds_left <= 0:
                    continue
                builds_left -= 1
            # Batches grow, so that a flaky test takes few round trips and wastes few runs.
            runs = min(at_least - made if made < at_least else max(1, made * 2 // 5), runs_left)
            runs_left -= runs
            probes.append((index, runs))
        return Ask(tuple(probes)) if probes else None

    def split(self, gaps: Sequence[Gap]) -> list[int]:
        """Revisions that cut the gaps' weight most evenly, a runner's worth each, the heaviest first."""
        cuts = dict.fromkeys(sorted(gaps, key=lambda gap: -self._weight(gap)), 0)
        for _ in range(max(1, min(self._width, self._budget.builds)) if cuts else 0):
            cuts[max(cuts, key=lambda gap: self._weight(gap) / (cuts[gap] + 1))] += 1
        # The uncut gaps come last, in case a ready revision in one is all that the budget covers.
        return [point for gap, count in cuts.items() for point in self._cut(gap, max(count, 1))]

    def _cut(self, gap: Gap, count: int) -> list[int]:
        low, high = gap
        count = min(count, high - low - 1)
        marks = [low]
        for left in range(count, 0, -1):
            ideal = self._share_of(gap, count + 1 - left, count + 1)
            marks.append(min(max(ideal, marks[-1] + 1), high - left))
        marks.append(high)
        return [self._ready_near(*marks[part : part + 3]) for part in range(count)]

    def _weight(self, gap: Gap) -> float:
        low, high = gap
        return self._up_to[high] - self._up_to[low] if self._up_to else high - low

    def _share_of(self, gap: Gap, part: int, parts: int) -> int:
        """The revision up to which the gap has most nearly that share of its weight."""
        low, high = gap
        if not self._up_to:
            return low + (high - low) * part // parts
        wanted = self._up_to[low] + self._weight(gap) * part / parts
        above = bisect_left(self._up_to, wanted, low + 1, high)
        return min((above - 1, above), key=lambda index: round(abs(self._up_to[index] - wanted), 12))

    def _ready_near(self, low: int, ideal: int, high: int) -> int:
        """A revision that costs no build is worth its runs wherever it lies. Failing that, the ideal one."""
        ready = self._sorted_ready
        first, last = bisect_right(ready, low), bisect_left(ready, high)
        at = bisect_left(ready, ideal)
        nearest = ready[max(first, at - 1) : min(last, at + 1)]
        return min(nearest, key=lambda index: abs(index - ideal), default=ideal)

    @cached_property
    def _sorted_ready(self) -> list[int]:
        return sorted(self._ready)
