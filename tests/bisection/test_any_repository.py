"""`--repo`, `--build`, `--in-checkout` and a command, on histories that are awkward to search."""

import shutil
import signal
import sys
import time

import pytest

from tests.support.verdicts import blamed, notes, only_change
from tests.support.waiting import wait_until

BUILD = 'sh build.sh && cp test.sh "$ODDLANE_PREFIX"'
TEST = ("sh", "-c", 'cd "$NOTES"; echo "$ODDLANE_REVISION" >> ran.log; . "$ODDLANE_PREFIX/test.sh"')
RIGHT, WRONG = "exit 0\n", 'echo "lane $$ is wrong"; exit 1\n'


def commits(history, count, test=None, build=None):
    """The first of them sets how the test and the build behave from there on."""
    files = {name: text for name, text in (("test.sh", test), ("build.sh", build)) if text}
    return [history.commit(f"Change {time.monotonic_ns()}", files) for _ in range(count)]


@pytest.fixture(autouse=True)
def shared(tmp_path_factory, monkeypatch):
    """A folder that every run can write to. What a run writes in its own folder is thrown away."""
    monkeypatch.setenv("NOTES", str(folder := tmp_path_factory.mktemp("notes")))
    return folder


@pytest.fixture
def good(history):
    return commits(history, 3, RIGHT, "true\n")[0]


@pytest.fixture
def words(history, good):
    def make(*options, bad="main"):
        ends = ("--good", good, "--bad", bad)
        return ("bisect", "--repo", history.path, *ends, "--build", BUILD, "--json", *options, "--", *TEST)

    return make


@pytest.fixture
def bisect(quick_oddlane, words):
    return lambda *options, **ends: quick_oddlane(*words(*options, **ends))


def test_builds_are_reused_across_searches_and_answers_are_not(history, bisect, tmp_path, shared):
    commits(history, 9)
    culprit, *_ = commits(history, 9, WRONG)
    (history.path / "test.sh").write_text("uncommitted work\n")

    first, second = bisect("--jobs", "3"), bisect()

    assert blamed(first) == blamed(second) == (culprit, "build")
    assert first.json["builds"] > second.json["builds"] == 0
    assert len((shared / "ran.log").read_text().split()) == first.json["runs"] + second.json["runs"]
    assert (history.path / "test.sh").read_text() == "uncommitted work\n"
    assert not (tmp_path / "home/cache/wheels").exists(), "it needs no torch"


@pytest.mark.parametrize(
    ("obstacle", "note"),
    [
        ({"build": "exit 1\n"}, "untestable"),
        ({"test": "exit 125\n"}, "untestable"),
        ({"test": "echo 'no such device'; exit 1\n"}, "another-failure"),
    ],
)
def test_a_stretch_that_cannot_tell_gives_a_range(history, bisect, obstacle, note):
    hidden = commits(history, 3, **obstacle)
    first_bad, *_ = commits(history, 3, WRONG, "true\n")

    change = only_change(bisect(), "range")

    assert (change["culprit"], change["candidates"], notes(change)) == (None, [*hidden, first_bad], [note])


@pytest.mark.parametrize("fault", ["kill -SEGV $$\n", "sleep 600\n"], ids=["crash", "hang"])
def test_a_crash_or_a_hang_is_a_failure_to_hunt(history, bisect, fault):
    [culprit] = commits(history, 1, fault)

    assert blamed(bisect("--timeout", "1" if "sleep" in fault else "60")) == (culprit, "build")


def test_a_culprit_inside_a_merged_branch_is_found(history, bisect):
    history.switch("topic", "main")
    commits(history, 2)
    culprit, *_ = commits(history, 3, WRONG)
    history.switch("main")
    commits(history, 2)
    history.merge("topic", "Merge pull request #32 from someone/topic")
    commits(history, 2)

    found = only_change(bisect())["culprit"]
    assert (found["commit"], found["pull_request"]) == (culprit, 32)


def test_a_merge_is_not_blamed_for_a_branch_that_left_before_an_older_fix(history, bisect):
    commits(history, 1, WRONG)
    history.switch("topic", "main")
    culprit = history.commit("Break the build's flags", {"build.sh": "touch $ODDLANE_PREFIX/broken\n"})
    history.switch("main")
    (fix,) = commits(history, 1, f'[ -e "$ODDLANE_PREFIX/broken" ] || exit 0; {WRONG}')
    merge = history.merge("topic", "Merge the topic")

    ran = bisect("--good", fix, "--max-runs", "500")

    change = only_change(ran, "range")
    assert (change["culprit"], change["candidates"]) == (None, [culprit, merge])
    assert f"{culprit[:10]} Break the build's flags" in ran.err
    assert "--max-runs 500" in ran.json["replay"]


