import os

import pytest

from oddlane.bot.reports.catalogue.markdown import differences_markdown, run_markdown, table
from oddlane.jobs.catalogue.baseline import read_baseline, write_baseline
from oddlane.jobs.catalogue.compare import compare
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.errors import UsageError
from oddlane.jobs.suite.matrix import Column, changes


def report(outcome, device="H100", **fields):
    result = CaseResult(
        **{"case": "nan/a", "target": "cuda", "kind": "promise", "outcome": outcome, **fields}
    )
    return Report(environment={"device": device}, results=(result,))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (report("pass"), report("pass"), None),
        (report("fail"), report("fail", detail="other lanes"), None),
        (report("pass"), report("error"), None),
        (report("unsupported"), report("pass"), None),
        (report("pass"), report("fail"), ("regressed", None)),
        (report("fail"), report("pass"), ("fixed", None)),
        (report("pass"), report("unsupported"), ("lost", None)),
        (report("pass", kind="habit"), report("fail", kind="habit"), ("drifted", None)),
        (report("pass", answer="kept"), report("pass", answer="poison"), ("drifted", None)),
        (report("pass", figures={"spills": 0}), report("pass", figures={"spills": 4}), ("rose", None)),
        (report("pass", figures={"spills": 4}), report("pass", figures={"spills": 0}), None),
        (report("fail", failing=("half",)), report("fail", failing=("half", "int")), ("regressed", None)),
        (report("fail", failing=("half",)), report("pass", untried=("half",)), ("lost", None)),
        (
            report("pass", untried=("half",)),
            report("fail", failing=("half",)),
            ("regressed", "no earlier answer"),
        ),
        (report("unsupported"), report("fail"), ("regressed", "no earlier answer")),
        (report("pass", case="nan/b"), report("fail"), ("regressed", "new case")),
        (report("pass"), report("fail", case_hash="2"), ("regressed", "edited case")),
        (report("pass"), report("fail", device="H200"), ("regressed", "other hardware")),
    ],
)
def test_what_is_news(before, after, expected):
    assert [(each.direction, each.caveat) for each in compare(before, after)] == (
        [expected] if expected else []
    )


def test_the_matrix_looks_past_a_release_that_gave_no_answer():
    outcomes = ["fail", "unsupported", "fail", "unsupported", "pass"]
    found = changes([Column(releases=(), report=report(outcome)) for outcome in outcomes])
    assert [[each.direction for each in column] for column in found] == [[], [], [], [], ["fixed"]]


def test_a_baseline_holds_nothing_that_varies(tmp_path):
    write_baseline(report("fail", seconds=0.1, detail="got 3"), tmp_path / "one.json")
    write_baseline(report("fail", seconds=0.2, detail="got 4"), tmp_path / "two.json")
    assert (tmp_path / "one.json").read_bytes() == (tmp_path / "two.json").read_bytes()

    (tmp_path / "one.json").write_text((tmp_path / "two.json").read_text(), "utf-8-sig", newline="\r\n")
    assert read_baseline(tmp_path / "one.json") == report("fail")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a baseline"),
        pytest.param("[" * 100_000, "not a baseline", id="nested"),
        ("[]", "not a baseline"),
        ('{"schema": 1}', "environment"),
        ('{"schema": 2}', "schema 2"),
    ],
)
def test_a_bad_baseline_is_refused(tmp_path, text, words):
    (tmp_path / "baseline.json").write_text(text)
    with pytest.raises(UsageError, match=words):
        read_baseline(tmp_path / "baseline.json")


def test_a_baseline_past_the_limit_is_neither_read_nor_written(tmp_path):
    write_baseline(report("pass"), path := tmp_path / "baseline.json")
    with pytest.raises(UsageError, match="20 MB"):
        write_baseline(report("pass", answer="x" * 20 * 2**20), path)
    assert read_baseline(path) == report("pass")
    os.truncate(path, 2**40)
    with pytest.raises(UsageError, match="limit of 20 MB"):
        read_baseline(path)


def test_a_detail_stays_text_in_a_comment():
    failed = report("fail", detail="@octocat | <b>\n# big")
    row = "| `nan/a` | `cuda` | `@octocat \\| <b> # big` |"
    assert row in run_markdown(failed).splitlines()
    assert row in differences_markdown(compare(report("pass"), failed)).splitlines()


@pytest.mark.parametrize(("rows", "details"), [(44, 44), (400, 30)])
def test_a_long_table_folds_its_other_rows_and_still_fits_in_a_comment(rows, details):
    text = table([[f"`nan/case-{number}`", "`cuda`", "`wrong`" + " " * 240] for number in range(rows)])

    shown, folded = text.split(f"<details><summary>And {rows - 30} more</summary>")
    assert (shown.count("nan/case"), folded.count("nan/case")) == (30, rows - 30)
    assert (text.count("wrong"), len(text) < 30_000) == (details, True)
