"""The order of a search: the ends, then the grid if every change is wanted, then narrowing."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise

from oddlane.jobs.search.ends import END_RUNS, contrast, fails_on_import, hunted_signature
from oddlane.jobs.search.evidence import Evidence
from oddlane.jobs.search.narrowing import PROBE_RUNS, Narrowing
from oddlane.jobs.search.placement import MOST_SKIPS, Planner, grid
from oddlane.jobs.search.values import Allowance, Ask, Conclusion, Reason, Trials, Verdict


def decide(
    size: int,
    trials: Trials,
    *,
    allowance: Allowance,
    ready: Collection[int] = (),
    width: int = 1,
    find_all: bool = False,
    signature: str | None = None,
    steady: bool = False,
    most_skips: int = MOST_SKIPS,
) -> Ask | Conclusion:
    """The next step on a line of `size` revisions.

    `ready` revisions cost no build, and nor does one that has trials. Up to `width` are asked for at once.
    `signature` and `steady` pass on what a coarser search concluded: only that failure counts, and ends that
    agree need not be run many times in case it is a rare one. It gives a range once `most_skips` revisions
    in the way could not tell.
    """
    if size < 2 or width < 1:
        raise ValueError(f"A search needs two ends and a runner, not {size} and {width}.")
    good, bad = trials.get(0, ()), trials.get(size - 1, ())
    if fails_on_import(good) and fails_on_import(bad):
        return Conclusion("unable", reason="import")
    hunted = hunted_signature(good, bad) if signature is None else signature
    planner = Planner(trials, allowance, ready, width)
    search = _Search(size, trials, planner, hunted, signature is not None, most_skips)
    return search.for_all() if find_all else search.for_one(patient=not steady)


@dataclass(frozen=True)
class _Search:
    size: int
    trials: Trials
    planner: Planner
    signature: str | None
    signature_given: bool
    most_skips: int

    @property
    def ends(self) -> tuple[int, int]:
        return self.size - 1, 0

    def for_one(self, *, patient: bool) -> Ask | Conclusion:
        evidence = self._evidence()
        return (
            self._try_ends(evidence)
            or self._compare(evidence, self.ends, patient=patient)
            or self._narrow(evidence, self.ends, find_all=False)
        )

    def for_all(self) -> Ask | Conclusion:
        evidence = self._evidence()
        if step := self._try_ends(evidence):
            return step
        at_ends = self._compare(evidence, self.ends, patient=False)
        if isinstance(at_ends, Ask):
            return at_ends
        if self.signature_given:
            return self._survey(evidence)
        ends_name_it = at_ends is None or not all(evidence.tallies[end].passes for end in self.ends)
        search = self if ends_name_it else replace(self, signature=None)
        return search._survey(Evidence(self.trials, search._failures_of_interest()))

    def _evidence(self) -> Evidence:
        return Evidence(self.trials, () if self.signature is None else (self.signature,))

    def _failures_of_interest(self) -> set[str]:
        """What counts in a search for every change. The subject's own checks say best what it is about."""
        failed = [trial for runs in self.trials.values() for trial in runs if trial.outcome == "fail"]
        own = {trial.signature for trial in failed if trial.own_assertion}
        if self.signature is None:
            return own or {trial.signature for trial in failed if not trial.import_failure}
        return {self.signature} if self.signature in own else {self.signature, *own}

    def _try_ends(self, evidence: Evidence) -> Ask | Conclusion | None:
        """None once both ends have had their first runs, and have answered."""
        runs = {end: self.trials.get(end, ()) for end in self.ends}
        for trials in runs.values():
            if len(trials) >= END_RUNS and all(trial.outcome == "unknown" for trial in trials):
                return self._unable("untestable")
        waiting = [end for end in self.ends if len(runs[end]) < END_RUNS]
        silent = [end for end in self.ends if end not in evidence.answered]
        again = waiting or [end for end in silent if evidence.worth_repeating(end)]
        if ask := self.planner.ask((end, END_RUNS) for end in again):
            return ask
        if not silent:
            return None
        if again:
            return self._unable("budget")
        return self._unable("another-failure" if self.signature_given else "different-failures")

    def _compare(
        self, evidence: Evidence, pair: tuple[int, int], *, patient: bool
    ) -> Ask | Conclusion | None:
        """None if the two differ."""
        found = contrast(evidence, *pair, patient=patient)
        if found == "differ":
            return None
        if found != "undecided":
            return Conclusion(found, signature=self.signature, steady=evidence.steady)
        fewest_first = sorted(pair, key=lambda index: evidence.tallies[index].answers)
        ask = self.planner.ask((i, END_RUNS) for i in fewest_first if evidence.worth_repeating(i))
        return ask or self._unable("budget")

    def _survey(self, evidence: Evidence) -> Ask | Conclusion:
        """Probes the grid, and narrows every change that it shows."""
        unprobed = [index for index in grid(self.size) if index not in evidence.tallies]
        silent = [index for index in evidence.tallies if index not in evidence.answered]
        wanted = [*filter(evidence.worth_repeating, silent), *unprobed]
        if ask := self.planner.ask((index, PROBE_RUNS) for index in wanted):
            return ask
        pair = _extremes(evidence)
        step = self._compare(evidence, pair, patient=False) or self._narrow(evidence, pair, find_all=True)
        if isinstance(step, Ask):
            return step
        blind_spot: Reason | None = "budget" if unprobed else evidence.obstacle(silent) if silent else None
        longest_gap = max(after - before - 1 for before, after in pairwise(evidence.answered))
        return replace(step, reason=step.reason or blind_spot, longest_gap=longest_gap)

    def _narrow(self, evidence: Evidence, anchors: tuple[int, int], *, find_all: bool) -> Ask | Conclusion:
        narrowing = Narrowing(self.size, evidence, anchors, self.most_skips, find_all=find_all)
        if ask := narrowing.next_runs(self.planner):
            return ask
        flips = narrowing.flips()
        verdict: Verdict = "range" if any(flip.reason for flip in flips) else "found"
        return Conclusion(verdict, flips, self.signature, steady=evidence.steady)

    def _unable(self, reason: Reason) -> Conclusion:
        return Conclusion("unable", signature=self.signature, reason=reason)


def _extremes(evidence: Evidence) -> tuple[int, int]:
    """The revisions that seem to fail least and most. If these two are alike, all are."""

    def rate(index: int) -> float:
        counts = evidence.answered[index]
        return (counts.failures + 0.5) / (counts.answers + 1)

    ranked = sorted(evidence.answered, key=rate)
    return ranked[0], ranked[-1]
