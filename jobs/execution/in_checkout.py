"""Lends a cached checkout to one run, and restores it so that the run's files can't affect the next."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from oddlane.jobs.environments.builds.trees import remove_tree
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.history.git import GitError
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import CheckTest, PytestTest, ScriptTest, Test


@contextmanager
def borrowed(checkout: Path) -> Iterator[None]:
    """Lends the checkout to one run, then restores it. Build folders hold their path, so no copy will do."""
    kept, unfinished, used = (checkout.with_suffix(each) for each in (".kept", ".copying", ".used"))
    with FileLock(checkout.with_suffix(".lock")):
        if not kept.exists():
            remove_tree(unfinished)
            _mirror(checkout, unfinished)
            unfinished.rename(kept)
        if used.exists():  # The last borrower was killed.
            _mirror(kept, checkout)
        used.touch()
        try:
            yield
        finally:
            _mirror(kept, checkout)
            used.unlink()


def brought_into(checkout: Path, commit: str, test: Test) -> Test:
    """Copies a test from the user's work tree into the checkout, so that it imports the commit's files."""

    def bring(word: str) -> str:
        name, *test = word.split("::")
        place = _place_in_work_tree(Path(name), commit)
        if place is None:
            return word
        if Path(name).is_file():
            (checkout / place).parent.mkdir(parents=True, exist_ok=True)
            (checkout / place).unlink(missing_ok=True)
            shutil.copyfile(name, checkout / place)
        return "::".join([str(place), *test])

    match test:
        case ScriptTest(source=None):
            return test.model_copy(update={"path": Path(bring(str(test.path)))})
        case PytestTest():
            return test.model_copy(update={"node": bring(test.node)})
        case CheckTest(source=None):
            return test.model_copy(update={"argv": tuple(map(bring, test.argv))})
        case _:
            return test


def with_the_users_path(checkout: Path, commit: str, environment: Environment) -> Environment:
    """Points the parts of PYTHONPATH that are relative, or in the work tree, at the checkout."""
    entries = [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    users = [checkout / (_place_in_work_tree(entry, commit) or entry) for entry in entries]
    layers = sorted((*environment.layers, *filter(Path.exists, users)), key=checkout.__eq__)
    return replace(environment, layers=tuple(layers), inherits_path=False)


def _place_in_work_tree(path: Path, commit: str) -> Path | None:
    """Gives a path relative to its work tree, or None unless that repository has the commit."""
    if not path.is_absolute() or not os.path.exists(path):  # noqa: PTH110 (a word may be too long for a path)
        return None
    path = path.resolve()
    around = Repository(path if path.is_dir() else path.parent)
    try:
        top = around.text("rev-parse", "--show-toplevel")
    except GitError:
        return None
    return path.relative_to(top) if around.resolve(commit) else None


def _mirror(source: Path, target: Path) -> None:
    """Makes one folder equal another. It writes only what differs, and keeps the mtimes for `make`."""
    target.mkdir(exist_ok=True)
    wanted = {path.name: _stamp(path) for path in source.iterdir()}
    for path in list(target.iterdir()):
        if (stamp := _stamp(path)) != wanted.get(path.name):
            remove_tree(path) if stat.S_ISDIR(stamp[0]) else path.unlink()
    for name, (mode, *_) in wanted.items():
        if stat.S_ISDIR(mode):
            _mirror(source / name, target / name)
        elif (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) and not os.path.lexists(target / name):
            shutil.copy2(source / name, target / name, follow_symlinks=False)


def _stamp(path: Path) -> tuple[int, ...]:
    found = path.lstat()
    return (
        (stat.S_IFDIR,) if stat.S_ISDIR(found.st_mode) else (found.st_mode, found.st_size, found.st_mtime_ns)
    )
