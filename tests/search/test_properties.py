"""What holds for every deterministic history, with any runners, any ready revisions and any budget."""

from collections import defaultdict
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from oddlane.jobs.search import DEFAULT_BUDGET, BudgetLeft, Conclusion, decide
from tests.support.simulation import LETTERS, simulate_row


def stretches(letters, longest=40):
    stretch = st.tuples(st.sampled_from(letters), st.integers(1, longest))
    return st.lists(stretch, max_size=6).map(lambda pairs: "".join(letter * count for letter, count in pairs))


def options_for(size):
    return st.fixed_dictionaries(
        {"width": st.integers(1, 5), "ready": st.sets(st.integers(0, size - 1), max_size=8)}
    )


def any_history(longest=40):
    """Its ends differ, and between them anything may happen."""
    return st.builds(
        lambda ends, middle: middle.join(ends), st.sampled_from([".F", "F."]), stretches(".Fx?", longest)
    )


allowances = st.just(DEFAULT_BUDGET) | st.builds(BudgetLeft, st.integers(2, 12), st.integers(6, 60))
many = settings(max_examples=120)


@many
@given(st.data(), any_history(), allowances, st.booleans())
def test_a_steady_subject_never_gets_a_wrong_culprit(data, row, budget, find_all):
    search = simulate_row(row, budget=budget, find_all=find_all, **data.draw(options_for(len(row))))
    assert search.conclusion.verdict in ("found", "range") and search.conclusion.flips
    assert search.builds <= budget.builds and search.runs <= budget.runs
    for flip in search.conclusion.flips:
        assert row[flip.before] + row[flip.after] == {"regressed": ".F", "fixed": "F."}[flip.direction]
        assert flip.reason or flip.after == flip.before + 1


@many
@given(st.data(), stretches(".x?"), stretches("Fx?"), allowances)
def test_a_range_always_holds_the_true_culprit(data, before, after, budget):
    row, culprit = f".{before}{after}F", 1 + len(before)
    search = simulate_row(row, budget=budget, **data.draw(options_for(len(row))))
    (flip,) = search.conclusion.flips
    assert flip.before < culprit <= flip.after
    if budget == DEFAULT_BUDGET and set(row) == {".", "F"}:
        assert search.conclusion.verdict == "found"


@given(stretches(".F?", longest=5), st.sampled_from(["..", ".F", "F.", "FF"]), st.integers(1, 5))
def test_on_a_short_line_every_change_is_reported(middle, ends, width):
    row = middle.join(ends)
    answers = [index for index, letter in enumerate(row) if letter != "?"]
    changes = [(before, after) for before, after in pairwise(answers) if row[before] != row[after]]
    assert [flip[:2] for flip in simulate_row(row, find_all=True, width=width).flips] == changes


@many
@given(st.data(), stretches(".x?", longest=5), stretches("Fx?", longest=5), st.booleans())
def test_a_kill_at_any_step_changes_no_verdict(data, before, after, find_all):
    """A kill loses any part of the runs under way. Their builds may be ready all the same."""
    row = f".{before[:15]}{after[:15]}F"
    kills = data.draw(st.lists(st.integers(0, 4), max_size=30))
    width, trials, ready = data.draw(st.integers(1, 4)), defaultdict(list), set()
    options = {"budget": DEFAULT_BUDGET, "width": width, "find_all": find_all}
    while not isinstance(step := decide(len(row), trials, ready=ready, **options), Conclusion):
        assert len({index for index, _ in step.probes}) == len(step.probes) <= width
        for index, runs in step.probes:
            ready.add(index)
            trials[index] += [LETTERS[row[index]]] * min(runs, kills.pop() if kills else runs)
    undisturbed = simulate_row(row, find_all=find_all)
    assert step.verdict == undisturbed.conclusion.verdict
    assert [(flip.before, flip.after, flip.direction) for flip in step.flips] == undisturbed.flips
