"""Steady histories, one letter a revision: `.` passes, `F` and `G` fail the subject's own checks,
`x` fails in another way, `i` fails on an import, and `?` can't tell."""

import pytest

from oddlane.jobs.search import DEFAULT_BUDGET, BudgetLeft, decide
from tests.support.simulation import FAIL, LETTERS, simulate_row


def told(search):
    """Each flip as `before-after`, with its direction, and its reason if it has one."""
    flips = search.conclusion.flips
    return [f"{flip.before}-{flip.after} {flip.direction} {flip.reason or ''}".strip() for flip in flips]


@pytest.mark.parametrize(
    ("row", "verdict", "flips"),
    [
        (".F", "found", ["0-1 regressed"]),
        (".....FFFFFFFF", "found", ["4-5 regressed"]),
        ("FFFFFF.......", "found", ["5-6 fixed"]),
        (".???..FF???FF", "found", ["5-6 regressed"]),
        (".xxxxxx.FFFFF", "found", ["7-8 regressed"]),
        ("...iii", "found", ["2-3 regressed"]),
        ("..???FF", "range", ["1-5 regressed untestable"]),
        (".....xxxFFF", "range", ["4-8 regressed another-failure"]),
        ("..GGFF", "range", ["1-4 regressed another-failure"]),
        ("FF?..", "range", ["1-3 fixed untestable"]),
        ("......", "no-change", []),
        ("..FF..", "no-change", []),
        ("FFFFFF", "no-change", []),
    ],
)
def test_one_change(row, verdict, flips):
    search = simulate_row(row)
    assert (search.conclusion.verdict, told(search)) == (verdict, flips)


@pytest.mark.parametrize(
    ("row", "verdict", "flips"),
    [
        ("FFFFFF.......", "found", ["5-6 fixed"]),
        ("...FF........", "found", ["2-3 regressed", "4-5 fixed"]),
        ("FF..FFF.F", "found", ["1-2 fixed", "3-4 regressed", "6-7 fixed", "7-8 regressed"]),
        (".F.GG.", "found", ["0-1 regressed", "1-2 fixed", "2-3 regressed", "4-5 fixed"]),
        (".xxFF.", "range", ["0-3 regressed another-failure", "4-5 fixed"]),
        (".....xxxFFF..", "range", ["4-8 regressed another-failure", "10-11 fixed"]),
        ("........FFFFx", "found", ["7-8 regressed"]),
        (".FF.xx", "found", ["0-1 regressed", "2-3 fixed", "3-4 regressed"]),
        ("..GGFF", "range", ["1-4 regressed another-failure"]),
        ("..xx..", "found", ["1-2 regressed", "3-4 fixed"]),
        (".x..xxx", "found", ["0-1 regressed", "1-2 fixed", "3-4 regressed"]),
        (".......", "no-change", []),
        ("FFFFFFF", "no-change", []),
    ],
)
def test_every_change(row, verdict, flips):
    search = simulate_row(row, find_all=True)
    assert (search.conclusion.verdict, told(search)) == (verdict, flips)
    assert len(search.trials) == len(row)


@pytest.mark.parametrize("find_all", [False, True])
@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("?..FF", "untestable"),
        ("..FF?", "untestable"),
        ("i..Fi", "import"),
        ("x..FF", "different-failures"),
        ("i..FF", "different-failures"),
    ],
)
def test_ends_that_allow_no_search(row, reason, find_all):
    search = simulate_row(row, find_all=find_all)
    assert (search.conclusion.verdict, search.conclusion.reason) == ("unable", reason)
    assert search.builds <= 2


def test_only_the_failure_from_the_rung_above_counts():
    assert simulate_row("..xx", signature=FAIL.signature).conclusion.reason == "another-failure"
    assert told(simulate_row(".GG.FF.", signature=FAIL.signature, find_all=True))[0] == "3-4 regressed"


def test_each_flip_carries_its_own_failure_for_the_rung_below():
    flips = simulate_row(".F.G.", find_all=True).conclusion.flips
    assert [flip.signature for flip in flips] == [LETTERS[letter].signature for letter in "FFGG"]


def test_ends_that_agree_are_believed_sooner_if_the_subject_is_known_to_be_steady():
    assert simulate_row("....", deterministic=True).runs == 6
    assert simulate_row("....").runs >= 40


def test_a_search_for_every_change_says_what_it_could_not_see():
    hidden = simulate_row("..ii..", find_all=True).conclusion
    assert (hidden.verdict, hidden.reason, hidden.longest_gap) == ("no-change", "another-failure", 2)

    gap = simulate_row("." * 500, find_all=True).conclusion.longest_gap
    assert gap == 15
    for start in range(200, 220):
        row = "." * start + "F" * (gap + 1) + "." * (499 - start - gap)
        assert len(simulate_row(row, find_all=True).flips) == 2

    cut_short = simulate_row("." * 500, find_all=True, budget=BudgetLeft(builds=5, runs=100)).conclusion
    assert (cut_short.reason, cut_short.longest_gap) == ("budget", 124)


def test_a_long_untestable_stretch_is_given_up_with_its_edges_found():
    search = simulate_row("." * 300 + "?" * 400 + "F" * 300)
    assert told(search) == ["299-700 regressed untestable"]
    assert search.builds <= 30


def test_a_line_where_nothing_builds_costs_a_bounded_number_of_builds():
    search = simulate_row("." + "?" * 99_998 + "F")
    assert (told(search), search.builds) == (["0-99999 regressed untestable"], 26)


def test_every_revision_of_a_short_line_is_tried():
    assert told(simulate_row("." + "?" * 20 + ".F" + "?" * 8 + "F")) == ["21-22 regressed"]


def test_ready_revisions_are_run_before_anything_is_built():
    row = "." * 300 + "F" * 212
    assert simulate_row(row, ready={0, 7, 290, 306, 511}).builds == 4
    nothing_to_spend = simulate_row(row, ready={0, 290, 306, 511}, budget=BudgetLeft(builds=0, runs=100))
    assert told(nothing_to_spend) == ["290-306 regressed budget"]


def test_when_the_runs_end_a_culprit_that_is_not_confirmed_is_only_a_range():
    row = "." * 300 + "F" * 212
    assert told(simulate_row(row, budget=BudgetLeft(100, 24))) == ["299-300 regressed budget"]
    assert told(simulate_row(row, budget=BudgetLeft(100, 12))) == ["255-319 regressed budget"]
    assert simulate_row(row, budget=BudgetLeft(100, 0)).conclusion.reason == "budget"


def test_several_runners_need_fewer_rounds():
    row = "." * 300 + "F" * 212
    alone, together = simulate_row(row), simulate_row(row, width=7)
    assert told(together) == told(alone)
    assert (alone.rounds, together.rounds) == (13, 5)


def test_a_line_needs_two_ends():
    with pytest.raises(ValueError, match="two ends"):
        decide(1, {}, budget=DEFAULT_BUDGET)
