"""A commit's files, from every kind of repository that users have."""

import pytest

from oddlane.jobs.environments.builds.checkout import resolve_url
from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.projects import Project

HEADER = "vendor/limits/toy_limits.h"


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def test_the_users_repository_is_only_read(bench, toy):
    toy.change_submodule(64)
    (toy.path / "setup.py").write_text("half an edit")
    toy.limits.path.rename(toy.limits.path.with_name("gone"))
    before = snapshot(toy.path)
    checkout = bench.checkout(toy.project(), toy.first)
    assert (checkout / HEADER).read_text() == "#define LANES 32\n", (
        "from the user's own copy of the submodule"
    )
    assert "setuptools" in (checkout / "setup.py").read_text()
    assert snapshot(toy.path) == before


@pytest.mark.parametrize("options", [["--bare"], ["--depth=1"], ["--filter=blob:none", "--no-checkout"]])
def test_a_clone_of_any_kind_finds_its_submodule_beside_its_remote(bench, toy, tmp_path, options):
    toy.git("config", "uploadpack.allowFilter", "true")
    commit, clone = toy.change_submodule(64), tmp_path / "far/away"
    toy.git("clone", *options, toy.path.as_uri(), clone)
    checkout = bench.checkout(Project(name="toy", clone=str(clone)), commit)
    assert (checkout / HEADER).read_text() == "#define LANES 64\n"
    assert (checkout / "src/native.c").exists()


def test_submodules_of_submodules_come_too_from_a_url(bench, toy, history):
    history.commit("Start", {"inner.h": "inner"})
    toy.limits.git("-c", "protocol.file.allow=always", "submodule", "add", "../history", "deep er")
    commit = toy.change_submodule(64)
    checkout = bench.checkout(toy.project(clone=toy.path.as_uri()), commit)
    assert (checkout / "vendor/limits/deep er/inner.h").read_text() == "inner"


def test_a_submodule_that_is_gone_for_now_is_not_remembered(bench, toy):
    project = toy.project(clone=toy.path.as_uri(), build="true")
    away = toy.limits.path.rename(toy.limits.path.with_name("away"))
    with pytest.raises(UnusableRevisionError, match="submodule vendor/limits"):
        bench.build(project, toy.first)
    away.rename(toy.limits.path)
    assert bench.build(project, toy.first).made


def test_a_pull_request_cannot_choose_where_a_submodule_comes_from(bench, toy, history):
    toy.switch("pull", "main")
    toy.git("config", "--file=.gitmodules", "submodule.vendor/limits.url", str(history.path))
    moved = toy.commit("Point the submodule elsewhere")
    toy.switch("main")
    assert (bench.checkout(toy.project(), toy.first, trusted=False) / HEADER).exists()
    with pytest.raises(UnusableRevisionError, match="not the same as on the main branch"):
        bench.checkout(toy.project(), moved, trusted=False)


@pytest.mark.parametrize(
    ("origin", "url", "resolved"),
    [
        ("https://example.org/acme/toy.git", "../limits.git", "https://example.org/acme/limits.git"),
        ("https://example.org/acme/toy/", "../../other/limits", "https://example.org/other/limits"),
        ("git@example.org:acme/toy.git", "../limits.git", "git@example.org:acme/limits.git"),
        ("/src/toy", "./limits", "/src/toy/limits"),
        ("/src/toy", "https://example.org/limits", "https://example.org/limits"),
    ],
)
def test_a_relative_url_starts_from_the_parents(origin, url, resolved):
    assert resolve_url(origin, url) == resolved


def test_a_command_may_use_git_on_its_own_checkout(bench, toy, monkeypatch):
    toy.change_submodule(64)
    before = snapshot(toy.path)
    # As it is inside a hook, or under `git rebase --exec`.
    monkeypatch.setenv("GIT_DIR", str(toy.path / ".git"))
    command = f"git submodule update --init --recursive && git clean -xdf && cp {HEADER} $ODDLANE_PREFIX"
    assert (bench.run(toy, toy.first, command).prefix / "toy_limits.h").read_text() == "#define LANES 32\n"
    assert snapshot(toy.path) == before
