"""Decides whether some given revisions fail, with as many runs as the test's flakiness requires."""

from collections.abc import Collection, Sequence

from oddlane.jobs.search.belief import Belief
from oddlane.jobs.search.evidence import Evidence
from oddlane.jobs.search.narrowing import HOLDS, PROBE_RUNS
from oddlane.jobs.search.placement import Planner
from oddlane.jobs.search.values import Allowance, Ask, Trials


class Checking:
    def __init__(self, trials: Trials, signature: str) -> None:
        """All the trials teach the failure rates, whichever revisions are then asked about."""
        self._trials = trials
        self._evidence = Evidence(trials, (signature,))
        self.belief = Belief(self._evidence.answered)

    def is_settled(self, index: int) -> bool:
        return self.belief.doubt(index) <= HOLDS

    def next_runs(self, wanted: Sequence[int], allowance: Allowance, ready: Collection[int]) -> Ask | None:
        """None once each is settled, can't tell, or is more than the allowance covers."""
        evidence, doubtful = self._evidence, [index for index in wanted if not self.is_settled(index)]
        again = [each for each in doubtful if each not in evidence.tallies or evidence.worth_repeating(each)]
        return Planner(self._trials, allowance, ready, len(wanted)).ask((each, PROBE_RUNS) for each in again)
