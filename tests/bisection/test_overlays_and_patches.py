"""Histories where a commit's Python, on another commit's native code, does what no real build does."""

import pytest

from tests.support.verdicts import blamed, notes, only_change

SILENT = "import oddtoy\n\nassert oddtoy.answer() == 1\n"
ONLY_PYTHON = "from . import core\nanswer = lambda: core.FACTOR\n"
BOTH = "from . import _native, core\nanswer = lambda: core.FACTOR * _native.FACTOR%s\n"


@pytest.fixture(params=["with-values", "silent"])
def either_subject(request, toy, tmp_path):
    if request.param == "silent":
        (tmp_path / "repro.py").write_text(SILENT)


def change_both_in_step(toy):
    files = toy.native("FACTOR = 3\n") | toy.python(__init__=BOTH % " // 3")
    return toy.commit("Count in thirds", files)


@pytest.mark.slow
def test_a_change_to_both_halves_at_once_is_no_regression(toy, bisect):
    toy.release("1.0.0")
    toy.pass_time()
    innocent = change_both_in_step(toy)
    toy.pass_time()

    lead = only_change(bisect("1.0.0", "main", "--max-builds", "0"), "range")
    assert (lead["culprit"], notes(lead)) == (None, ["only-overlaid", "budget"])
    assert (lead["suspects"][0]["commit"], lead["suspects"][0]["why"]) == (innocent, "lead")
    assert bisect("1.0.0", "main").json["verdict"] == "no-change"

    culprit = toy.break_python()
    assert blamed(bisect("1.0.0", "main")) == (culprit, "build")


def test_a_word_in_a_comment_is_not_a_new_native_name(toy, bisect):
    toy.release("1.0.0")
    toy.commit("Add a note", toy.native("FACTOR = 1\nNOTE = 'unexpectedly'\n"))
    culprit = toy.commit("Double it", toy.python(core="FACTOR = 2  # unexpectedly\n"))
    toy.commit("Drop the note", toy.native("FACTOR = 1  # one\n"))
    toy.release("1.1.0")

    assert blamed(bisect("1.0.0", "1.1.0", "--max-builds", "0")) == (culprit, "overlay")


def test_a_release_that_fails_alike_vouches_for_an_overlay(toy, bisect):
    toy.release("1.0.0")
    good = toy.commit("Comment", toy.native("FACTOR = 1  # one\n"))
    culprit = toy.break_python()
    bad = toy.commit("Comment again", toy.native("FACTOR = 1  # still one\n"))
    toy.release("1.1.0")
    unreleased = toy.commit("Comment once more", toy.native("FACTOR = 1  # as ever\n"))
    fix = toy.mend_python()

    for ends, commit in {(good, bad): culprit, (unreleased, fix): fix}.items():
        ran = bisect(*ends)
        assert (blamed(ran), ran.json["builds"]) == ((commit, "overlay"), 0)


@pytest.mark.parametrize("typo", [False, True], ids=["found", "in-a-range"])
@pytest.mark.slow
def test_the_first_caller_of_native_code_that_broke_later_is_not_blamed(toy, bisect, either_subject, typo):
    toy.commit("Do without native code", toy.python(__init__=ONLY_PYTHON))
    toy.release("1.0.0")
    if typo:
        toy.commit("Call it, with a typo", toy.python(__init__=BOTH % ")"))
    toy.commit("Call it", toy.python(__init__=BOTH % ""))
    toy.pass_time()
    culprit = toy.commit("Double it natively", toy.native("FACTOR = 2\n"))
    toy.release("1.1.0")

    unbuilt = only_change(bisect("1.0.0", "1.1.0", "--max-builds", "0"), "range")
    assert culprit in unbuilt["candidates"]
    assert notes(unbuilt) == ["doubted", "no-patch", "budget"]
    assert blamed(bisect("1.0.0", "1.1.0")) == (culprit, "build")


