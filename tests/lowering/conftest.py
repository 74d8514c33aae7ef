"""The real tools come from .ci/install/mlir.sh."""

import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.suite.run import run_catalogue


@pytest.fixture(scope="session")
def tools(pytestconfig):
    linalg = pytestconfig.rootpath / ".tools/linalg/triton-adapter-opt"
    assert linalg.exists(), "run .ci/install/mlir.sh"
    return {"mlir-opt": "mlir-opt-22", "triton-shared-opt": str(linalg)}


@pytest.fixture(scope="session")
def bare():
    """An environment with neither torch nor Triton."""
    return Environment(python=Path(sys.executable), kernels=False)


@pytest.fixture(scope="package")
def executor(warm_home, tools):
    with Executor(warm_home, catalogue=Catalogue(tools=tools)) as executor:
        yield executor


@pytest.fixture
def run(executor, warm_home):
    """Runs cases, and gives the results by case and target. Other keywords make a catalogue of its own."""

    def run(environment, select, on, twins=False, **catalogue):
        own = Executor(warm_home, catalogue=Catalogue(**catalogue)) if catalogue else nullcontext(executor)
        with own as chosen:
            report = run_catalogue(chosen, environment, select, on, twins=twins)
        return {result.key: result for result in report.results}

    return run


@pytest.fixture
def script(tmp_path):
    def write(name, body):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)

    return write
