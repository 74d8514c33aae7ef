"""Baselines, fingerprints, signals and the pytest plug-in: how a library with old findings adopts checks."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from oddlane.bot.reports.check.report import markdown, terminal
from oddlane.bot.reports.check.sarif import sarif
from oddlane.bot.reports.check.summary import scope, summary
from oddlane.jobs.check.as_test import observe
from oddlane.jobs.check.baseline import read_baseline, write_baseline
from oddlane.jobs.check.kinds import finding_named, kinds_named
from oddlane.jobs.check.result import KINDS, CheckResult, Finding, Related, StrayElement, Unchecked
from oddlane.jobs.errors import UsageError
from oddlane.repro.instrumentation.fingerprint import fingerprint

KERNELS = """\
import torch
import triton
import triton.language as tl


@triton.jit
def total(x_ptr, out_ptr, n):
    lanes = tl.arange(0, 8)
    tl.store(out_ptr, tl.sum(tl.load(x_ptr + lanes, mask=lanes < n), 0))


@triton.jit
def fill(out_ptr):
    tl.store(out_ptr + tl.arange(0, 4), 1.0)


def add_up(n):
    total[(1,)](torch.ones(n, device="cuda"), torch.zeros(1, device="cuda"), n)


def overrun():
    fill[(1,)](torch.zeros(3, device="cuda"))
"""


def finding(name="fill:aaaaaaaaaaaa", kind="out-of-bounds-write", **fields):
    facts = {"kernel": name.partition(":")[0], "file": "a.py", "line": 1, "source": "", "arguments": {}}
    stray = StrayElement(argument="out", offset=3, first=0, last=2)
    return Finding(kind=kind, fingerprint=f"{kind}:{name}", grid=(1,), stray=stray, **facts | fields)


def result(*findings, **fields):
    return CheckResult(launches=9, findings=findings, **fields)


def test_a_fingerprint_survives_moves_and_formatting_but_tells_lines_apart(tmp_path):
    def of(name, text, line, kind="race"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).with_name("__init__.py").touch()
        (tmp_path / name).write_text(text)
        return fingerprint(kind, str(tmp_path / name), line)

    twice = "def k(p):\n    x = load(p, 1)\n    x = load(p, 1)\n"
    first = of("a/lib/k.py", twice, 2)
    moved = "\r\n\r\ndef k(p):\r\n    y = 2\r\n    x = load(  # why\r\n      p,\r\n      1,\r\n    )\r\n"
    assert of("site-packages/lib/k.py", moved, 5) == first
    others = [
        of("b/lib/k.py", twice, 3),
        of("c/other/k.py", twice, 2),
        of("d/lib/k.py", twice, 2, "undefined-lane"),
    ]
    others += [of("e/lib/k.py", twice.replace("1", "2"), 2), of("f/lib/k.py", twice.replace("k(", "j("), 2)]
    assert len({first, *others}) == 6


def test_a_copy_of_a_known_finding_is_new():
    copy, original = finding(file="copy/a.py"), finding()
    judged = result(copy, original).since([original.as_known()])
    assert (judged.findings, judged.known, judged.status()) == ((copy,), (original,), 1)


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        ({}, False),
        ({"program_status": 1}, True),
        ({"kinds": ("race",)}, True),
        ({"unchecked": (Unchecked(kernel="fill", reason="too large", launches=1),)}, True),
    ],
)
def test_saving_a_baseline_drops_only_what_the_run_would_have_found(tmp_path, fields, kept):
    earlier = (finding().as_known(),)
    write_baseline(result(**fields), tmp_path / "known.json", earlier)
    assert read_baseline(tmp_path / "known.json") == earlier * kept


def test_a_baseline_is_read_as_editors_save_it_and_anything_else_is_refused(tmp_path):
    path = tmp_path / "known.json"
    write_baseline(result(finding()), path)
    path.write_text(path.read_text().replace("\n", "\r\n"), encoding="utf-8-sig")
    assert read_baseline(path) == (finding().as_known(),)
    for text in (
        "",
        "[]",
        '{"schema": 1, "results": []}',
        '{"schema": 1, "findings": [{}]}',
        '{"schema": 2}',
    ):
        path.write_text(text)
        with pytest.raises(UsageError, match="baseline"):
            read_baseline(path)


def test_kinds_and_aims_are_taken_as_people_type_them():
    assert kinds_named([" Race,undefined_lane, "]) == ("undefined-lane", "race")
    assert finding_named(" Race:Sum:0123456789AB ") == "race:Sum:0123456789ab"
    with pytest.raises(UsageError, match="Did you mean race"):
        kinds_named(["races"])
    with pytest.raises(UsageError, match="takes a fingerprint"):
        finding_named("sums.py:14")


def test_a_narrowed_or_substituted_check_is_not_called_clean():
    narrowed, substituted = result(kinds=KINDS[1:]), result(emulated=("inductor",))
    assert summary(narrowed) == summary(substituted) == "No finding in 9 launches."
    assert scope(narrowed) == ["Not looked for: undefined-lane."]
    assert "in place of its C++" in terminal(substituted).plain


def test_hundreds_of_one_kind_are_summarised_and_hide_no_other_kind():
    many = [finding(file=f"ops/{at % 3}.py", line=at + 1) for at in range(300)]
    both = result(*many, finding(kind="out-of-bounds-read", file="rare.py"))
    for text in (terminal(both).plain, markdown(both)):
        assert "297 more of the kind out-of-bounds-write" in text and "ops/2.py: 99 findings" in text
        assert "rare.py:1" in text and len(text.splitlines()) < 80
    assert len(sarif(both)["runs"][0]["results"]) == 301


def test_a_related_line_is_shown_everywhere():
    found = result(finding(related=(Related(role="allocated here", file="b.py", line=7, source="empty(3)"),)))
    assert "Allocated here: b.py:7: empty(3)" in terminal(found).plain
    (place,) = sarif(found)["runs"][0]["results"][0]["relatedLocations"]
    assert (place["message"]["text"], place["physicalLocation"]["region"]["startLine"]) == (
        "allocated here",
        7,
    )


def test_an_aimed_bisection_follows_its_finding_through_edits_and_past_others():
    def seen(*findings, aim="out-of-bounds-write:fill:aaaaaaaaaaaa", **fields):
        observed = observe(result(*findings, **fields), aim)
        return observed.outcome, observed.failing

    edited, elsewhere = finding("fill:bbbbbbbbbbbb"), finding("copy:cccccccccccc")
    assert seen(elsewhere, finding(kind="out-of-bounds-read")) == ("pass", ())
    assert seen(elsewhere, edited) == seen(finding(), program_status=1) == ("fail", ("fill",))
    assert seen(edited, finding()) == ("fail", ("fill", "fill, finding 2"))
    assert seen(edited, program_status=1) == seen(elsewhere, program_status=1) == ("unsupported", ())
    assert seen(edited, elsewhere, aim="copy") == ("fail", ("copy",))


def test_with_a_baseline_only_new_findings_fail(oddlane, tmp_path):
    def check(text, *options):
        (tmp_path / "sums.py").write_text(text)
        return oddlane("check", "--json", "--target", "interpreter", *options, "sums.py")

    saved = check(
        KERNELS + "add_up(5)\noverrun()", "--only", "undefined-lane", "--save-baseline", "known.json"
    )
    assert [each["kind"] for each in saved.json["findings"]] == ["undefined-lane"], saved.err
    moved = check(f"\n\n{KERNELS}add_up(5)\noverrun()", "--baseline", "known.json", "--sarif", "out.sarif")
    assert (moved.status, [each["kernel"] for each in moved.json["findings"]]) == (1, ["fill"])
    assert moved.json["summary"].startswith("1 new finding in 2 launches; 1 known.")
    new, known = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert (new["baselineState"], known["baselineState"]) == ("new", "unchanged")
    assert known["partialFingerprints"]["oddlane/v1"] == saved.json["findings"][0]["fingerprint"]
    assert result(finding()).since([finding().as_known()]).status() == 0


def test_a_signal_gives_the_findings_so_far_and_saves_no_baseline(oddlane, tmp_path):
    waits = "def test_it():\n    add_up(5)\n    open('ready', 'w').close()\n    __import__('time').sleep(600)"
    (tmp_path / "sums.py").write_text(f"{KERNELS}\n{waits}")
    options = ("--target", "interpreter", "--sarif", "out.sarif", "--save-baseline", "known.json")
    with oddlane.start("check", *options, "sums.py") as process:
        while process.poll() is None and not (tmp_path / "ready").exists():
            time.sleep(0.1)
        process.send_signal(signal.SIGTERM)
        out, err = process.communicate()
    assert (process.returncode, "only the findings so far" in out) == (1, True), out + err
    assert "Test: sums.py::test_it" in out
    (run,) = json.loads((tmp_path / "out.sarif").read_text())["runs"]
    assert (len(run["results"]), run["invocations"][0]["executionSuccessful"]) == (1, False)
    assert not (tmp_path / "known.json").exists()


TESTS = """\
import pytest
from sums import *

