"""How often a search by a figure names the right revision, on a simulated machine with 3% noise.

    python -m benchmarks.figures [--searches 1000] [--only ROW]

Each search is the real driver on a line of 64 releases. Exits 1 if it misses a target.
"""

import argparse
import sys
from collections import Counter
from random import Random

from tests.support.figures import Releases, blamed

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


def search(seed: int, slowdowns: int, drift: float) -> tuple[str, int]:
    random = Random(seed)
    culprits = sorted(random.sample(range(1, SIZE), slowdowns))
    moment = random.randrange(100 if slowdowns else 40)

    def figure(release: int, run: int) -> float:
        level = 1.1 ** sum(release >= culprit for culprit in culprits)
        return level * (1 + drift * (run >= moment)) * random.gauss(1, NOISE)

    releases = Releases(SIZE, figure)
    named = blamed(releases.bisect())
    return "right" if named == culprits else "wrong" if {*named} - {
        *culprits
    } else "incomplete", releases.runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=1000)
    parser.add_argument("--only", choices=ROWS, action="append")
    options = parser.parse_args()
    missed = False
    print("| history | right | wrong | mean runs |\n|---|---:|---:|---:|")
    for row in options.only or ROWS:
        results = [search(seed, *ROWS[row]) for seed in range(options.searches)]
        grades = Counter(grade for grade, _ in results)
        right, wrong = (grades[grade] / len(results) for grade in ("right", "wrong"))
        runs = sum(runs for _, runs in results) / len(results)
        print(f"| {row} | {right:.1%} | {wrong:.1%} | {runs:.0f} |", flush=True)
        missed |= wrong > MOST_WRONG or (right < LEAST_RIGHT and row in ("slowdown", "noise", "drift"))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
