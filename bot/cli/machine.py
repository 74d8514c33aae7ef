"""This machine's executor for one command, and the variants that `--with` and a REV name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oddlane.bot.cli.progress import Display
from oddlane.bot.cli.releases import wheels_named
from oddlane.bot.settings.model import Settings
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.errors import UsageError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.history.index import Index
from oddlane.jobs.model import Source, Variant, Wheel
from oddlane.jobs.projects import Project
from oddlane.jobs.sandbox.process import Launcher, Limits


class NeedsBuildError(UsageError):
    """A commit has no wheel of its own, and none to install its Python over."""


@dataclass(frozen=True)
class Machine:
    executor: Executor
    display: Display
    lookups: Lookups
    variant: Variant
    """The base, with the releases of `--with` over it."""

    def at(self, project: Project, typed: str) -> Variant:
        """Returns the variant with one project at a revision: a wheel, or an overlay on the nearest one."""
        end = self.lookups.end(project, typed.strip())
        source: Source = (
            self.lookups.choose(project, end.revision).source
            if end.level == "commit"
            else Wheel(project=project, version=end.revision, nightly=end.level == "nightly")
        )
        if source.kind == "build":
            raise NeedsBuildError(f"{typed} would need a build of {project}. Give a release or a nightly.")
        others = (each for each in self.variant.sources if each.project.name != project.name)
        return self.variant.model_copy(update={"sources": (source, *others)})


@contextmanager
def this_machine(
    settings: Settings, python: Path | None, with_: Sequence[str], timeout: float
) -> Iterator[Machine]:
    """Opens an executor whose runs start in the working folder."""
    launcher = Launcher()
    with (
        Display() as display,
        Executor(
            settings.home,
            launcher,
            catalogue=settings.file.catalogue.catalogue(),
            limits=Limits(seconds=timeout),
            folder=Path.cwd(),
            doing=display.doing,
        ) as executor,
        launcher,
    ):
        index = Index(settings.home.cache, executor.provider.base(python).minor_version)
        wheels = wheels_named(settings, executor.provider, python, with_)
        yield Machine(
            executor, display, Lookups(executor.provider, index), Variant(sources=wheels, python=python)
        )
