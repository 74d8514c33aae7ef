"""`oddlane check` as people type it, around programs that do what programs do."""

import json

import pytest

from oddlane.bot.reports.check.report import markdown
from oddlane.jobs.check.as_test import observe
from oddlane.jobs.sandbox.bubblewrap import Sandbox

KERNELS = """\
import torch
import triton
import triton.language as tl


@triton.jit
def total(x_ptr, out_ptr, n):
    lanes = tl.arange(0, 8)
    row = x_ptr + tl.program_id(0) * n
    x = tl.load(row + lanes, mask=lanes < n{other}){comment}
    tl.store(out_ptr + tl.program_id(0), tl.sum(x, 0))


def totals(x):
    out = torch.empty(len(x))
    total[(len(x),)](x, out, x.shape[1])
    return out
"""
LAUNCH = "assert totals(torch.ones(2, 5)).tolist() == [5, 5]\n"


def kernels(other="", comment=""):
    return KERNELS.format(other=other, comment=comment)


def test_a_finding_in_the_terminal_and_as_sarif(oddlane, tmp_path):
    (tmp_path / "row sums.py").write_bytes(
        (kernels() + LAUNCH * 3 + "print('done')").replace("\n", "\r\n").encode()
    )
    ran = oddlane("check", "--target", " Interpreter", "--sarif", "out.sarif", "--", "python", "row sums.py")
    assert ran.status == 1, ran.err
    lines = ran.out.splitlines()
    assert lines[:3] == [
        "done",
        "row sums.py:10: undefined-lane in total",
        "    x = tl.load(row + lanes, mask=lanes < n)",
    ]
    assert lines[3].endswith("With 1.0 in them, `out_ptr[0]` is 8 instead of 5.")
    assert lines[4] == "  Launch: grid (2, 1, 1); x_ptr=float32[2, 5], out_ptr=float32[2], n=5"
    assert lines[6].startswith("  To fix it: Give the load an `other`")
    assert lines[-1].startswith("1 finding in 3 launches; 1 repeat skipped. Checked in the")
    (result,) = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("row%20sums.py", 10)


