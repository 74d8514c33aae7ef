"""When a commit's Python may be laid on another commit's build, and when only its own build will do."""

import pytest

from oddlane.jobs.environments.builds.sharing import install_python_tree, native_sources
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import Project

PROJECT = Project(name="toy", module="toy", python_tree="python/toy", native=("src", "*.cu", ":!src/*.md"))
SOURCES = {
    "python/toy/a.py": "a",
    "python/toy/ops/__init__.py": "",
    "python/toy/ops/c.py": "c",
    "python/toy/version.py": "unknown",
    "python/toy/fast.pyx": "fast",
    "python/toy/NOTES.md": "notes",
    "python/helpers/b.py": "b",
}
INSTALLED = {
    "toy/a.py": "a",
    "toy/ops/__init__.py": "",
    "toy/ops/c.py": "c",
    "toy/__pycache__/a.cpython-311.pyc": "compiled a",
    "toy/version.py": "1.0, stamped by the build",
    "toy/fast.cpython-311-x86_64-linux-gnu.so": "compiled fast",
    "helpers/b.py": "b",
}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def lay(history, tmp_path):
    shared, prefix = tmp_path / "shared", tmp_path / "prefix"
    for name, text in INSTALLED.items():
        (shared / name).parent.mkdir(parents=True, exist_ok=True)
        (shared / name).write_text(text)
    built = history.commit("Start", SOURCES)

    def lay(files):
        commit = history.commit("Change", files)
        laid = install_python_tree(Repository(history.path), PROJECT, built, shared, commit, prefix)
        assert files_in(shared) == INSTALLED
        return files_in(prefix) if laid else None

    return lay


def test_changed_modules_are_replaced_and_the_rest_stays_as_built(lay):
    changes = {
        "python/toy/a.py": "A",
        "python/toy/new.py": "new",
        "python/toy/NOTES.md": "more",
        "README": "hi",
    }
    expected = INSTALLED | {"toy/a.py": "A", "toy/new.py": "new"}
    del expected["toy/__pycache__/a.cpython-311.pyc"]
    assert lay(changes) == expected


@pytest.mark.parametrize(
    "path", ["python/toy/version.py", "python/toy/fast.pyx", "python/helpers/b.py", "python/helpers/new.py"]
)
def test_a_change_that_the_build_has_a_hand_in_is_refused(lay, path):
    assert lay({path: "changed"}) is None


@pytest.mark.parametrize("path", ["table.json", "sub/__init__.py", "sub/new.py", "__init__.py"])
def test_a_new_file_that_the_build_might_leave_out_is_refused(lay, path):
    assert lay({f"python/toy/{path}": "new"}) is None


def test_a_package_that_loses_its_mark_is_refused_until_it_is_gone(lay, history):
    history.git("rm", "python/toy/ops/__init__.py")
    assert lay({}) is None
    history.git("rm", "python/toy/ops/c.py")
    assert lay({}) == {name: text for name, text in INSTALLED.items() if "/ops/" not in name}


@pytest.mark.parametrize(
    ("path", "native"),
    [
        ("src/a.c", True),
        ("deep/k.cu", True),
        ("setup.py", True),
        ("src/README.md", False),
        ("docs/a.c", False),
    ],
)
def test_native_sources_are_the_pathspecs_and_the_recipe(history, path, native):
    commits = history.commit("Start", SOURCES), history.commit("Change", {path: "changed"})
    before, after = (native_sources(Repository(history.path), PROJECT, commit) for commit in commits)
    assert (before != after) == native
