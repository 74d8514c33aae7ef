"""Narrows two revisions that differ down to two neighbours that differ."""

from itertools import pairwise

from oddlane.jobs.search.belief import Belief
from oddlane.jobs.search.ends import SETTLED, differ_alone
from oddlane.jobs.search.interface import Ask, Flip, Reason
from oddlane.jobs.search.placement import Gap, Planner, open_gaps
from oddlane.jobs.search.tallies import Tallies

PROBE_RUNS = 2
CONFIRMING_FAILURES = 4
CONFIRMING_PASSES = 5
"""More, since a flaky fault that passes by luck is the common way to blame the wrong commit."""
HOLDS = 0.001
"""The largest chance of error allowed at each edge of a flip."""
HOLDS_IF_FLAKY = 0.0001
"""To confirm a culprit once the test has flaked: each wrong turn is another chance to be fooled."""

Bracket = tuple[int, int]
"""Two settled revisions that differ, with no settled one between them."""


class Narrowing:
    def __init__(
        self, size: int, tallies: Tallies, anchors: tuple[int, int], most_skips: int, *, find_all: bool
    ) -> None:
        """`anchors` are two revisions that are known to differ."""
        self._size = size
        self._tallies = tallies
        self._anchors = anchors
        self._most_skips = most_skips
        self._find_all = find_all
        self._belief = Belief(tallies.answered)

    def next_runs(self, planner: Planner, *, first_runs: int) -> Ask | None:
        """Settle what is in doubt; else probe further; else confirm. None when nothing more can be learnt."""
        brackets = self._brackets(SETTLED)
        in_play = [index for bracket in brackets for index in self._inside(bracket)]
        if self._find_all:
            in_play = list(self._tallies.at)
        doubtful = [index for index in in_play if self._belief.doubt(index) > SETTLED]
        gaps = [gap for bracket in brackets for gap in self._gaps(bracket)]
        edges = [index for bracket in brackets for index in self._unconfirmed(bracket)]
        return (
            planner.ask(self._repeats(doubtful))
            or planner.ask((index, first_runs) for index in planner.split(gaps))
            or planner.ask(self._repeats(edges, confirming=True))
        )

    def flips(self) -> tuple[Flip, ...]:
        return tuple(self._flip(bracket) for bracket in self._brackets(HOLDS))

    def _brackets(self, doubt: float) -> list[Bracket]:
        belief = self._belief
        settled = [i for i in self._tallies.answered if belief.doubt(i) <= doubt or i in self._anchors]
        brackets = [pair for pair in pairwise(settled) if belief.failing(pair[0]) != belief.failing(pair[1])]
        # Of several flips, the last is the one that made `--bad` what it is.
        return brackets if self._find_all else brackets[-1:]

    def _inside(self, bracket: Bracket) -> list[int]:
        return [index for index in self._tallies.at if bracket[0] < index < bracket[1]]

    def _gaps(self, bracket: Bracket) -> list[Gap]:
        return open_gaps(self._size, bracket[0], self._inside(bracket), bracket[1], self._most_skips)

    def _repeats(self, indices: list[int], *, confirming: bool = False) -> list[tuple[int, int]]:
        """Lists the runs to repeat. An anchor goes first while it can measure a poorly known failure rate."""
        tallies = self._tallies
        fewest = self._confirming_runs if confirming else lambda _: PROBE_RUNS
        indices = list(filter(tallies.worth_repeating, indices))
        stubborn = [answers for i in indices if (answers := tallies.at[i].answers) >= fewest(i)]
        teachers = [i for i in self._anchors if self._answers_like(i) < 2 * max(stubborn, default=0)]
        return [(index, fewest(index)) for index in (*filter(tallies.worth_repeating, teachers), *indices)]

    def _answers_like(self, anchor: int) -> int:
        kind = self._belief.failing(anchor)
        answered = self._tallies.answered
        return sum(answered[index].answers for index in answered if self._belief.failing(index) == kind)

    def _confirming_runs(self, index: int) -> int:
        return CONFIRMING_FAILURES if self._belief.failing(index) else CONFIRMING_PASSES

    def _unconfirmed(self, bracket: Bracket) -> list[int]:
        edges = [index for index in bracket if not self._confirmed(index)]
        if edges or self._tallies.deterministic:
            return edges
        # Rates learnt elsewhere mislead if the history has more than two, so the pair must differ by itself.
        if differ_alone(self._tallies, *bracket) >= 1 - HOLDS:
            return []
        return sorted(bracket, key=lambda index: self._tallies.at[index].answers)

    def _confirmed(self, index: int) -> bool:
        answers = self._tallies.at[index].answers
        doubt = HOLDS if self._tallies.deterministic else HOLDS_IF_FLAKY
        return answers >= self._confirming_runs(index) and self._belief.doubt(index) <= doubt

    def _flip(self, bracket: Bracket) -> Flip:
        before, after = bracket
        regressed = self._belief.failing(after)
        return Flip(
            before,
            after,
            direction="regressed" if regressed else "fixed",
            confidence=self._belief.differ(before, after),
            signature=self._tallies.signature_at(after if regressed else before),
            reason=self._why_no_culprit(bracket),
        )

    def _why_no_culprit(self, bracket: Bracket) -> Reason | None:
        if bracket[1] - bracket[0] == 1:
            return "budget" if self._unconfirmed(bracket) else None
        inside = self._inside(bracket)
        if self._gaps(bracket) or any(index in self._tallies.answered for index in inside):
            return "budget"
        return self._tallies.obstacle(inside)
