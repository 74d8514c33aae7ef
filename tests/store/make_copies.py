"""Stored copies of the database, one for each format that was released.

    python -m tests.store.make_copies

lets the real bot and the real command line fill a database, and saves it as copies/FORMAT.DIALECT.sql.gz.
Run it when a release has a new migration. The copy of a format that was released is never made again.
"""

import gzip
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import platformdirs
import psycopg
from sqlalchemy import Integer, func, make_url, select, text

from oddlane.bot.handlers import one_shot
from oddlane.bot.handlers.visibility import origin, projects_in
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.home import Home
from oddlane.jobs.model import Variant, Wheel
from oddlane.jobs.projects import TRITON
from oddlane.jobs.queue.specs import SPEC
from oddlane.jobs.store.database import Base, Database
from oddlane.jobs.store.queue import JobRow
from tests.support import year
from tests.support.command import InProcess
from tests.support.fork import RELEASE, Fork
from tests.support.github.scene import fenced
from tests.support.offline import only_loopback_and_the_package_index
from tests.support.services import Postgres
from tests.support.story import story

COPIES = Path(__file__).with_name("copies")
ON_WHEELS = "nan/sort-keeps-values --project triton --good 3.3.1 --bad 3.4.0 --stop-at release"
FAULTY_KERNEL = """\
import torch, triton, triton.language as tl

@triton.jit
def total(x_ptr, out_ptr):
    lanes = tl.arange(0, 4)
    tl.store(out_ptr + lanes, tl.sum(tl.load(x_ptr + lanes, mask=lanes < 3), 0))

total[(1,)](torch.ones(3), torch.zeros(3))
"""


def restore(copy, url):
    dump = gzip.decompress(copy.read_bytes()).decode()
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(make_url(url).database)) as connection:
            connection.executescript(dump)
    else:
        with psycopg.connect(_plain(url)) as connection:
            connection.execute(dump)


def main():
    home = Path(os.environ.get("ODDLANE_TEST_HOME") or platformdirs.user_cache_path("oddlane-tests"))
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres, only_loopback_and_the_package_index():
        folder, url = Path(name), postgres.new_database()
        database = _fill(folder, home)
        with database.reading() as session:
            version = session.scalar(text("SELECT version_num FROM alembic_version"))
            specs = select(JobRow.spec).where(JobRow.state != "terminal")
            projects = [
                each for spec in session.scalars(specs) for each in projects_in(SPEC.validate_python(spec))
            ]
        _copy_rows(database, Database(url))
        with closing(sqlite3.connect(database.engine.url.database)) as connection:
            dumps = {"sqlite": "\n".join(connection.iterdump()), "postgresql": _pg_dump(url)}
    COPIES.mkdir(exist_ok=True)
    local = {name: "/srv", str(home): "/srv/home", sys.prefix: "/srv/venv", str(Path.cwd()): "/srv/oddlane"}
    # Who may see a job depends on a digest of its clone's path.
    for each in filter(lambda each: each.clone, projects):
        local[origin(each)] = origin(each.model_copy(update={"clone": each.clone.replace(name, "/srv")}))
    for dialect, dump in dumps.items():
        for ours, anyones in local.items():
            dump = dump.replace(ours, anyones)
        (COPIES / f"{version}.{dialect}.sql.gz").write_bytes(gzip.compress(dump.encode(), mtime=0))


def _fill(folder, home):
    with patch("socket.gethostname", lambda: "runner"), story(folder) as told:
        scene = told.scene
        scene.pull_request(lambda: scene.sums.set("Speed up b", b=2))
        scene.settle()
        with Provider(Home.at(home)) as provider:
            release = provider.provide(Variant(sources=(Wheel(project=TRITON, version=RELEASE),)), None)
        scene.github.repository("acme/triton")
        nightly = {"projects": ["triton"], "fuzz_minutes": 0.5}
        scene.start(
            home=home, tables={"projects.triton": Fork(folder / "fork", release).table(), "nightly": nightly}
        )
        one_shot.nightly_run(scene.bot, scene.service, lambda _: None)
        for tool in ("explain", "reduce"):
            scene.ask(
                scene.repository.issue(), f"/oddlane {tool} --project triton{fenced('x = 1; assert x == 2')}"
            )
        scene.ask(scene.repository.issue(), f"/oddlane check{fenced(FAULTY_KERNEL)}")
        scene.ask(scene.repository.issue(), f"/oddlane bisect {ON_WHEELS}")
        ends = ("--good", scene.sums.first, "--bad", told.culprit)
        ran = InProcess(folder)(
            "bisect", "--repo", scene.sums.path, *ends, "--in-checkout", "--", "grep", "a = 1", "sums.py"
        )
        assert ran.status == 0, ran.err
    with scene.bot.database.transaction() as session:
        # A release, which the toy project lacks.
        year.store_run(
            scene.bot,
            session,
            {"cpu": [year.result("nan/a", "ptx", "fail")]},
            when=time.time(),
            release="3.4.0",
        )
    return scene.bot.database


def _copy_rows(source, target):
    with source.reading() as reading, target.transaction() as writing:
        for table in Base.metadata.sorted_tables:
            writing.execute(table.delete())
            writing.execute(table.insert(), [dict(row) for row in reading.execute(select(table)).mappings()])
            if "id" in table.c and isinstance(table.c.id.type, Integer):
                writing.execute(
                    select(func.setval(func.pg_get_serial_sequence(table.name, "id"), func.max(table.c.id)))
                )


def _pg_dump(url):
    command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", _plain(url)]
    dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # Without comments and psql's own commands, any client can run it.
    return re.sub(r"(?m)^(--.*|\\.*|)\n", "", dump)


def _plain(url):
    return url.replace("+psycopg", "")


if __name__ == "__main__":
    main()
