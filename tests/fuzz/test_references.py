"""The references need torch and Triton, so their tests run in an environment that has both."""

import os
import subprocess
from pathlib import Path

from oddlane.jobs.environments.staging import stage
from oddlane.jobs.fuzz.run import OPINFO_NEEDS
from oddlane.jobs.model import Variant


def test_the_references_refuse_what_is_undefined(provider, tmp_path):
    environment = provider.provide(Variant(companions=OPINFO_NEEDS))
    (tmp_path / "test_inside.py").write_bytes(Path(__file__).with_name("inside.py").read_bytes())
    path = os.pathsep.join(map(str, [stage(tmp_path / "staged"), *environment.python_path]))
    ended = subprocess.run(
        [environment.python, "-B", "-m", "pytest", "-q", "--tb=short"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stdout
