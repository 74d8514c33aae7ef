"""Prebuilt wheels come before builds, whatever the ends are."""

import pytest

from tests.support.verdicts import blamed, notes, only_change, path

NO_BUILDS = ("--max-builds", "0")


def break_native(toy):
    return toy.commit("Triple it (#7)", toy.native("FACTOR = 3\n"))


def touch_native(toy, text="OTHER = 1\n"):
    return toy.commit("Harmless and native", {"native/other.py": text})


def test_wheels_named_by_commit_narrow_two_releases_and_can_be_the_ends(toy, bisect):
    toy.release("1.0.0")
    versions = []
    for day in range(4):
        toy.pass_time(1)
        if day == 2:
            culprit = break_native(toy)
        versions.append(toy.commit_wheel())
    toy.release("1.1.0")
    settings = toy.table(nightly_index=toy.feed)

    change = only_change(bisect("1.0.0", "1.1.0", *NO_BUILDS, settings=settings), "range")
    assert path(change)[1] == ("nightly", versions[1], versions[2])
    assert [each["commit"] for each in change["suspects"] if each["why"] != "later"][:-1] == [culprit]

    by_name = bisect(versions[3], versions[0], "--stop-at", "nightly", settings=settings)
    assert path(only_change(by_name)) == [("nightly", versions[1], versions[2])]


def test_two_wheels_of_one_day_are_told_apart_by_their_labels(toy, bisect):
    first, second = "1.1.0.dev20260702+late", "1.1.0.dev20260702+early"
    toy.publish(first, index="nightly", commit=toy.first)
    culprit = toy.break_python()
    toy.publish(second, index="nightly", commit=toy.pass_time()[-1])

    assert blamed(bisect(first, second, settings=toy.table(nightly_index=toy.feed)))[0] == culprit


def test_a_wheel_for_each_commit_names_a_native_culprit_with_no_build(toy, bisect):
    commits = []
    for number in range(6):
        commits.append(break_native(toy) if number == 3 else touch_native(toy, f"OTHER = {number}\n"))
        toy.upload()
    good, culprit = commits[0], commits[3]

    ran = bisect(good, "main", settings=toy.table(wheel_url=toy.wheel_url))

    assert (blamed(ran), ran.json["builds"]) == ((culprit, "build"), 0)


def test_two_commits_on_one_wheel_give_a_python_culprit_with_no_build(toy, bisect):
    toy.commit_wheel()
    good = toy.pass_time()[-1]
    culprit = toy.break_python()
    touch_native(toy)
    toy.pass_time()

    ran = bisect(good, "main", settings=toy.table(nightly_index=toy.feed))

    assert (blamed(ran), ran.json["builds"]) == ((culprit, "overlay"), 0)


@pytest.mark.parametrize("apart", [False, True], ids=["in one commit", "in two"])
def test_python_that_needs_native_code_that_the_wheel_lacks_is_not_blamed(toy, bisect, apart):
    toy.commit_wheel()
    good = toy.pass_time()[-1]
    native = toy.native("FACTOR = 1\nSCALE = 1\n")
    if apart:
        toy.commit("Offer a scale", native)
    toy.commit(
        "Use it", native | toy.python(core="from . import _native\nFACTOR = getattr(_native, 'SCALE', 0)\n")
    )

    change = only_change(
        bisect(good, "main", *NO_BUILDS, settings=toy.table(nightly_index=toy.feed)), "range"
    )

    assert (change["culprit"], notes(change)[0]) == (None, "only-overlaid")


def test_a_native_commit_that_an_overlay_hid_is_a_suspect_of_the_next_wheel(toy, bisect):
    toy.commit_wheel()
    culprit = break_native(toy)
    passed_as_an_overlay = toy.pass_time(1)[0]
    innocent = toy.commit("Comment", toy.native("FACTOR = 3  # three\n"))
    toy.commit_wheel()
    settings = toy.table(nightly_index=toy.feed)

    change = only_change(bisect(passed_as_an_overlay, "main", *NO_BUILDS, settings=settings), "range")
    assert change["candidates"] == [culprit, passed_as_an_overlay, innocent]

    assert bisect(passed_as_an_overlay, "main", settings=settings).json["verdict"] == "no-change"


def test_a_culprit_that_was_reverted_between_later_wheels_is_passed_over(toy, bisect):
    toy.commit_wheel()
    first = toy.break_python()
    toy.commit_wheel()
    toy.git("revert", "--no-edit", first)
    second = toy.break_python("Double it again (#43)")
    toy.commit_wheel()

    assert blamed(bisect(toy.first, "main", settings=toy.table(nightly_index=toy.feed)))[0] == second


def test_a_feed_that_is_down_is_skipped_with_a_note(toy, bisect, index_url):
    toy.release("1.0.0")
    culprit = toy.break_python()
    toy.release("1.1.0")

    ran = bisect("1.0.0", "1.1.0", settings=toy.table(nightly_index=f"{index_url}/gone"))

    assert blamed(ran)[0] == culprit
    assert [note["kind"] for note in ran.json["notes"]] == ["index-down"]
