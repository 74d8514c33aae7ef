import sys
from pathlib import Path

import pytest

from oddlane.jobs.catalogue.catalogue import Catalogue, TargetSpec
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.home import Home
from oddlane.jobs.sandbox.process import Limits

# Stands for a GPU, where cases follow each other in one process. The test that uses it supplies the module.
SHARING = TargetSpec(like="interpreter", imports=("share_processes",))


@pytest.fixture(scope="session")
def own_cases(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


@pytest.fixture(scope="session")
def executor(tmp_path_factory, own_cases):
    """One for all the tests, so that torch is imported once."""
    catalogue = Catalogue(
        folders=(own_cases,),
        targets={"sharing": SHARING, "mine": TargetSpec(like="interpreter", variables={"MINE": "yes"})},
    )
    with Executor(Home.at(tmp_path_factory.mktemp("home")), catalogue=catalogue) as executor:
        yield executor


@pytest.fixture
def impatient_executor(tmp_path, own_cases):
    catalogue, limits = Catalogue(folders=(own_cases,)), Limits(seconds=2, output_bytes=1 << 20)
    with Executor(Home.at(tmp_path / "home"), catalogue=catalogue, limits=limits) as executor:
        yield executor


@pytest.fixture(scope="session")
def triton(with_triton):
    return with_triton("3.4.0", "interpreter")


@pytest.fixture
def no_torch():
    return Environment(python=Path(sys.executable), kernels=False)
