"""Drives the search over an imagined history. The benchmarks use it too."""

from collections import defaultdict
from dataclasses import dataclass

from oddlane.jobs.search import DEFAULT_ALLOWANCE, Allowance, Conclusion, Trial, decide

PASS = Trial("pass")
FAIL = Trial("fail", "AssertionError: wrong lanes", own_assertion=True)
LETTERS = {
    ".": PASS,
    "F": FAIL,
    "G": Trial("fail", "AssertionError: wrong shape", own_assertion=True),
    "x": Trial("fail", "RuntimeError: no such lowering"),
    "i": Trial("fail", "ImportError: no such name", import_failure=True),
    "?": Trial("unknown"),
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


def simulate(size, run, *, allowance=DEFAULT_ALLOWANCE, ready=(), **options):
    """`run(index)` gives one trial."""
    trials = defaultdict(list)
    builds = runs = rounds = 0
    while True:
        left = Allowance(allowance.builds - builds, allowance.runs - runs)
        step = decide(size, trials, allowance=left, ready=ready, **options)
        if isinstance(step, Conclusion):
            return Simulated(step, dict(trials), builds, runs, rounds)
        rounds += 1
        for index, count in step.probes:
            builds += index not in trials and index not in ready
            runs += count
            trials[index] += [run(index) for _ in range(count)]


def simulate_row(row, **options):
    """A steady history, written as one of LETTERS for each revision."""
    return simulate(len(row), lambda index: LETTERS[row[index]], **options)


def flaky(random, culprit, before, after):
    """A subject that fails at one rate before the culprit, and at another from there on."""
    return lambda index: FAIL if random.random() < (before if index < culprit else after) else PASS
