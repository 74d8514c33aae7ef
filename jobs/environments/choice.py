"""Chooses how to test a commit with no build, and says what that leaves uncovered."""

from dataclasses import dataclass

from oddlane.jobs.data import Data
from oddlane.jobs.environments.builds.sharing import RECIPE_FILES, native_changes
from oddlane.jobs.environments.native import native_paths
from oddlane.jobs.history.pins import moves
from oddlane.jobs.history.prebuilt import Prebuilt, PrebuiltWheels
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Build, Overlay, Wheel
from oddlane.jobs.projects import Project


class MovedPin(Data):
    project: str
    before: str
    after: str


class Uncovered(Data):
    """The differences between a wheel and a commit that an overlay can't test. False if there are none."""

    paths: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
    """Those that touch the paths, oldest first."""
    pins: tuple[MovedPin, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.paths or self.pins)


@dataclass(frozen=True)
class Choice:
    source: Wheel | Overlay | Build
    beneath: Prebuilt | None = None
    """The wheel that it runs on, with that wheel's commit. None for a build."""
    uncovered: Uncovered = Uncovered()  # noqa: RUF009 (it is frozen)


def choose(wheels: PrebuiltWheels, commit: str, *, trusted: bool = True) -> Choice:
    """Chooses the commit's own wheel, else its Python on the nearest wheel, else a build."""
    project = wheels.project
    newest = wheels.newest(commit)
    if newest and newest.commit == commit:
        return Choice(newest.wheel, newest)
    near = [*filter(None, [newest]), *wheels.releases_near(commit)] if project.can_overlay else []
    if not near:
        return Choice(Build(project=project, commit=commit, trusted=trusted))
    nearest = min(near, key=lambda each: _distance(wheels.repository, commit, each))
    return _overlay(wheels.repository, commit, nearest)


def choose_pair(wheels: PrebuiltWheels, base: str, head: str) -> tuple[Choice, Choice]:
    """Chooses for a merge base and a head in the same way, so that only the pull request differs."""
    repository, project = wheels.repository, wheels.project
    before = choose(wheels, base)
    if isinstance(before.source, Wheel) and isinstance((after := choose(wheels, head)).source, Wheel):
        return before, after
    if before.beneath and project.can_overlay and not uncovered(repository, project, base, head):
        return _overlay(repository, base, before.beneath), _overlay(repository, head, before.beneath)
    return Choice(Build(project=project, commit=base)), Choice(
        Build(project=project, commit=head, trusted=False)
    )


def uncovered(repository: Repository, project: Project, wheel_commit: str, commit: str) -> Uncovered:
    recipe = [f"{root}/{name}" for root in project.package_roots for name in RECIPE_FILES]
    pins = tuple(
        MovedPin(project=move.pin.project, before=move.before, after=move.after)
        for move in moves(repository, project, wheel_commit, commit)
    )
    pin_files = [file.path for pin in project.pins for file in pin.files]
    # Listed separately, so that an exclusion among the native paths can't hide the others.
    groups = [native_paths(project), [*recipe, *pin_files]]
    paths = sorted({path for each in groups for path in repository.changed_paths(wheel_commit, commit, each)})
    if not paths:
        return Uncovered()
    listing = ("rev-list", "--topo-order", "--reverse", "--no-merges", f"{wheel_commit}...{commit}", "--")
    touching = {found for each in groups for found in repository.text(*listing, *each).split()}
    commits = tuple(each for each in repository.text(*listing).split() if each in touching)
    return Uncovered(paths=tuple(paths), commits=commits, pins=pins)


def _overlay(repository: Repository, commit: str, beneath: Prebuilt) -> Choice:
    project = beneath.wheel.project
    source = Overlay(project=project, commit=commit, wheel=beneath.wheel)
    return Choice(source, beneath, uncovered(repository, project, beneath.commit, commit))


def _distance(repository: Repository, commit: str, wheel: Prebuilt) -> tuple[bool, bool, int]:
    """Ranks a wheel: the same native sources first, and a later wheel last, since it has later faults."""
    differs = native_changes(repository, wheel.wheel.project, wheel.commit, commit)
    apart = int(repository.text("rev-list", "--count", f"{wheel.commit}...{commit}", "--"))
    return differs, repository.is_ancestor(commit, wheel.commit), apart
