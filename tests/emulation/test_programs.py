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


OVERRIDDEN = """\
import torch
from _oddlane.instrumentation import launch, overrides

overrides.install("CPU")
x, library = torch.ones(1), torch.library.Library("aten", "IMPL")
library.impl("add.Tensor", lambda left, right, alpha=1: left * 7, "CPU")
with launch.one_at_a_time:
    checks = x + 2
assert (checks.item(), (x + 2).item()) == (3, 7)
"""


def test_the_check_computes_with_torchs_kernels_where_a_library_replaces_them(with_triton):
    environment = with_triton("3.7.1", "interpreter")
    result = run_check(CheckTest(argv=("-c", OVERRIDDEN)), environment, "interpreter", Launcher())
    assert result.program_status == 0, result.output
