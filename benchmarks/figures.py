"""How often a search by a figure names the right commit, on a simulated machine with 3% noise.

    python -m benchmarks.figures [--searches 1000] [--only ROW] [--max-runs 3000]

Each search is the real driver, with its four rules, on a git history of 64 commits. Builds and runs are
simulated. Exits 1 if it misses a target.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from itertools import count
from pathlib import Path
from random import Random

from oddlane.jobs.bisect.driver import Wanted, step
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.bisect.request import Budget, End, Request
from oddlane.jobs.cache import Cache
from oddlane.jobs.history.clones import Repositories
from oddlane.jobs.history.index import Index
from oddlane.jobs.model import ProbeResult, Run, ScriptTest
from oddlane.jobs.projects import Project
from tests.support import history as real

SIZE, NOISE = 64, 0.03
ROWS = {
    # The slowdowns of 10%, and by how much the machine slows down for good at some moment of the search.
    "slowdown": (1, 0),
    "noise": (0, 0),
    "drift": (0, 0.1),
    "two-slowdowns": (2, 0),
    "slowdown-and-drift": (1, 0.1),
}
LEAST_RIGHT, MOST_WRONG = 0.99, 0.001


class History:
    """Commits that each add a file. It also stands in for the machine that builds and runs them."""

    def __init__(self, folder: Path, runs: int) -> None:
        made = real.History(folder / "history")
        commits = [made.commit(f"Commit {number}", {f"{number}.c": "\n"}) for number in range(SIZE)]
        self.numbers = {commit: number for number, commit in enumerate(commits)}
        self.repositories = Repositories(Cache(folder / "cache"))
        self.lookups = Lookups(self, Index(folder / "cache"))
        self.request = Request(
            project=Project(name="oddtoy", clone=str(made.path), build="make"),
            test=ScriptTest(path=Path("bench.py")),
            good=End(level="commit", revision=commits[0]),
            bad=End(level="commit", revision=commits[-1]),
            by="metric:cost",
            budget=Budget(runs=runs),
        )

    def is_ready(self, variant) -> bool:
        return False

    def built_among(self, variant, commits) -> set[int]:
        return set()

    def bisect(self, figure: Callable[[set[int], int], float]) -> tuple[list[int], int]:
        """Gives the commits blamed and the runs. `figure` gets a build's commits and the run's number."""
        table, runs, built = [], count(), set()
        while isinstance(wanted := step(self.request, table, self.lookups), Wanted):
            for probe in wanted.probes:
                build = probe.variant.sources[0]
                held = {*range(self.numbers[build.commit] + 1)}
                for undo in build.diffs:
                    held -= {*range(self.numbers[undo.end] + 1, self.numbers[undo.start] + 1)}
                values = [figure(held, next(runs)) for _ in range(probe.runs)]
                seen = tuple(Run(outcome="pass", printed=f"cost: {value} ms\n") for value in values)
                table.append((probe, ProbeResult(runs=seen, ran=probe.runs, built=build not in built)))
                built.add(build)
        return [self.numbers[each.culprit.commit] for each in wanted.changes if each.culprit], next(runs)


def search(history: History, seed: int, slowdowns: int, drift: float) -> tuple[str, int]:
    random = Random(seed)
    culprits = sorted(random.sample(range(1, SIZE), slowdowns))
    moment = random.randrange(100 if slowdowns else 40)

    def figure(commits: set[int], run: int) -> float:
        return (
            1.1 ** len(commits.intersection(culprits))
            * (1 + drift * (run >= moment))
            * random.gauss(1, NOISE)
        )

    named, runs = history.bisect(figure)
    return "right" if named == culprits else "wrong" if {*named} - {*culprits} else "incomplete", runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=1000)
    parser.add_argument("--only", choices=ROWS, action="append")
    parser.add_argument("--max-runs", type=int, default=Budget().runs)
    options = parser.parse_args()
    folder, missed = tempfile.TemporaryDirectory(), False
    history = History(Path(folder.name), options.max_runs)
    print("| history | right | wrong | mean runs |\n|---|---:|---:|---:|")
    for row in options.only or ROWS:
        results = [search(history, seed, *ROWS[row]) for seed in range(options.searches)]
        grades = Counter(grade for grade, _ in results)
        right, wrong = (grades[grade] / len(results) for grade in ("right", "wrong"))
        runs = sum(runs for _, runs in results) / len(results)
        print(f"| {row} | {right:.1%} | {wrong:.1%} | {runs:.0f} |", flush=True)
        missed |= wrong > MOST_WRONG or (right < LEAST_RIGHT and row in ("slowdown", "noise", "drift"))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
