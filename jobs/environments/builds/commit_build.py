"""Makes one commit's build for one Python, and works out its cache key."""

import os
import platform
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from oddlane.jobs.cache import Cache, Entry
from oddlane.jobs.data import digest
from oddlane.jobs.environments import base as bases
from oddlane.jobs.environments.builds import sharing
from oddlane.jobs.environments.builds.checkout import Checkouts
from oddlane.jobs.environments.builds.compilers import build_settings, compiler_cache
from oddlane.jobs.environments.builds.homes import kept_home
from oddlane.jobs.environments.builds.record import BuildRecord
from oddlane.jobs.environments.builds.roots import find_root, has_project_files
from oddlane.jobs.environments.builds.steps import BrokenCommitError, BuildSteps
from oddlane.jobs.environments.builds.trees import remove_tree
from oddlane.jobs.environments.builds.wheel import build_wheel
from oddlane.jobs.environments.installer import Installer
from oddlane.jobs.history.clones import Repositories, is_url
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Build
from oddlane.jobs.projects import Project
from oddlane.jobs.sandbox.process import Launcher

DEFAULT_LIMIT_SECONDS = 6 * 3600.0
LARGE_DOWNLOAD_BYTES = 500 * 10**6


@dataclass(frozen=True)
class BuildContext:
    cache: Cache
    repositories: Repositories
    installer: Installer
    launcher: Launcher
    doing: Callable[[str], None] = lambda _: None
    limit_seconds: float = DEFAULT_LIMIT_SECONDS


