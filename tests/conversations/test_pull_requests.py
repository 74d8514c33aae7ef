"""What the author of a pull request sees."""

import threading
from datetime import timedelta

import pytest

from oddlane.bot.github import polling
from oddlane.bot.handlers import pull_requests
from tests.support.github.scene import fenced, marker, words

HANGS = {"sums.py": "import time\ntime.sleep(600)\n"}
OVERRUN = """\
import triton
import triton.language as tl


@triton.jit
def fill(out_ptr, BLOCK: tl.constexpr):
    tl.store(out_ptr + tl.arange(0, BLOCK), 1.0)
"""
LAUNCH = """\
import torch
from fill import fill

fill[(1,)](torch.zeros(5, device="cuda" if torch.cuda.is_available() else "cpu"), BLOCK=8)
"""


def statuses(scene, commit):
    return [status["state"] for status in scene.repository.statuses if status["sha"] == commit]


def conclusions(scene):
    return [(run["head_sha"], run.get("conclusion")) for run in scene.repository.check_runs]


def test_only_the_difference_is_reported_and_the_same_comment_follows_each_push(scene):
    sums = scene.sums
    base = sums.set("A known failure", b=2)
    scene.start(app=True, scripts="ab")
    pull = scene.pull_request(lambda: sums.set("Speed up a", a=2))
    broken = pull.pull.head
    pull.pull.base = sums.set("Meanwhile, on main", b=1)
    scene.settle()

    (comment,) = pull.replies
    assert marker(comment)["verdict"] == "fail"
    assert words(comment).startswith(
        f"### 1 new failure\n\n`{broken[:10]}` against its merge base `{base[:10]}`: 2 results compared."
    )
    assert "a is 2" in comment.body
    assert "b.py" not in comment.body

    mended = scene.push(pull, lambda: sums.set("Mend it", a=1, c=2))
    scene.settle()

    assert pull.replies == [comment]
    assert words(comment).startswith(f"### No difference\n\n`{mended[:10]}`")
    assert conclusions(scene) == [(broken, "failure"), (mended, "success")]


def test_no_difference_no_comment_and_no_touched_path_no_run(scene):
    scene.start(scripts="a", paths=["*.py"])
    harmless = scene.pull_request(lambda: scene.sums.set("Change c", c=2))
    elsewhere = scene.pull_request(scene.sums.tidy)
    scene.settle()
    assert scene.repository.comments == []
    assert statuses(scene, harmless.pull.head) == ["pending", "success"]
    assert statuses(scene, elsewhere.pull.head) == []


def test_a_pull_request_that_breaks_the_build_fails_and_is_told_why(scene):
    scene.start(app=True, scripts="a")
    pull = scene.pull_request(lambda: scene.sums.tidy("broken"))
    broken = pull.pull.head
    scene.settle()
    (comment,) = pull.replies
    assert words(comment).startswith(f"### The build fails\n\n`{broken[:10]}` can't be built, and its merge")

    fixed = scene.push(pull, lambda: scene.sums.git("revert", "--no-edit", "HEAD") and scene.sums.tidy())
    scene.settle()
    assert words(comment).startswith("### No difference")
    assert conclusions(scene) == [(broken, "failure"), (fixed, "success")]


def test_a_build_that_was_broken_before_is_not_blamed_on_the_pull_request_and_is_no_pass(scene):
    scene.sums.tidy("broken")
    scene.start(app=True, scripts="a")
    pull = scene.pull_request(scene.sums.tidy)
    scene.settle()
    (run,) = scene.repository.check_runs
    assert (run["conclusion"], run["output"]["title"], pull.replies) == ("neutral", "Not tested", [])


def test_the_configured_check_fails_too_if_the_head_does_not_build(scene, warm_root):
    scene.start(app=True, home=warm_root, check="python launch.py")
    pull = scene.pull_request(lambda: scene.sums.tidy("broken"))
    scene.settle()
    assert conclusions(scene) == [(pull.pull.head, "failure")]
    assert words(pull.replies[0]).startswith("### The build fails")


@pytest.mark.parametrize("delivered", [True, False])
def test_a_draft_is_left_until_it_is_ready(scene, github, delivered):
    scene.start(scripts="a")
    polling.begin(scene.bot.database, ["acme/sums"])
    pull = scene.pull_request(lambda: scene.sums.commit("Hang", HANGS), draft=True)
    scene.settle()
    assert scene.jobs() == []

    github.set_draft(pull, False)
    if not delivered:
        github.deliveries.clear()
        scene.poll()
    scene.deliver()
    github.wait_for(lambda: statuses(scene, pull.pull.head) == ["pending"])

    github.set_draft(pull, True)
    scene.settle()
    assert [job.state for job in scene.jobs()] == ["cancelled"]


