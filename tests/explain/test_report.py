"""`oddlane report`."""

from pathlib import Path

import pytest

from oddlane.bot.reports.issue import Findings, markdown, title
from oddlane.jobs.explain.result import Explanation, Switch
from oddlane.jobs.model import ScriptTest
from oddlane.jobs.reduce.result import Reduction

SORT = """
import math
import torch
import triton
import triton.language as tl

unrelated = torch.ones(3).cumsum(0)

@triton.jit
def in_order(x_ptr):
    at = x_ptr + tl.arange(0, 4)
    tl.store(at, tl.sort(tl.load(at)))

x = torch.tensor([3.0, math.nan, 1.0, 2.0])
in_order[(1,)](x)
assert x.isnan().sum() == 1, f"got {x.tolist()}, want one NaN"
"""


def test_a_regression_becomes_an_issue(oddlane, tmp_path):
    (tmp_path / "sort.py").write_text(SORT)
    ends = ("--good", "3.3.1", "--bad", "v3.4", "--stop-at", "release", "--target", "interpreter")
    ran = oddlane("report", "sort.py", *ends, "--max-minutes", 3, "--json")

    assert ran.status == 0, ran.err
    assert ran.json["not_done"] == {}
    issue, script = (Path(ran.json[each]).read_text() for each in ("issue", "script"))
    assert "tl.sort" in script and "unrelated" not in script
    assert script in issue
    assert "broke in triton `3.4.0`" in issue
    assert "It goes wrong before any of Triton's passes." in issue
    assert "\ntriton 3.4.0\n" in issue
    assert ran.json["title"] == "Wrong result from tl.sort since triton 3.4.0"
    assert str(tmp_path) not in issue


def test_a_subject_that_passes_gets_no_issue(oddlane, tmp_path):
    (tmp_path / "fine.py").write_text("print(1)")
    ran = oddlane("report", "fine.py", "--target", "interpreter")
    assert (ran.status, "does not fail" in ran.err, (tmp_path / "report").exists()) == (3, True, False)


def test_parts_that_could_not_be_done_are_named_and_the_rest_is_written():
    switch = Switch(kind="pass", name="prefetch", role="stops-here", workaround="off()\n")
    findings = Findings(
        ScriptTest(path=Path("crash.py")),
        "whole()\n",
        Explanation(verdict="switch", layer="triton-passes", failure="it crashed: @all", switches=(switch,)),
        Reduction(verdict="unable", detail="It does not parse."),
        "give --good and --bad for it.",
    )
    issue = markdown(findings)
    assert title(findings) == "Crash with crash.py (prefetch)"
    assert issue.startswith("# Crash with `crash.py` (`prefetch`)\n")
    for part in ("```python\nwhole()\n```", "not reduced: It does not parse.", "not searched for", "off()"):
        assert part in issue


COPY = "@triton.jit\ndef copy(x):\n    tl.store(x, tl.load(x))\n"
COMPILED = "f = torch.compile(lambda x: F.softshrink(x).sum())\n"


@pytest.mark.parametrize(
    ("script", "found", "wanted"),
    [
        (COPY, {"failure": "AssertionError: got [17.0, 17.0]"}, "Wrong result from a Triton kernel"),
        (COMPILED, {"failure": "AssertionError"}, "Wrong result from torch.compile of F.softshrink"),
        (SORT, {"failure": "it crashed", "stopped_in": "coalesce"}, "Crash with tl.sort in coalesce"),
        (SORT, {"failure": "- 1\n+ 2", "notes": ("by-output",)}, "Different output from tl.sort"),
        (SORT, {"failure": "AssertionError: no bool", "basis": "launch"}, "AssertionError: no bool"),
        ("def (", {"failure": "KeyError: 'x'\nmore"}, "KeyError: 'x'"),
    ],
)
def test_a_title_names_the_kind_of_failure_and_no_values(script, found, wanted):
    findings = Findings(ScriptTest(path=Path("a.py")), script, Explanation(verdict="no-switch", **found))
    assert title(findings) == wanted


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--good", "3.4.0"], "Give both"),
        (["--good", "3.4.0", "--bad", "3.4.0"], "same revision"),
        (["--by", "time"], "--good to --bad"),
        (["--out", "."], "would replace"),
        (["--out", "repro.py/under"], "needs a folder"),
    ],
)
def test_wrong_usage_changes_no_file(quick_oddlane, tmp_path, arguments, said):
    (tmp_path / "repro.py").write_text("mine")
    ran = quick_oddlane("report", "repro.py", *arguments)
    assert (ran.status, said in ran.err, (tmp_path / "repro.py").read_text()) == (2, True, "mine"), ran.err
