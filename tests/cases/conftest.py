import pytest

from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.suite.run import run_catalogue


@pytest.fixture
def run(warm_home, with_triton):
    """Runs cases on one target, and gives the results by case. One test has one compile cache."""
    with Executor(warm_home) as executor:

        def run(target, triton, select=(), twins=False):
            report = run_catalogue(executor, with_triton(triton), select, [target], twins=twins)
            return {result.case: result for result in report.results}

        yield run