def queued(scene, pull, change):
    """The merge queue's commit, on a branch of its own."""
    base = scene.sums.git("rev-parse", "main")
    scene.sums.git("switch", "--quiet", "--create", f"gh-readonly-queue/main/pr-{pull.number}-{base}")
    head = change()
    scene.sums.switch("main")
    scene.github.announce_merge_group(pull, head, base)
    return head, base


def test_a_merge_queue_gets_a_check_on_each_of_its_commits(scene):
    scene.start(app=True, scripts="a", paths=["*.py"])
    pulls = [scene.repository.pull_request(scene.sums.first, scene.sums.first, fork=True) for _ in range(2)]
    breaking, _ = queued(scene, pulls[0], lambda: scene.sums.set("Speed up a", a=2))
    elsewhere, _ = queued(scene, pulls[1], scene.sums.tidy)
    scene.settle()
    assert dict(conclusions(scene)) == {breaking: "failure", elsewhere: "success"}


def test_a_merge_group_that_is_dropped_stops_its_run(scene, github):
    scene.start(app=True, scripts="a")
    pull = scene.repository.pull_request(scene.sums.first, scene.sums.first)
    head, base = queued(scene, pull, lambda: scene.sums.commit("Hang", HANGS))
    scene.deliver()
    github.wait_for(lambda: scene.repository.check_runs)
    github.announce_merge_group(pull, head, base, "destroyed")
    scene.settle()
    assert conclusions(scene) == [(head, "cancelled")]


def test_after_a_rename_a_pull_request_is_still_tested_and_is_no_fork(scene, github):
    scene.start(app=True, scripts="a")
    github.rename(scene.repository, "acme/totals")
    polling.learn_names(scene.bot.database, scene.bot.github, ["acme/sums"])
    pull = scene.pull_request(lambda: scene.sums.tidy("broken"))
    scene.settle()
    assert (conclusions(scene), len(pull.replies)) == ([(pull.pull.head, "failure")], 1)


def test_a_command_does_not_wait_behind_pull_request_events(scene, github, monkeypatch):
    backlog = threading.Event()
    monkeypatch.setattr(pull_requests, "look_again", lambda *_: backlog.wait())
    scene.start(scripts="a")
    scene.pull_request(scene.sums.tidy)
    issue = scene.repository.issue()
    github.comment(issue, "/oddlane run a.py")
    scene.deliver()
    try:
        github.wait_for(lambda: issue.replies and "1 passed" in issue.replies[0].body)
    finally:
        backlog.set()


def test_a_push_cancels_the_old_run_and_late_deliveries_change_nothing(scene, github):
    scene.start(app=True, scripts="a")
    pull = scene.pull_request(lambda: scene.sums.commit("Hang", HANGS))
    old, (opened,) = pull.pull.head, github.deliveries
    scene.deliver()
    github.wait_for(lambda: scene.repository.check_runs)

    scene.push(pull, lambda: scene.sums.commit("Still hang", {"notes.txt": ""}))
    new = scene.push(pull, lambda: scene.sums.commit("Stop hanging", {"sums.py": "a = 1\n"}))
    github.deliveries = [*reversed(github.deliveries), opened]
    scene.settle()

    assert conclusions(scene) == [(old, "cancelled"), (new, "success")]
    assert pull.replies == []


def test_closing_cancels_and_a_missed_delivery_is_found_by_the_poll(scene, github):
    scene.start(scripts="a")
    polling.begin(scene.bot.database, ["acme/sums"])
    pull = scene.pull_request(lambda: scene.sums.commit("Hang", HANGS))
    github.deliveries.clear()
    scene.poll()
    github.wait_for(lambda: scene.repository.statuses)
    github.close(pull)
    scene.settle()
    assert statuses(scene, pull.pull.head) == ["pending", "error"]


def test_a_script_that_starts_on_neither_side_is_no_success(scene):
    (scene.folder / "a.py").write_text("import helper\n")
    scene.start(scripts="a")
    pull = scene.pull_request(lambda: scene.sums.set("Speed up a", a=2))
    scene.settle()

    assert statuses(scene, pull.pull.head)[-1] == "error"


def test_a_head_that_cannot_be_fetched_is_said_and_silences_no_command(scene):
    scene.start(scripts="a")
    pull = scene.repository.pull_request("1" * 40, scene.sums.first)
    scene.github.announce_pull_request(pull)
    scene.settle()

    assert "git can't fetch the commit" in words(scene.ask(pull, "/oddlane run"))
    assert statuses(scene, "1" * 40) == ["error"]


