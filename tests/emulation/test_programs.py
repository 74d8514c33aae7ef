"""Runs the tests in `programs` under a check, with no GPU. They were written for one."""

from pathlib import Path

import pytest

from oddlane.jobs.check.program import run_check
from oddlane.jobs.model import CheckTest
from oddlane.jobs.sandbox.process import Launcher


@pytest.mark.parametrize(
    ("release", "files"), [("3.7.1", ["device.py", "language.py"]), ("3.2.0", ["language.py"])]
)
def test_programs_for_cuda_pass_unchanged(with_triton, release, files):
    subject = CheckTest(
        argv=("-m", "pytest", "-q", "--noconftest", "-c/dev/null", "-pno:cacheprovider", *files)
    )
    environment = with_triton(release, "interpreter")
    result = run_check(subject, environment, "interpreter", Launcher(), Path(__file__).with_name("programs"))
    assert (result.status(), result.findings) == (0, ()), result.output
    assert "cuda" in result.emulated
