"""Compares the two ends before any narrowing: whether they differ, and which failure counts."""

from collections.abc import Sequence
from typing import Literal

from oddlane.jobs.search.belief import Belief
from oddlane.jobs.search.interface import CountedRun
from oddlane.jobs.search.tallies import MOST_RUNS, Tallies, Tally, tally

END_RUNS = 3
RUNS_TO_TRUST_PASSING = 20
"""A failure that shows in 30% of runs is missed by this many runs once in 1,250 times."""
RUNS_TO_TRUST_FAILING = 10
SETTLED = 0.01
"""The chance of error at which a revision counts as settled. A mistake costs builds, but is caught later."""
ALIKE = 0.005
"""The chance of a difference that is small enough to stop looking for one."""

Contrast = Literal["differ", "no-change", "flaky", "undecided"]


def signature_of_the_change(good: Sequence[CountedRun], bad: Sequence[CountedRun]) -> str | None:
    """The failure that best tells the ends apart, so that an unrelated flake is passed over."""
    own = {run.signature: run.own_assertion for run in (*bad, *good) if run.outcome == "fail"}
    if len(own) <= 1:
        return next(iter(own), None)

    def merit(signature: str) -> tuple[float, bool]:
        ends = {0: tally(good, {signature}), 1: tally(bad, {signature})}
        comparable = ends[0].answers and ends[1].answers
        return Belief(ends).differ(0, 1) if comparable else -1, own[signature]

    return max(own, key=merit)


def fails_on_import(end: Sequence[CountedRun]) -> bool:
    return len(end) >= END_RUNS and all(run.import_failure for run in end)


def contrast(tallies: Tallies, one: int, other: int, *, patient: bool) -> Contrast:
    """Whether two revisions differ. A patient look repeats runs that agree, in case of a rare failure."""
    if one not in tallies.answered or other not in tallies.answered:
        return "undecided"
    pair = {index: tallies.answered[index] for index in (one, other)}
    if all(counts.passes == 0 for counts in pair.values()):
        return _agreed(pair, RUNS_TO_TRUST_FAILING if patient else END_RUNS)
    if all(counts.failures == 0 for counts in pair.values()):
        return _agreed(pair, RUNS_TO_TRUST_PASSING if patient else END_RUNS)
    # They must differ by themselves, and still differ in the light of all the other runs.
    chance = min(differ_alone(tallies, one, other), Belief(tallies.answered).differ(one, other))
    if chance >= 1 - SETTLED:
        return "differ"
    if chance <= ALIKE or all(counts.runs >= MOST_RUNS for counts in pair.values()):
        return "flaky"
    return "undecided"


def differ_alone(tallies: Tallies, one: int, other: int) -> float:
    """The chance that the two differ, on their own runs only."""
    return Belief({index: tallies.answered[index] for index in (one, other)}).differ(one, other)


def _agreed(pair: dict[int, Tally], wanted: int) -> Contrast:
    enough = all(counts.answers >= wanted or counts.runs >= MOST_RUNS for counts in pair.values())
    return "no-change" if enough else "undecided"
