"""Builds commits, says which are built already, and moves builds between machines."""

import platform
import shutil
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from oddlane.jobs.data import digest
from oddlane.jobs.environments.builds import sharing
from oddlane.jobs.environments.builds.checkout import Checkouts
from oddlane.jobs.environments.builds.commit_build import BuildContext, CommitBuild, identity
from oddlane.jobs.environments.builds.record import BuildRecord, records_in
from oddlane.jobs.environments.builds.steps import UnfinishedBuildError
from oddlane.jobs.environments.builds.trees import mentions
from oddlane.jobs.errors import UnusableRevisionError
from oddlane.jobs.model import Build
from oddlane.jobs.projects import Project


@dataclass(frozen=True)
class Built:
    prefix: Path
    checkout: Path | None
    made: bool
    """Whether this call ran a build. Installing a Python tree over a shared native build doesn't count."""
    log: Path

    @property
    def requirements(self) -> list[str]:
        """What the packages in the prefix need from an index. The build installs none of it."""
        packages = distributions(path=[str(self.prefix)])
        return [each for package in packages for each in package.requires or () if _has_no_url(each)]


class FailedBuildError(UnusableRevisionError):
    def __init__(self, label: str, failure: str, *, made: bool, log: Path) -> None:
        advice = "" if made else " To try it again, run `oddlane cache prune --failures`."
        super().__init__(f"The build of {label} failed: {failure}.{advice} Its log is {log}")
        self.made = made
        """Whether this call ran the build. If not, the failure came from the cache."""
        self.log = log


class Builder(BuildContext):
    """Safe to use from several threads, and from several processes that share the cache."""

    def build(self, source: Build, python: Path, *, checkout: bool = False) -> Built:
        """Builds a commit, or takes its build from the cache.

        Raises UnusableRevisionError if the commit can't be built, and UnableError if the machine fails.
        """
        build = CommitBuild(self, source, python)
        if source.how == "none":
            files = self.checkout(source)
            return Built(files / "src" if (files / "src").is_dir() else files, None, False, build.log)
        if checkout and build.nothing_to_build:
            files = self.checkout(source)
            return Built(files, files, False, build.log)
        try:
            folder = build.get()
        except UnfinishedBuildError as error:
            raise FailedBuildError(build.label, str(error), made=True, log=build.log) from None
        if failure := BuildRecord.of(folder).failure:
            raise FailedBuildError(build.label, failure, made=build.ran, log=build.log)
        if not checkout:
            tree = None
        elif source.project.build is not None:
            # The folder that the command ran in, since the test may need the files that it left there.
            tree = folder / "checkout"
        else:
            tree = self.checkout(source)
        return Built(folder / "prefix", tree, build.ran, build.log)

    def checkout(self, source: Build) -> Path:
        """Checks out a commit's files, and builds nothing."""

        def make(folder: Path) -> None:
            Checkouts(self.repositories, source.trusted).make(source, folder / "checkout")

        diffs = (diff.digest() for diff in source.diffs)
        key = digest("checkout", identity(source.project), source.commit, str(source.trusted), *diffs)
        return self.cache.get("checkouts", key, f"{source.project} {source.commit[:10]}", make) / "checkout"

    def is_ready(self, source: Build, python: Path) -> bool:
        """Whether `build` would return, or raise a cached failure, without compiling."""
        return CommitBuild(self, source, python).ready

    def ready_on(self, project: Project, line: Sequence[str], python: Path) -> set[int]:
        """Returns the positions of the trusted commits that are ready, without calling git for each."""
        records = self._records(project)
        known = {record.commit for record in records}
        ready = {
            index
            for index, commit in enumerate(line)
            if commit in known and self.is_ready(Build(project=project, commit=commit), python)
        }
        if ready and sharing.can_share(project):
            compiled = {record.commit for record in records if record.failure is None}
            built = {index for index in ready if line[index] in compiled}
            for span in sharing.native_spans(self.repositories.open(project), project, line):
                if not built.isdisjoint(span):
                    ready.update(span)
        return ready

    def estimate_seconds(self, project: Project) -> float | None:
        """Estimates one build's time: the median on this machine, or else the project's `build_minutes`."""
        if timed := [record.seconds for record in self._records(project) if record.seconds is not None]:
            return statistics.median(timed)
        return project.build_minutes * 60 if project.build_minutes else None

    def key(self, source: Build, python: Path) -> str:
        """Returns a key that is equal on two machines if one can use the other's build. See `tied_to` too."""
        return digest(CommitBuild(self, source, python).entry.folder.name, *platform.libc_ver())

    def tied_to(self, source: Build, python: Path) -> Path | None:
        """Returns this cache's root if the build's files contain that path, and so can't be moved."""
        prefix = CommitBuild(self, source, python).entry.folder / "prefix"
        tied = source.project.build is not None and mentions(prefix, self.cache.root)
        return self.cache.root if tied else None

    def export(self, source: Build, python: Path) -> Path | None:
        """Returns the folder for another machine to `adopt`, if the build is here and it succeeded."""
        entry = CommitBuild(self, source, python).entry
        self.cache.hold(entry)
        return entry.folder if entry.complete and not BuildRecord.of(entry.folder).failure else None

    def adopt(self, source: Build, python: Path, unpacked: Path) -> None:
        """Moves a copy of an exported folder into the cache, unless the build is here already."""

        def move_in(folder: Path) -> None:
            for part in unpacked.iterdir():
                shutil.move(part, folder)

        CommitBuild(self, source, python).get(move_in)

    def _records(self, project: Project) -> list[BuildRecord]:
        repository = identity(project)
        return [record for _, record in records_in(self.cache.root) if record.repository == repository]


def _has_no_url(requirement: str) -> bool:
    try:
        return Requirement(requirement).url is None
    except InvalidRequirement:
        return False
