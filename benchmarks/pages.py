"""How long each page takes with ten years of nights and 5,000 regressions, beside /healthz.

    python -m benchmarks.pages [--nights 3650] [--regressions 5000] [--postgres]

The results are made up. The last month is stored by the bot's own code, and the older rows are copies of its
first night and first search, without their tasks. Exits 1 if a page's median is over 200 ms.
"""

import argparse
import gc
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack

import httpx
from sqlalchemy import Column, MetaData, Table, bindparam, func, select, text

from oddlane.bot.github import outbox
from oddlane.bot.github.posts import Issue
from oddlane.bot.github.tables import PostRow
from oddlane.bot.handlers.job_history import ColumnRow, OutcomeRow
from oddlane.bot.state.tables import AffectedRow, RegressionRow, TriggerRow
from oddlane.jobs.store.queue import JobRow
from tests.support import year
from tests.support.browser import serving
from tests.support.services import Postgres
from tests.support.year import DAY

LIMIT_MS = 200
REPEATS = 5
MONTH = 31
HARDWARE = {"NVIDIA H100 80GB HBM3": {"cuda", "inductor"}, "x86_64 AVX512": None}


def fill(bot, nights, regressions):
    """The whole catalogue each night on a GPU and a CPU worker. Each of the last nights has a change."""
    chance, now = random.Random(0), time.time()
    outcomes = {
        (case.id, target): chance.choices(["pass", "fail", "unsupported"], [88, 8, 4])[0]
        for case in bot.catalogue.select()
        for target in case.targets
    }
    with bot.database.transaction() as session:
        first = store_night(bot, session, outcomes, chance, now - nights * DAY, release="1.0")
        days = [now - night * DAY for night in range(nights - 1, MONTH, -1)]
        copy_history(session, *first, days, regressions - MONTH - 1, list(outcomes))
        for night in range(MONTH, 0, -1):
            store_night(bot, session, outcomes, chance, now - night * DAY)
        if session.get_bind().dialect.name == "postgresql":
            session.execute(text("ANALYZE"))  # As autovacuum would have.


def store_night(bot, session, outcomes, chance, when, release=None):
    changed = chance.choice(list(outcomes))
    outcomes[changed] = "pass" if outcomes[changed] == "fail" else "fail"
    results = {
        name: [
            year.result(*key, outcomes[key])
            for key in outcomes
            if (key[1] in only if only else key[1] != "cuda")
        ]
        for name, only in HARDWARE.items()
    }
    run = year.store_run(bot, session, results, when=when, release=release)
    year.end_search(bot, session, search := year.begin_search(session, changed[0], when))
    return run, search


