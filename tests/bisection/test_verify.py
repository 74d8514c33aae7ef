"""The first commit to fail is not always why the bad end does."""

import sys
import time

import pytest

from tests.support.verdicts import blamed, notes, only_change

SUM = 'read a < a; read b < b; read c < c; [ $((a + b + c)) = 0 ] || { echo "wrong"; exit 1; }'


@pytest.fixture
def bisect(history, quick_oddlane):
    good = history.commit("Start", dict.fromkeys("abc", "0\n"))

    def run(*options, command=SUM, json=True):
        ends = ("--repo", history.path, "--good", good, "--bad", "main", "--in-checkout")
        return quick_oddlane("bisect", *ends, *["--json"] * json, *options, "--", "sh", "-c", command)

    return run


def set_(history, **values):
    return history.commit(f"Set {values} (#7)", {name: f"{value}\n" for name, value in values.items()})


def wait(history, commits):
    for _ in range(commits):
        history.commit("Docs", {"README": str(time.monotonic())})


def checks(ran):
    return [check["kind"] for check in only_change(ran)["culprit"]["checks"]]


def test_a_fault_that_was_fixed_and_made_again_behind_another_is_not_blamed_on_the_first(history, bisect):
    set_(history, a=1)
    set_(history, b=1)
    set_(history, a=0)
    wait(history, 2)
    again = set_(history, a=1)
    set_(history, b=0)

    change = only_change(bisect(), "range")

    assert (change["culprit"], again in change["candidates"]) == (None, True)


@pytest.mark.parametrize("same_values", [True, False])
def test_a_suspect_that_later_code_depends_on_is_undone_before_that_code(history, bisect, same_values):
    gap = "\n" * 5
    set_(history, a=f"0{gap}")
    culprit = set_(history, a=f"1{gap}")
    wait(history, 3)
    set_(history, a=f"1{gap}needs")
    if not same_values:
        set_(history, b=1)
    with_values = SUM.replace("wrong", "got $((a + b))")

    ran = bisect(command=f"if grep -q needs a && grep -q 0 a; then exit 125; fi; {with_values}")

    if same_values:
        assert (blamed(ran)[0], checks(ran)) == (culprit, ["flip", "undo-earlier", "later-edits"])
    else:
        assert "no-undo" in notes(only_change(ran, "range"))


@pytest.mark.parametrize("fix", [{"a": 0}, {"c": -1}], ids=["on its lines", "elsewhere"])
@pytest.mark.parametrize("overlapping", [True, False])
def test_a_fault_that_was_fixed_without_a_word_is_passed_over(history, bisect, fix, overlapping):
    set_(history, a=1)
    wait(history, 6)
    if not overlapping:
        set_(history, **fix)
    culprit = set_(history, b=2)
    if overlapping:
        set_(history, **fix)

    ran = bisect()

    assert blamed(ran) == (culprit, "build")
    if overlapping:  # The culprit's real parent fails, so the report must say why its own passes.
        assert checks(ran)[:2] == ["flip", "earlier-undone"]


def test_of_two_faults_that_both_stand_the_older_is_named_and_the_other_is_told(history, bisect):
    older, newer = set_(history, a=1), set_(history, b=1)
    wait(history, 1)

    ran = bisect()

    assert (blamed(ran)[0], checks(ran)) == (older, ["flip", "undo", "other-faults"])
    assert newer[:10] in only_change(ran)["culprit"]["checks"][-1]["text"]


def test_a_suspect_that_cannot_be_undone_is_a_lead_in_a_range_up_to_the_bad_end(history, bisect):
    lead = history.commit("Add d (#7)", {"a": "1\n", "d": "\n"})
    last = history.commit("Depend on d", {"needs-d": "\n"})
    command = f"[ ! -e needs-d ] || [ -e d ] || exit 125; {SUM}"

    ran = bisect(command=command)

    change = only_change(ran, "range")
    assert (change["culprit"], change["candidates"], notes(change)[0]) == (None, [lead, last], "no-undo")
    named = {"commit": lead, "subject": "Add d (#7)", "pull_request": 7, "why": "lead"}
    assert change["suspects"][0].items() >= named.items()
    assert "Add d (#7), from pull request #7" in " ".join(ran.err.split())


def test_too_many_later_edits_give_a_range_and_are_not_built(history, bisect):
    lead = set_(history, a=1)
    last = [set_(history, a=value) for value in range(2, 16)][-1]

    ran = bisect()

    change = only_change(ran, "range")
    assert (change["candidates"][0], change["candidates"][-1], notes(change)) == (lead, last, ["many-edits"])
    assert ran.json["builds"] < 10


def test_ends_the_wrong_way_round_are_the_first_thing_said(history, bisect):
    set_(history, a=1)

    ran = bisect(command=f"! ({SUM})", json=False)

    assert ran.out.startswith("--good failed and --bad passed.")


def test_a_good_end_that_is_the_newer_is_pointed_out(history, bisect):
    set_(history, a=1)

    ran = bisect("--good", "main", "--bad", "main~1", json=False)

    assert "--good is the newer of the two ends." in " ".join(ran.out.split())


def test_the_budget_of_time_stops_a_run_that_is_under_way(history, bisect):
    set_(history, a=1)

    ran = bisect("--max-minutes", "0.02", command="sleep 600")

    assert (ran.json["verdict"], ran.json["notes"][0]["text"]) == (
        "unable",
        "The budget of time (--max-minutes) is spent.",
    )


@pytest.mark.parametrize("packaged", [True, False])
def test_a_repository_of_pure_python_needs_no_build(history, quick_oddlane, tmp_path, packaged):
    project = {"pyproject.toml": '[project]\nname = "toy"\nversion = "1"\n'} if packaged else {}
    good = history.commit("Start", {"src/toy/__init__.py": "ANSWER = 1\n"} | project)
    culprit = history.commit("Break it", {"src/toy/__init__.py": "ANSWER = 2\n"})
    wait(history, 1)
    (tmp_path / "repro.py").write_text("import toy\nassert toy.ANSWER == 1\n")
    ends = ("--repo", history.path, "--good", good, "--bad", "main", "--python", sys.executable)

    ran = quick_oddlane("bisect", "repro.py", *ends, "--json")

    assert (blamed(ran)[0], ran.json["builds"]) == (culprit, 0)