def test_a_script_is_run_by_its_name(scene):
    scene.start(scripts="ab")
    issue = scene.repository.issue()

    assert words(scene.ask(issue, "/oddlane run a.py")).startswith("**1 passed.**")
    assert "Did you mean a.py?" in words(scene.ask(issue, "/oddlane run A.py"))


def test_bisect_with_no_ends_searches_the_pull_request(scene):
    sums, commits = scene.sums, []
    scene.start(scripts="a", pull_requests=False)
    pull = scene.pull_request(
        lambda: commits.extend([sums.set("Speed up a", a=2), sums.tidy()]) or commits[-1]
    )
    reply = scene.ask(pull, "/oddlane bisect a.py")
    assert words(reply).startswith(f"### `a.py` broke in sums commit [`{commits[0][:10]}`]")
    assert scene.repository.statuses == []


def test_a_finding_of_the_configured_check_is_an_annotation_on_its_line(scene, warm_root):
    scene.start(
        app=True, home=warm_root, check="python tests/launch.py", build="cp src/fill.py $ODDLANE_PREFIX"
    )
    files = {"src/fill.py": OVERRUN, "tests/launch.py": LAUNCH}
    pull = scene.pull_request(lambda: scene.sums.commit("Add a kernel", files))
    scene.settle()

    (run,), (comment,) = scene.repository.check_runs, pull.replies
    assert (run["name"], run["conclusion"]) == ("oddlane check", "failure")
    lines = [(note["path"], note["start_line"], note["title"]) for note in run["annotations"]]
    assert lines == [("src/fill.py", 7, "out-of-bounds-write")]
    assert words(comment).startswith("**1 finding in 1 launch.**")
    assert "The merge base could not be checked in full" in words(comment)


def test_a_finding_that_the_merge_base_has_too_fails_nothing(scene, warm_root):
    scene.sums.commit("Add a kernel", {"src/fill.py": OVERRUN, "tests/launch.py": LAUNCH})
    scene.start(
        app=True, home=warm_root, check="python tests/launch.py", build="cp src/fill.py $ODDLANE_PREFIX"
    )
    pull = scene.pull_request(lambda: scene.sums.commit("Comment", {"src/fill.py": f"# Fills.\n{OVERRUN}"}))
    scene.settle()

    (run,) = scene.repository.check_runs
    assert (run["conclusion"], run.get("annotations", []), pull.replies) == ("success", [], [])
    assert run["output"]["title"] == "No new finding in 1 launch; 1 known."


@pytest.fixture
def fork(scene):
    scene.start(app=True, scripts="a")
    pull = scene.pull_request(lambda: scene.sums.set("Speed up a", a=2), fork=True)
    scene.settle()
    return pull


def test_a_fork_runs_only_when_a_maintainer_asks_and_only_that_commit(scene, fork):
    seen = fork.pull.head
    assert conclusions(scene) == [(seen, "action_required")]
    assert marker(scene.ask(fork, "/oddlane run", by="contributor"))["verdict"] == "refused"

    reply = scene.ask(fork, "/oddlane run")
    assert words(reply).startswith("### 1 new failure")

    unseen = scene.push(fork, scene.sums.tidy)
    scene.settle()
    assert conclusions(scene) == [(seen, "action_required"), (seen, "failure"), (unseen, "action_required")]


@pytest.mark.parametrize(
    ("command", "the_push_is"),
    [
        ("run", "delivered after"),
        ("bisect a.py", "delivered before"),
        ("bisect a.py --good main --bad HEAD", "never delivered"),
        (f"check{fenced('import sums')}", "never delivered"),
    ],
)
def test_a_fork_whose_head_moved_after_the_comment_is_refused(scene, github, fork, command, the_push_is):
    asked = github.comment(fork, f"/oddlane {command}")
    if the_push_is == "delivered before":
        # Only GitHub's clock can tell, and it counts whole seconds.
        github.deliveries[0].payload["comment"]["created_at"] = (
            asked.created_at - timedelta(seconds=1)
        ).isoformat()
    moved = scene.push(fork, scene.sums.tidy)
    comment, push = github.deliveries
    github.deliveries = {"delivered after": [comment, push], "delivered before": [push, comment]}.get(
        the_push_is, [comment]
    )
    scene.settle()

    (reply,) = fork.replies
    assert marker(reply)["verdict"] == "refused"
    assert f"It is now `{moved[:10]}`: look at that, and ask again." in words(reply)