def test_short(): add_up(5)
def test_full(): add_up(8)
@pytest.mark.xfail
def test_short_again(): add_up(5); assert False
def test_known(): overrun()
"""


@pytest.mark.parametrize("workers", ["0", "1"])
def test_the_plug_in_fails_the_guilty_tests_and_no_other(with_triton, tmp_path, workers):
    environment = with_triton("3.7.1", "interpreter")
    packages = environment.python.parents[1].glob("lib/python*/site-packages")
    (tmp_path / "sums.py").write_text(KERNELS)
    (tmp_path / "conftest.py").write_text("import sums\n")
    (tmp_path / "test_sums.py").write_text(TESTS)
    known = {"fingerprint": fingerprint("out-of-bounds-write", str(tmp_path / "sums.py"), 14)}
    (tmp_path / "known.json").write_text(json.dumps({"schema": 1, "findings": [known]}))
    options = [
        "--oddlane-check",
        "--oddlane-target=interpreter",
        "--oddlane-baseline=known.json",
        "-n",
        workers,
    ]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*environment.python_path, *packages]))}
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=tmp_path,
        env=variables,
        capture_output=True,
        text=True,
    )
    failed = sorted(line.split()[1] for line in ran.stdout.splitlines() if line.startswith("FAILED"))
    assert failed == ["test_sums.py::test_short", "test_sums.py::test_short_again"], ran.stdout + ran.stderr
    assert "sums.py:9: undefined-lane in total\n    tl.store(" in ran.stdout
    assert (ran.returncode, "1 new finding in 4 launches; 1 known" in ran.stdout) == (1, True)


def test_the_plug_in_imports_nothing_until_asked_and_passes_no_empty_check(tmp_path):
    ours = "[name for name in sys.modules if name.endswith(('repro', 'jobs', '.pytest_check'))]"
    (tmp_path / "test_plain.py").write_text(f"import sys\ndef test_it(): print('loaded:', {ours})")

    def run(*options):
        command = [sys.executable, "-m", "pytest", "-s", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "loaded: []" in run().stdout
    empty = run("--oddlane-check")
    assert (empty.returncode, "Nothing was checked" in empty.stdout) == (3, True)
