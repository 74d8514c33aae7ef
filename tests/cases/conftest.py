import pytest

from oddlane.jobs.catalogue.run import run_catalogue
from oddlane.jobs.execution.runner import Runner


@pytest.fixture
def run(warm_home, with_triton):
    """Runs cases on one target, and gives the results by case. One test has one compile cache."""
    with Runner(warm_home) as runner:

        def run(target, triton, select=(), twins=False):
            report = run_catalogue(runner, with_triton(triton), select, [target], twins=twins)
            return {result.case: result for result in report.results}

        yield run
