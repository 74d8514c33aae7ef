from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddlane.jobs.execution.judging import judge_program
from oddlane.jobs.execution.signature import blanked
from oddlane.jobs.sandbox.process import ProcessResult


def signature(output, status=1):
    return judge_program(ProcessResult(status, 0.0, None, output)).signature


def traceback(message, line="assert ok, why", library="return run()", folder="/home/a"):
    return (
        "Traceback (most recent call last):\n"
        f'  File "{folder}/check.py", line 9, in <module>\n    {line}\n    ^^^^^^\n'
        f'  File "/env/lib/python3.11/site-packages/lib/core.py", line 70, in go\n    {library}\n'
        f"{message}\n"
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("expected 7.5, got nan", "expected -1e-08, got -inf"),
        ("got [1, 2, 3]", "got [[0.5], [nan, 4.], []]"),
        ("got tensor([1., nan], device='cuda:0', dtype=torch.float16)", "got tensor([[1, 2],\n  [3, 4]])"),
        ("got array([ 1.,  2., ..., 9.], dtype=float32)", "got array([1, 2], shape=(2,))"),
        ("mask [True, False]", "mask [False]"),
        ("<Buffer at 0x7f3a2c> in /tmp/a1/x.py", "<Buffer at 0x55d0e1> in /var/cache/b/x.py"),
        ("1 failed in 0.31s", "2 failed in 12ms"),
        ("built from 3fa9c21d0", "built from 77e0b5a41"),
        ("tmp3 of buf0 in triton_poi_fused_1, 3x4", "tmp12 of buf7 in triton_poi_fused_20, 16x16"),
        ("at index (3,)", "at index (10, 2)"),
    ],
)
def test_values_are_blanked(one, other):
    assert blanked(one) == blanked(other)


@given(st.lists(st.floats()), st.lists(st.lists(st.integers() | st.floats() | st.booleans())))
def test_no_list_of_numbers_shows(one, other):
    assert blanked(f"got {one}, sorry") == blanked(f"got {other}, sorry") == "got #, sorry"


def test_the_library_and_the_folder_may_change():
    before = traceback("AssertionError: got 3")
    after = traceback("AssertionError: got -40", library="return launch(x)", folder="/tmp/b")
    assert signature(before) == signature("warming up\n" + after) == "AssertionError | assert ok, why | got #"


@pytest.mark.parametrize(
    "other",
    [
        traceback("ValueError: got 3"),
        traceback("AssertionError: wrong shape 3"),
        traceback("AssertionError: got 3", line="assert other, why"),
    ],
)
def test_another_type_message_or_line_is_another_failure(other):
    assert signature(other) != signature(traceback("AssertionError: got 3"))


@pytest.mark.parametrize(
    "report",
    [
        traceback("CompilationError: at 2:4:\ndef kernel(x):\n    f(x)\n    ^\nREASON"),
        traceback("CompilationError: at 1:0:\ndef f(x):\n^\nREASON")
        + "\nThe above exception was the direct cause of the following exception:\n\n"
        + traceback("CompilationError: at 2:4:\ndef kernel(x):\n    f(x)\n    ^"),
        traceback("BackendCompilerFailed: backend='inductor' raised:\nREASON"),
    ],
    ids=["in a kernel", "in its callee", "in a back end"],
)
def test_a_compilers_errors_at_one_line_are_told_apart_by_their_reason(report):
    one, same, other = (
        signature(report.replace("REASON", reason))
        for reason in ("bad shape 3", "bad shape 8", "no such type")
    )
    assert one == same != other


def test_torch_testing_is_one_failure_whatever_its_statistics():
    close = "AssertionError: Tensor-likes are not close!\n\nMismatched elements: {}"
    assert signature(traceback(close.format("1 / 8 (12.5%)\nGreatest: nan"))) == signature(
        traceback(close.format("8 / 8 (100.0%)"))
    )


def test_pytest_as_a_command_is_told_apart_by_its_failing_line():
    report = ">       assert {}\nE       assert {} == 4\n\nt.py:3: AssertionError\n== 1 failed in {}s ==\n"
    assert signature(report.format("f() == 4", 3, 0.1)) == signature(report.format("f() == 4", 5, 2.5))
    assert signature(report.format("f() == 4", 3, 0.1)) != signature(report.format("g() == 4", 3, 0.1))


def test_a_shell_command_is_known_by_its_status_and_its_complaints():
    make = "cc -o t t.c\n{}\nmake: *** [Makefile:4: test] Error 1\nfinished {}\n"
    wrong_sum = signature(make.format("FAIL: sum is 3", "Monday"))
    assert wrong_sum == signature(make.format("FAIL: sum is 41", "Tuesday"))
    assert wrong_sum != signature(make.format("t.c:3: error: unknown type", "Monday"))
    assert signature("", 1) != signature("", 2)


def test_only_the_last_of_chained_exceptions_counts():
    chained = (
        traceback("KeyError: 1") + "\nDuring handling, another occurred:\n\n" + traceback("OSError: late")
    )
    seen = judge_program(ProcessResult(1, 0.0, None, chained), Path("check.py"))
    assert (seen.failure, seen.detail) == ("exception", "OSError: late")


@pytest.mark.parametrize(
    "report",
    [
        "error: test_sum_f{} failed",
        "FAILED t.py::test_sum[{}] - assert 3 == 4",
        "____ test_sum[{}] ____\n\n>       assert f() == 4\nE       assert 3 == 4\n",
        "_ test_sum[{}] _\n" + traceback("AssertionError: got 3"),
        "=" * 70 + "\nFAIL: test_sum (t.T.test_sum) (bits={})\n" + traceback("AssertionError: got 3"),
    ],
)
def test_another_test_or_parameter_is_another_failure(report):
    assert signature(report.format(16)) != signature(report.format(32))
