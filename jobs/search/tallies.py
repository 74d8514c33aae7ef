"""Counts each revision's passes and failures."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from oddlane.jobs.search.interface import CountedRun, Reason, RunsByIndex

FEWEST_TRIES = 2
"""No more than a first probe makes, so that a build that ran out of time is not asked for again."""
MOST_TRIES = 12
MOST_RUNS = 200
"""At one revision. If so many don't settle it, more won't."""


class Tally(NamedTuple):
    passes: int
    failures: int
    other_failures: int
    runs: int

    @property
    def answers(self) -> int:
        return self.passes + self.failures

    @property
    def mixed(self) -> bool:
        return self.passes > 0 and self.failures > 0


def tally(runs: Sequence[CountedRun], signatures: Collection[str]) -> Tally:
    passes = failures = other_failures = 0
    for run in runs:
        if run.outcome == "pass":
            passes += 1
        elif run.outcome == "fail" and run.signature in signatures:
            failures += 1
        elif run.outcome == "fail":
            other_failures += 1
    return Tally(passes, failures, other_failures, len(runs))


class Tallies:
    def __init__(self, table: RunsByIndex, signatures: Collection[str]) -> None:
        self._table = table
        self._signatures = signatures
        self.at = {index: tally(table[index], signatures) for index in sorted(table) if table[index]}
        self.answered = {index: counts for index, counts in self.at.items() if counts.answers}
        self._tries = _tries_for(self.answered.values())

    @property
    def deterministic(self) -> bool:
        return not any(counts.mixed for counts in self.answered.values())

    def worth_repeating(self, index: int) -> bool:
        counts = self.at[index]
        if counts.answers:
            return counts.runs < MOST_RUNS
        # Another failure may be a flake that was not seen before.
        return counts.runs < self._tries + bool(counts.other_failures)

    def obstacle(self, indices: Iterable[int]) -> Reason:
        """Why these revisions gave no answer."""
        failed = any(self.at[index].other_failures for index in indices)
        return "another-failure" if failed else "untestable"

    def signature_at(self, index: int) -> str:
        seen = Counter(run.signature for run in self._table[index] if run.outcome == "fail")
        return max(sorted(self._signatures), key=seen.__getitem__)


def _tries_for(answered: Collection[Tally]) -> int:
    """How many runs with no answer make a revision untestable: more, if testable ones waste runs too."""
    runs = sum(counts.runs for counts in answered)
    wasted = runs - sum(counts.answers for counts in answered)
    if not wasted:
        return FEWEST_TRIES
    return min(max(FEWEST_TRIES, math.ceil(math.log(0.001, wasted / runs))), MOST_TRIES)