class CommitBuild:
    def __init__(self, context: BuildContext, source: Build, python: Path) -> None:
        self._context = context
        self._cache = context.cache
        self._source = source
        self._project = source.project
        self._base = bases.inspect(python)
        self.ran = False
        self.label = f"{source.project} {source.commit[:10]}{' with a change undone' if source.diffs else ''}"
        sources = digest(source.commit, source.how, *(diff.digest() for diff in source.diffs))
        self.entry = self._entry(sources, trusted=source.trusted)
        # Beside the entry, so that it outlives a build that is thrown away.
        self.log = self.entry.folder.with_suffix(".log")

    @property
    def ready(self) -> bool:
        """Whether it is cached, even as a failure, or can be made without compiling."""
        return self.entry.complete or self._source.how == "none" or self._has_shared_build

    @property
    def nothing_to_build(self) -> bool:
        """Whether the commit has no package, like a repository of scripts. Tests then run in the checkout."""
        return self._project.build is None and not has_project_files(
            self._history, self._project, self._source.commit
        )

    def get(self, make: Callable[[Path], None] | None = None) -> Path:
        return self._cache.get("builds", self.entry.folder.name, self.label, make or self._make)

    def _make(self, folder: Path) -> None:
        self.log.write_text(f"{self._project} {self._source.commit}\n")
        try:
            if self._share_native(folder):
                self._record().save(folder)
            else:
                self._compile(folder)
        except BrokenCommitError as error:
            self.ran = True
            remove_tree(folder)
            folder.mkdir(exist_ok=True)
            self._record(failure=str(error)).save(folder)

    def _entry(self, sources: str, *, trusted: bool) -> Entry:
        project = self._project
        wheel = repr((project.package_roots, project.native, project.python_tree, project.module))
        how = wheel if project.build is None else project.build
        machine = (self._base.minor_version, platform.machine())
        settings = build_settings(self._context.launcher.variables, project.build or "")
        key = digest(identity(project), sources, how, str(trusted), *machine, *settings)
        return self._cache.entry("builds", key)

    def _native_entry(self) -> Entry:
        sources = sharing.native_sources(self._history, self._project, self._source.commit)
        return self._entry(sources, trusted=True)

    @property
    def _has_shared_build(self) -> bool:
        """Whether a shared native build fits. For a clean build, it must be of this very commit."""
        if not sharing.can_share(self._project) or self._source.diffs:
            return False
        entry = self._native_entry()
        self._cache.hold(entry)
        if not entry.complete:
            return False
        built = BuildRecord.of(entry.folder).commit
        # After a rebase, the history may have lost the commit that it was compiled from.
        known = self._source.how == "shared" and self._history.resolve(built) is not None
        return known or built == self._source.commit

    @cached_property
    def _history(self) -> Repository:
        return self._context.repositories.holding(self._project, self._source.commit)

    def _share_native(self, folder: Path) -> bool:
        """Installs over a shared native build, if one fits. Only a trusted commit may make that build.

        Only a success is shared: a failure may be the fault of the one commit's Python.
        """
        source = self._source
        if not sharing.can_share(self._project) or source.diffs:
            return False
        entry = self._native_entry()
        if source.trusted:
            self._cache.get("builds", entry.folder.name, f"{self.label}, native parts", self._compile)
        if not self._has_shared_build:
            return False
        shared, repository = entry.folder, self._history
        built, commit = BuildRecord.of(shared).commit, source.commit
        installed = sharing.install_python_tree(
            repository, self._project, built, shared / "prefix", commit, folder / "prefix"
        )
        if installed and built != commit:
            self.log.write_text(f"Its native sources are those of {built}, whose build it shares.\n")
        return installed

    def _compile(self, folder: Path) -> None:
        started = time.monotonic()
        self._announce()
        if self._project.build is not None:
            with self._steps(folder) as steps:
                steps.run(["/bin/sh", "-c", self._project.build], programs=_python_first(self._base.python))
        else:
            root = find_root(self._history, self._project, self._source.commit)
            with self._steps(folder) as steps:
                build_wheel(steps, root, self._layer_with)
            remove_tree(steps.checkout)
        remove_tree(steps.scratch)
        self._record(seconds=time.monotonic() - started).save(folder)

    def _announce(self) -> None:
        self._context.doing(f"Building {self.label} (its log is {self.log})")

    @contextmanager
    def _steps(self, folder: Path) -> Iterator[BuildSteps]:
        context, source = self._context, self._source
        checkout, prefix, scratch = folder / "checkout", folder / "prefix", folder / "scratch"
        prefix.mkdir()
        scratch.mkdir()
        borrowed = Checkouts(context.repositories, source.trusted).make(source, checkout)
        self.ran = True
        with self._home(scratch) as home:
            yield BuildSteps(
                context.launcher,
                self.label,
                self.log,
                context.limit_seconds,
                context.doing,
                python=self._base.python,
                checkout=checkout,
                prefix=prefix,
                scratch=scratch,
                home=home,
                revision=source.commit,
                compilers=compiler_cache(
                    self._cache, checkout, throwaway=None if source.trusted else scratch
                ),
                borrowed=borrowed,
            )

    @contextmanager
    def _home(self, scratch: Path) -> Iterator[Path]:
        """Yields the sandbox's home folder. An untrusted build gets a new one, so it can't affect others."""
        if self._source.trusted and self._context.launcher.confined:
            with kept_home(self._cache, identity(self._project), f"home of {self._project}'s builds") as home:
                yield home
        else:
            (scratch / "home").mkdir()
            yield scratch / "home"

    def _layer_with(self, requirements: Sequence[str]) -> Path:
        def make(folder: Path) -> None:
            installer, doing = self._context.installer, self._context.doing
            # Shown first: on an index with no hashes or metadata files, even the sizes need a download.
            doing(f"Installing the build requirements of {self.label}: {', '.join(requirements)}")
            sizes = installer.download_sizes(self._base.python, requirements)
            if (total := sum(sizes.values())) >= LARGE_DOWNLOAD_BYTES:
                largest = ", ".join(sorted(sizes, key=lambda name: -sizes[name])[:3])
                doing(
                    f"Downloading build requirements listed at {total / 10**9:.1f} GB for {self.label} "
                    f"(the largest: {largest}). A --build command can use what you have installed instead"
                )
            installer.install(self._base.python, requirements, folder)
            self._announce()

        # The scripts in it start with the path of this Python.
        key = digest("to build with", str(self._base.python), self._base.minor_version, *requirements)
        return self._cache.get("wheels", key, ", ".join(requirements), make)

    def _record(self, seconds: float | None = None, failure: str | None = None) -> BuildRecord:
        commit = self._source.commit
        return BuildRecord(
            repository=identity(self._project), commit=commit, seconds=seconds, failure=failure
        )


def identity(project: Project) -> str:
    """Identifies the project's repository. It is a hash, since a URL may hold a password."""
    clone = project.clone or ""
    return digest(clone if is_url(clone) else os.path.realpath(clone))


def _python_first(python: Path) -> list[Path]:
    """Returns the folders to put first on PATH, so that a command's `python` is the base environment's."""
    return [] if shutil.which(python.name) == str(python) else [python.parent]
