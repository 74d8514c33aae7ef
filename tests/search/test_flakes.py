"""Subjects that fail only now and then. The full table is benchmarks/search.py."""

from collections import Counter
from itertools import chain, repeat
from random import Random
from statistics import mean

import pytest

from oddlane.jobs.search import BudgetLeft
from tests.support.simulation import FAIL, LETTERS, PASS, flaky, simulate

SIZE = 512


def searches(count, before, after, **options):
    for seed in range(count):
        random = Random(seed)
        culprit = random.randrange(1, SIZE)
        yield culprit, simulate(SIZE, flaky(random, culprit, before, after), **options)


def test_a_steady_subject_takes_at_most_30_runs_wherever_the_culprit_is():
    for culprit in range(1, SIZE):
        search = simulate(SIZE, flaky(Random(0), culprit, 0, 1))
        assert search.flips == [(culprit - 1, culprit, "regressed")]
        assert search.runs <= 30 and search.builds <= 11, culprit
        assert search.conclusion.deterministic and search.conclusion.flips[0].confidence > 0.999


@pytest.mark.parametrize(("before", "after"), [(0, 0.3), (0.05, 0.6), (0.3, 0), (0.4, 1)])
def test_a_flaky_fault_costs_runs_and_not_builds(before, after):
    results = list(searches(60, before, after))
    direction = "regressed" if after > before else "fixed"
    assert sum(search.flips == [(culprit - 1, culprit, direction)] for culprit, search in results) >= 59
    assert mean(search.builds for _, search in results) < 12


@pytest.mark.parametrize(("count", "options"), [(200, {}), (10, {"find_all": True})])
def test_a_flake_with_no_culprit_blames_nobody(count, options):
    verdicts = Counter(search.conclusion.verdict for _, search in searches(count, 0.2, 0.2, **options))
    assert verdicts.keys() <= {"flaky", "no-change"} and verdicts["flaky"] >= 0.9 * count


def test_it_goes_back_when_confirming_contradicts_an_earlier_step():
    lucky = chain([PASS, PASS], repeat(FAIL))
    search = simulate(SIZE, lambda index: next(lucky) if index == 255 else PASS if index < 100 else FAIL)
    assert 256 in search.trials, "it did take the wrong turn"
    assert search.flips == [(99, 100, "regressed")]


@pytest.mark.parametrize("find_all", [False, True])
@pytest.mark.parametrize("rate", [1, 0.4])
def test_an_unrelated_flake_everywhere_derails_nothing(rate, find_all):
    for seed in range(8):
        random = Random(seed)
        fault = flaky(random, 40, 0, rate)

        def run(index, random=random, fault=fault):
            return LETTERS[random.choice("x?")] if random.random() < 0.2 else fault(index)

        search = simulate(64, run, find_all=find_all)
        assert (search.conclusion.verdict, search.flips) == ("found", [(39, 40, "regressed")]), seed


def test_a_flaky_spell_between_clean_ends_is_found():
    for seed in range(5):
        random = Random(seed)
        spell = flaky(random, 100, 0, 0.3)
        search = simulate(SIZE, lambda index, spell=spell: spell(index % 300), find_all=True)
        assert search.flips[:2] == [(99, 100, "regressed"), (299, 300, "fixed")]


@pytest.mark.parametrize("budget", [BudgetLeft(5, 3000), BudgetLeft(100, 100)])
def test_a_spent_budget_gives_a_range_that_holds_the_culprit(budget):
    results = [(culprit, search) for culprit, search in searches(60, 0, 0.3, budget=budget) if search.flips]
    assert len(results) >= 50
    for culprit, search in results:
        (flip,) = search.conclusion.flips
        assert flip.before < culprit <= flip.after
        assert search.builds <= budget.builds and search.runs <= budget.runs
