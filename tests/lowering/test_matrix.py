from docs.make_matrix import section
from oddlane.jobs.catalogue.report import CaseResult, Report


def columns(case, kind, *results):
    return {
        f"3.{minor}": Report(
            environment={}, results=[CaseResult(case=case, target="ptx", kind=kind, **result)]
        )
        for minor, result in enumerate(results)
    }


def results(text):
    return [line.partition(": ")[2] for line in text.splitlines() if line.lstrip().startswith("- ")]


def test_each_change_is_given_with_its_release():
    outcomes = ["unsupported", "pass", "unsupported", "pass", "fail", "fail", "pass"]

    text = section("ptx", "", columns("nan/a", "promise", *({"outcome": each} for each in outcomes)))

    assert results(text) == [
        "unsupported; passes from 3.1; unsupported from 3.2; passes from 3.3; **fails** from 3.4; "
        "passes from 3.6"
    ]


def test_answers_and_figures_are_shown_with_their_changes():
    history = columns(
        "nan/a",
        "habit",
        {"outcome": "pass", "answer": "zero", "figures": {"registers": 26}},
        {"outcome": "pass", "answer": "zero", "figures": {"registers": 30}},
        {"outcome": "fail", "answer": "unfilled", "figures": {"registers": 30}},
    )

    assert results(section("ptx", "", history)) == [
        "passes (zero); drifts (unfilled) from 3.2",
        "26; 30 from 3.1",
    ]


def test_a_case_that_always_passes_takes_no_row():
    text = section("ptx", "", columns("nan/a-b", "promise", {"outcome": "pass"}, {"outcome": "pass"}))

    assert results(text) == []
    assert "Pass in every release: [nan/a-b](../repro/cases/nan/a_b.py)." in text
