"""From two release numbers to one commit, across release branches."""

import pytest

from tests.support.verdicts import blamed, notes, only_change, path


@pytest.mark.parametrize("tag", [True, False], ids=["tags", "only-branches"])
def test_a_python_commit_is_named_with_no_build(toy, bisect, tag):
    for version in ("1.0.0", "1.1.0"):
        toy.release(version, tag=tag, on_branch=toy.pass_time)
        *_, parent = toy.pass_time(4)
    culprit = toy.break_python()
    for version in ("1.2.0", "1.3.0"):
        toy.pass_time()
        toy.release(version, tag=tag)
    refs = toy.git("for-each-ref")

    ran = bisect("v1.0", " 1.3.0")

    change = only_change(ran)
    assert change["direction"] == "regressed"
    assert path(change) == [("release", "1.1.0", "1.2.0"), ("commit", parent, culprit)]
    assert [check["kind"] for check in change["culprit"].pop("checks")][-1] == "undo"
    assert change["culprit"] == {
        "project": "oddtoy",
        "commit": culprit,
        "subject": "Double the answer (#41)",
        "pull_request": 41,
        "evidence": "overlay",
    }
    assert (change["candidates"], ran.json["builds"]) == ([], 0)
    assert (toy.git("for-each-ref"), toy.git("status", "--porcelain", "--ignored")) == (refs, "")


def test_a_projects_script_is_found_by_the_name_that_the_bot_gives_it(toy, bisect, tmp_path):
    toy.release("1.0.0")
    toy.break_python()
    toy.release("1.1.0")
    (tmp_path / "checks").mkdir()
    (tmp_path / "repro.py").rename(tmp_path / "checks/repro.py")

    ran = bisect("1.0.0", "1.1.0", "--stop-at", "release", settings=toy.table(scripts=["checks/repro.py"]))

    assert path(only_change(ran)) == [("release", "1.0.0", "1.1.0")]


@pytest.mark.slow
def test_a_fix_is_found_whichever_way_round_the_ends_are(toy, bisect):
    toy.break_python()
    toy.release("1.0.0")
    toy.pass_time()
    fix = toy.mend_python()
    toy.release("1.1.0")

    for ends in (("1.0.0", "1.1.0"), ("1.1.0", "1.0.0")):
        change = only_change(bisect(*ends))
        assert (change["direction"], change["culprit"]["commit"]) == ("fixed", fix)


@pytest.mark.parametrize("tag", [True, False], ids=["tags", "only-branches"])
def test_a_cherry_pick_on_the_release_branch_is_found(toy, bisect, tag):
    toy.release("1.0.0", tag=tag, on_branch=toy.pass_time)
    pick = toy.release("1.0.1", tag=tag, on_branch=toy.break_python)

    assert blamed(bisect("1.0.0", "1.0.1")) == (pick, "overlay")


@pytest.mark.slow
def test_a_fix_that_only_the_older_branch_got_leads_back_to_the_fault(toy, bisect):
    culprit = toy.break_python()
    toy.pass_time()
    toy.release("1.0.0", on_branch=toy.mend_python)
    toy.pass_time()
    toy.release("1.1.0")

    assert blamed(bisect("1.0.0", "1.1.0")) == (culprit, "overlay")


@pytest.mark.slow
def test_a_native_fix_that_only_the_older_branch_got_is_in_the_range(toy, bisect):
    toy.release("0.9.0")
    fault = toy.commit("Double it natively", toy.native("FACTOR = 2\n"))
    fix = toy.release("1.0.0", on_branch=lambda: toy.commit("Fix it", toy.native("FACTOR = 2 // 2\n")))
    toy.pass_time()
    toy.release("1.1.0")

    unbuilt = only_change(bisect("1.0.0", "1.1.0", "--max-builds", "0"), "range")
    assert (unbuilt["candidates"][-1], notes(unbuilt)[-1]) == (fix, "backport")
    assert blamed(bisect("1.0.0", "1.1.0")) == (fault, "build")


def test_a_revert_on_the_older_branch_leads_to_what_it_reverted(toy, bisect):
    culprit = toy.break_python()
    toy.pass_time()
    toy.release("1.0.0", on_branch=lambda: toy.git("revert", "--no-edit", culprit))
    toy.release("1.1.0")

    assert blamed(bisect("1.0.0", "1.1.0")) == (culprit, "overlay")


