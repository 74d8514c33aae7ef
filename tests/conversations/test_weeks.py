"""Weeks in the life of a watched branch, drawn from a seed. The bot, git and the builds are real.

ODDLANE_TEST_SEEDS="1 2 3" plays other weeks than the usual ones.
"""

import os
import random
from contextlib import contextmanager

import pytest

from oddlane.bot.github import outbox
from tests.support.github.faults import Fault
from tests.support.github.scene import script_for
from tests.support.monitoring import land, outage, regressions

DAYS = 14
DAY = 24 * 3600


class Upstream:
    """People who break, fix, revert and rewrite, and the mishaps of the bot's surroundings."""

    def __init__(self, scene, chance):
        self.scene, self.sums, self.chance = scene, scene.sums, chance
        self.number = 100

    def wrong(self):
        """Each number that is wrong now, with the commit that made it so."""
        blame = self.sums.git("blame", "-ls", "--root", "sums.py").splitlines()
        lines = [line.split() for line in blame if "=" in line]
        return {name: commit for commit, _, name, _, value in lines if value != "1"}

    def breaks(self):
        if right := sorted(set("abc") - self.wrong().keys()):
            self._land(self.chance.choice(right), 2)

    def fixes(self):
        if wrong := sorted(self.wrong()):
            self._land(self.chance.choice(wrong), 1)

    def reverts(self):
        if wrong := sorted(self.wrong().items()):
            name, culprit = self.chance.choice(wrong)
            self.sums.set(f"Revert it\n\nThis reverts commit {culprit}.", **{name: 1})

    def force_pushes(self):
        if int(self.sums.git("rev-list", "--count", "HEAD")) > 3:
            self.sums.git("reset", "--hard", f"HEAD~{self.chance.randint(1, 3)}")

    def edits_a_script(self):
        name = self.chance.choice("abc")
        (self.scene.folder / f"{name}.py").write_text(f"{script_for(name)}# {self.chance.random()}\n")

    @contextmanager
    def git_is_down(self):
        away = self.sums.path.rename(self.scene.folder / "away")
        yield
        away.rename(self.sums.path)

    @contextmanager
    def github_refuses(self):
        self.scene.github.faults.append(Fault.refusal(self.chance.choice([403, 404, 410, 422])))
        yield
        self.scene.github.faults.clear()

    @contextmanager
    def the_build_is_broken(self):
        self.sums.tidy("broken")
        yield
        self.sums.commit("Fix the build", {"broken": None})

    @contextmanager
    def all_is_well(self):
        yield

    def _land(self, name, value):
        self.number += 100  # The bot's own issues take the numbers in between.
        land(self.scene, self.number, **{name: value})


@pytest.mark.parametrize("seed", os.environ.get("ODDLANE_TEST_SEEDS", "11").split())
def test_each_regression_that_is_still_there_has_exactly_one_open_post(scene, watch, later, seed):
    chance = random.Random(int(seed))
    upstream, sums = Upstream(scene, chance), scene.sums
    deeds = [upstream.breaks] * 3 + [upstream.fixes, upstream.reverts]
    deeds += [upstream.force_pushes, upstream.edits_a_script]
    days = [upstream.all_is_well] * 2 + [
        upstream.git_is_down,
        upstream.github_refuses,
        upstream.the_build_is_broken,
    ]
    watch("abc")

    def settle_and_check():
        if (sums.path / "broken").exists():
            sums.commit("Fix the build", {"broken": None})
        jobs = None
        while jobs != (jobs := len(scene.jobs())):  # Each revert gets a look of its own.
            outbox.retry_refused(scene.bot.database)
            scene.watch()
        posts, wrong = regressions(scene.repository), upstream.wrong()
        for name in "abc":
            about_it = [post.body for post in posts if f"`{name}.py`" in post.body]
            assert len(about_it) == (name in wrong), (name, about_it)
        assert getattr(outage(scene.repository), "state", "closed") == "closed"
        return len(wrong)

    still_there = 0
    for day in range(1, DAYS + 1):
        chance.choice(deeds)()
        with chance.choice(days)():
            scene.watch()
        later(DAY)
        if day % 7 == 0:
            still_there += settle_and_check()
    assert still_there, "These weeks left nothing to report."
