"""From records to a result, and from a result to words."""

import json
from pathlib import Path

import pytest

from oddlane.bot.reports.check.report import markdown, terminal
from oddlane.bot.reports.check.sarif import sarif
from oddlane.bot.reports.check.summary import summary
from oddlane.bot.reports.check.wording import detail
from oddlane.jobs.check.as_test import observe
from oddlane.jobs.check.records import RecordReader
from oddlane.jobs.check.result import KINDS, CheckResult, Finding, StrayElement, Unchecked
from oddlane.jobs.check.target import choose_target
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import UnableError
from oddlane.jobs.sandbox.process import KEPT_OUTPUT_BYTES
from oddlane.repro.instrumentation.records import RECORDS, Records

STRAY = Finding(
    kind="out-of-bounds-write",
    kernel="fill",
    file="fill.py",
    line=3,
    source="tl.store(out_ptr + lanes, 1)",
    grid=(1, 1, 1),
    arguments={"out_ptr": "float32[13]"},
    stray=StrayElement(argument="out_ptr", offset=13, first=0, last=12),
)
UNCHECKED = Unchecked(kernel="big", reason="too large", launches=2)


def changed(finding=STRAY, **fields):
    return finding.model_copy(update=fields)


def gathered(folder, *findings, environment=None, text=""):
    records = [json.dumps({"record": "finding", **each.model_dump()}) + "\n" for each in findings]
    (folder / RECORDS).write_text("".join(records) + text)
    session = Records(str(folder), 0, True, KINDS)
    reader = RecordReader(session, environment or Environment(Path("python")), roots=[folder / "checkout"])
    reader.read_new(to_the_end=True)
    return reader.result()


@pytest.mark.parametrize(
    ("fields", "said", "status", "outcome"),
    [
        ({}, "Clean: no finding in 5 launches.", 0, "pass"),
        ({"unchecked": (UNCHECKED,)}, "No finding in 5 launches; 2 unchecked.", 0, "pass"),
        (
            {"unchecked": (UNCHECKED,), "launches": 2},
            "Nothing was checked: none of 2 launches could be judged.",
            3,
            "unsupported",
        ),
        ({"silenced": (STRAY,)}, "No finding in 5 launches; 1 silenced.", 0, "pass"),
        ({"program_status": 1}, "No finding in 5 launches; the check is incomplete.", 3, "unsupported"),
        ({"problem": "no hook"}, "No finding in 5 launches; the check is incomplete.", 3, "unsupported"),
        ({"findings": (STRAY,), "program_status": 1}, "1 finding in 5 launches.", 1, "fail"),
    ],
)
def test_only_a_complete_check_is_called_clean(fields, said, status, outcome):
    result = CheckResult(**{"launches": 5} | fields)
    assert (summary(result), result.status(), observe(result).outcome) == (said, status, outcome)


@pytest.mark.parametrize(
    ("offset", "first", "last", "said"),
    [
        (15, 0, 12, "`out_ptr + 15`, 3 elements past the end"),
        (-3, -2, 7, "`out_ptr - 3`, 1 element before the start"),
        (0, 0, -1, "that tensor is empty"),
    ],
)
def test_a_stray_says_how_far_it_went(offset, first, last, said):
    assert said in detail(
        changed(stray=StrayElement(argument="out_ptr", offset=offset, first=first, last=last))
    )


def test_one_line_is_one_finding_whatever_reaches_it(tmp_path):
    hits = [changed(tests=("a",)), changed(tests=("b",), kernel="other"), changed(tests=("a",))]
    (finding,) = gathered(tmp_path, *hits).findings
    assert (finding.kernel, finding.other_kernels, finding.tests) == ("fill", ("other",), ("a", "b"))


def test_an_installed_file_is_named_by_its_source_in_the_checkout(tmp_path):
    texts = {"prefix/lib/k.py": "new", "checkout/src/lib/k.py": "new", "checkout/lib/k.py": "old"}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    environment = Environment(Path("python"), layers=(tmp_path / "prefix",), checkout=tmp_path / "checkout")
    result = gathered(tmp_path, changed(file=str(tmp_path / "prefix/lib/k.py")), environment=environment)
    assert result.findings[0].file == "src/lib/k.py"


@pytest.mark.parametrize("text", ['{"record": "finding", "ki', "[]\n", '{"record": "finding"}\n'])
def test_a_broken_record_spoils_the_check_but_loses_no_finding(tmp_path, text):
    result = gathered(tmp_path, STRAY, text=text)
    assert (result.findings, result.problem) == ((STRAY,), "a record of the check could not be read")


def test_the_programs_text_stays_text_and_a_comment_stays_small():
    hostile = changed(kernel="@everyone\x1b[2J", source="```\n<!-- oddlane job=1 -->" + "x" * 5000)
    many = tuple(changed(hostile, line=line) for line in range(500))
    result = CheckResult(launches=1, findings=many, program_status=1, output="y" * KEPT_OUTPUT_BYTES)
    comment = markdown(result)
    assert "in `@everyone`" in comment
    assert "<!--" not in comment
    assert len(comment) < 40_000
    assert "\x1b" not in terminal(result).plain


def test_sarif_makes_no_alert_of_a_silenced_finding_or_an_unchecked_launch():
    result = CheckResult(launches=3, silenced=(changed(silence="padded"),), unchecked=(UNCHECKED,))
    (run,) = sarif(result)["runs"]
    assert run["results"] == []
    notes = [note["message"]["text"] for note in run["invocations"][0]["toolExecutionNotifications"]]
    assert notes == ["Unchecked: big (2 launches): too large.", "Silenced: fill.py:3: padded"]


def test_a_signature_outlives_an_edit_but_not_another_fault():
    def signature(**fields):
        return observe(CheckResult(launches=1, findings=(changed(**fields),))).signature

    assert signature() == signature(line=40, file="moved/fill.py")
    assert signature() != signature(file="a_namesake.py")
    assert signature() != signature(kernel="other")
    assert signature(kernel="triton_pass_1") != signature(kernel="triton_pass_2")
    assert signature() != signature(kind="out-of-bounds-read")


def test_cuda_is_refused_where_torch_cannot_use_it():
    assert choose_target(None, {"torch": "2.13.0+cpu"}) == "interpreter"
    with pytest.raises(UnableError, match="Try --target interpreter"):
        choose_target("cuda", {"torch": "2.13.0+cpu"})
