"""The figures that oddlane measures itself, with real wheels and no GPU."""

import sys
from pathlib import Path

import pytest

from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.execution.programs import needs_the_machine_alone
from oddlane.jobs.home import Home
from oddlane.jobs.model import CommandTest, ScriptTest

TOTAL = """\
import time, torch, triton, triton.language as tl

@triton.jit
def total(x_ptr, out_ptr, N: tl.constexpr):
    tl.store(out_ptr, tl.sum(tl.load(x_ptr + tl.arange(0, N))))

x, out = torch.ones(4096, device="cuda"), torch.zeros(1, device="cuda")
"""


@pytest.fixture
def measure(tmp_path):
    with Executor(Home.at(tmp_path / "home")) as executor:
        yield lambda test, environment, target=None: executor.run(test, environment, target, folder=tmp_path)


def script(figure, ending):
    return ScriptTest(path="total.py", source=TOTAL + ending, figure=figure)


def test_kernels_are_measured_with_no_gpu_and_run_only_if_the_script_needs_their_values(measure, with_triton):
    environment = with_triton("3.7.1", "ptx")
    launches = "for size in (1, 4096, 1):\n    print(total[(1,)](x, out, size).n_regs, out.item())"
    checked = "total[(1,)](x, out, 4096)\nassert out.item() == 4096"

    registers = measure(script("registers", launches), environment, "ptx")
    rejected = measure(script("spills", "print('once')\ntotal[(1,)](x, out, 3)"), environment, "ptx")
    shared = measure(script("shared-memory", checked), environment, "ptx")

    small, value, large, *_ = map(float, registers.printed.split())
    parts = {"registers of total": small, "registers of total #2": large}
    assert (registers.figures, value) == ({"registers": small + large, **parts}, 0)
    assert 0 < small < large
    assert (rejected.outcome, rejected.output.count("once\n")) == ("fail", 1)
    assert shared.figures["shared-memory"] == 4 * 4  # A float for each warp.


def test_compile_time_leaves_out_the_rest_of_the_script(measure, with_triton):
    timed = "start = time.time()\ntotal[(1,)](x, out, 8)\nprint(time.time() - start)\ntime.sleep(1)"

    seen = measure(script("compile-time", timed), with_triton("3.7.1", "ptx"), "ptx")

    assert 0 < seen.figures["compile-time"] < float(seen.printed)


@pytest.mark.parametrize(
    ("program", "outcome", "least"), [("b'x' * (100 << 20)", "pass", 100), ("exit(125)", "unsupported", 0)]
)
def test_a_commands_memory_is_measured_and_its_status_kept(measure, program, outcome, least):
    test = CommandTest(argv=(sys.executable, "-c", f"print('hi'); {program}"), figure="memory")

    seen = measure(test, Environment(python=Path(sys.executable), kernels=False))

    assert (seen.outcome, seen.output) == (outcome, "hi\n")
    assert least <= seen.figures.get("memory", 0) < least + 50


def test_a_timed_script_has_the_machine_alone(tmp_path):
    tests = [ScriptTest(path="a.py", source="pass", figure=each) for each in (None, "registers", "time")]

    assert [needs_the_machine_alone(test, tmp_path) for test in tests] == [False, False, True]
