"""Builds by the user's shell command: what is kept, what is remembered, and what is not."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import copytree

import pytest

from oddlane.jobs.environments import pruning
from oddlane.jobs.environments.builds import FailedBuildError
from oddlane.jobs.errors import UnableError
from oddlane.jobs.model import Build
from oddlane.jobs.projects import Project
from oddlane.jobs.sandbox.bubblewrap import Sandbox
from tests.support.waiting import wait_until

PYTHON = Path(sys.executable)


@pytest.fixture
def commit(history):
    return history.commit("Start", {"name.txt": "toy\n"})


def test_a_command_installs_into_an_empty_prefix_in_its_final_place(bench, history, commit, monkeypatch):
    monkeypatch.setenv("FLAVOUR", "plain")
    command = 'test -z "$(ls -A $ODDLANE_PREFIX)" && touch left.o && '
    command += "echo $(cat name.txt) $FLAVOUR $ODDLANE_REVISION $ODDLANE_PREFIX > $ODDLANE_PREFIX/said"
    built = bench.run(history, commit, command)
    assert (built.prefix / "said").read_text().split() == ["toy", "plain", commit, str(built.prefix)]

    again = bench.run(history, commit, command, checkout=True)
    assert (again.made, again.prefix) == (False, built.prefix)
    assert (again.checkout / "left.o").exists()
    assert bench.run(history, commit, f"{command} # another recipe").made


@pytest.mark.parametrize(
    ("name", "rebuilt"),
    [("CFLAGS", True), ("USE_CUDA", True), ("FLAVOUR", True), ("MAKEFLAGS", False), ("TERM", False)],
)
def test_a_build_is_not_reused_under_other_settings(bench, history, commit, monkeypatch, name, rebuilt):
    command = "echo ${FLAVOUR} > $ODDLANE_PREFIX/said"
    monkeypatch.setenv(name, "one")
    bench.run(history, commit, command)
    monkeypatch.setenv(name, "two")
    assert bench.run(history, commit, command).made == rebuilt
    monkeypatch.setenv(name, "one")
    assert not bench.run(history, commit, command).made


def test_two_calls_that_race_make_one_build(make_bench, history, commit, tmp_path):
    command = f"echo once >> {tmp_path}/count; sleep 0.3"
    with ThreadPoolExecutor() as pool:
        built = list(
            pool.map(lambda bench: bench.run(history, commit, command), [make_bench(), make_bench()])
        )
    assert sorted(each.made for each in built) == [False, True]
    assert (tmp_path / "count").read_text() == "once\n"


def test_a_failure_is_remembered_until_it_is_forgotten(bench, history, commit, tmp_path):
    command = f"test -e {tmp_path}/mended || {{ echo no such tool; exit 2; }}"
    with pytest.raises(FailedBuildError, match=r"status 2 \(no such tool\)") as first:
        bench.run(history, commit, command)
    (tmp_path / "mended").touch()
    with pytest.raises(FailedBuildError, match="prune --failures") as second:
        bench.run(history, commit, command)
    assert (first.value.made, second.value.made) == (True, False)
    assert second.value.log.read_text().endswith("no such tool\n")

    bench.cache.release()
    pruning.prune(bench.cache.root, None, also=lambda kept: kept.failed)
    assert bench.run(history, commit, command).made


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("kill -KILL $$", "killed by SIGKILL"),
        ("sh -c 'kill -TERM $$'; exit $?", "killed by SIGTERM"),
        ("printf 'all:\\n\\t@kill -KILL $$$$\\n' | LC_ALL=C make -f -", "a part of it was killed"),
        ("LC_ALL=C cp name.txt /dev/full", "the disk is full"),
        ("echo 'curl: (6) Could not resolve host: example.org'; exit 6", "from example.org over the network"),
    ],
)
def test_trouble_with_the_machine_is_no_failed_commit(make_bench, history, commit, tmp_path, trouble, words):
    command = f"test -e {tmp_path}/mended && exit; touch $ODDLANE_PREFIX/half; {trouble}"
    with pytest.raises(UnableError, match=words) as raised:
        make_bench().run(history, commit, command)
    assert Path(str(raised.value).split()[-1]).exists(), "the log outlives it"
    (tmp_path / "mended").touch()
    built = make_bench().run(history, commit, command)
    assert built.made and not any(built.prefix.iterdir())


def test_a_build_out_of_time_is_stepped_around_but_not_remembered(make_bench, history, commit, tmp_path):
    command = f"test -e {tmp_path}/mended || sleep 600"
    with pytest.raises(FailedBuildError, match="time limit"):
        make_bench(limit_seconds=0.3).run(history, commit, command)
    (tmp_path / "mended").touch()
    assert make_bench().run(history, commit, command).made


def test_a_repository_with_nothing_to_build_can_be_run_in_its_checkout(bench, history, commit):
    built = bench.run(history, commit, None, checkout=True)
    assert (built.checkout / "name.txt").exists() and built.prefix == built.checkout and not built.made


def test_progress_follows_the_log(make_bench, history, commit, tmp_path):
    bench = make_bench()
    seen = tmp_path / "seen"
    with ThreadPoolExecutor() as pool:
        command = f"echo '[30/120] Building a.o'; until test -e {seen}; do sleep 0.1; done"
        building = pool.submit(bench.run, history, commit, command)
        try:
            wait_until(lambda: f"Building toy {commit[:10]}: 25%" in bench.said)
        finally:
            seen.touch()
    assert building.result().made


def test_git_works_in_the_sandbox_and_the_users_variables_stay_out(make_bench, history, commit, monkeypatch):
    history.git("tag", "--annotate", "--message", "One", "v1.0")
    monkeypatch.setenv("FLAVOUR", "plain")
    command = "echo $(git describe) $(git status --short) $FLAVOUR > $ODDLANE_PREFIX/said"
    built = make_bench(launcher=Sandbox()).run(history, commit, command)
    assert (built.prefix / "said").read_text() == "v1.0\n"


def test_a_build_can_be_adopted_by_another_machine(make_bench, history, commit, tmp_path):
    here, there = make_bench(), make_bench(tmp_path / "elsewhere")
    project = Project(name="toy", clone=str(history.path), build="cp name.txt $ODDLANE_PREFIX")
    source = Build(project=project, commit=commit)
    assert here.builder.export(source, PYTHON) is None
    here.build(project, commit)

    there.builder.adopt(source, PYTHON, copytree(here.builder.export(source, PYTHON), tmp_path / "copy"))
    built = there.build(project, commit)
    assert not built.made and (built.prefix / "name.txt").exists()
    assert here.builder.key(source, PYTHON) == there.builder.key(source, PYTHON)


@pytest.mark.parametrize(
    ("command", "tied"),
    [
        ("cp name.txt $ODDLANE_PREFIX && touch $ODDLANE_PREFIX/empty", False),
        ("echo prefix=$ODDLANE_PREFIX > $ODDLANE_PREFIX/toy.pc", True),
        ("ln -s $PWD $ODDLANE_PREFIX/source", True),
    ],
)
def test_a_build_that_holds_its_own_path_is_tied_to_this_cache(bench, history, commit, command, tied):
    project = Project(name="toy", clone=str(history.path), build=command)
    bench.build(project, commit)
    root = bench.builder.tied_to(Build(project=project, commit=commit), PYTHON)
    assert root == (bench.cache.root if tied else None)
