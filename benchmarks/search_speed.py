"""How long one decision takes, and how much memory a whole search needs, as the line grows.

    uv run python -m benchmarks.search_speed

Times are CPU time. Reading the history, building and running the subject are no part of them.
"""

import time
import tracemalloc
from collections import defaultdict
from random import Random
from statistics import median

from oddlane.jobs.search import DEFAULT_BUDGET, Ask, decide
from tests.support.simulation import flaky

SEARCHES = 5


def decision_seconds(size: int, seed: int, failure_rate: float, **options: object) -> list[float]:
    random = Random(seed)
    run, trials, seconds = flaky(random, random.randrange(1, size), 0, failure_rate), defaultdict(list), []
    while True:
        started = time.thread_time()
        step = decide(size, trials, budget=DEFAULT_BUDGET, **options)
        seconds.append(time.thread_time() - started)
        if not isinstance(step, Ask):
            return seconds
        for index, runs in step.probes:
            trials[index] += [run(index) for _ in range(runs)]


def main() -> None:
    print("| commits | search | median decision | slowest decision | whole search | peak memory |")
    print("|---:|---|---:|---:|---:|---:|")
    for size in (512, 100_000):
        kinds = {
            "deterministic": (1.0, {}),
            "fails 30% of runs": (0.3, {}),
            "30%, every commit ready": (0.3, {"ready": set(range(size))}),
            "30%, --all, --jobs 8": (0.3, {"find_all": True, "width": 8}),
        }
        for name, (rate, options) in kinds.items():
            searches = [decision_seconds(size, seed, rate, **options) for seed in range(SEARCHES)]
            every = [seconds for search in searches for seconds in search]
            tracemalloc.start()
            decision_seconds(size, 0, rate, **options)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            times = (median(every), max(every), median(map(sum, searches)))
            cells = " | ".join(f"{seconds * 1000:.2f} ms" for seconds in times)
            print(f"| {size:,} | {name} | {cells} | {peak / 1e6:.1f} MB |")


if __name__ == "__main__":
    main()
