"""Real environments for the tests. Wheels are kept between runs, under ODDLANE_TEST_HOME if that is set."""

import os
from pathlib import Path

import platformdirs
import pytest

from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.home import Home
from oddlane.jobs.model import Variant, Wheel
from oddlane.jobs.projects import TRITON
from tests.support.command import InProcess, Oddlane
from tests.support.history import History
from tests.support.services import Postgres


@pytest.fixture(scope="session", autouse=True)
def no_outside_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("ODDLANE_") and name != "ODDLANE_TEST_HOME":
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def warm_root():
    return Path(os.environ.get("ODDLANE_TEST_HOME") or platformdirs.user_cache_path("oddlane-tests"))


@pytest.fixture(scope="session")
def warm_home(warm_root):
    return Home.at(warm_root)


@pytest.fixture(scope="session")
def provider(warm_home):
    with Provider(warm_home) as provider:
        yield provider


@pytest.fixture(scope="session")
def with_triton(provider):
    """with_triton("3.6.0") is an Environment with torch and that release."""

    def provide(version, target=None):
        return provider.provide(Variant(sources=(Wheel(project=TRITON, version=version),)), target)

    return provide


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def oddlane(tmp_path, warm_root):
    """The real command, started in tmp_path, with the kept wheels and a database of its own."""
    return Oddlane(tmp_path, ODDLANE_HOME=warm_root, ODDLANE_DATABASE_URL=f"sqlite:///{tmp_path}/oddlane.db")


@pytest.fixture
def cold_oddlane(tmp_path):
    """The same with an empty home, for work that needs no torch."""
    return Oddlane(tmp_path, ODDLANE_HOME=tmp_path / "home")


@pytest.fixture
def quick_oddlane(tmp_path):
    return InProcess(tmp_path, ODDLANE_HOME=tmp_path / "home")


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "history")
