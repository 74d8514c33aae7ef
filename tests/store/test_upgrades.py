"""Every stored copy opens whole in today's oddlane, on SQLite and on PostgreSQL."""

from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from fastapi.testclient import TestClient
from sqlalchemy import Float, func, select, text

from oddlane.bot.github import inbox, outbox
from oddlane.bot.handlers import retention, triggers
from oddlane.bot.handlers.visibility import Access
from oddlane.bot.service import queue_setup
from oddlane.bot.state.monitors import Baseline, MonitorRun
from oddlane.bot.state.regressions import Regression
from oddlane.bot.state.tables import AffectedRow, TriggerRow
from oddlane.bot.web.app import create_app
from oddlane.jobs.catalogue.report import Report
from oddlane.jobs.errors import UnableError
from oddlane.jobs.queue import jobs
from oddlane.jobs.queue.dispatch import dispatch
from oddlane.jobs.queue.fleet import Capabilities
from oddlane.jobs.queue.planning import Planner
from oddlane.jobs.queue.specs import Found
from oddlane.jobs.queue.tasks import PAYLOAD, RESULT, BuildTask
from oddlane.jobs.store.database import MIGRATIONS, Base, Database
from oddlane.jobs.store.queue import JobRow
from oddlane.jobs.store.terminal import open_search, probes_of
from tests.store.make_copies import COPIES, restore
from tests.support import year

FORMATS = [script.revision for script in ScriptDirectory(str(MIGRATIONS)).walk_revisions()]
READERS = {
    "tasks.payload": PAYLOAD.validate_python,
    "tasks.result": RESULT.validate_python,
    "workers.capabilities": Capabilities.model_validate,
    "events.event": inbox.STORED.validate_python,
    "posts.post": outbox.STORED.validate_python,
    "triggers.trigger": triggers.STORED.validate_python,
    "monitor_runs.run": MonitorRun.model_validate,
    "baselines.baseline": Baseline.model_validate,
    "regressions.regression": Regression.model_validate,
    "fuzz_findings.found": Found.model_validate,
    "matrix_columns.report": Report.model_validate,
}


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/oddlane.db"
    return request.getfixturevalue("postgres").new_database()


def differences_from_the_models(database):
    with database.reading() as session:
        context = MigrationContext.configure(session.connection(), opts={"compare_type": types_differ})
        return compare_metadata(context, Base.metadata)


def types_differ(context, stored_column, column, stored, modelled):
    """FLOAT and DOUBLE are two names for one type in SQLite. None leaves the rest to Alembic."""
    same = context.dialect.name == "sqlite" and isinstance(stored, Float) and isinstance(modelled, Float)
    return False if same else None


def test_the_migrations_make_what_the_models_describe(url):
    with closing(Database(url)) as database:
        assert differences_from_the_models(database) == []


def test_this_format_has_its_copies():
    assert len(list(COPIES.glob(f"{FORMATS[0]}.*.sql.gz"))) == 2, "Run: python -m tests.store.make_copies"


