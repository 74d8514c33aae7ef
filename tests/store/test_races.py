"""On PostgreSQL, two processes can both find a row missing. SQLite lets only one write at a time."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from oddlane.bot.github.tables import mark, set_mark
from oddlane.jobs.store.database import Database
from oddlane.jobs.store.terminal import open_search
from tests.support.waiting import wait_until


@pytest.fixture
def database(postgres):
    with closing(Database(postgres.new_database())) as opened:
        yield opened


def race(database, first, second):
    """Starts `second` before `first` has committed."""

    def later():
        with database.transaction() as session:
            return second(session)

    def blocked():
        with database.reading() as session:
            return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    with ThreadPoolExecutor() as pool:
        with database.transaction() as session:
            result = first(session)
            session.flush()
            other = pool.submit(later)
            wait_until(blocked)
        return result, other.result()


def test_the_later_of_two_first_marks_stands(database):
    race(database, lambda session: set_mark(session, "a", 1), lambda session: set_mark(session, "a", 2))
    with database.transaction() as session:
        assert mark(session, "a") == 2
        set_mark(session, "a", {"b": 3})
        assert mark(session, "a") == {"b": 3}


def test_the_same_search_begun_twice_is_one(database):
    def begin(session):
        return open_search(session, "key", fresh=False)

    assert race(database, begin, begin) == (1, 1)
