"""Prebuilt wheels: where each stands, which one a commit runs on, and what stops them."""

import shutil

import pytest

from oddlane.bot.settings.projects import ProjectTable
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.errors import UnableError
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.nightlies import commit_in
from oddlane.jobs.home import Home
from oddlane.jobs.model import Variant
from oddlane.jobs.projects import Pin, PinFile, Project
from tests.support.toy import Toy, serving


@pytest.fixture
def toy(tmp_path):
    with serving(tmp_path / "index") as url:
        yield Toy(tmp_path, url)


@pytest.fixture
def lookups(tmp_path):
    """Each call is a new look at the world, with the same cache."""
    home = Home.at(tmp_path / "home")
    return lambda: Lookups(Provider(home), Index(home.cache))


def project_of(toy, **keys):
    layout = {"module": toy.name, "python_tree": f"src/{toy.name}", "native": ("native",)}
    where = {"clone": str(toy.path), "package": toy.name, "nightly_index": toy.feed}
    return Project(name="toy", index=toy.feed.replace("nightly", "simple"), **layout | where | keys)


@pytest.mark.parametrize(
    ("version", "commit"),
    [
        ("3.8.0+gitf6ef5434", "f6ef5434"),
        ("3.8.0+git01234567", "01234567"),
        ("3.0.0+45fff310c8", "45fff310c8"),
        ("0.9.1.dev12+g1234abcd.cu129", "1234abcd"),
        ("3.5.0+rocm7.0.git1234abcd", "1234abcd"),
        ("2.9.0.dev20250701+cu130", None),
        ("1.0+d20250701", None),
        ("1.0+20250701", None),
    ],
)
def test_a_version_may_name_a_commit(version, commit):
    assert commit_in(version) == commit


def test_wheels_stand_at_their_commits_whatever_their_names_say(toy, lookups):
    stands = {}
    for version in ("1.1.dev20260705", "1.0.dev20260701", "1.1.dev20260701", None, None):
        commit = toy.pass_time(2)[-1]
        stands[commit] = version or toy.commit_wheel()
        if version:
            toy.nightly(version)
    toy.switch("side", "main~3")
    toy.pass_time(1)
    toy.commit_wheel()
    toy.publish("1.1.0+gitdeadbeef", index="nightly")
    wheels, commits = lookups().prebuilt(project_of(toy)), [*stands]

    found = wheels.between(toy.first, commits[-1])

    assert [(each.commit, each.wheel.version) for each in found] == [*stands.items()]
    assert [each.commit for each in wheels.between(commits[1], commits[3])] == commits[1:4]


def test_a_commit_runs_on_its_own_wheel_or_the_nearest_and_says_what_that_leaves_out(toy, lookups):
    project = project_of(toy, pins=(Pin(project="core", files=(PinFile(path="pin.txt"),)),))
    toy.commit("Pin", {"pin.txt": "aaa"})
    assert lookups().choose(project, toy.first).source.kind == "build"
    toy.release("1.0.0")
    early = toy.break_python()
    own, version = toy.commit("Native", toy.native("FACTOR = 3\n")), toy.commit_wheel()
    python = toy.mend_python()
    native, bump = toy.commit("Native", toy.native("FACTOR = 4\n")), toy.commit("Bump", {"pin.txt": "bbb"})
    head = toy.pass_time(1)[0]
    look = lookups()

    on_release, on_own, covered, partly = (look.choose(project, each) for each in (early, own, python, head))

    assert (on_release.source.wheel.version, bool(on_release.uncovered)) == ("1.0.0", False)
    assert (on_own.source.kind, on_own.source.version) == ("wheel", version)
    assert (covered.source.wheel.version, bool(covered.uncovered)) == (version, False)
    assert (partly.source.wheel.version, partly.uncovered.commits) == (version, (native, bump))
    assert partly.uncovered.paths == ("native/__init__.py", "pin.txt")
    assert [(pin.project, pin.before, pin.after) for pin in partly.uncovered.pins] == [("core", "aaa", "bbb")]
    assert [side.source.wheel.version for side in look.choose_pair(project, bump, head)] == [version] * 2
    assert [side.source.kind for side in look.choose_pair(project, python, native)] == ["build"] * 2


@pytest.mark.parametrize("packed", ["zip", "gztar", "bare"])
def test_wheel_url_gives_a_wheel_or_an_archive_with_one(toy, lookups, tmp_path, packed):
    commit = toy.break_python()
    toy.upload()
    folder = tmp_path / "index/commits" / commit
    (wheel,) = folder.glob("*.whl")
    if packed != "zip":
        made = wheel if packed == "bare" else shutil.make_archive(tmp_path / "a", packed, folder, wheel.name)
        shutil.move(made, folder / "artifact.zip")
    head = toy.pass_time(10)[-1]
    look, project = lookups(), project_of(toy, nightly_index=None, wheel_url=toy.wheel_url)

    newest = look.prebuilt(project).newest(head)
    environment = look.provider.provide(Variant(sources=(newest.wheel,), kernels=False))

    assert newest.commit == commit
    assert (environment.late_layers[0] / "oddtoy/core.py").read_text() == "FACTOR = 2\n"


def test_a_dead_feed_a_failed_fetch_and_a_lag_are_told_while_the_old_wheel_serves(
    toy, lookups, tmp_path, monkeypatch
):
    project = project_of(toy, clone=toy.path.as_uri())
    version = toy.commit_wheel()
    assert lookups().problems(project, toy.pass_time(1)[0]) == []

    monkeypatch.setenv(
        "GIT_COMMITTER_DATE", f"{int(toy.git('log', '-1', '--format=%ct')) + 21 * 86400} +0000"
    )
    head = toy.pass_time(1)[0]
    (lag,) = lookups().problems(project, head)
    assert (lag.kind, "is 21 days behind" in lag.detail) == ("lag", True)

    shutil.rmtree(tmp_path / "index/nightly")
    toy.path.rename(tmp_path / "gone")
    look = lookups()
    assert look.choose(project, head).source.wheel.version == version
    assert [each.kind for each in look.problems(project, head)] == ["fetch", "index", "lag"]


@pytest.mark.parametrize(
    ("driver", "folder"),
    [("13.2", "cu130"), ("12.9", "cu126"), ("12.4", "cu126"), (None, "cu126"), ("11.8", None)],
)
def test_the_cuda_folder_is_one_that_is_still_filled_and_that_the_driver_can_run(
    toy, lookups, driver, folder
):
    for version in ("20260702+cu126", "20260701+cu130", "20260702+cpu", "20260601+cu128", "20260601+cu132"):
        toy.publish(f"1.0.dev{version}", index="nightly")
    project = project_of(toy, cuda_nightly_index=f"{toy.feed}/{{cuda}}")

    if folder:
        assert lookups().on_a_gpu(project, driver).nightly_index == f"{toy.feed}/{folder}"
    else:
        with pytest.raises(UnableError, match=r"for a driver of CUDA 11\.8"):
            lookups().on_a_gpu(project, driver)


def test_a_table_can_replace_or_drop_the_built_in_feeds():
    def feeds(**keys):
        project = ProjectTable(**keys).project("torch")
        return project.nightly_index, project.cuda_nightly_index

    assert all(feeds(watch=True))
    assert feeds(cuda_nightly_index="") == (feeds()[0], None)
    assert feeds(nightly_index=" https://example.org/simple ") == ("https://example.org/simple", None)
    for keys in ({"nightly_index": " "}, {"wheel_url": "https://example.org/{commit}"}, {"package": "ours"}):
        assert feeds(**keys) == (None, None)
