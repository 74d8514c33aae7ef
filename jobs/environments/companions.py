"""Works out a release's companions (extra dependencies), and which of them an environment lacks."""

import functools
from collections.abc import Iterable, Mapping
from importlib.metadata import Distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from oddlane.jobs.environments.base import Base
from oddlane.jobs.projects import Project


def needed(project: Project, versions: Iterable[str] | None, target: str | None) -> tuple[str, ...]:
    """Lists the requirements that suit all the versions at once. None stands for any version."""
    releases = None if versions is None else [Version(version).base_version for version in versions]
    return tuple(
        requirement
        for companion in project.companions
        if not companion.targets or target is None or target in companion.targets
        if releases is None or any(release in SpecifierSet(companion.releases) for release in releases)
        for requirement in companion.requires
    )


def unmet(requirements: Iterable[str], base: Base, packages: Mapping[str, str]) -> list[str]:
    """Lists all requirements on each package that has an unmet one, so that its new version meets all."""
    applying = [each for each in map(Requirement, sorted(set(requirements))) if base.applies(each)]
    names = {each.name for each in applying if not _is_met(each, packages)}
    return [f"{each.name}{each.specifier}" for each in applying if each.name in names]


def _is_met(requirement: Requirement, packages: Mapping[str, str]) -> bool:
    version = packages.get(canonicalize_name(requirement.name))
    return version is not None and requirement.specifier.contains(version, prereleases=True)


def packages_in(layer: Path) -> dict[str, str]:
    return dict(filter(None, map(_name_and_version, layer.glob("*-info"))))


@functools.lru_cache(maxsize=4096)
def _name_and_version(info: Path) -> tuple[str, str] | None:
    """Parsing torch's metadata takes longer than installing an overlay. The folder's name has the version."""
    found = Distribution.at(info)
    return (canonicalize_name(found.name), found.version) if found.name else None
