"""Which release of a pinned package goes with a wheel: for PyTorch, which Triton."""

from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from oddlane.jobs.environments.layers import Installed, Layers
from oddlane.jobs.errors import UnableError
from oddlane.jobs.history.releases import releases
from oddlane.jobs.model import Build, Wheel
from oddlane.jobs.projects import Project


def required_in(folder: Path, package: str, pinned: Project) -> SpecifierSet | None:
    """What an installed package's metadata asks of the pinned one, on any platform."""
    for distribution in distributions(name=package, path=[str(folder)]):
        for requirement in map(Requirement, distribution.requires or ()):
            if canonicalize_name(requirement.name) == pinned.package and requirement.specifier:
                return requirement.specifier
    return None


def wanted_by(layers: Layers, installed: Installed, pinned: Project) -> SpecifierSet | None:
    """Gives the versions that a wheel requires. For a CPU nightly, which names none, reads its commit."""
    project = installed.source.project
    pin = next((each for each in project.pins if each.beside and each.project == pinned.name), None)
    if pin is None or isinstance(installed.source, Build):
        return None
    if required := required_in(installed.folders[-1], project.package or "", pinned):
        return required
    wheel = installed.source if isinstance(installed.source, Wheel) else installed.source.wheel
    if pin.version_file and wheel and wheel.nightly:
        with suppress(UnableError, InvalidVersion):
            repository = layers.builder.repositories.open(project)
            commit = layers.commit_of(project, wheel, installed.folders[-1])
            version = Version((commit and repository.read(commit, pin.version_file)) or "")
            return SpecifierSet(f"=={version.major}.{version.minor}.*")
    return None


def release_for(layers: Layers, pinned: Project, wanted: SpecifierSet) -> str | None:
    """Picks the newest release that fits, or the latest if the pinned version is not out yet."""
    offered = releases(layers.index, pinned)
    return next(reversed([*wanted.filter(offered)] or offered), None)