@pytest.mark.parametrize("version", sorted({path.name.split(".")[0] for path in COPIES.glob("*.sql.gz")}))
def test_a_stored_copy_is_read_whole_and_work_goes_on_in_it(version, url, tmp_path):
    restore(COPIES / f"{version}.{'sqlite' if url.startswith('sqlite') else 'postgresql'}.sql.gz", url)
    bot = year.bot_on(url, tmp_path, {"retention": {"log_days": 1e-9}}, pages_token="token")

    assert differences_from_the_models(bot.database) == []
    with bot.database.reading() as session:
        for table in Base.metadata.sorted_tables if version == FORMATS[0] else ():
            assert session.scalar(select(func.count()).select_from(table)), f"{table} is empty in the copy."
        for place, read in READERS.items():
            table, column = place.split(".")
            for stored in filter(None, session.scalars(select(Base.metadata.tables[table].c[column]))):
                read(stored)
        stored_jobs = [
            jobs.view(session, row)
            for row in session.scalars(select(JobRow).where(JobRow.state != "terminal"))
        ]
        search = session.scalars(select(JobRow.id).filter_by(state="terminal")).one()
        assert probes_of(session, search)
        for job in stored_jobs:
            row = session.get_one(TriggerRow, job.id)
            assert row.access == Access.of(job.spec, triggers.STORED.validate_python(row.trigger)).key
        for case in session.scalars(select(AffectedRow)):
            assert case.access == session.get_one(TriggerRow, case.job_id).access

    web = TestClient(create_app(bot, lambda: None), headers={"authorization": "Bearer token"})
    assert "a.py broke in sums commit" in web.get("/").text
    assert "a.py broke in sums commit" in web.get("/regressions?q=speed+%2341&case=a.py&state=open").text
    assert "acme/sums#" in web.get("/regressions/1").text + web.get("/regressions/2").text
    assert "a.py" in web.get("/matrix?project=sums").text
    assert 'oddlane_verdicts_total{kind="bisection",verdict="found"} 4.0' in web.get("/metrics").text
    assert 'oddlane_verdicts_total{kind="check",verdict="fail"} 1.0' in web.get("/metrics").text
    assert {web.get(f"/jobs/{job.id}").status_code for job in stored_jobs} == {200}
    assert web.get(f"/jobs/{search}").status_code == 404
    retention.apply(bot)
    with bot.database.transaction() as session:
        assert jobs.submit(session, stored_jobs[0].spec, "new").id > max(job.id for job in stored_jobs)
        assert open_search(session, "new", fresh=False) > search
    bot.database.close()


def test_unfinished_work_of_format_0004_goes_on(url, tmp_path):
    restore(COPIES / f"0004.{'sqlite' if url.startswith('sqlite') else 'postgresql'}.sql.gz", url)
    with closing(Database(url, migrate=False)) as old, old.transaction() as session:
        session.execute(text("UPDATE searches SET unfinished_key = 'stopped'"))
        session.execute(text("UPDATE jobs SET state = 'running', result = NULL WHERE id IN (9, 10)"))
        session.execute(text("UPDATE steps SET state = 'waiting', answer = NULL WHERE job_id = 7"))
        probes = session.scalar(text("SELECT count(*) FROM probes"))
        waiting = session.scalar(text("SELECT count(*) FROM steps WHERE job_id = 7"))
    bot = year.bot_on(url, tmp_path)

    with closing(Planner(bot.database, queue_setup(bot.settings))) as planner:
        for job_id in (9, 10):
            with bot.database.reading() as session:
                row = session.get_one(JobRow, job_id)
            planner.advance(job_id, row.attempt, row.calls)

    with closing(bot.database), bot.database.transaction() as session:
        compared, checked = jobs.find(session, 9), jobs.find(session, 10)
        assert [(run.variant, run.repeat) for run in compared.result.runs][:2] == [(0, 0), (1, 0)]
        assert (compared.state, checked.state, bool(checked.result.findings)) == ("done", "done", True)
        assert len(probes_of(session, open_search(session, "stopped", fresh=False))) == probes
        builder = Capabilities(name="builder", slots={"build": waiting}, cpu="any")
        assert {type(sent.payload) for _, sent in dispatch(session, [builder], 20)} == {BuildTask}


def test_the_first_format_is_upgraded_with_its_rows(url):
    with closing(Database(url, migrate=False)) as old, old.transaction() as session:
        config = Config(attributes={"connection": session.connection()})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, FORMATS[-1])
        session.execute(text("INSERT INTO searches (id, unfinished_key, started) VALUES (7, 'kept', 0)"))

    with closing(Database(url)) as database:
        assert differences_from_the_models(database) == []
        with database.transaction() as session:
            kept = session.scalars(select(JobRow.id)).one()
            assert open_search(session, "kept", fresh=False) == kept


def test_a_newer_format_is_refused(url):
    with closing(Database(url)) as database, database.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(UnableError, match="written by a newer oddlane"):
        Database(url)
