"""The rungs beside the main line: nightlies, crossed upgrades, and pinned projects."""

import pytest

from tests.support.toy import Toy
from tests.support.verdicts import blamed, notes, only_change, path

PIN = '[[projects.oddtoy.pins]]\nproject = "oddcore"\nfiles = [{path = "pin.txt"}]\nbeside = %s\n'
USES_CORE = "import oddcore\nfrom . import core\nanswer = lambda: core.FACTOR * oddcore.answer()\n"


@pytest.fixture
def core(tmp_path, index_url):
    return Toy(tmp_path, index_url, "oddcore")


def test_nightlies_narrow_a_release_and_lead_to_their_source_commits(toy, bisect, index_url):
    toy.release("1.0.0")
    for day in range(1, 7):
        toy.pass_time(2)
        if day == 4:
            culprit = toy.break_python()
        toy.nightly(f"1.1.0.dev2026070{day}")
    toy.release("1.1.0")
    settings = toy.table(nightly_index=f"{index_url}/nightly")
    nights = ("nightly", "1.1.0.dev20260703", "1.1.0.dev20260704")

    change = only_change(bisect("1.0.0", "1.1.0", settings=settings))
    assert path(change)[:2] == [("release", "1.0.0", "1.1.0"), nights]
    assert change["culprit"]["commit"] == culprit

    by_date = only_change(bisect("2026-7-1", "2026-07-06", "--stop-at", "nightly", settings=settings))
    assert (path(by_date), by_date["culprit"]) == ([nights], None)

    missing = bisect("2026-06-30", "2026-07-06", settings=settings)
    assert missing.status == 2
    assert "2026-07-01, 2026-07-02" in missing.err


@pytest.mark.parametrize("guilty", ["oddtoy", "oddcore"])
@pytest.mark.slow
def test_two_upgrades_are_crossed_to_say_which_did_it(toy, core, bisect, guilty):
    toy.commit("Use the core", toy.python(__init__=USES_CORE))
    core.release("5.0.0")
    core.release("5.1.0")
    toy.release("1.0.0", requires=["oddcore==5.0.0"])
    culprit = {"oddtoy": toy, "oddcore": core}[guilty].break_python()
    core.release("5.2.0")
    toy.release("1.1.0", requires=["oddcore==5.2.0"])
    settings = core.table() + toy.table(install_dependencies=True) + PIN % "true"

    change = only_change(bisect("1.0.0", "1.1.0", settings=settings))

    assert (change["culprit"]["project"], change["culprit"]["commit"]) == (guilty, culprit)
    assert notes(change) == ["crossed-pin" if guilty == "oddcore" else "crossed-project"]
    assert (("release", "5.1.0", "5.2.0") in path(change)) == (guilty == "oddcore")


def pin_across_a_fault(toy, core):
    """Both pins sit on release branches, so neither is an ancestor of the other."""
    core.release("5.0.0", on_branch=core.pass_time)
    core.pass_time()
    fault = core.break_python()
    core.release("5.1.0", on_branch=core.pass_time)
    pins = [core.git("rev-parse", tag) for tag in ("v5.0.0", "v5.1.0")]
    good = toy.commit("Use the core", toy.python(__init__=USES_CORE) | {"pin.txt": f"{pins[0]}\n"})
    toy.pass_time()
    bump = toy.commit("Move the pin (#7)", {"pin.txt": f"{pins[1]}\r\n"})
    toy.pass_time()
    return good, bump, fault, pins


def test_the_search_goes_on_inside_the_pinned_project(toy, core, bisect):
    good, bump, fault, _ = pin_across_a_fault(toy, core)

    ran = bisect(
        good, "main", settings=core.table() + toy.table(package=None, module="oddtoy") + PIN % "true"
    )

    assert blamed(ran) == (fault, "overlay")
    steps = [(step["project"], step["after"]) for step in only_change(ran)["path"]]
    assert steps == [("oddtoy", bump), ("oddcore", fault)]


def test_a_pinned_range_that_cannot_be_built_is_the_answer_with_the_pins_commit(toy, core, bisect):
    good, bump, fault, pins = pin_across_a_fault(toy, core)
    built_in = f"git -C {core.path} archive $(tr -d '\\r' < pin.txt) | tar x -C $ODDLANE_PREFIX"
    arrange = "cd $ODDLANE_PREFIX && mv src/oddcore . && mv native oddcore/_native"
    build = f"cp -r src/* $ODDLANE_PREFIX && {built_in} && {arrange}"
    settings = core.table(package=None) + toy.table(build=build) + PIN % "false"

    change = only_change(bisect(good, "main", settings=settings), "range")

    assert (change["culprit"]["commit"], change["culprit"]["pull_request"]) == (bump, 7)
    assert path(change)[-1] == ("commit", *pins)
    assert fault in change["candidates"]
    assert notes(change) == ["pin", "no-builds"]


@pytest.mark.parametrize("adapts", [True, False])
@pytest.mark.slow
def test_a_pinned_commit_is_blamed_only_if_it_also_breaks_the_bumps_own_code(toy, core, bisect, adapts):
    core.release("5.0.0")
    fault = core.break_python("Count in halves; callers must adapt")
    good = toy.commit("Use the core", toy.python(__init__=USES_CORE) | {"pin.txt": core.first})
    # The first adapts, and then slips in a way that gives the very same value.
    beside = USES_CORE.replace("oddcore.answer()", "2") if adapts else f"{USES_CORE}# Tidied\n"
    bump = toy.commit("Move the pin", toy.python(__init__=beside) | {"pin.txt": fault})

    settings = core.table() + toy.table(package=None, module="oddtoy") + PIN % "true"
    assert blamed(bisect(good, "main", settings=settings))[0] == (bump if adapts else fault)