def test_a_merge_of_two_sound_branches_can_itself_be_the_culprit(history, bisect):
    commits(
        history,
        1,
        f'. "$ODDLANE_PREFIX/flags"; [ "$A$B" != 11 ] && exit 0; {WRONG}',
        "cat a b > $ODDLANE_PREFIX/flags || true\n",
    )
    history.switch("topic", "main")
    history.commit("Set A", {"a": "A=1\n"})
    history.switch("main")
    history.commit("Set B", {"b": "B=1\n"})
    merge = history.merge("topic", "Merge pull request #12 from someone/topic")

    culprit = only_change(bisect())["culprit"]
    assert (culprit["commit"], culprit["pull_request"]) == (merge, 12)


@pytest.mark.parametrize("message", ["This reverts commit {}.", "Reverts acme/toy#10", ""])
def test_a_commit_that_was_reverted_is_passed_over_for_the_one_that_stands(history, bisect, message):
    reverted = history.commit("Speed it up (#10)", {"test.sh": WRONG})
    commits(history, 11)
    history.commit(f'Revert "Speed it up (#10)" (#11)\n\n{message.format(reverted)}', {"test.sh": RIGHT})
    [relanded] = commits(history, 1, WRONG)

    assert blamed(bisect()) == (relanded, "build")


@pytest.mark.parametrize("message", ["Undo it\n\nThis reverts commit {}.", 'Revert "Speed it up"'])
def test_a_reverted_commit_of_a_merged_branch_is_passed_over_too(history, bisect, message):
    history.switch("topic", "main")
    reverted = history.commit("Speed it up", {"test.sh": WRONG})
    history.switch("main")
    history.merge("topic", "Merge the topic")
    commits(history, 11)
    history.commit(message.format(reverted), {"test.sh": RIGHT})
    [relanded] = commits(history, 1, WRONG)

    assert blamed(bisect()) == (relanded, "build")


@pytest.mark.parametrize(("title", "later"), [("Mend it (#7)", 70), ("Mend it another way", 3)])
def test_a_fault_that_both_branches_mended_is_not_blamed_for_a_new_one(history, bisect, title, later):
    [old] = commits(history, 1, WRONG)
    history.switch("release", "main")
    history.commit(f"Mend it (#7) (#9)\n\nThis reverts commit {old}.", {"test.sh": RIGHT})
    history.switch("main")
    mended = history.commit(title, {"test.sh": RIGHT})
    culprit, *_ = commits(history, later, WRONG)

    assert blamed(bisect("--good", "release")) == (culprit, "build")
    if later < 30:
        changes = bisect("--good", "release", "--all").json["changes"]
        assert [change["culprit"]["commit"] for change in changes] == [old, mended, culprit]


@pytest.mark.parametrize("passes_after_it", [True, False])
@pytest.mark.parametrize("start", ["main~17", "release"])
def test_a_revert_that_cannot_be_tested_leaves_nobody_wrongly_blamed(history, bisect, start, passes_after_it):
    [old] = commits(history, 1, WRONG)
    revert = f"Undo it\n\nThis reverts commit {old}."
    history.switch("release", "main")
    history.commit(revert, {"test.sh": RIGHT})
    history.switch("main")
    commits(history, 12)
    history.commit(revert, {"test.sh": "exit 125\n"})
    [hidden] = commits(history, 1, RIGHT if passes_after_it else None)
    culprit, _ = commits(history, 2, WRONG)

    ran = bisect("--good", start)

    if passes_after_it:
        assert blamed(ran) == (culprit, "build")
    else:
        change = only_change(ran, "range")
        assert {old, hidden, culprit} <= set(change["candidates"])
        assert (change["culprit"], "later-edits" in notes(change)) == (None, True)


def test_a_budget_spent_on_the_older_branch_leaves_the_newer_in_the_range(history, bisect):
    commits(history, 1, WRONG)
    history.switch("release", "main")
    commits(history, 1, RIGHT)
    history.switch("main")
    commits(history, 2, RIGHT)
    culprit, _ = commits(history, 2, WRONG)

    change = only_change(bisect("--good", "release", "--max-builds", "3"), "range")

    assert (culprit in change["candidates"], notes(change)) == (True, ["budget", "backport"])


def test_a_range_that_a_shallow_clone_cuts_says_so(history, bisect, tmp_path):
    history.switch("topic", "main")
    commits(history, 6, WRONG)
    history.switch("main")
    [good] = commits(history, 1)
    history.merge("topic", "Merge the topic")
    history.git("clone", "--quiet", "--depth=3", history.path.as_uri(), tmp_path / "shallow")

    ran = bisect("--repo", tmp_path / "shallow", "--good", good)

    assert "shallow" in notes(only_change(ran, "range"))


