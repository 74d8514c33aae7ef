from tests.support.github.fixtures import github, later, scene
from tests.support.monitoring import watch

__all__ = ["github", "later", "scene", "watch"]
