from tests.support.browser import browser
from tests.support.github.fixtures import github, later, scene
from tests.support.monitoring import watch

__all__ = ["browser", "github", "later", "scene", "watch"]
