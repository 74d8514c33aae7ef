"""No culprit is ever wrong, and every range holds a commit to blame. A benchmark runs many more seeds."""

import pytest

from oddlane.jobs.bisect.request import Budget
from tests.support import bisecting, generated

SEEDS = range(30)
KINDS = {
    *("merges", "reverts", "fixes by hand", "backports", "overlapping faults", "nightlies", "overlays"),
    *("pins", "generated files", "caching", "broken builds"),
}


def test_the_seeds_cover_every_kind_of_history():
    assert set().union(*(generated.generate(seed).features for seed in SEEDS)) == KINDS


@pytest.mark.parametrize("seed", SEEDS)
def test_the_result_is_right_or_honest(seed, tmp_path):
    story = generated.generate(seed)

    grade = bisecting.grade(story, bisecting.Simulation(story, tmp_path).bisect())

    assert grade == "right" or (grade == "honest" and "broken builds" in story.features)


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_a_spent_budget_still_gives_no_wrong_result(seed, tmp_path):
    story = generated.generate(seed)
    budget = Budget(builds=seed, runs=15 + 3 * seed)

    assert bisecting.grade(story, bisecting.Simulation(story, tmp_path).bisect(budget=budget)) != "wrong"


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_a_kill_does_not_change_the_result(seed, tmp_path):
    simulation = bisecting.Simulation(generated.generate(seed), tmp_path)

    assert simulation.bisect(killed_at=(2, 5, 9)) == simulation.bisect()


def test_a_caching_test_gets_its_commit_through_real_wheels_and_runs(quick_oddlane, tmp_path, monkeypatch):
    stories = map(generated.generate, SEEDS)
    story = next(each for each in stories if each.caches and each.ends and len(each.bad.faults) == 1)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    with bisecting.published(story, tmp_path) as words:
        quick_oddlane.folder = tmp_path / "work"
        ran = quick_oddlane(*words)

    assert bisecting.grade_json(story, ran.json) == "right"
