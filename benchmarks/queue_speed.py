"""What the queue adds to each task, and how a bisection's wall time falls with more runners.

    python benchmarks/queue_speed.py [--runners 1 2 4] [--commits 256] [--build-seconds 3]

Workers are processes of their own, on Redis. Builds only sleep, so a small machine can stand for a fleet.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from sqlalchemy import select

from oddlane.jobs.queue.broker import Broker
from oddlane.jobs.queue.messages import CONTROL, Signal
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.queue import JobRow, TaskRow
from tests.support.fleet import Fleet
from tests.support.github import StandIn
from tests.support.quick_jobs import BUILD, Toy, find, submit
from tests.support.services import Postgres, Redis


@contextmanager
def fleet_of(runners, database_url=None):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis, github = stack.enter_context(Redis()), stack.enter_context(StandIn(validate=False))
        fleet = Fleet(folder, redis.url, database_url=database_url, credentials=github.variables())
        stack.enter_context(fleet).worker("control", "control")
        for number in range(runners):
            fleet.worker(f"runner{number}", "build,cpu")
        fleet.wait_for_runners(runners)
        time.sleep(2)
        database = stack.enter_context(closing(Database(fleet.database_url)))
        yield fleet, database, stack.enter_context(closing(Broker(redis.url)))


def bisect(toy, runners, database_url=None):
    """The job's wall time, and its tasks in order."""
    with fleet_of(runners, database_url) as (fleet, database, broker):
        job_id = submit(database, toy.bisection())
        broker.send(CONTROL, Signal(kind="wake"))
        while not find(database, job_id).finished:
            time.sleep(1)
        assert find(database, job_id).result.changes[0].culprit.commit == toy.culprit, fleet.logs()
        with database.reading() as session:
            job = session.get(JobRow, job_id)
            return job.finished - job.created, session.scalars(
                select(TaskRow).order_by(TaskRow.started)
            ).all()


def overheads(tasks):
    """With one runner the tasks follow each other, and all the time that no runner works is the queue's.

    That is the order's and the report's way through Redis, the database, and the search's own decision.
    """
    return [
        1000 * (task.finished - earlier.finished - task.worker_seconds) for earlier, task in pairwise(tasks)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runners", type=int, nargs="*", default=[1, 2, 4])
    parser.add_argument("--commits", type=int, default=256)
    parser.add_argument("--build-seconds", type=float, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        toy = Toy(Path(folder, "toy"), options.commits, culprit=options.commits * 5 // 8 + 1)
        print("| database | tasks | overhead a task, median | mean | worst |\n|---|---|---|---|---|")
        for name, url in (("SQLite", None), ("PostgreSQL", postgres.new_database())):
            each = overheads(bisect(toy, 1, url)[1])
            figures = (statistics.median(each), statistics.mean(each), max(each))
            print(f"| {name} | {len(each)} |", *(f"{figure:.0f} ms |" for figure in figures), flush=True)

        toy.project = toy.project.model_copy(update={"build": f"sleep {options.build_seconds} && {BUILD}"})
        print("\n| runners | wall time | builds | probes |\n|---|---|---|---|")
        for runners in options.runners:
            seconds, tasks = bisect(toy, runners)
            builds = sum(task.queue == "build" for task in tasks)
            print(f"| {runners} | {seconds:.1f} s | {builds} | {len(tasks) - builds} |", flush=True)


if __name__ == "__main__":
    main()
