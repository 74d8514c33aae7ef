"""A script for CUDA as the subject of a bisection, on a machine with no GPU."""

from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.home import Home
from oddlane.jobs.model import PytestTest, ScriptTest

FILL = """\
import pytest, torch, triton, triton.language as tl

@triton.jit
def fill(out_ptr):
    tl.store(out_ptr, 7)

def filled(device):
    out = torch.zeros(1, device=device)
    fill[(1,)](out)
    return out.item()

@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_fill():
    assert filled("cuda") == 7
"""


def test_only_a_subject_that_needs_cuda_is_emulated(with_triton, tmp_path):
    environment = with_triton("3.7.1", "interpreter")
    (tmp_path / "test_fill.py").write_text(FILL)
    endings = ("assert filled('cpu') == 8", "assert filled('cuda') == 7", "assert filled('cuda') == 8")
    subjects = [ScriptTest(path="fill.py", source=FILL + ending) for ending in endings]
    with Executor(Home.at(tmp_path / "home")) as executor:
        seen = [
            executor.run(subject, environment, "interpreter", folder=tmp_path)
            for subject in (*subjects, PytestTest(node="test_fill.py"))
        ]
    assert [(each.outcome, each.failure, each.emulated) for each in seen] == [
        ("fail", "assertion", False),
        ("pass", None, True),
        ("fail", "assertion", True),
        ("pass", None, True),
    ], seen


COMPILED = """\
import torch, triton, triton.language as tl

@triton.jit
def total(x_ptr, out_ptr, N: tl.constexpr):
    tl.store(out_ptr, tl.load(x_ptr + tl.arange(0, N)).sum())

x, out = torch.ones(8, device="cuda"), torch.zeros(2, device="cuda")
compiled = total[(1,)](x, out[1:], 8)
print(out.tolist(), "ptx" in compiled.asm)
try:
    total[(1,)](x, out, 6)
except triton.CompilationError:
    print("rejected")
"""


def test_a_launch_is_compiled_for_the_target_and_still_gives_its_values(with_triton, tmp_path):
    script = ScriptTest(path="total.py", source=COMPILED)
    with Executor(Home.at(tmp_path / "home")) as executor:
        seen = executor.run(script, with_triton("3.7.1", "ptx"), "ptx", folder=tmp_path)
    assert (seen.printed, seen.compiled) == ("[0.0, 8.0] True\nrejected\n", True), seen
