import pytest

from oddlane.jobs.check.program import run_check
from oddlane.jobs.model import CheckTest
from oddlane.jobs.sandbox.process import Launcher

collect_ignore = ["programs"]


@pytest.fixture
def check(with_triton, tmp_path):
    """Checks `python ARGUMENTS` in the interpreter."""

    def run(*arguments, triton="3.7.1", folder=tmp_path, launcher=None, source=None, **options):
        subject = CheckTest(argv=tuple(map(str, arguments)), source=source)
        environment = with_triton(triton, "interpreter")
        return run_check(subject, environment, "interpreter", launcher or Launcher(), folder, **options)

    return run
