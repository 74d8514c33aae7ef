"""Reductions of real faults, on real wheels."""

import textwrap
from pathlib import Path

import pytest

from oddlane.bot.reports.reduce import markdown
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import CheckTest, Probe, ScriptTest, Variant, Wheel
from oddlane.jobs.projects import TRITON
from oddlane.jobs.reduce.reducer import reduce
from oddlane.jobs.reduce.running import Failure
from oddlane.jobs.sandbox.bubblewrap import Policy, Sandbox

# Triton 3.6 counts in the input's type, so that 256 of them are none.
GOOD, BAD = (Variant(sources=(Wheel(project=TRITON, version=each),)) for each in ("3.5.1", "3.6.0"))
KERNELS = """
import torch
import triton
import triton.language as tl

@triton.jit
def double(x_ptr, out_ptr, N: tl.constexpr):
    lanes = tl.arange(0, N)
    tl.store(out_ptr + lanes, tl.load(x_ptr + lanes) * 2)

@triton.jit
def count(x_ptr, out_ptr, n, N: tl.constexpr):
    lanes = tl.arange(0, N)
    x = tl.load(x_ptr + lanes, mask=lanes < n, other=1)
    tl.store(out_ptr + tl.arange(0, 2), tl.histogram(x, 2))

def counted(x):
    counts = torch.zeros(2, dtype=torch.int32)
    count[(1,)](x, counts, len(x), N=512)
    return counts
"""
# The counts are wrongly zero, as they also are if the launch is deleted.
MAIN = """
def main():
    x = torch.zeros(256, dtype=torch.int8)
    twice = torch.empty_like(x)
    double[(1,)](x, twice, N=256)
    print(twice.sum())
    zeros = int(counted(x)[0])
    assert zeros == 256, f"counted {zeros}"

main()
"""


@pytest.fixture(scope="module")
def executor(warm_home):
    with Executor(warm_home) as executor:
        yield executor


def script(text):
    return ScriptTest(path=Path("report.py"), source=textwrap.dedent(text))


def run(executor, test, variant, target="interpreter"):
    return executor.observe(Probe(variant=variant, test=test, target=target)).runs[0]


def assert_shows_the_fault(executor, reduction):
    assert run(executor, script(reduction.script), BAD).detail.startswith("AssertionError: counted ")
    assert run(executor, script(reduction.script), GOOD).outcome == "pass", reduction.script
    assert "tl.histogram" in reduction.script


def test_with_ends_it_is_small_and_its_kernel_stays_sound(executor):
    reduction = reduce(executor, script(KERNELS + MAIN), BAD, "interpreter", good=GOOD)

    assert_shows_the_fault(executor, reduction)
    assert (reduction.reference, reduction.stopped, reduction.checked) == ("good", None, True)
    assert reduction.lines <= 13, reduction.script
    # Without `other`, the fault would show just as well.
    checked = run(executor, CheckTest(argv=("report.py",), source=reduction.script), GOOD)
    assert checked.outcome == "pass", checked.detail


def test_without_a_reference_all_that_the_check_depends_on_stays(executor):
    reduction = reduce(executor, script(KERNELS + MAIN), BAD, "interpreter")

    assert_shows_the_fault(executor, reduction)
    assert reduction.reference is None
    assert "double" not in reduction.script
    assert "Give a good and a bad end" in markdown(reduction)


@pytest.mark.slow
def test_the_launch_with_the_wrong_result_is_taken_from_a_library(executor, tmp_path):
    (tmp_path / "library.py").write_text(KERNELS)
    imports = "    import torch\n    from library import counted, double\n"
    (tmp_path / "train.py").write_text(MAIN.replace("def main():\n", f"def main():\n{imports}"))

    reduction = reduce(
        executor, ScriptTest(path=Path("train.py")), BAD, "interpreter", good=GOOD, folder=tmp_path
    )

    assert reduction.captured == "launch"
    assert "library" not in reduction.script
    assert_shows_the_fault(executor, reduction)


def test_a_launch_that_raises_keeps_its_error(executor):
    marks = """
        @triton.jit
        def mark(out_ptr, wanted):
            tl.store(out_ptr, 7, mask=wanted)

        counts = counted(torch.zeros(4, dtype=torch.int8))
        mark[(1,)](counts, bool(counts.any()))
    """
    test = script(KERNELS + textwrap.dedent(marks))

    reduction = reduce(executor, test, BAD, "interpreter")

    assert reduction.detail == run(executor, test, BAD).detail
    assert "histogram" not in reduction.script
    assert reduction.lines <= 8, reduction.script


def test_two_errors_of_tritons_front_end_are_not_one_failure(executor):
    def failure(body):
        text = (
            f"{KERNELS}\n@triton.jit\ndef one(out):\n    {body}\n\none[(1,)](torch.zeros(4, device='cuda'))\n"
        )
        return Failure.of(run(executor, script(text), BAD, "ptx"), text)

    odd, other_odd, unknown = map(failure, ["tl.arange(0, 3)", "out + tl.arange(0, 5)", "tl.store(out, x)"])

    assert odd.in_compiler
    assert odd.kind == other_odd.kind != unknown.kind


def test_what_a_script_prints_at_teardown_is_no_part_of_its_failure(executor):
    noisy = "class Noisy:\n    def __del__(self, say=print):\n        say('leaked', id(self))\n"
    test = script(f"import sys\n{noisy}sys.kept = Noisy()\nunused = 1\nassert len('a') == 2, 'wrong'\n")

    reduction = reduce(executor, test, BAD, "interpreter")

    assert reduction.detail == "AssertionError: wrong"
    assert "unused" not in reduction.script


def test_a_good_end_that_fails_is_refused(executor):
    reduction = reduce(executor, script(KERNELS + MAIN), BAD, "interpreter", good=BAD)

    assert (reduction.verdict, reduction.script) == ("unable", "")
    assert "does not pass at the good end: AssertionError: counted 0" in reduction.detail


def test_in_the_sandbox_a_script_needs_no_torch_and_its_text_stays_text(warm_home):
    test = script("unused = 1\nsaid = '``` @someone'\nraise ValueError(said)\n")
    with Executor(warm_home, Sandbox(Policy())) as sandboxed:
        reduction = reduce(sandboxed, test, Variant(kernels=False), None)

    assert reduction.script == 'raise ValueError("``` @someone")\n'
    assert '````python\nraise ValueError("``` @someone")\n````' in markdown(reduction)


@pytest.mark.slow
def test_one_operation_is_taken_from_a_compiled_model(executor):
    layers = "".join(f"    x = x * {at} + 1\n" for at in range(1, 40))
    model = f"def model(x):\n{layers}    return torch.nn.functional.softshrink(x).abs()\n"
    check = "assert torch.compile(model)(x).isnan().any(), 'the NaN is lost'\n"
    test = script(f"import torch\n{model}x = torch.tensor([0.0, torch.nan]).repeat(100)\n{check}")

    reduction = reduce(executor, test, Variant(), "inductor")

    assert (reduction.captured, reduction.reference) == ("graph", "eager")
    assert reduction.lines <= 10 and "softshrink" in reduction.script, reduction.script
    assert run(executor, script(reduction.script), Variant(), "inductor").detail.startswith(
        "AssertionError: the NaN is lost"
    )
