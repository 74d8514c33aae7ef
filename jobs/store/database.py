"""Opens the database, and brings it up to this release's format."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import Connection, Engine, MetaData, create_engine, event, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError
from sqlalchemy.orm import DeclarativeBase, Session

from oddlane.jobs.errors import UnableError, UsageError

MIGRATIONS = Path(__file__).with_name("migrations")
MIGRATION_LOCK = int.from_bytes(b"oddlane")
SQLITE_WAIT_SECONDS = 60


class Base(DeclarativeBase):
    # SQLite can alter only a constraint that has a name.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )


class Database:
    def __init__(self, url: str, *, migrate: bool = True) -> None:
        self.engine = _engine(url)
        # SQLite makes a second writer sleep and try again, so it can starve. A lock hands over at once.
        self._one_writer = threading.RLock() if self.engine.dialect.name == "sqlite" else nullcontext()
        if migrate:
            with self.transaction() as session:
                _migrate(session.connection())

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Commits at the end. On SQLite it holds the one write lock throughout, so keep it short."""
        with self._one_writer, self._session(self.engine) as session:
            yield session

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """Takes no lock, and must write nothing."""
        with self._session(self.engine.execution_options(reading=True)) as session:
            yield session

    @contextmanager
    def _session(self, engine: Engine) -> Iterator[Session]:
        try:
            with Session(engine, expire_on_commit=False) as session, session.begin():
                yield session
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise UnableError(f"The database {self.engine.url} can't be used: {error.orig}") from error

    def close(self) -> None:
        self.engine.dispose()


def racing_insert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes ON CONFLICT, for a row that another process may be adding at the same moment."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def _engine(url: str) -> Engine:
    try:
        parsed = make_url(url)
        if parsed.drivername in ("postgres", "postgresql"):
            parsed = parsed.set(drivername="postgresql+psycopg")
        if parsed.get_backend_name() != "sqlite":
            return create_engine(parsed, pool_pre_ping=True, hide_parameters=True)
    except ImportError as error:
        raise UsageError(
            f"The database needs {error.name}. For PostgreSQL, install oddlane[postgres]."
        ) from None
    except (ArgumentError, ValueError):
        raise UsageError(
            "ODDLANE_DATABASE_URL is not a SQLAlchemy URL, such as postgresql://host/name."
        ) from None
    if parsed.database:
        Path(parsed.database).parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(parsed, connect_args={"timeout": SQLITE_WAIT_SECONDS}, hide_parameters=True)
    event.listen(engine, "connect", _prepare_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None
    # Two first callers can collide over the journal mode, and SQLite doesn't make that one wait.
    with FileLock(connection.execute("PRAGMA database_list").fetchone()[2] + ".lock"):
        for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    # A reader that turns writer fails at once if another has written since; asking first makes it wait.
    connection.exec_driver_sql(
        "BEGIN" if connection.get_execution_options().get("reading") else "BEGIN IMMEDIATE"
    )


def _migrate(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise UnableError(
            f"The database was written by a newer oddlane; upgrade this one. ({error})"
        ) from None