def test_a_subject_that_fails_now_and_then_everywhere_blames_nobody(history, quick_oddlane, good):
    every_third = "cd $NOTES; echo >> count; [ $(($(wc -l < count) % 3)) != 0 ]"
    options = ("--repo", history.path, "--good", good, "--bad", "main", "--build", "true", "--json")

    ran = quick_oddlane("bisect", *options, "--", "sh", "-c", every_third)

    assert (ran.status, ran.json["verdict"], ran.json["changes"], ran.json["builds"]) == (1, "flaky", [], 2)


def test_a_spent_budget_gives_the_range_so_far(history, bisect):
    commits(history, 20)
    culprit, *_ = commits(history, 20, WRONG)

    ran = bisect("--max-builds", "4")

    change = only_change(ran, "range")
    assert (culprit in change["candidates"], notes(change)) == (True, ["budget"])
    assert ran.json["builds"] <= 4 and len(change["candidates"]) < 30


def test_in_checkout_runs_the_commits_own_files_and_a_url_is_cloned(history, quick_oddlane, good):
    culprit, *_ = commits(history, 3, WRONG)
    options = ("--repo", history.path.as_uri(), "--good", good, "--bad", "HEAD", "--in-checkout", "--json")

    assert blamed(quick_oddlane("bisect", *options, "--", "sh", "test.sh")) == (culprit, "build")


LIBRARY_TESTS = """
import pytest, toy

@pytest.mark.parametrize("bits", [16, 32])
def test_add(bits):
    assert bits not in toy.BROKEN
"""


@pytest.mark.parametrize(
    "subject", [("tests/test_toy.py::test_add",), ("--", sys.executable, "-m", "pytest", "-q", "tests")]
)
def test_neither_the_work_tree_nor_another_parameters_failure_misleads(
    history, quick_oddlane, monkeypatch, tmp_path, subject
):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    stages = [[], [], [16], [16], [16], [], [32], [32]]
    made = [
        history.commit(f"Step {at}", {"toy/__init__.py": f"BROKEN = {each}"})
        for at, each in enumerate(stages)
    ]
    shutil.copytree(history.path / "toy", tmp_path / "toy")
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/__init__.py").touch()
    (tmp_path / "tests/test_toy.py").write_text(LIBRARY_TESTS)
    options = (
        "--repo",
        history.path,
        "--good",
        made[0],
        "--bad",
        "main",
        "--python",
        sys.executable,
        "--json",
    )

    ran = quick_oddlane("bisect", *options, "--build", 'cp -r toy "$ODDLANE_PREFIX"', *subject)

    assert blamed(ran) == (made[6], "build")
    assert "test_add[32]: " in only_change(ran)["after"]["detail"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_goes_on_after_a_kill(history, quick_oddlane, words, shared, stop):
    pause = "[ -e go ] || [ $(wc -l < ran.log) -lt 9 ] || { touch paused; sleep 600; }\n"
    commits(history, 12, pause + RIGHT)
    culprit, *_ = commits(history, 12, pause + WRONG)

    def interrupted():
        for name in ("go", "paused", "ran.log"):
            (shared / name).unlink(missing_ok=True)
        with quick_oddlane.start(*words()) as process:
            while not (shared / "paused").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            process.send_signal(stop)
            assert "Traceback" not in process.communicate()[1]
        (shared / "go").touch()

    interrupted()
    resumed = quick_oddlane(*words())
    assert blamed(resumed) == (culprit, "build")
    assert "Going on with an unfinished search" in resumed.err

    interrupted()
    fresh = quick_oddlane(*words("--fresh"))
    assert "Going on with an unfinished" not in fresh.err
    assert resumed.json["runs"] <= fresh.json["runs"] - 6, "the first runs of both ends still count"


@pytest.mark.parametrize(("runs", "starts_over"), [(9, False), (20, True)], ids=["midway", "confirming"])
def test_runs_from_before_a_stop_do_not_mislead_if_the_subject_has_changed(
    history, quick_oddlane, words, shared, runs, starts_over
):
    pause = f"[ -e strict ] || [ $(wc -l < ran.log) -lt {runs} ] || {{ touch paused; sleep 600; }}\n"
    commits(history, 1, pause + RIGHT)
    culprit, *_ = commits(history, 12, f"{pause}[ -e strict ] || exit 0; {WRONG}")
    commits(history, 2, pause + WRONG)
    with quick_oddlane.start(*words()) as process:
        wait_until((shared / "paused").exists)
        process.kill()
    (shared / "strict").touch()

    resumed = quick_oddlane(*words())

    assert blamed(resumed) == (culprit, "build")
    assert ("Starting over" in resumed.err) == starts_over
