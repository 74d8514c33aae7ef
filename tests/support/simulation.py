"""Drives the search over an imagined history. The benchmarks use it too."""

from collections import defaultdict
from dataclasses import dataclass

from oddlane.jobs.search import DEFAULT_BUDGET, BudgetLeft, Conclusion, CountedRun, decide

PASS = CountedRun("pass")
FAIL = CountedRun("fail", "AssertionError: wrong lanes", own_assertion=True)
LETTERS = {
    ".": PASS,
    "F": FAIL,
    "G": CountedRun("fail", "AssertionError: wrong shape", own_assertion=True),
    "x": CountedRun("fail", "RuntimeError: no such lowering"),
    "i": CountedRun("fail", "ImportError: no such name", import_failure=True),
    "?": CountedRun("unknown"),
}


@dataclass
class Simulated:
    conclusion: Conclusion
    trials: dict
    builds: int
    runs: int
    rounds: int

    @property
    def flips(self):
        return [(flip.before, flip.after, flip.direction) for flip in self.conclusion.flips]


def simulate(size, run, *, budget=DEFAULT_BUDGET, ready=(), **options):
    """`run(index)` gives one trial."""
    trials = defaultdict(list)
    builds = runs = rounds = 0
    while True:
        left = BudgetLeft(budget.builds - builds, budget.runs - runs)
        step = decide(size, trials, budget=left, ready=ready, **options)
        if isinstance(step, Conclusion):
            return Simulated(step, dict(trials), builds, runs, rounds)
        rounds += 1
        for index, count in step.probes:
            builds += index not in trials and index not in ready
            runs += count
            trials[index] += [run(index) for _ in range(count)]


def simulate_row(row, **options):
    """A deterministic history, written as one of LETTERS for each revision."""
    return simulate(len(row), lambda index: LETTERS[row[index]], **options)


def flaky(random, culprit, before, after):
    """A subject that fails at one rate before the culprit, and at another from there on."""
    return lambda index: FAIL if random.random() < (before if index < culprit else after) else PASS
