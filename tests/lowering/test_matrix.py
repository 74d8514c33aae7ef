from docs.make_matrix import section
from oddlane.jobs.catalogue.report import CaseResult, Report


def columns(case, kind, *results):
    return {
        f"3.{minor}": Report(
            environment={}, results=[CaseResult(case=case, target="ptx", kind=kind, **result)]
        )
        for minor, result in enumerate(results)
    }


def cells(text):
    return [[cell.strip() for cell in line.split("|")[2:-1]] for line in text.splitlines()[6:]]


def test_a_change_is_marked_against_the_last_release_that_answered():
    outcomes = ["unsupported", "pass", "unsupported", "pass", "fail", "fail", "pass"]

    text = section("ptx", "", columns("nan/a", "promise", *({"outcome": each} for each in outcomes)))

    assert cells(text) == [["·", "✓", "·", "✓", "**→✗**", "✗", "**→✓**", ""]]


def test_answers_and_figures_are_shown_with_their_changes():
    history = columns(
        "nan/a",
        "habit",
        {"outcome": "pass", "answer": "zero", "figures": {"registers": 26}},
        {"outcome": "pass", "answer": "zero", "figures": {"registers": 30}},
        {"outcome": "fail", "answer": "unfilled", "figures": {"registers": 30}},
    )

    assert cells(section("ptx", "", history)) == [
        ["✓a", "✓a", "**→≈b**", "a: zero; b: unfilled"],
        ["26", "**→30**", "30", ""],
    ]


def test_a_case_that_always_passes_takes_no_row():
    text = section("ptx", "", columns("nan/a-b", "promise", {"outcome": "pass"}, {"outcome": "pass"}))

    assert "|" not in text
    assert "Pass in every release: [nan/a-b](../repro/cases/nan/a_b.py)." in text
