"""Installs one source, or one set of companions, as folders in the cache."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from oddlane.jobs.data import digest
from oddlane.jobs.environments import base as bases
from oddlane.jobs.environments.base import Base
from oddlane.jobs.environments.builds import Builder
from oddlane.jobs.environments.overlay import apply_diffs, install_overlay, install_patch
from oddlane.jobs.environments.wheel_files import requirement_for
from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.history.index import Index
from oddlane.jobs.history.nightlies import built_from, source_of
from oddlane.jobs.history.releases import release_commit
from oddlane.jobs.model import Build, Overlay, Patch, Source, Wheel
from oddlane.jobs.projects import Project


@dataclass(frozen=True)
class Installed:
    """One source, installed in the cache."""

    source: Source
    folders: tuple[Path, ...]
    built: bool = False
    checkout: Path | None = None
    requirements: tuple[str, ...] = ()

    @property
    def modules(self) -> list[str]:
        """The project's top-level modules. If its table names none, all that were built, except tests.

        The user's work tree often has a folder of the same name. A checkout's is this revision's too.
        """
        if self.source.project.module:
            return [self.source.project.module]
        if self.checkout or not isinstance(self.source, Build):
            return []
        found = [module.name for module in pkgutil.iter_modules([str(self.folders[0])])]
        return [name for name in found if name not in ("test", "tests")]

    @property
    def can_follow_torch(self) -> bool:
        """Whether it can go on the path after torch is imported: it holds nothing that torch imports."""
        project = self.source.project
        by_command = isinstance(self.source, Build) and project.build is not None
        return project.module not in (None, "torch") and not project.install_dependencies and not by_command


@dataclass(frozen=True)
class Layers:
    builder: Builder
    base: Base

    @property
    def index(self) -> Index:
        return Index(self.builder.cache.root, self.base.minor_version)

    def install(self, source: Source, *, checkout: bool = False) -> Installed:
        match source:
            case Wheel():
                return Installed(source, (self._wheel(source),))
            case Overlay(wheel=None):
                return Installed(source, (self._python_tree(source, self._in_the_base(source)),))
            case Overlay() | Patch():
                assert source.wheel
                wheel = self._wheel(source.wheel)
                return Installed(source, (self._python_tree(source, wheel), wheel))
            case Build():
                built = self.builder.build(source, self.base.python, checkout=checkout)
                requirements = tuple(built.requirements) if source.project.install_dependencies else ()
                return Installed(source, (built.prefix,), built.made, built.checkout, requirements)

    def is_ready(self, source: Source) -> bool:
        if isinstance(source, Build):
            return self.builder.is_ready(source, self.base.python)
        wheel = source if isinstance(source, Wheel) else source.wheel
        return wheel is None or self.builder.cache.entry("wheels", self._key(wheel)).complete

    def companions(self, requirements: Sequence[str]) -> Path:
        def install(folder: Path) -> None:
            self.builder.installer.install(self.base.python, requirements, folder)

        return self._installed(
            digest(self.base.minor_version, *requirements), ", ".join(requirements), install
        )

    def commit_of(self, project: Project, wheel: Wheel | None, folder: Path) -> str | None:
        """Returns an installed wheel's commit, if the history has it. With no `wheel`, that of the base's."""
        repositories = self.builder.repositories
        named = built_from(folder, project, wheel.version if wheel else "")
        repository = repositories.open(project)
        if named and wheel and wheel.nightly and not repository.resolve(named):
            repository = repositories.fresh(project)
        if commit := named and repository.resolve(named):
            return source_of(repository, commit)
        return release_commit(repository, project, wheel.version)[0] if wheel and not wheel.nightly else None

    def _wheel(self, wheel: Wheel) -> Path:
        project = wheel.project
        if project.package is None and wheel.url is None:
            raise UnusableRevisionError(f"{project} has no wheels: its table names no `package`.")

        def install(folder: Path) -> None:
            with requirement_for(wheel, self.index) as required:
                self.builder.installer.install(
                    self.base.python,
                    [required],
                    folder,
                    dependencies=project.install_dependencies,
                    index=None if wheel.url else wheel.index,
                )

        return self._installed(self._key(wheel), f"{project.package or project} {wheel.version}", install)

    def _installed(self, key: str, label: str, install: Callable[[Path], None]) -> Path:
        def make(folder: Path) -> None:
            self.builder.doing(f"Installing {label}")
            install(folder)

        return self.builder.cache.get("wheels", key, label, make)

    def _key(self, wheel: Wheel) -> str:
        name = f"{wheel.project.package}=={wheel.version}"
        return digest(
            self.base.minor_version,
            name,
            wheel.url or wheel.index or "",
            str(wheel.project.install_dependencies),
        )

    def _in_the_base(self, source: Overlay) -> Path:
        if folder := bases.folder_holding(self.base.python, source.project.module or ""):
            return folder
        raise UnusableRevisionError(
            f"No release of {source.project} is near this commit, and none is installed."
        )

    def _python_tree(self, source: Overlay | Patch, beneath: Path) -> Path:
        def make(folder: Path) -> None:
            commit = source.commit if isinstance(source, Overlay) else source.diffs[0].start
            repository = self.builder.repositories.holding(source.project, commit)
            if isinstance(source, Patch):
                install_patch(source.project, beneath, folder)
            else:
                built = self.commit_of(source.project, source.wheel, beneath)
                install_overlay(repository, source.project, commit, beneath, folder, wheel_commit=built)
            apply_diffs(repository, source.project, source.diffs, folder)

        label = (
            f"{source.project} {source.revision[:10]} on {source.wheel.version if source.wheel else beneath}"
        )
        return self.builder.cache.get("overlays", digest(source.digest(), str(beneath)), label, make)