@pytest.mark.slow
def test_a_patch_that_was_mended_since_is_not_blamed(toy, bisect, either_subject):
    toy.release("1.0.0")
    toy.commit("A slip", toy.python(core="FACTOR = 5\n"))
    toy.commit("Mend it", toy.python(core="FACTOR = 5 // 5\n"))
    culprit = toy.commit("Double it natively", toy.native("FACTOR = 2\n"))
    toy.release("1.1.0")

    assert blamed(bisect("1.0.0", "1.1.0")) == (culprit, "build")


@pytest.mark.slow
def test_an_overlay_with_other_values_than_the_release_is_not_believed(toy, bisect):
    toy.release("1.0.0")
    change_both_in_step(toy)
    culprit = toy.commit("Double it natively", toy.native("FACTOR = 6\n"))
    renamed = BOTH.replace("_native.FACTOR", "_native.THIRDS") % " // 3"
    toy.commit("Rename it", toy.native("THIRDS = 6\n") | toy.python(__init__=renamed))
    toy.release("1.1.0")

    assert blamed(bisect("1.0.0", "1.1.0")) == (culprit, "build")


def test_later_edits_that_run_on_no_wheel_are_taken_out_of_the_bad_end(toy, bisect):
    toy.release("1.0.0")
    core = "%s\n\n\n\n\n%s\n"
    toy.commit("Make room", toy.python(core=core % ("FACTOR = 1", "OTHER = 0")))
    needs = "from . import _native, core\nanswer = lambda: core.FACTOR * _native.%s\n"
    culprit = toy.commit("Double it", toy.python(core=core % ("FACTOR = TWO = 2", "OTHER = 0")))
    toy.commit("Rename", toy.native("RENAMED = 1\n") | toy.python(__init__=needs % "RENAMED"))
    toy.commit("Depend on it", toy.python(core=core % ("FACTOR = TWO = 2", "OTHER = TWO")))
    toy.commit("Rename back", toy.native("FACTOR = 1\n") | toy.python(__init__=needs % "FACTOR"))
    toy.release("1.1.0")

    ran = bisect("1.0.0", "1.1.0", "--max-builds", "0")

    assert blamed(ran)[0] == culprit
    assert [check["kind"] for check in only_change(ran)["culprit"]["checks"]][-2:] == [
        "undo-earlier",
        "later-edits",
    ]


def test_a_budget_spent_before_the_patches_does_not_suggest_a_native_cause(toy, bisect):
    toy.release("1.0.0")
    toy.pass_time()
    toy.break_python()
    toy.release("1.1.0")

    change = only_change(bisect("1.0.0", "1.1.0", "--max-builds", "0", "--max-runs", "10"), "range")

    assert "budget" in notes(change) and "no-patch" not in notes(change)


def test_a_file_that_becomes_a_link_is_still_in_the_overlay(toy, bisect):
    forgiving = "try:\n    from .alias import FACTOR\nexcept ImportError:\n    FACTOR = 2\n"
    toy.commit("Copy", toy.python(__init__=f"{forgiving}answer = lambda: FACTOR\n", alias="FACTOR = 1\n"))
    toy.release("1.0.0")
    (alias := toy.path / "src/oddtoy/alias.py").unlink()
    alias.symlink_to("core.py")
    toy.commit("Link it")
    culprit = toy.break_python()

    assert blamed(bisect("1.0.0", "main")) == (culprit, "overlay")


def test_a_change_to_the_recipe_alone_is_built(toy, bisect):
    toy.release("1.0.0")
    recipe = (toy.path / "pyproject.toml").read_text()
    toy.commit("Break the build", {"pyproject.toml": recipe.replace('"toy_backend"', '"no_backend"')})

    assert bisect("1.0.0", "main").json["verdict"] == "unable"


def test_a_range_keeps_the_names_of_its_ends_and_claims_no_narrowing(toy, bisect):
    toy.release("1.0.0")
    toy.commit("Prepare", {"native/more.py": "\n"})
    last = toy.commit("Double it natively", toy.native("FACTOR = 2\n"))
    toy.release("1.1.0")

    for bad, name in (("1.1.0", "1.1.0"), (last, last[:10])):
        ran = bisect("1.0.0", bad, "--max-builds", "0")
        assert f"between oddtoy 1.0.0 and {name}" in ran.err, ran.err
        assert "Narrowed by" not in ran.err