def copy_history(session, run, search, days, regressions, keys):
    searches = [days[number * len(days) // regressions] + 1 + number / 1000 for number in range(regressions)]
    planned = sorted([*((when, run) for when in days), *((when, search) for when in searches)])
    names = [
        {"source": source, "key": f"copy {when}", "created": when, "finished": when}
        for when, source in planned
    ]
    copy(session, JobRow, JobRow.id, names)
    ids = session.scalars(select(JobRow.id).where(JobRow.id > search).order_by(JobRow.id)).all()
    jobs = [(job_id, when, source) for job_id, (when, source) in zip(ids, planned, strict=True)]
    for table in (TriggerRow, OutcomeRow):
        copy(
            session, table, table.job_id, [{"source": source, "job_id": job_id} for job_id, _, source in jobs]
        )
    runs = [
        (job_id, time.strftime("%F", time.gmtime(when))) for job_id, when, source in jobs if source == run
    ]
    releases = [(job_id, f"2.{number}") for number, (job_id, _) in enumerate(runs[::90])]
    for series, labels in {"night": runs, "release": releases}.items():
        rows = [{"source": run, "job_id": job_id, "label": label} for job_id, label in labels]
        copy(session, ColumnRow, ColumnRow.job_id, rows, ColumnRow.series == series)
    outbox.put(session, "first", Issue(repository="acme/triton", marker={}, title="", body="Report. " * 250))
    found = [(job_id, when) for job_id, when, source in jobs if source == search]
    copy(
        session, PostRow, PostRow.id, [{"source": 1, "key": f"copy {n}", "waiting": False} for n, _ in found]
    )
    copy(session, RegressionRow, RegressionRow.id, [{"source": 1, "key": f"copy {n}"} for n, _ in found])
    cases = [
        {"source": 1, "regression_id": number, "job_id": job_id, "seen": when, "case": case, "target": target}
        | {
            "state": "fixed" if number % 10 else "open",
            "hardware": "x86_64 AVX512",
            "culprit": year.commit(-number),
        }
        for number, (job_id, when) in enumerate(found, 2)
        for case, target in random.Random(number).sample(keys, 2)
    ]
    copy(session, AffectedRow, AffectedRow.regression_id, cases)


def copy(session, model, by, rows, *conditions):
    """For each of `rows`, copies the rows whose `by` is its `source`, with its other values put in."""
    session.flush()
    connection, table = session.connection(), model.__table__
    # The originals get a table of their own, or each copy would search all the copies before it.
    originals = Table("originals", MetaData(), *(Column(each.name, each.type) for each in table.c))
    originals.create(connection)
    chosen = select(table).where(by.in_({row["source"] for row in rows}), *conditions)
    connection.execute(originals.insert().from_select(table.c.keys(), chosen))
    columns = [each for each in originals.c if each.name != "id"]
    values = [
        bindparam(f"new_{each.name}", type_=each.type) if each.name in rows[0] else each for each in columns
    ]
    copies = select(*values).where(originals.c[by.key] == bindparam("new_source"))
    connection.execute(
        table.insert().from_select([each.name for each in columns], copies),
        [{f"new_{name}": value for name, value in row.items()} for row in rows],
    )
    originals.drop(connection)


def paths(bot):
    with bot.database.reading() as session:
        newest = dict(session.execute(select(JobRow.kind, func.max(JobRow.id)).group_by(JobRow.kind)).all())
        regressions = session.scalar(select(func.max(RegressionRow.id)))
    widest = max(bot.catalogue.select(), key=lambda case: len(case.targets))
    return {
        "health check": "/healthz",
        "front page": "/",
        "regressions": "/regressions",
        "regressions, last page": f"/regressions?page={regressions // 30}",
        "regressions, searched": "/regressions?q=sort+6769&state=open&project=triton",
        "a regression": f"/regressions/{regressions}",
        "cases": "/cases",
        "the case with most targets": f"/cases/{widest.id}",
        "matrix, by night": "/matrix?target=interpreter",
        "matrix, by release": "/matrix?series=release&target=interpreter",
        "jobs": "/jobs",
        "jobs, last page": f"/jobs?page={newest['bisection'] // 30}",
        "a bisection": f"/jobs/{newest['bisection']}",
        "a nightly run": f"/jobs/{newest['catalogue']}",
        "metrics": "/metrics",
    }


def measure(client, path):
    """Milliseconds on the clock and of CPU, for each request. PostgreSQL's own CPU is not counted."""
    gc.freeze()  # As `oddlane serve` does once it has started.
    for _ in range(REPEATS):
        clock, cpu = time.perf_counter(), time.process_time()
        client.get(path).raise_for_status()
        yield 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - cpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nights", type=int, default=3650)
    parser.add_argument("--regressions", type=int, default=5000)
    parser.add_argument("--postgres", action="store_true", help="instead of SQLite")
    options = parser.parse_args()
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        url = stack.enter_context(Postgres()).new_database() if options.postgres else f"sqlite:///{home}/db"
        bot = year.bot_on(url, home)
        fill(bot, options.nights, options.regressions)
        client = stack.enter_context(
            httpx.Client(base_url=stack.enter_context(serving(bot)), trust_env=False, timeout=60)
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
