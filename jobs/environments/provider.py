"""Installs a variant: picks the base, installs each source over it, and adds the companions."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from packaging.utils import canonicalize_name

from oddlane.jobs.cache import Cache
from oddlane.jobs.data import digest
from oddlane.jobs.environments import base as bases
from oddlane.jobs.environments import companions, pinned
from oddlane.jobs.environments.base import Base
from oddlane.jobs.environments.builds import Builder
from oddlane.jobs.environments.builds.commit_build import DEFAULT_LIMIT_SECONDS
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.installer import Installer
from oddlane.jobs.environments.layers import Installed, Layers
from oddlane.jobs.environments.pruning import keep_within
from oddlane.jobs.errors import OddlaneError
from oddlane.jobs.history.clones import Repositories
from oddlane.jobs.home import Home
from oddlane.jobs.model import Variant, Wheel
from oddlane.jobs.projects import TORCH, TRITON, Project
from oddlane.jobs.sandbox.process import Launcher


class Provider:
    """Makes environments, and keeps them from being pruned until it is closed. Thread-safe."""

    def __init__(
        self,
        home: Home,
        launcher: Launcher | None = None,
        doing: Callable[[str], None] = lambda _: None,
        build_seconds: float = DEFAULT_LIMIT_SECONDS,
    ) -> None:
        self._home = home
        self.cache = Cache(home.cache)
        self.repositories = Repositories(self.cache, doing)
        launcher = launcher or Launcher()
        # Installing wheels runs none of their code, and needs the network that the sandbox takes away.
        installer = Installer(home.cache, launcher.unconfined())
        self.builder = Builder(self.cache, self.repositories, installer, launcher, doing, build_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cache.release()
        if self._home.cache_limit is not None:
            keep_within(self._home.cache, self._home.cache_limit)

    def base(self, python: Path | None, kernels: bool = True) -> Base:
        if python is not None:
            return bases.inspect(python)
        active = bases.active()
        if not kernels or "torch" in active.packages:
            return active

        def make(folder: Path) -> None:
            self.builder.doing("Making a base environment")
            self.builder.installer.make_environment(folder, bases.OWN_PACKAGES)

        key = digest(os.path.realpath(sys.executable), sys.version, *bases.OWN_PACKAGES)
        return bases.inspect(self.cache.get("bases", key, f"Python {sys.version.split()[0]}", make))

    def provide(self, variant: Variant, target: str | None = None, *, checkout: bool = False) -> Environment:
        """Installs it. Raises UnusableRevisionError if a source is unusable, or else UnableError."""
        layers = self._layers(variant)
        pins = {pin.project for source in variant.sources for pin in source.project.pins}
        asked = [
            layers.install(each, checkout=checkout and each.project.name not in pins)
            for each in variant.sources
        ]
        defaults = _install_what_kernels_need(layers, asked) if variant.kernels else []
        installed = [*asked, *defaults]
        beside = self._companions(layers, variant, installed, target)
        added = {name: version for layer in beside for name, version in companions.packages_in(layer).items()}
        programs = [each.folders[0] / "bin" for each in asked]
        return Environment(
            python=layers.base.python,
            layers=(
                *beside,
                *(folder for each in installed if not each.can_follow_torch for folder in each.folders),
            ),
            late_layers=tuple(
                folder for each in installed if each.can_follow_torch for folder in each.folders
            ),
            modules=tuple(module for each in installed for module in each.modules),
            variables=_variables(asked),
            programs=(
                *filter(Path.is_dir, programs),
                *([layers.base.python.parent] if variant.python else []),
            ),
            checkout=next((each.checkout for each in installed if each.checkout), None),
            companions=(
                *(f"{each.source.project}=={each.source.revision}" for each in defaults),
                *(f"{name}=={version}" for name, version in sorted(added.items())),
            ),
            packages=_packages(layers.base, installed) | added,
            built=any(each.built for each in installed),
            kernels=variant.kernels,
        )

    def is_ready(self, variant: Variant) -> bool:
        """Whether its sources need no build and no download."""
        return all(map(self._layers(variant).is_ready, variant.sources))

    def built_among(self, variant: Variant, commits: Sequence[str]) -> set[int]:
        """Gives the positions of the commits for which this variant would need no build."""
        return self.builder.ready_on(variant.sources[0].project, commits, self._layers(variant).base.python)

    def _layers(self, variant: Variant) -> Layers:
        return Layers(self.builder, self.base(variant.python, variant.kernels))

    def _companions(
        self, layers: Layers, variant: Variant, installed: Sequence[Installed], target: str | None
    ) -> list[Path]:
        packages = _packages(layers.base, installed)
        requirements = [
            *variant.companions,
            *(requirement for each in installed for requirement in each.requirements),
        ]
        projects = [source.project for source in variant.sources]
        if variant.kernels:
            requirements.append("numpy")
            projects += [TORCH, TRITON]
        for project in projects:
            if version := packages.get(canonicalize_name(project.package or "")):
                requirements += companions.needed(project, [version], target)
        lacking = companions.unmet(requirements, layers.base, packages)
        try:
            return [layers.companions(lacking)] if lacking else []
        except OddlaneError:
            if installed:
                raise
            # The user's environment as it stands is still worth running, with no index in reach.
            self.builder.doing(f"Can't install {', '.join(lacking)}, which Triton's interpreter may need")
            return []


def _install_what_kernels_need(layers: Layers, asked: Sequence[Installed]) -> list[Installed]:
    added: list[Installed] = []
    for project in (TORCH, TRITON):
        installed = (*asked, *added)
        # By the module, since Triton is also published as pytorch-triton, triton-xpu and the like.
        if any((folder / (project.module or "")).is_dir() for each in installed for folder in each.folders):
            continue
        if version := _release_to_add(layers, installed, project):
            added.append(layers.install(Wheel(project=project, version=version)))
    return added


def _release_to_add(layers: Layers, installed: Sequence[Installed], project: Project) -> str | None:
    """Picks the release of torch or Triton to install, or None if the base's own will do."""
    assert project.module and project.package and TORCH.module and TORCH.package
    base = layers.base
    wanted = next(filter(None, (pinned.wanted_by(layers, each, project) for each in installed)), None)
    if bases.folder_holding(base.python, project.module):
        own = base.packages.get(project.package)
        if wanted is None or (own and wanted.contains(own, prereleases=True)):
            return None
    elif wanted is None and (torch := bases.folder_holding(base.python, TORCH.module)):
        wanted = pinned.required_in(torch, TORCH.package, project)
    return pinned.release_for(layers, project, wanted) if wanted else project.default_release


def _packages(base: Base, installed: Sequence[Installed]) -> dict[str, str]:
    packages = dict(base.packages)
    first_on_the_path = sorted(installed, key=lambda each: not each.can_follow_torch)
    for each in reversed(first_on_the_path):
        for folder in each.folders:
            packages |= companions.packages_in(folder)
    return packages


def _variables(asked: Sequence[Installed]) -> dict[str, str]:
    if not asked:
        return {}
    return {"ODDLANE_PREFIX": str(asked[0].folders[0]), "ODDLANE_REVISION": asked[0].source.revision}
