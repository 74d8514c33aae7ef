"""How long each page takes with a year of nightly results stored, beside /healthz, which reads one row.

    python -m benchmarks.pages [--nights 365] [--postgres]

The results are made up, in the shapes that the bot stores. Exits 1 if a page's median is over 200 ms.
"""

import argparse
import gc
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack

import httpx
from sqlalchemy import func, select

from oddlane.jobs.store.queue import JobRow
from tests.support.browser import serving
from tests.support.services import Postgres
from tests.support.year import bot_on, store_year

LIMIT_MS = 200
REPEATS = 11


def paths(bot):
    with bot.database.reading() as session:
        newest = dict(session.execute(select(JobRow.kind, func.max(JobRow.id)).group_by(JobRow.kind)).all())
    return {
        "health check": "/healthz",
        "front page": "/",
        "matrix, by night": "/matrix?target=interpreter",
        "matrix, by release": "/matrix?series=release&target=interpreter",
        "a bisection": f"/jobs/{newest['bisection']}",
        "a nightly run": f"/jobs/{newest['catalogue']}",
        "metrics": "/metrics",
    }


def measure(client, path):
    """Milliseconds on the clock and of CPU, for each request."""
    gc.freeze()  # As `oddlane serve` does once it has started.
    for _ in range(REPEATS):
        clock, cpu = time.perf_counter(), time.process_time()
        client.get(path).raise_for_status()
        yield 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - cpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--postgres", action="store_true", help="instead of SQLite")
    options = parser.parse_args()
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        url = (
            stack.enter_context(Postgres()).new_database()
            if options.postgres
            else f"sqlite:///{home}/year.db"
        )
        bot = bot_on(url, home)
        store_year(bot, options.nights)
        client = stack.enter_context(
            httpx.Client(base_url=stack.enter_context(serving(bot)), trust_env=False)
        )
        print("| page | median, ms | slowest, ms | median CPU, ms |\n|---|--:|--:|--:|")
        medians = []
        for name, path in paths(bot).items():
            clock, cpu = zip(*measure(client, path), strict=True)
            medians.append(statistics.median(clock))
            print(f"| {name} | {medians[-1]:.0f} | {max(clock):.0f} | {statistics.median(cpu):.0f} |")
    return int(max(medians) > LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
