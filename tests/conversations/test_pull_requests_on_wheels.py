"""Pull requests to a project that publishes prebuilt wheels."""

import tomllib

import pytest

from oddlane.jobs.model import Build, Overlay
from tests.support.github.scene import marker, words
from tests.support.toy import Toy, serving


@pytest.fixture
def toy(scene, github, tmp_path):
    """Lives in `acme/toy`, with a wheel of its first commit on its feed."""
    (tmp_path / "answer.py").write_text("import oddtoy\nassert oddtoy.answer() == 1\n")
    with serving(tmp_path / "index") as url:
        toy = Toy(tmp_path, url)
        toy.wheel, toy.repository = toy.commit_wheel(), github.repository("acme/toy")
        table = toy.table(nightly_index=toy.feed, cases=[], scripts=["answer.py"], repository="acme/toy")
        scene.start(tables={"projects.oddtoy": tomllib.loads(table)["projects"]["oddtoy"]})
        yield toy


def propose(scene, toy, files):
    base = toy.git("rev-parse", "main")
    toy.switch("topic", "main")
    pull = toy.repository.pull_request(toy.commit("A change", files), base)
    toy.switch("main")
    scene.github.announce_pull_request(pull)
    scene.settle()
    return pull


def ran_on(scene):
    return [{type(variant.sources[0]) for variant in job.spec.variants} for job in scene.jobs()]


def test_a_python_change_is_tested_with_no_build_and_hears_what_was_not_covered(scene, toy):
    toy.commit("Comment the native part", toy.native("FACTOR = 1  # One.\n"))
    pull = propose(scene, toy, toy.python(core="FACTOR = 2\n"))

    (comment,) = pull.replies
    assert (marker(comment)["verdict"], ran_on(scene)) == ("fail", [{Overlay}])
    assert f"on the wheel `{toy.wheel}`. Not covered: the native changes of 1 commit" in words(comment)


def test_a_native_change_is_built_although_there_is_a_wheel(scene, toy):
    pull = propose(scene, toy, toy.native("FACTOR = 2\n"))

    assert (marker(pull.replies[0])["verdict"], ran_on(scene)) == ("fail", [{Build}])


def test_python_that_calls_native_code_newer_than_the_wheel_is_built_and_not_blamed(scene, toy):
    toy.commit("Add a constant", toy.native("FACTOR = ONE = 1\n"))
    pull = propose(scene, toy, toy.python(core="from . import _native\nFACTOR = _native.ONE\n"))

    assert (pull.replies, ran_on(scene)) == ([], [{Overlay}, {Build}])
    states = [status["state"] for status in toy.repository.statuses]
    assert (states[-1], "failure" in states) == ("success", False)
