import pytest
from fastapi.testclient import TestClient

from oddlane.bot.web.app import create_app
from tests.support import year
from tests.support.browser import browser
from tests.support.github.fixtures import github, scene
from tests.support.monitoring import watch
from tests.support.story import TOKEN

__all__ = ["browser", "github", "scene", "watch"]


@pytest.fixture
def bot(tmp_path):
    """With nothing stored, and Triton as a public project."""
    bot = year.bot_on(f"sqlite:///{tmp_path}/oddlane.db", tmp_path, pages_token=TOKEN)
    yield bot
    bot.database.close()


@pytest.fixture
def web(bot):
    return TestClient(create_app(bot, lambda: None))
