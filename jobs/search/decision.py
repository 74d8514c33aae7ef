"""The order of a search: the ends, then the grid if every change is wanted, then narrowing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from oddlane.jobs.search.ends import END_RUNS, contrast, fails_on_import, signature_of_the_change
from oddlane.jobs.search.interface import Ask, BudgetLeft, Conclusion, Reason, RunsByIndex, Verdict
from oddlane.jobs.search.narrowing import PROBE_RUNS, Narrowing
from oddlane.jobs.search.placement import MOST_SKIPS, Planner, grid
from oddlane.jobs.search.tallies import Tallies


def decide(
    size: int,
    table: RunsByIndex,
    *,
    budget: BudgetLeft,
    ready: Collection[int] = (),
    width: int = 1,
    find_all: bool = False,
    signature: str | None = None,
    deterministic: bool = False,
    most_skips: int = MOST_SKIPS,
    weights: Sequence[float] = (),
) -> Ask | Conclusion:
    """The next step on a line of `size` revisions.

    `ready` revisions cost no build, and nor does one that has runs. Up to `width` are asked for at once.
    `signature` and `deterministic` pass on what a coarser search concluded: only that failure counts, and
    ends that agree need not be run many times in case it is a rare one. It gives a range once `most_skips`
    revisions in the way could not tell. `weights` move the probes towards the likelier revisions.
    """
    if size < 2 or width < 1:
        raise ValueError(f"A search needs two ends and a runner, not {size} and {width}.")
    good, bad = table.get(0, ()), table.get(size - 1, ())
    if fails_on_import(good) and fails_on_import(bad):
        return Conclusion("unable", reason="import")
    counted = signature_of_the_change(good, bad) if signature is None else signature
    planner = Planner(table, budget, ready, width, weights)
    search = _Search(size, table, planner, counted, signature is not None, deterministic, most_skips)
    return search.for_all() if find_all else search.for_one()


@dataclass(frozen=True)
class _Search:
    size: int
    table: RunsByIndex
    planner: Planner
    signature: str | None
    signature_given: bool
    deterministic: bool
    most_skips: int

    @property
    def ends(self) -> tuple[int, int]:
        return self.size - 1, 0

    def for_one(self) -> Ask | Conclusion:
        tallies = self._tallies()
        return (
            self._try_ends(tallies)
            or self._compare(tallies, self.ends, patient=not self.deterministic)
            or self._narrow(tallies, self.ends, find_all=False)
        )

    def for_all(self) -> Ask | Conclusion:
        tallies = self._tallies()
        if step := self._try_ends(tallies):
            return step
        at_ends = self._compare(tallies, self.ends, patient=False)
        if isinstance(at_ends, Ask):
            return at_ends
        if self.signature_given:
            return self._survey(tallies)
        ends_name_it = at_ends is None or not all(tallies.at[end].passes for end in self.ends)
        search = self if ends_name_it else replace(self, signature=None)
        return search._survey(Tallies(self.table, search._failures_of_interest()))

    def _tallies(self) -> Tallies:
        return Tallies(self.table, () if self.signature is None else (self.signature,))

    def _failures_of_interest(self) -> set[str]:
        """Picks the failures that count in a search for every change, preferring the test's assertions."""
        failed = [run for runs in self.table.values() for run in runs if run.outcome == "fail"]
        own = {run.signature for run in failed if run.own_assertion}
        if self.signature is None:
            return own or {run.signature for run in failed if not run.import_failure}
        return {self.signature} if self.signature in own else {self.signature, *own}

    def _try_ends(self, tallies: Tallies) -> Ask | Conclusion | None:
        """Asks for the ends' first runs. None once both have a result."""
        runs = {end: self.table.get(end, ()) for end in self.ends}
        for made in runs.values():
            if len(made) >= END_RUNS and all(run.outcome == "unknown" for run in made):
                return self._unable("untestable")
        waiting = [end for end in self.ends if len(runs[end]) < END_RUNS]
        silent = [end for end in self.ends if end not in tallies.answered]
        again = waiting or [end for end in silent if tallies.worth_repeating(end)]
        if ask := self.planner.ask((end, END_RUNS) for end in again):
            return ask
        if not silent:
            return None
        if again:
            return self._unable("budget")
        return self._unable("another-failure" if self.signature_given else "different-failures")

    def _compare(self, tallies: Tallies, pair: tuple[int, int], *, patient: bool) -> Ask | Conclusion | None:
        """Compares two revisions. Returns None if they differ, and else the next runs or a conclusion."""
        found = contrast(tallies, *pair, patient=patient)
        if found == "differ":
            return None
        if found != "undecided":
            return Conclusion(found, signature=self.signature, deterministic=tallies.deterministic)
        fewest_first = sorted(pair, key=lambda index: tallies.at[index].answers)
        ask = self.planner.ask((i, END_RUNS) for i in fewest_first if tallies.worth_repeating(i))
        return ask or self._unable("budget")

    def _survey(self, tallies: Tallies) -> Ask | Conclusion:
        """Probes the grid, and narrows every change that it shows."""
        unprobed = [index for index in grid(self.size) if index not in tallies.at]
        silent = [index for index in tallies.at if index not in tallies.answered]
        wanted = [*filter(tallies.worth_repeating, silent), *unprobed]
        if ask := self.planner.ask((index, PROBE_RUNS) for index in wanted):
            return ask
        pair = _extremes(tallies)
        step = self._compare(tallies, pair, patient=False) or self._narrow(tallies, pair, find_all=True)
        if isinstance(step, Ask):
            return step
        blind_spot: Reason | None = "budget" if unprobed else tallies.obstacle(silent) if silent else None
        longest_gap = max(after - before - 1 for before, after in pairwise(tallies.answered))
        return replace(step, reason=step.reason or blind_spot, longest_gap=longest_gap)

    def _narrow(self, tallies: Tallies, anchors: tuple[int, int], *, find_all: bool) -> Ask | Conclusion:
        narrowing = Narrowing(self.size, tallies, anchors, self.most_skips, find_all=find_all)
        if ask := narrowing.next_runs(self.planner, first_runs=1 if self.deterministic else PROBE_RUNS):
            return ask
        flips = narrowing.flips()
        verdict: Verdict = "range" if any(flip.reason for flip in flips) else "found"
        return Conclusion(verdict, flips, self.signature, deterministic=tallies.deterministic)

    def _unable(self, reason: Reason) -> Conclusion:
        return Conclusion("unable", signature=self.signature, reason=reason)


def _extremes(tallies: Tallies) -> tuple[int, int]:
    """The revisions that seem to fail least and most. If these two are alike, all are."""

    def rate(index: int) -> float:
        counts = tallies.answered[index]
        return (counts.failures + 0.5) / (counts.answers + 1)

    ranked = sorted(tallies.answered, key=rate)
    return ranked[0], ranked[-1]
