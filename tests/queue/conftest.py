import sys
from contextlib import closing

import pytest

from oddlane.bot.service import queue_setup
from oddlane.bot.settings.model import Settings, SettingsFile, Variables
from oddlane.jobs.store.database import Database
from tests.support.quick_jobs import Toy
from tests.support.services import Redis


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def database(request, tmp_path):
    """SQLite, unless the test is parametrised with "postgresql"."""
    on_postgres = getattr(request, "param", None) == "postgresql"
    url = (
        request.getfixturevalue("postgres").new_database()
        if on_postgres
        else f"sqlite:///{tmp_path}/queue.db"
    )
    with closing(Database(url)) as opened:
        yield opened


@pytest.fixture
def settings_with(tmp_path):
    def make(home=tmp_path / "home", **runner):
        return Settings(Variables(home=home), SettingsFile(runner=runner))

    return make


@pytest.fixture
def setup_with(settings_with):
    return lambda **runner: queue_setup(settings_with(**runner))


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path / "toy")


@pytest.fixture(autouse=True)
def base_without_torch(monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
