"""Watching a project that publishes prebuilt wheels."""

import shutil
import tomllib
from datetime import UTC, datetime, timedelta

import pytest

from oddlane.bot.handlers import watching
from tests.support.github.scene import marker
from tests.support.monitoring import outage, regressions
from tests.support.toy import Toy, serving
from tests.support.waiting import wait_until


@pytest.fixture
def toy(scene, tmp_path):
    """Watched in `acme/sums`, with one wheel on its feed."""
    (tmp_path / "answer.py").write_text("import oddtoy\nassert oddtoy.answer() == 1\n")
    with serving(tmp_path / "index") as url:
        toy = Toy(tmp_path, url)
        toy.publish("0.1")
        toy.commit_wheel()
        keys = {"repository": "acme/sums", "watch": True, "comment_on_culprits": True}
        table = toy.table(nightly_index=f"{url}/nightly", cases=[], scripts=["answer.py"], **keys)
        scene.start(tables={"projects.oddtoy": tomllib.loads(table)["projects"]["oddtoy"]})
        scene.watch()
        yield toy


def look(scene):
    """A new wheel goes first, and the newest commit at the next look."""
    scene.watch()
    scene.watch()


def test_a_python_commit_gets_its_comment_with_no_build_and_an_older_wheel_changes_nothing(scene, toy):
    toy.pass_time(2)
    culprit = toy.break_python()
    pull = scene.repository.merged(41, culprit)
    native = toy.commit("Comment the native part", toy.native("FACTOR = 1  # One.\n"))
    look(scene)
    (comment,) = pull.replies
    assert f"broke in oddtoy commit [`{culprit[:10]}`]" in comment.body
    assert f"Not covered: the native changes of 1 commit, {native[:10]}." in comment.body

    # The wheel was built before the fix, and is published after it.
    toy.mend_python()
    look(scene)
    toy.git("switch", "--quiet", "--detach", native)
    toy.commit_wheel()
    toy.switch("main")
    look(scene)
    assert marker(comment)["since"] == "fixed"
    assert regressions(scene.repository) == []
    assert not (scene.folder / "home/cache/builds").exists()


@pytest.mark.slow
def test_a_native_change_is_posted_as_a_range_at_once_and_builds_narrow_the_same_post(scene, toy):
    slow = (toy.path / "toy_backend.py").read_text() + "import time\ntime.sleep(2)\n"
    toy.commit("Slow the build down", toy.native("FACTOR = 1  # One.\n") | {"toy_backend.py": slow})
    culprit = toy.commit("Double it natively (#41)", toy.native("FACTOR = 2\n"))
    pull = scene.repository.merged(41, culprit)
    toy.pass_time(1)
    look(scene)
    assert scene.repository.filed == []

    toy.commit_wheel()
    watching.look(scene.bot)
    scene.service.wake()
    wait_until(lambda: scene.repository.filed)
    (issue,) = scene.repository.filed
    assert issue.title.startswith("answer.py broke between oddtoy")
    assert "The search is not over" in issue.body

    look(scene)
    assert (scene.repository.filed, pull.replies) == ([issue], [])
    assert issue.title == f"answer.py broke in oddtoy commit {culprit[:10]}"
    assert "The search is not over" not in issue.body


def test_python_that_needs_newer_native_code_waits_for_the_next_wheel(scene, toy):
    toy.commit("Move the factor", toy.native("FACTOR = 2\n") | toy.python(core="FACTOR = 0.5\n"))
    look(scene)
    assert regressions(scene.repository) == []
    assert "The next wheel will tell: answer.py" in outage(scene.repository).body

    toy.commit_wheel()
    look(scene)
    assert [issue.state for issue in scene.repository.filed] == ["closed"]


def test_a_script_that_the_older_wheel_cannot_run_starts_no_build(scene, toy):
    toy.commit("Add a feature that is born broken", toy.native("FACTOR = 1\nFEATURE = False\n"))
    toy.commit_wheel()
    script = (
        "from oddtoy import _native\nif not hasattr(_native, 'FEATURE'): exit(125)\nassert _native.FEATURE\n"
    )
    (scene.folder / "answer.py").write_text(script)
    look(scene)

    (issue,) = regressions(scene.repository)
    assert "answer.py changed between" in issue.title
    assert not (scene.folder / "home/cache/builds").exists()


def test_a_feed_that_lags_or_dies_is_told(scene, toy, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{datetime.now(UTC) + timedelta(weeks=3):%FT%T%z}")
    toy.pass_time(1)
    scene.watch()
    issue = outage(scene.repository)
    assert "is 21 days behind" in issue.body

    toy.commit_wheel()
    scene.watch()
    assert issue.state == "closed"

    shutil.rmtree(scene.folder / "index/nightly")
    scene.watch()
    assert (outage(scene.repository), issue.state) == (issue, "open")
    assert "/nightly" in issue.body
