"""Finds the folder of a commit that holds its Python project."""

import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import BaseModel, Field, ValidationError

from oddlane.jobs.environments.builds.checkout import empty_tree
from oddlane.jobs.environments.builds.steps import BrokenCommitError
from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.projects import Project

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
SEARCHED = ("*", "*/python")
"""Where else a project is looked for, unless `package_roots` is set."""
NEVER_THE_PROJECT = re.compile(
    r"\..*|(test|example|doc|benchmark|demo|script|tool|dep)s?|third[_-]?party|3rdparty|vendor|extern(al)?",
    re.IGNORECASE,
)


class BuildSystem(BaseModel):
    """The table in pyproject.toml. Its defaults are those of PEP 517, for a project with only a setup.py."""

    requires: list[str] = ["setuptools>=40.8.0"]
    backend: str = Field("setuptools.build_meta:__legacy__", alias="build-backend")
    backend_path: list[str] = Field([], alias="backend-path")


@dataclass(frozen=True)
class ProjectRoot:
    path: str
    system: BuildSystem
    describes_a_package: bool
    """False for a pyproject.toml with only linters' settings or `[build-system]`, as above a project."""


def has_project_files(repository: Repository, project: Project, commit: str) -> bool:
    return any(_has_files(repository, commit, path) for path in project.package_roots)


def find_root(repository: Repository, project: Project, commit: str) -> ProjectRoot:
    named = [
        _read(repository, commit, path)
        for path in project.package_roots
        if _has_files(repository, commit, path)
    ]
    # A back end other than setuptools may take all that it needs from files of its own.
    likely = [root for root in named if root.describes_a_package] or [
        root for root in named if not root.system.backend.startswith("setuptools")
    ]
    if roots := likely or _search(repository, project, commit) or named:
        return roots[0]
    raise BrokenCommitError(
        "it has no pyproject.toml or setup.py. Say how to build it with --build, "
        "or give --in-checkout if there is nothing to build"
    )


def pathspecs(project: Project, names: tuple[str, ...]) -> list[str]:
    """Returns git pathspecs for files of these names, in every folder that may hold the project."""
    named = [str(PurePosixPath(root, name)) for root in project.package_roots for name in names]
    searched = SEARCHED if project.package_roots == (".",) else ()
    return named + [f":(glob){folder}/{name}" for folder in searched for name in names]


def _search(repository: Repository, project: Project, commit: str) -> list[ProjectRoot]:
    listing = ("diff-tree", "-r", "-z", "--name-only", empty_tree(repository), commit, "--")
    files = os.fsdecode(repository.raw(*listing, *pathspecs(project, PROJECT_FILES))).split("\0")
    folders = sorted({PurePosixPath(file).parent for file in files} - {PurePosixPath()})
    read = [
        _read(repository, commit, str(folder))
        for folder in folders
        if not NEVER_THE_PROJECT.fullmatch(folder.parts[0])
    ]
    found = [root for root in read if root.describes_a_package]
    if len(found) > 1:
        raise UnusableRevisionError(
            f"It has several Python projects ({', '.join(root.path for root in found)}). "
            "Name one with `package_roots` in the project's table, or say how to build it with --build."
        )
    return found


def _has_files(repository: Repository, commit: str, path: str) -> bool:
    files = (str(PurePosixPath(path, name)) for name in ("pyproject.toml", "setup.py"))
    return any(repository.read(commit, file) is not None for file in files)


def _read(repository: Repository, commit: str, path: str) -> ProjectRoot:
    toml, script, config = (repository.read(commit, str(PurePosixPath(path, name))) for name in PROJECT_FILES)
    try:
        table = tomllib.loads(toml or "")
        system = BuildSystem.model_validate(table.get("build-system", {}))
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        file = PurePosixPath(path, "pyproject.toml")
        raise BrokenCommitError(f"its {file} is not valid ({' '.join(str(error).split())})") from None
    return ProjectRoot(
        path, system, script is not None or "project" in table or "[metadata]" in (config or "")
    )
