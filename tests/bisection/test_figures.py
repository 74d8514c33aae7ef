"""Searches by time, or by a figure that the test prints."""

from random import Random

import pytest

from oddlane.jobs.bisect.figures import Figure
from oddlane.jobs.bisect.request import by_named
from oddlane.jobs.model import Run
from tests.support.figures import Releases, blamed
from tests.support.verdicts import only_change


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("step time: 12.5 ms", 12.5),
        ("step time: 99ms\r\n  Step Time = 1,250.5ms (best of 3)\r\n", 1250.5),
        ("step time: 1.5e-1 s, 80 GB/s", 150),
        ("step time: 12.5 GB", None),
        ("step time: 12,5 ms", None),
        ("step time: nan ms", None),
        ("first step time: 12.5 ms", None),
    ],
)
def test_a_figure_is_the_last_line_with_its_name_in_the_first_runs_unit(printed, value):
    assert Figure("step time", "ms").of(Run(outcome="pass", printed=printed)) == pytest.approx(value)


def test_a_slowdown_under_noise_is_found_and_measured():
    for seed in range(4):
        noise = Random(seed).gauss
        result = Releases(8, lambda at, _, noise=noise: (110 if at >= 5 else 100) * noise(1, 0.03)).bisect()

        (change,) = result.changes
        assert (blamed(result), change.direction) == ([5], "regressed")
        assert 0 < change.measurement.interval[0] < 10 < change.measurement.interval[1] < 20


def test_noise_and_a_steady_drift_are_no_change():
    for seed in range(10):
        noise = Random(seed).gauss
        result = Releases(8, lambda _, run, noise=noise: (100 + run) * noise(1, 0.03)).bisect()

        assert result.verdict == "no-change"


def test_a_machine_that_slows_down_in_mid_search_blames_nobody():
    """Every release that is run after the ends looks as slow as the bad one."""
    result = Releases(8, lambda at, run: 100 + 10 * (at >= 7) + 10 * (run >= 40)).bisect()

    assert (result.verdict, result.changes, result.notes[-1].kind) == ("unable", (), "noise")


@pytest.mark.parametrize(
    ("unit", "after", "swapped", "direction"),
    [
        ("ms", 90, False, "fixed"),
        ("MiB", 110, True, "regressed"),
        ("GB/s", 90, False, "regressed"),
        ("GB/s", 110, True, "fixed"),
    ],
)
def test_which_way_is_worse(unit, after, swapped, direction):
    result = Releases(2, lambda at, _: after if at else 100, unit).bisect(swapped=swapped)

    assert ([change.direction for change in result.changes], result.notes) == ([direction], ())


def test_a_change_that_the_budget_leaves_unmeasured_is_not_reported():
    releases = Releases(2, lambda at, _: 100 + 10 * at)

    result = releases.bisect(runs=60)

    assert (result.verdict, result.notes[-1].detail, releases.runs) == ("unable", "runs", 40)


def test_a_test_that_never_prints_the_figure_is_told_so():
    result = Releases(2, lambda *_: "unknown").bisect()

    assert result.verdict == "unable"
    assert result.ends[-1].example.detail == "It prints no line such as `cost: 12.5`."


def test_two_steps_are_two_culprits(toy, bisect, tmp_path):
    toy.commit("Add a cost", toy.python(extra="COST = 0\n"))
    toy.release("1.0.0")
    first = toy.break_python()
    toy.pass_time(1)
    second = toy.commit("Cost more", toy.python(extra="COST = 1\n"))
    toy.release("1.1.0")
    (tmp_path / "cost.sh").write_text(
        'sed -n "s/.* = //p" "$ODDLANE_PREFIX"/oddtoy/core.py "$ODDLANE_PREFIX"/oddtoy/extra.py |'
        ' awk \'{ sum += $1 } END { print "cost:", sum, "ms" }\''
    )

    ran = bisect(
        "1.0.0", "1.1.0", "--json", "--by", "metric:cost", "--", "sh", "cost.sh", subject=None, json=False
    )

    found = [(each["culprit"]["commit"], each["measurement"]["after"]) for each in ran.json["changes"]]
    assert (ran.status, found) == (0, [(first, 2), (second, 3)])


def test_time_is_how_long_a_run_that_passes_takes():
    time = Figure.named("time", [], [])

    assert [time.of(Run(outcome=outcome, seconds=1.5)) for outcome in ("pass", "fail")] == [1.5, None]


@pytest.mark.parametrize(("levels", "steps"), [((100, 110, 121), [2, 6]), ((100, 122, 200), [2, 6])])
def test_a_step_before_or_after_the_first_one_found_is_found_too(levels, steps):
    result = Releases(8, lambda at, _: levels[(at >= 2) + (at >= 6)]).bisect()

    assert blamed(result) == steps
    assert [change.measurement.after for change in result.changes] == [*levels[1:]]


def test_a_time_that_differs_by_under_two_percent_is_no_change_and_both_are_given():
    result = Releases(4, lambda at, _: 100 + (at >= 2)).bisect()

    assert (result.verdict, result.notes[0].detail) == ("no-change", "100 ms and 101 ms")


def test_registers_are_not_run_again_and_again_for_noise():
    releases = Releases(8, lambda at, _: 255 - (at < 3), by="registers")

    (change,) = releases.bisect().changes

    assert (change.after.revision, change.direction, change.measurement.interval) == (
        "1.3",
        "regressed",
        (1, 1),
    )
    assert releases.runs < 25


@pytest.mark.parametrize("typed", ["compile-time", " Compile_Time ", "compile time"])
def test_a_figure_is_named_in_any_spelling(typed):
    assert by_named(typed) == "compile-time"


def test_a_commit_that_takes_more_memory_is_found(toy, bisect, tmp_path):
    toy.release("1.0.0")
    toy.break_python()
    toy.release("1.1.0")
    (tmp_path / "repro.py").write_text("import oddtoy\nheld = b'x' * (oddtoy.answer() << 23)\n")

    change = only_change(bisect("1.0.0", "1.1.0", "--by", "memory", "--stop-at", "release"))

    assert (change["direction"], change["measurement"]["unit"]) == ("regressed", "MiB")
    assert change["measurement"]["difference"] == pytest.approx(8, abs=1)
