import subprocess
import sys
from pathlib import Path

import pytest

from oddlane.jobs.cache import Cache
from oddlane.jobs.environments.builds import Builder
from oddlane.jobs.environments.installer import Installer
from oddlane.jobs.history.clones import Repositories
from oddlane.jobs.model import Build
from oddlane.jobs.projects import Project
from oddlane.jobs.sandbox.process import Launcher
from tests.support.extension import Extension

PYTHON = Path(sys.executable)


class Bench:
    """A builder on a cache of its own. Only uv's downloads are shared between tests."""

    def __init__(self, root, uv_root, launcher=None, **options):
        self.cache = Cache(root)
        self.said = []
        installer = Installer(uv_root, Launcher())
        self.builder = Builder(
            self.cache,
            Repositories(self.cache),
            installer,
            launcher or Launcher(),
            self.said.append,
            **options,
        )

    def build(self, project, commit, *, trusted=True, **options):
        return self.builder.build(Build(project=project, commit=commit, trusted=trusted), PYTHON, **options)

    def checkout(self, project, commit, *, trusted=True):
        return self.builder.checkout(Build(project=project, commit=commit, trusted=trusted))

    def run(self, history, commit, command, **options):
        return self.build(Project(name="toy", clone=str(history.path), build=command), commit, **options)

    def is_ready(self, project, commit):
        return self.builder.is_ready(Build(project=project, commit=commit), PYTHON)

    @staticmethod
    def evaluate(built, expression="toy.answer()"):
        code = f"import sys; sys.path.insert(0, {str(built.prefix)!r}); import toy; print({expression})"
        return subprocess.run([PYTHON, "-BISc", code], capture_output=True, text=True).stdout.strip()


@pytest.fixture
def make_bench(tmp_path, warm_home):
    benches = []

    def make(root=tmp_path / "home/cache", **options):
        benches.append(Bench(root, warm_home.cache, **options))
        return benches[-1]

    yield make
    for bench in benches:
        bench.cache.release()


@pytest.fixture
def bench(make_bench):
    return make_bench()


@pytest.fixture
def toy(tmp_path):
    return Extension(tmp_path)
