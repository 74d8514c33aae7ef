"""Finds the switches that make a test pass, and confirms them on fresh runs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from oddlane.jobs.explain.runs import Attempt, Failure, Trial
from oddlane.jobs.explain.switches import Group

PASSES_TO_CONFIRM, FAILURES_TO_CONFIRM = 4, 3
MOST_IN_ONE_SWITCH = 4


@dataclass(frozen=True, eq=False)
class Found:
    group: Group
    attempt: Attempt


@dataclass
class Search:
    failure: Failure
    run_all: Callable[[Sequence[Trial]], list[Attempt]]
    deadline: float
    batch: int
    """How many runs are made between two looks at the clock."""
    out_of_time: bool = False

    def find(self, groups: Sequence[Group]) -> list[Found]:
        """Halves each group that changes the result, until single switches are left."""
        found: list[Found] = []
        together: list[Found] = []
        while groups and self._has_time():
            now, later = groups[: self.batch], [*groups[self.batch :]]
            for group, attempt in zip(now, self.run_all([*map(Trial, now)]), strict=True):
                result = self.failure.compare_switched(group, attempt)
                if result == "passes":
                    (found if len(group) == 1 else together).append(Found(group, attempt))
                if result != "same" and len(group) > 1:
                    later += [group[: len(group) // 2], group[len(group) // 2 :]]
            groups = later
        if together and not found:
            smallest = self._without_the_needless(min(together, key=lambda each: len(each.group)))
            return [smallest] if len(smallest.group) <= MOST_IN_ONE_SWITCH else []
        return found

    def confirm(self, found: Sequence[Found]) -> list[Found] | None:
        """Runs each workaround as a user would, with nothing recorded. None if the test is flaky.

        The first is repeated, between runs that only have its imports, which must still fail.
        """
        if not found:
            return []
        plain = [Trial(each.group, record=False) for each in found]
        control = Trial(found[0].group, record=False, only_imports=True)
        trials = [
            *[plain[0], control] * FAILURES_TO_CONFIRM,
            *plain[:1] * (PASSES_TO_CONFIRM - FAILURES_TO_CONFIRM),
            *plain[1:],
        ]
        results: dict[Trial, set[str]] = {trial: set() for trial in trials}
        for trial, attempt in zip(trials, self.run_all(trials), strict=True):
            results[trial].add(self.failure.compare(attempt.run))
        if results[control] != {"same"} or any("same" in results[trial] for trial in plain):
            return None
        held = [each for each, trial in zip(found, plain, strict=True) if results[trial] == {"passes"}]
        return held if results[plain[0]] == {"passes"} else self.confirm(held)

    def _without_the_needless(self, passing: Found) -> Found:
        """Drops the needless switches from a group, for a test that passes only with several."""
        for candidate in passing.group:
            rest = tuple(each for each in passing.group if each != candidate)
            if len(rest) > 1 and self._has_time():
                (attempt,) = self.run_all([Trial(rest)])
                if self.failure.compare_switched(rest, attempt) == "passes":
                    passing = Found(rest, attempt)
        return passing

    def _has_time(self) -> bool:
        self.out_of_time = time.monotonic() > self.deadline
        return not self.out_of_time
