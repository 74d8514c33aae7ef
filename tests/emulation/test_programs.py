"""Runs the tests in `programs` under a check, with no GPU. They were written for one."""

from pathlib import Path

import pytest

from jobs.check.program import run_check
from jobs.execution.process import Launcher
from jobs.execution.subjects import CheckSubject


@pytest.mark.parametrize(
    ("release", "files"), [("3.7.1", ["device.py", "language.py"]), ("3.2.0", ["language.py"])]
)
def test_programs_for_cuda_pass_unchanged(with_triton, release, files):
    subject = CheckSubject(
        argv=("-m", "pytest", "-q", "--noconftest", "-c/dev/null", "-pno:cacheprovider", *files)
    )
    environment = with_triton(release, "interpreter")
    result = run_check(subject, environment, "interpreter", Launcher(), Path(__file__).with_name("programs"))
    assert (result.status(), result.findings) == (0, ()), result.output
    assert "cuda" in result.emulated
