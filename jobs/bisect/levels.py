"""Takes one change from coarse to fine: releases, nightlies, commits, and on into a pinned project."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from oddlane.jobs.bisect.commit_search import CommitSearch
from oddlane.jobs.bisect.result import Change, Note, Sample
from oddlane.jobs.bisect.scope import BadEnd, Scope
from oddlane.jobs.bisect.spaces import wheels
from oddlane.jobs.bisect.spaces.builds import Builds
from oddlane.jobs.bisect.spaces.commits import Commits
from oddlane.jobs.bisect.spaces.overlays import Overlays
from oddlane.jobs.bisect.spaces.wheels import PlacedWheel
from oddlane.jobs.errors import UnableError
from oddlane.jobs.history import pins
from oddlane.jobs.history.clones import is_url
from oddlane.jobs.model import ScriptTest, Source, Wheel
from oddlane.jobs.projects import Project


def spaces_for(scope: Scope, placed: Sequence[PlacedWheel]) -> tuple[Overlays, Builds] | tuple[Builds]:
    builds = Builds.among(scope, placed)
    return (Overlays(scope, placed), builds) if scope.can_overlay else (builds,)


@dataclass(frozen=True)
class Levels:
    scope: Scope
    tell: Callable[[Change], None]
    """Is called with each level's result as soon as it is known."""

    def from_wheels(self, change: Change, later: Sequence[Wheel], at_the_end: Sample) -> Change:
        """Narrows a change between two wheels. `later` are the wheels after it, up to the bad end."""
        scope, stop_at = self.scope, self.scope.request.stop_at
        self.tell(change)
        if change.path[-1].level == "release":
            change, pinned = self._cross(change)
            if pinned and (inside := self._into_releases(change, pinned, at_the_end)):
                return inside
        if stop_at == change.path[-1].level:
            return change
        try:
            older = wheels.place(scope, wheels.wheel_of(change.before))
            newer = self._place_newer(wheels.wheel_of(change.after))
            last = self._place_newer(later[-1]) if later else newer
        except UnableError as error:
            return change.stopped(Note(kind="no-history", detail=str(error)))
        # With no tag, the older release is somewhere on its branch, which the newer one may share.
        before = (
            older.commit if older.exact or older.branch_point != newer.branch_point else older.branch_point
        )
        if change.path[-1].level == "release":
            stand_ins = {older.commit: change.path[-1].before, newer.commit: change.path[-1].after}
            scope = replace(scope, stand_ins=stand_ins)
        older = older if older.exact else replace(older, commit=older.branch_point)
        placed = [older, *wheels.prebuilt_between(scope, before, newer.commit), newer]
        placed += [*wheels.place_all(scope, later[:-1]), last] if later else []
        held = tuple(each for each in at_the_end.variant.sources if each.project.name != scope.project.name)
        end = BadEnd(last.commit, last.wheel, held)
        return Levels(scope, self.tell).from_commits(
            change, before, newer.commit, end, spaces_for(scope, placed)
        )

    def from_commits(
        self, change: Change, before: str, after: str, end: BadEnd, spaces: Sequence[Commits]
    ) -> Change:
        change, before, after = self._by_nightlies(change, before, after)
        if self.scope.request.stop_at == "nightly":
            return change if change.path[-1].level == "nightly" else change.stopped(Note(kind="no-nightlies"))
        return self._through_pins(
            CommitSearch(self.scope, change, before, after, end, self.tell).through(spaces), end
        )

    def _place_newer(self, wheel: Wheel) -> PlacedWheel:
        """Locates the newer wheel. With no tag: at its branch's head or, if that passes, its branch point."""
        placed = wheels.place(self.scope, wheel)
        if placed.exact or not self.scope.can_overlay:
            return placed
        head = Overlays(self.scope, ()).overlay(placed, placed.commit)
        moved_on = self.scope.evidence.sides([head], self.scope.oracle) == ("old",)
        return replace(placed, commit=placed.branch_point) if moved_on else placed

    def _by_nightlies(self, change: Change, before: str, after: str) -> tuple[Change, str, str]:
        scope = self.scope
        inner = wheels.prebuilt_between(scope, before, after)
        if not inner or (change.path and change.path[-1].level == "nightly"):
            return change, before, after
        variants = [
            change.before.variant,
            *(scope.variant(each.wheel) for each in inner if each.wheel),
            change.after.variant,
        ]
        searched = scope.evidence.search(wheels.line(scope, variants), scope.oracle)
        if not searched.flips:
            return change, before, after
        flip, commits = searched.flips[-1], [before, *(each.commit for each in inner), after]
        all_wheels = all(isinstance(variants[at].sources[0], Wheel) for at in (flip.before, flip.after))
        change = change.refined(scope.change(searched, flip, "nightly" if all_wheels else None))
        if change.path:
            self.tell(change)
        return change, commits[flip.before], commits[flip.after]

    def _cross(self, change: Change) -> tuple[Change, Project | None]:
        """Where two releases bring different versions of a pinned package, tries each upgrade alone."""
        scope, held = self.scope, {source.project.name for source in self.scope.held}
        for pin in scope.project.pins:
            pinned = scope.request.pinned.get(pin.project)
            if pinned is None or pinned.package is None or pin.project in held:
                continue
            old, new = (side.pinned.get(pinned.package) for side in (change.before, change.after))
            if old is None or new is None or old == new or not self._may_use(pinned, change.after):
                continue
            detail = f"{pinned} {old} to {new}"
            only_project = scope.variant(wheels.wheel_of(change.after), Wheel(project=pinned, version=old))
            only_pin = scope.variant(wheels.wheel_of(change.before), Wheel(project=pinned, version=new))
            (side,) = scope.evidence.sides([only_project], scope.oracle)
            if side == "new":
                return change.noting(Note(kind="crossed-project", detail=detail)), None
            if side == "old" and scope.evidence.sides([only_pin], scope.oracle) == ("new",):
                return change.noting(Note(kind="crossed-pin", detail=detail)), pinned
            change = change.noting(Note(kind="crossed-neither", detail=detail))
        return change, None

    def _may_use(self, pinned: Project, sample: Sample) -> bool:
        """On the CPU, Inductor compiles a script to C++, so only the script itself could call Triton.

        A wrong guess blames nobody: the commit that moves the pin is still among those searched.
        """
        request = self.scope.request
        to_cpp = request.target == "inductor" and sample.environment.get("device") == "cpu"
        return not (to_cpp and isinstance(request.test, ScriptTest)) or pinned.module in request.words

    def _into_releases(self, change: Change, pinned: Project, at_the_end: Sample) -> Change | None:
        inside = self.scope.inside(pinned, wheels.wheel_of(change.before), wheels.wheel_of(change.after))
        old, new, last = (
            Wheel(
                project=pinned,
                version=side.pinned.get(pinned.package or "", change.after.pinned[pinned.package or ""]),
            )
            for side in (change.before, change.after, at_the_end)
        )
        versions = wheels.between(inside, old, new)
        inside, searched = wheels.search(inside, versions, inside.oracle)
        if not searched.flips:
            return None
        flip = searched.flips[-1]
        later = wheels.between(inside, versions[flip.after], last)[1:] if last != versions[flip.after] else []
        finer = change.refined(inside.change(searched, flip, "release"))
        return Levels(inside, self.tell).from_wheels(finer, later, at_the_end)

    def _through_pins(self, change: Change, end: BadEnd) -> Change:
        """Where a built culprit moved a pin, goes on between the two pinned revisions."""
        scope, culprit = self.scope, change.culprit
        if culprit is None or culprit.evidence != "build":
            return change
        self.tell(change)
        moves = pins.moves(scope.repository, scope.project, change.path[-1].before, culprit.commit)
        only_pins = bool(moves) and _moves_only_pins(scope, change.path[-1].before, culprit.commit)
        for move in moves:
            change = change.noting(
                Note(kind="pin", detail=f"{move.pin.project} from {move.before} to {move.after}")
            )
            inside = self._into_pin(change, move, end)
            if inside.culprit and inside.culprit != culprit:
                return inside
            if only_pins:
                return inside.model_copy(update={"culprit": culprit})
        return change

    def _into_pin(self, change: Change, move: pins.Move, end: BadEnd) -> Change:
        scope, name = self.scope, move.pin.project
        pinned = scope.request.pinned.get(name)
        step = scope.step("commit" if pinned else "release", move.before, move.after)
        unexplored = change.model_copy(
            update={"path": (*change.path, step.model_copy(update={"project": name}))}
        )
        no_build = Note(kind="no-builds", detail=f"{name} has no `build` in the settings.")
        buildable = pinned and (pinned.build or pinned.package)
        # Don't clone all of LLVM only to list commits that can't be built.
        if pinned is None or not (buildable or (pinned.clone and not is_url(pinned.clone))):
            return unexplored.stopped(no_build)
        names = move.before, move.after, pins.pinned_at(scope.repository, end.commit, move.pin) or move.after
        try:
            before, after, last = (scope.lookups.commit(pinned, each) for each in names)
        except UnableError as error:
            return unexplored.stopped(Note(kind="no-history", detail=str(error)))
        if before is None or after is None or last is None:
            return unexplored.stopped(Note(kind="no-history", detail=f"{name} lacks a pinned commit."))
        inside = scope.inside(pinned, change.before.variant.sources[0], change.after.variant.sources[0])
        caller: Source = Builds(scope).clean.variant(end.commit).sources[0]
        spaces = spaces_for(inside, wheels.around(inside, before, last)) if buildable else ()
        above = change.model_copy(update={"culprit": None})
        search = CommitSearch(
            inside, above, before, after, BadEnd(last, None, (caller, *end.held)), self.tell
        )
        found = search.through(spaces)
        return found if buildable else found.noting(no_build)


def _moves_only_pins(scope: Scope, parent: str, commit: str) -> bool:
    project = scope.project
    sources = [*project.native, *filter(None, [project.python_tree])] if project.native else []
    pin_files = {file.path for pin in project.pins for file in pin.files}
    return set(scope.repository.changed_paths(parent, commit, sources)) <= pin_files
