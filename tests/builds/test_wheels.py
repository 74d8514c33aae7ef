"""PEP 517 builds of a project with a real C extension and a submodule."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from oddlane.jobs.environments.builds import FailedBuildError
from oddlane.jobs.environments.builds.roots import find_root
from oddlane.jobs.environments.builds.sharing import native_changes
from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import Project
from oddlane.jobs.sandbox.bubblewrap import Sandbox

PYTHON = Path(sys.executable)
IN_TREE_BACKEND = """
import importlib.util, zipfile

def get_requires_for_build_wheel(config_settings=None):
    return ["packaging"]

def build_wheel(folder, config_settings=None, metadata_directory=None):
    seen = [name for name in ("packaging", "pytest") if importlib.util.find_spec(name)]
    with zipfile.ZipFile(f"{folder}/toy-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("toy.py", f"seen = {seen}")
        wheel.writestr("toy-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: toy\\nVersion: 1\\n")
        wheel.writestr("toy-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("toy-1.dist-info/RECORD", "")
"""
IN_TREE = '[build-system]\nrequires = []\nbuild-backend = "maker"\nbackend-path = ["tools"]\n'


def compiler_hits(bench):
    variables = os.environ | {"CCACHE_DIR": str(bench.cache.entry("compilers", "ccache").folder)}
    rows = subprocess.check_output(["ccache", "--print-stats"], env=variables, text=True).splitlines()
    counts = dict(row.split("\t") for row in rows)
    return int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])


def test_each_commit_is_built_once_and_compiles_only_what_changed(bench, toy):
    project, python_only = toy.project(), toy.change_python(1)
    first = bench.build(project, toy.first, checkout=True)
    assert (first.made, bench.evaluate(first), first.requirements) == (True, "32", ["packaging>=20"])
    assert "native.c" in first.log.read_text()
    assert (first.checkout / "vendor/limits/toy_limits.h").exists()
    assert compiler_hits(bench) == 0

    assert not bench.is_ready(project, python_only), "with no native paths named, nothing is shared"
    second = bench.build(project, python_only)
    assert (second.made, bench.evaluate(second), compiler_hits(bench)) == (True, "33", 1)

    assert not bench.build(project, toy.first).made
    assert 0 < bench.builder.estimate_seconds(project.model_copy(update={"build_minutes": 999})) < 999 * 60


def test_commits_with_the_same_native_sources_share_a_build(bench, toy):
    project = toy.layered_project()
    added = toy.commit("Add", {"python/toy/extra/__init__.py": "", "docs/index.md": "Hello"})
    line = [toy.first, added, toy.change_python(1), toy.change_submodule(64), toy.change_python(2)]

    third = bench.build(project, line[2])
    assert bench.builder.ready_on(project, line, PYTHON) == {0, 1, 2}
    assert [bench.is_ready(project, commit) for commit in line] == [True, True, True, False, False]
    first, last = bench.build(project, line[0]), bench.build(project, line[4])

    assert [built.made for built in (third, first, last)] == [True, False, True]
    assert [bench.evaluate(built) for built in (first, third, last)] == ["32", "33", "66"]
    assert (third.prefix / "toy/extra").exists() and not (first.prefix / "toy/extra").exists()
    assert line[2] in first.log.read_text()


def test_a_compile_error_is_quoted_and_blamed_on_no_other_commit(bench, toy):
    project = toy.layered_project()
    broken, later = toy.change_native("NO_SUCH_NAME"), toy.change_python(1)
    with pytest.raises(FailedBuildError, match=r"native\.c:\d+:\d+: error: .NO_SUCH_NAME"):
        bench.build(project, broken)
    assert bench.builder.ready_on(project, [toy.first, broken, later], PYTHON) == {1}


def test_an_untrusted_build_in_the_sandbox_leaves_nothing_for_a_trusted_one(make_bench, toy):
    bench, project = make_bench(launcher=Sandbox()), toy.layered_project()
    assert bench.evaluate(bench.build(project, toy.first, trusted=False)) == "32"
    assert not bench.is_ready(project, toy.first)
    assert not bench.cache.entry("compilers", "ccache").complete


def test_a_back_end_gets_what_it_asks_for_and_nothing_of_the_base(bench, history):
    files = {
        "pyproject.toml": "[build-system]\nrequires = []\n",
        "py/pyproject.toml": IN_TREE,
        "py/tools/maker.py": IN_TREE_BACKEND,
    }
    project = Project(name="toy", clone=str(history.path), package_roots=(".", "py"))
    built = bench.build(project, history.commit("Start", files))
    assert bench.evaluate(built, "toy.seen") == "['packaging']"


ONLY_BUILD_SYSTEM = "[build-system]\nrequires = ['setuptools']\n"


@pytest.mark.parametrize(
    ("files", "roots", "expected"),
    [
        ({"pyproject.toml": ONLY_BUILD_SYSTEM, "python/setup.py": ""}, (".", "python"), "python"),
        (
            {"pyproject.toml": ONLY_BUILD_SYSTEM, "python/setup.py": "", "tests/setup.py": ""},
            (".",),
            "python",
        ),
        ({"pyproject.toml": "[tool.ruff]", "setup.py": "", "python/setup.py": ""}, (".", "python"), "."),
        ({"pyproject.toml": "", "setup.cfg": "[flake8]", "py/pyproject.toml": "[project]"}, (".",), "py"),
        ({"pyproject.toml": "", "setup.cfg": "[metadata]", "py/setup.py": ""}, (".",), "."),
        ({"pyproject.toml": IN_TREE, "plugin/setup.py": ""}, (".",), "."),
        ({"pyproject.toml": ONLY_BUILD_SYSTEM, "examples/setup.py": ""}, (".",), "."),
        ({"bindings/python/setup.py": "", "third_party/python/setup.py": ""}, (".",), "bindings/python"),
    ],
)
def test_the_folder_that_holds_the_project_is_built(history, files, roots, expected):
    commit = history.commit("Start", files)
    project = Project(name="toy", package_roots=roots)
    assert find_root(Repository(history.path / ".git"), project, commit).path == expected


def test_two_projects_are_not_guessed_between(bench, history):
    commit = history.commit("Start", {"client/setup.py": "", "server/setup.py": ""})
    with pytest.raises(UnusableRevisionError, match=r"\(client, server\).*package_roots"):
        bench.build(Project(name="toy", clone=str(history.path)), commit)


def test_the_recipe_of_a_project_that_was_found_counts_as_native(history):
    before = history.commit("Start", {"python/setup.py": ""})
    after = history.commit("Change a flag", {"python/setup.py": "# -O3"})
    project = Project(name="toy", native=("src",))
    assert native_changes(Repository(history.path / ".git"), project, before, after)


@pytest.mark.parametrize(
    ("pyproject", "words"),
    [
        (None, "no pyproject.toml or setup.py.*--build"),
        ("[build-system", "pyproject.toml is not valid"),
        ("[build-system]\nrequires = 'setuptools'", "pyproject.toml is not valid"),
        ("[build-system]\nrequires = ['--pre']", "invalid requirement"),
        ("[build-system]\nrequires = ['tool @ file:///nowhere/tool.whl']", "only from an index"),
    ],
)
def test_a_project_that_cannot_be_built_says_why(bench, history, pyproject, words):
    commit = history.commit("Start", {"pyproject.toml": pyproject} if pyproject else {})
    with pytest.raises(UnusableRevisionError, match=words):
        bench.build(Project(name="toy", clone=str(history.path)), commit)