def test_the_program_keeps_its_arguments_imports_and_start_up(oddlane, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/sitecustomize.py").write_text("MINE = True\n")
    (tmp_path / "jobs.py").write_text(kernels(other=", other=0.0"))
    (tmp_path / "bot.py").write_text("NAME = 'mine'\n")
    (tmp_path / "repro.py").write_text(
        "import sys, sitecustomize, bot\n"
        "assert 'torch' not in sys.modules\n"
        "from jobs import *\n"
        f"{LAUNCH}print(__name__, sys.argv, sitecustomize.MINE, bot.NAME)\n"
    )
    arguments = ("--json", "--target", "interpreter", "--", "repro.py", "--strict", "a b")
    ran = oddlane("check", *arguments, PYTHONPATH=tmp_path / "own")
    assert "__main__ ['repro.py', '--strict', 'a b'] True mine" in ran.err
    assert ran.status == 0
    assert {key: ran.json[key] for key in ("schema", "launches", "findings", "unchecked")} == {
        "schema": 1,
        "launches": 1,
        "findings": [],
        "unchecked": [],
    }
    assert ran.json["summary"].startswith("Clean: no finding in 1 launch.")


def test_a_line_is_silenced_only_with_a_reason(check, tmp_path):
    comments = {
        "reasoned": "  # oddlane: ignore only ever runs on CUDA",
        "bare": "  # oddlane: ignore",
    }
    for name, comment in comments.items():
        (tmp_path / f"{name}.py").write_text(kernels(comment=comment) + LAUNCH)
    above = "    # Oddlane: ignore: the next line\n    x = tl.load"
    (tmp_path / "above.py").write_text(kernels().replace("    x = tl.load", above) + LAUNCH)
    result = check("-c", "import reasoned, bare, above")
    assert [(each.file, each.silence) for each in result.silenced] == [
        ("reasoned.py", "only ever runs on CUDA"),
        ("above.py", "the next line"),
    ]
    assert [each.file for each in result.findings] == ["bare.py"]
    assert "counts only with a reason" in markdown(result)


def test_a_finding_in_a_subprocess_survives_a_crash_and_is_told_apart_from_it(check, tmp_path):
    (tmp_path / "child.py").write_text(kernels() + LAUNCH)
    result = check(
        "-c", "import os, subprocess, sys; subprocess.run([sys.executable, 'child.py']); os.abort()"
    )
    assert [(each.file, each.line) for each in result.findings] == [("child.py", 10)]
    assert result.status() == 1
    assert "The program itself failed, killed by signal 6" in markdown(result)


@pytest.mark.parametrize(
    "start", ["run(child, env={'PYTHONPATH': 'own'})", "os.environ['PYTHONPATH'] = 'own'; run(child)"]
)
def test_a_subprocess_with_its_own_python_path_is_checked_too(check, tmp_path, start):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/sums.py").write_text(kernels() + LAUNCH)
    setup = "import os, sys; from subprocess import run; child = [sys.executable, '-m', 'sums']"
    result = check("-c", f"{setup}; {start}")
    assert [(each.file, each.line) for each in result.findings] == [("own/sums.py", 10)], result.output
    assert result.problem is None


@pytest.mark.parametrize(
    ("program", "said"),
    [("pass", "launched no Triton kernel"), ("raise SystemExit(4)", "failed, with exit status 4")],
)
def test_a_program_that_shows_nothing_is_not_clean(check, program, said):
    result = check("-c", program)
    assert (result.status(), observe(result).outcome) == (3, "unsupported")
    assert said in markdown(result)


def test_a_hook_that_is_not_working_is_not_clean(check, tmp_path):
    undo = "from triton.runtime.interpreter import InterpreterBuilder as B\n"
    undo += "B.create_masked_load = B.create_masked_load.__wrapped__\n"
    (tmp_path / "unhooked.py").write_text(kernels() + undo + LAUNCH)
    result = check("unhooked.py")
    assert (result.findings, result.program_status) == ((), 0)
    assert (result.status(), observe(result).outcome) == (3, "unsupported")
    assert "a hook is not working" in result.problem


def test_a_script_from_a_comment_is_checked_in_the_sandbox(check):
    result = check("comment.py", source=kernels() + LAUNCH, folder=None, launcher=Sandbox())
    assert [(each.file, each.line) for each in result.findings] == [("comment.py", 10)], result.output


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "Name the program to check"),
        (("--", "missing.py"), "There is no script 'missing.py'"),
        (("--target", "ptx", "--", "-m", "pytest"), "needs a target that runs kernels"),
        (("--target", "interpeter", "--", "-m", "pytest"), "Did you mean interpreter?"),
        (("--max-size", "big", "--", "-m", "pytest"), "--max-size takes a size"),
        (("--sarif", "nowhere/out.sarif", "--", "-m", "pytest"), "a folder that exists"),
    ],
)
def test_wrong_usage_is_refused_before_anything_runs(quick_oddlane, arguments, said):
    ran = quick_oddlane("check", *arguments)
    assert ran.status == 2
    assert said in ran.err


def test_a_line_is_silenced_from_the_command_line_only_with_a_reason(oddlane, tmp_path):
    (tmp_path / "sums.py").write_text(kernels() + LAUNCH)
    rules = (
        "--ignore",
        "tl.load(other_row # not this",
        "--ignore",
        " tl.load(row+lanes,  # theirs, see #12 ",
    )
    ran = oddlane("check", "--json", "--target", "interpreter", *rules, "sums.py")
    assert (ran.status, ran.json["findings"]) == (0, [])
    assert [(each["line"], each["silence"]) for each in ran.json["silenced"]] == [(10, "theirs, see #12")]
    for typed in ("tl.load(row", "tl.load(row # ", "# all of them"):
        ran = oddlane("check", "--ignore", typed, "sums.py")
        assert (ran.status, "then # and a reason" in ran.err) == (2, True)


def test_a_finding_in_an_issues_markdown_names_its_line_there(oddlane, tmp_path):
    (tmp_path / "issue.md").write_text(f"It is wrong.\n\n```python\n{kernels()}```\n\n```python\n{LAUNCH}```")
    ran = oddlane("check", "--target", "interpreter", "issue.md")
    assert (ran.status, ran.out.splitlines()[0]) == (1, "issue.md:13: undefined-lane in total"), ran.err
