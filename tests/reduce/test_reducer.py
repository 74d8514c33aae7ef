"""Reductions of real faults, on real wheels."""

import textwrap
import threading
from pathlib import Path

import pytest

from oddlane.bot.reports.reduce import markdown
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import CheckTest, Probe, PytestTest, ScriptTest, Variant, Wheel
from oddlane.jobs.projects import TRITON
from oddlane.jobs.reduce import running, syntax
from oddlane.jobs.reduce.judge import Judge, render
from oddlane.jobs.reduce.reducer import reduce
from oddlane.jobs.reduce.running import Failure, Runner, Side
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


def accepts(executor, folder, subject, candidate, bad, reference):
    """The judge's verdict on a script that differs from the subject before its last statement."""
    runner, tree = Runner(executor, script(subject), folder, 300), syntax.parse(subject)
    judge = Judge(runner, bad, reference, tree, runner.run(render(tree), bad))
    edited = syntax.changed(tree, body=[*syntax.parse(candidate).body[:-1], tree.body[-1]])
    assert Failure.of(runner.run(render(edited), bad), render(edited)).kind == judge.failure.kind
    return judge.accepts(edited, tree)


def test_with_ends_it_is_small_and_its_kernel_stays_sound(executor):
    reduction = reduce(executor, script(KERNELS + MAIN), BAD, "interpreter", good=GOOD)

    assert_shows_the_fault(executor, reduction)
    assert (reduction.reference, reduction.stopped, reduction.checked) == ("good", None, True)
    assert reduction.lines <= 13, reduction.script
    # Without `other`, the fault would show just as well.
    checked = run(executor, CheckTest(argv=("report.py",), source=reduction.script), GOOD)
    assert checked.outcome == "pass", checked.detail


@pytest.mark.slow
def test_many_cores_run_ahead_to_the_same_result(executor, monkeypatch):
    def reduced_on(cores):
        monkeypatch.setattr(running, "usable_cores", lambda: cores)
        reduction = reduce(executor, script(KERNELS + MAIN), BAD, "interpreter", good=GOOD)
        return reduction.script, len(threads)

    threads, execute = set(), executor.run

    def noting_its_thread(*arguments, **options):
        threads.add(threading.current_thread())
        return execute(*arguments, **options)

    monkeypatch.setattr(executor, "run", noting_its_thread)
    (small, on_two), (the_same, on_eight) = reduced_on(2), reduced_on(8)

    assert small == the_same
    assert on_two == 1
    assert on_eight > 4  # More than the sides of one candidate.


def test_one_kind_of_finding_does_not_excuse_another(executor, tmp_path):
    sides = Side(BAD, "interpreter"), Side(GOOD, "interpreter")

    def doubling(read, written):
        launch = f"double[(1,)](torch.zeros({read}), torch.zeros({written}), N=256)"
        return f"{KERNELS}\n{launch}\nassert counted(torch.zeros(256, dtype=torch.int8))[0] == 256"

    assert accepts(executor, tmp_path, doubling(255, 256), doubling(254, 256), *sides)
    assert not accepts(executor, tmp_path, doubling(255, 256), doubling(255, 255), *sides)


@pytest.mark.parametrize(
    ("got", "accepted"),
    [("1 + wrong / 2", True), ("1 + wrong / 10_000", False)],
)
def test_rounding_does_not_pass_for_the_fault(executor, tmp_path, got, accepted):
    def comparing(got):
        wrong = "wrong = torch.ones(4) * (not hasattr(torch.compile, '__wrapped__'))"
        return f"import torch\n{wrong}\ngot = {got}\ntorch.testing.assert_close(got, torch.ones(4))"

    sides = Side(BAD, "interpreter"), Side(BAD, "interpreter", {"eager": True})
    assert accepts(executor, tmp_path, comparing("1 + wrong"), comparing(got), *sides) == accepted


def test_new_memory_never_agrees_by_chance_in_eager_mode(executor, tmp_path):
    text = "import torch\nassert torch.equal(torch.empty(1 << 24), torch.empty(1 << 24))\n"
    runner = Runner(executor, script(text), tmp_path, 300)

    assert runner.run(text, Side(BAD, "interpreter")).outcome == "pass"  # Fresh pages hold zeros.
    assert runner.run(text, Side(BAD, "interpreter", {"eager": True})).failure == "assertion"


def test_a_kernels_own_assertion_is_not_the_compilers_error(executor):
    text = f"{KERNELS}\n@triton.jit\ndef one(x):\n    assert tl.load(x) > 0\n\none[(1,)](torch.zeros(1))\n"
    seen = run(executor, script(text), BAD)

    assert seen.detail.startswith("InterpreterError")
    assert not Failure.of(seen, text).in_compiler


TESTS = """
import pytest

@pytest.fixture
def unit():
    return "cm"

def test_first():
    assert len("a") == 1

class TestWidths:
    @pytest.mark.parametrize("width", [1, pytest.param(2, id="two"), 3])
    def test_narrow(self, width, unit):
        assert f"{width} {unit}" == "1 cm", "too wide"

def test_with_a_folder(tmp_path):
    assert not tmp_path.exists()

LIMIT = [1]

@pytest.fixture
def raised_limit():
    LIMIT[0] = 2

@pytest.mark.usefixtures("raised_limit")
def test_after_a_fixture():
    assert LIMIT == [2]
    assert LIMIT == [3]
"""


def reduce_tests(executor, folder, node):
    (folder / "test_all.py").write_text(TESTS)
    return reduce(
        executor, PytestTest(node=f"test_all.py{node}"), Variant(kernels=False), None, folder=folder
    )


def test_the_first_failing_test_of_a_pytest_file_becomes_a_script(executor, tmp_path):
    reduction = reduce_tests(executor, tmp_path, "")

    assert reduction.detail == "AssertionError: too wide"
    assert "pytest" not in reduction.script and "test_first" not in reduction.script
    assert "2" in reduction.script and reduction.lines <= 4, reduction.script


@pytest.mark.parametrize(
    ("node", "verdict", "said"),
    [
        ("::test_first", "passes", "does not fail"),
        ("::test_with_a_folder", "unable", "takes tmp_path, which can't be written as Python"),
        ("::test_after_a_fixture", "unable", "does not fail in the same way when a plain script calls it"),
    ],
)
def test_a_test_that_no_script_can_stand_for_is_refused(executor, tmp_path, node, verdict, said):
    reduction = reduce_tests(executor, tmp_path, node)

    assert (reduction.verdict, reduction.script) == (verdict, "")
    assert said in reduction.detail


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
