"""The nightly run, by hand and by the clock."""

import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from oddlane.bot.handlers import nightly
from oddlane.bot.handlers.upstream import upstream_of
from oddlane.bot.settings.github import NightlyTable
from oddlane.bot.state import monitors
from tests.support.github.scene import Stage
from tests.support.monitoring import outage
from tests.support.toy import Toy, serving

DAY = 24 * 3600


def test_a_local_clone_that_has_gone_is_an_outage(quick_oddlane, tmp_path):
    (tmp_path / "a.py").write_text("")
    table = f'[projects.lost]\nclone = "{tmp_path / "gone"}"\ncases = []\nscripts = ["a.py"]\n'
    (config := tmp_path / "oddlane.toml").write_text(table)

    ran = quick_oddlane("nightly", "--config", config)

    assert (ran.status, "lost was not tested" in ran.out) == (3, True), ran.err


def test_the_first_run_sets_the_baseline_and_the_next_bisects_what_is_new(github, quick_oddlane, tmp_path):
    stage = Stage(github, tmp_path)
    stage.sums.set("A known failure", b=2)
    config = stage.settings(scripts="ab")

    def night(*options):
        return quick_oddlane("nightly", "--config", config, *options, **github.variables())

    first = night()
    assert first.status == 0, first.err
    assert "1 passed, 1 failed. This is the first run here, so it sets the baseline." in first.out

    culprit = stage.sums.set("Speed up a (#41)", a=2)
    rehearsal = night("--dry-run")
    assert rehearsal.status == 1
    assert f"Would file an issue in acme/sums: a.py broke in sums commit {culprit[:10]}" in rehearsal.out
    assert "Still failing: b.py" in rehearsal.out
    assert f"--config {config}" in rehearsal.out
    assert github.requests == []

    stage.repository.has_issues = False
    real = night("--json")
    assert "Not posted: GitHub answered 410" in real.err
    (project,) = real.json["projects"]
    assert (real.status, project["new_failures"]) == (1, 1)
    assert project["searches"][0]["changes"][0]["culprit"]["commit"] == culprit

    stage.repository.has_issues = True
    assert night().status == 0
    assert [issue.title for issue in stage.repository.filed] == [project["posts"][0]["title"]]

    stage.sums.path.rename(tmp_path / "away")
    unfetched = night()
    assert unfetched.status == 3
    assert "git can't fetch" in unfetched.out
    assert "git can't fetch" in outage(stage.repository).body
    (tmp_path / "away").rename(stage.sums.path)

    stage.sums.tidy("broken")
    unbuilt = night()
    assert unbuilt.status == 3
    assert "was not tested" in unbuilt.out


def test_a_project_with_nightly_wheels_is_tested_on_the_newest_and_needs_no_github(quick_oddlane, tmp_path):
    with serving(tmp_path / "index") as url:
        toy = Toy(tmp_path, url)
        (tmp_path / "answer.py").write_text("import oddtoy\nassert oddtoy.answer() == 1\n")
        table = toy.table(nightly_index=f"{url}/nightly", cases=[], scripts=["answer.py"])
        (tmp_path / "oddlane.toml").write_text(table)
        toy.nightly("1.0.dev20260701")
        assert quick_oddlane("nightly", "--config", "oddlane.toml").status == 0

        culprit = toy.break_python()
        toy.nightly("1.0.dev20260702")
        second = quick_oddlane("nightly", "--config", "oddlane.toml")

    assert second.status == 1, second.err
    assert second.out.startswith("oddtoy 1.0.dev20260702 on ")
    assert f"answer.py broke in oddtoy commit {culprit[:10]}" in second.out


def test_missed_nights_run_once_however_many_beats_there_are(scene, later):
    scene.start(scripts="a", tables={"nightly": {"cron": "0 3 * * *", "timezone": "asia/tokyo"}})
    nightly.start_due(scene.bot)
    assert scene.jobs() == []
    scene.stop()

    later(3 * DAY)
    with ThreadPoolExecutor() as beats:
        list(beats.map(nightly.start_due, [scene.bot] * 2))
    scene.start(scripts="a", tables={"nightly": {"cron": "0 3 * * *", "timezone": "asia/tokyo"}})
    scene.settle()
    nightly.start_due(scene.bot)

    (job,) = scene.jobs()
    assert (job.state, job.spec.every_kind) == ("done", True)


def test_a_clock_that_jumps_a_day_ahead_for_a_moment_costs_no_night_and_no_watching(scene, later):
    scene.start(scripts="a", watch=True, tables={"nightly": {"cron": "0 3 * * *"}})
    nightly.start_due(scene.bot)
    later(DAY)
    nightly.start_due(scene.bot)
    scene.watch()
    later(-DAY)
    nightly.start_due(scene.bot)

    culprit = scene.sums.set("Speed up a", a=2)
    scene.watch()
    assert [issue.title for issue in scene.repository.filed] == [f"a.py broke in sums commit {culprit[:10]}"]

    later(DAY)
    nightly.start_due(scene.bot)
    assert sum(job.spec.kind == "catalogue" and job.spec.every_kind for job in scene.jobs()) == 2


@pytest.mark.parametrize(
    ("cron", "zone", "now", "slot"),
    [
        ("0 3 * * *", None, "2026-07-01T03:00:00", "2026-07-01T03:00"),
        ("0 3 * * *", None, "2026-07-01T02:59:59", "2026-06-30T03:00"),
        ("0 3 * * *", "Asia/Tokyo", "2026-07-01T03:00:00", "2026-06-30T18:00"),
        # The night with no 02:30 in New York, and the night with two of 01:30.
        ("30 2 * * *", "America/New_York", "2026-03-08T12:00:00", "2026-03-08T07:00"),
        ("30 1 * * *", "America/New_York", "2026-11-01T05:45:00", "2026-11-01T05:30"),
        ("30 1 * * *", "America/New_York", "2026-11-01T06:45:00", "2026-11-01T05:30"),
    ],
)
def test_each_night_has_one_slot_in_its_time_zone(cron, zone, now, slot):
    now, slot = (datetime.fromisoformat(each).replace(tzinfo=UTC) for each in (now, slot))
    assert NightlyTable(cron=cron, timezone=zone).latest_slot(now) == slot


def test_a_finding_is_tried_on_the_last_releases_that_the_branch_has_and_on_earlier_nights(scene, tmp_path):
    with serving(tmp_path / "index") as url:
        toy, commits = Toy(tmp_path, url), []
        for version in ("0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "0.5.0"):
            commits += toy.pass_time(2)
            toy.release(version)
        scene.start(tables={"projects.oddtoy": tomllib.loads(toy.table())["projects"]["oddtoy"]})
        # The branch lags behind the last release, as a fork's may.
        *nights, tonight, ahead = (monitors.Tested(level="commit", revision=each) for each in commits)

        with upstream_of(scene.bot, scene.bot.settings.project("oddtoy")) as upstream:
            earlier = upstream.before(tonight, [*nights, ahead, tonight])

    assert [each.at.revision for each in earlier] == ["0.2.0", "0.3.1", "0.4.0", commits[0], commits[-3]]