def test_a_branch_head_that_has_mended_it_since_the_release_hides_nothing(toy, bisect):
    toy.release("1.0.0", tag=False)
    culprit = toy.break_python()
    toy.release("1.1.0", tag=False)
    toy.release("1.1.1", tag=False, on_branch=toy.mend_python)

    assert blamed(bisect("1.0.0", "1.1.0")) == (culprit, "overlay")


def needing_native(toy, level):
    """From here on, the Python imports only against a native part of this level."""
    files = toy.native(f"FACTOR = 1\nLEVEL_{level} = True\n")
    start = f"from ._native import LEVEL_{level}\n"
    start += "from . import _native, core\nanswer = lambda: core.FACTOR * _native.FACTOR\n"
    return toy.commit(f"Native level {level}", files | toy.python(__init__=start))


def test_where_overlays_cannot_import_a_patch_names_the_commit(toy, bisect):
    needing_native(toy, 1)
    toy.release("1.0.0")
    needing_native(toy, 2)
    toy.pass_time()
    culprit = toy.break_python()
    toy.pass_time()
    needing_native(toy, 3)
    toy.release("1.1.0")

    ran = bisect("1.0.0", "1.1.0")

    assert blamed(ran) == (culprit, "patch")
    assert "Trying each commit's Python diff alone on the 1.0.0 wheel" in ran.err
    assert ran.json["builds"] == 0


@pytest.mark.slow
def test_a_native_culprit_is_not_pinned_on_the_commit_where_overlays_change_wheels(toy, bisect):
    needing_native(toy, 1)
    toy.release("1.0.0")
    toy.pass_time()
    needing_native(toy, 2)
    toy.pass_time()
    culprit = toy.commit("Double it natively", toy.native("FACTOR = 2\nLEVEL_2 = True\n"))
    toy.pass_time()
    toy.release("1.1.0")

    unbuilt = only_change(bisect("1.0.0", "1.1.0", "--max-builds", "0"), "range")
    assert unbuilt["culprit"] is None
    assert culprit in unbuilt["candidates"]
    assert notes(unbuilt) == ["only-overlaid", "budget"]

    ran = bisect("1.0.0", "1.1.0")
    assert blamed(ran) == (culprit, "build")
    assert "The search needs about 3 builds" in ran.err, "for the lead"
    assert "The search needs about 7 builds" in ran.err, "once the lead is cleared"
    assert ran.json["builds"] <= 6, "one for each set of native sources, and the clean ones of the checks"


def test_a_release_that_fails_for_another_reason_is_not_the_bad_one(toy, bisect):
    toy.release("1.0.0")
    toy.commit("Crash", toy.python(core="raise RuntimeError('no such device')\n"))
    toy.release("1.1.0")
    toy.break_python()
    toy.release("1.2.0")

    change = only_change(bisect("1.0.0", "1.2.0", "--stop-at", "release"), "range")
    assert path(change) == [("release", "1.0.0", "1.2.0")]
    assert (change["candidates"], notes(change)) == (["1.1.0", "1.2.0"], ["another-failure"])


@pytest.mark.slow
def test_all_finds_a_break_and_its_fix_between_equal_ends(toy, bisect):
    toy.release("1.0.0")
    broke = toy.break_python()
    toy.release("1.1.0")
    mended = toy.mend_python()
    toy.release("1.2.0")

    plain = bisect("1.0.0", "1.2.0")
    assert (plain.status, plain.json["verdict"], plain.json["changes"]) == (1, "no-change", [])

    every = bisect("1.0.0", "1.2.0", "--all").json
    found = [(change["direction"], change["culprit"]["commit"]) for change in every["changes"]]
    assert found == [("regressed", broke), ("fixed", mended)]


def test_commits_as_ends_are_laid_over_the_nearest_releases(toy, bisect):
    toy.release("1.0.0")
    good, *_ = toy.pass_time()
    culprit = toy.break_python()
    toy.pass_time()

    ran = bisect(good[:8], "main")

    assert blamed(ran) == (culprit, "overlay")
    assert ran.json["builds"] == 0


@pytest.mark.slow
def test_overlays_alone_never_say_that_a_native_change_is_none(toy, bisect):
    toy.release("1.0.0")
    culprit = toy.commit("Double it natively", toy.native("FACTOR = 2\n"))
    toy.pass_time()

    assert blamed(bisect(toy.first, "main")) == (culprit, "build")
