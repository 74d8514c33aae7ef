"""Decides whether some given revisions fail, with as many runs as the test's flakiness requires."""

from collections.abc import Collection, Sequence

from oddlane.jobs.search.belief import Belief
from oddlane.jobs.search.interface import Ask, BudgetLeft, RunsByIndex
from oddlane.jobs.search.narrowing import HOLDS, PROBE_RUNS
from oddlane.jobs.search.placement import Planner
from oddlane.jobs.search.tallies import Tallies


class Checking:
    def __init__(self, table: RunsByIndex, signature: str) -> None:
        """The failure rates are estimated from all runs, whichever revisions are then asked about."""
        self._table = table
        self._tallies = Tallies(table, (signature,))
        self.belief = Belief(self._tallies.answered)

    def is_settled(self, index: int) -> bool:
        return self.belief.doubt(index) <= HOLDS

    def next_runs(self, wanted: Sequence[int], budget: BudgetLeft, ready: Collection[int]) -> Ask | None:
        """Asks for more runs. None once each revision is settled, can't tell, or is over the budget."""
        tallies, doubtful = self._tallies, [index for index in wanted if not self.is_settled(index)]
        again = [each for each in doubtful if each not in tallies.at or tallies.worth_repeating(each)]
        return Planner(self._table, budget, ready, len(wanted)).ask((each, PROBE_RUNS) for each in again)
