"""Takes one change down the rungs, only as far as is needed."""

from collections.abc import Callable
from dataclasses import dataclass

from jobs.bisection import hybrids, patches, wheels
from jobs.bisection.commits import Commits, culprit
from jobs.bisection.inquiry import Hunt, Line
from jobs.bisection.result import Change, Note, Sample, Step
from jobs.bisection.scope import Scope
from jobs.environments.recipe import Wheel
from jobs.errors import UnableError
from jobs.history import nightlies, pins
from jobs.history.clones import is_url
from jobs.projects import Project


def commit_of(scope: Scope, wheel: Wheel, sample: Sample | None = None) -> str:
    """Where a wheel stands in the history. Raises UnableError if that can't be known."""
    sources, project = scope.inquiry.sources, scope.project
    if not wheel.nightly:
        if placed := sources.placed(project, wheel.version):
            return placed.commit
        raise UnableError(
            f"The history of {project} has neither a tag nor a release branch for {wheel.version}."
        )
    if listed := sources.prebuilt(project).commit_of(wheel.version):
        return listed
    sample = sample or scope.inquiry.glance([scope.recipe(wheel)], 1)
    built_from = sample and sample.source and sources.commit(project, sample.source)
    if commit := built_from and sources.commit(project, nightlies.source_of(scope.repository, built_from)):
        return commit
    raise UnableError(f"The history of {project} lacks the commit that {wheel.version} was built from.")


@dataclass(frozen=True)
class Descent:
    hunt: Hunt
    tell: Callable[[Change], None]
    """Hears of each rung's answer as soon as it is known."""

    def from_wheels(self, scope: Scope, change: Change) -> Change:
        self.tell(change)
        stop_at = scope.inquiry.request.stop_at
        if change.path[-1].level == "release":
            change, pinned = wheels.cross(scope, change, self.hunt)
            if pinned and (inside := self._into_releases(scope, change, pinned)):
                return inside
            if stop_at == "release":
                return change
            change = self._by_nightlies(scope, change)
            self.tell(change)
        if stop_at == "nightly":
            return change if change.path[-1].level == "nightly" else change.stopped(Note(kind="no-nightlies"))
        older, newer = wheels.wheel_of(change.before), wheels.wheel_of(change.after)
        try:
            before, after = commit_of(scope, older, change.before), commit_of(scope, newer, change.after)
        except UnableError as error:
            return change.stopped(Note(kind="no-history", detail=str(error)))
        if before == after and not newer.nightly:
            # With no tags, two patch releases are both their branch's head.
            placed = scope.inquiry.sources.placed(scope.project, newer.version)
            before = placed.branch_point if placed else before
        return self.between_wheels(scope.between(older, newer), change, before, after)

    def between_wheels(
        self, scope: Scope, above: Change, before: str, after: str, built: str | None = None
    ) -> Change:
        """`built` is the commit of the older native code, where `before` ran as an overlay on it."""
        repository, start = scope.repository, built or before
        prebuilt = all(wheel.nightly for wheel in scope.wheels)
        if prebuilt and repository.commit(after).parents == (start,) and not above.candidates:
            # Each side is the project's own build of its commit.
            step = Step(project=scope.project.name, level="commit", before=start, after=after)
            blamed = {"path": (*above.path, step), "culprit": culprit(scope, after, "build")}
            return self.through_pins(scope, above.model_copy(update=blamed))
        return self.by_commits(scope, above, before, after, start)

    def by_commits(
        self, scope: Scope, above: Change, before: str, after: str, built: str | None = None
    ) -> Change:
        """The cheap evidence first. A range that overlays leave is what the builds start from."""
        notes: list[Note] = []
        best, whole = above, (built or before, after)
        if scope.can_overlay:
            found = self._by_overlays(scope, before, after)
            if found is None:
                notes.append(Note(kind="overlays-differ"))
            elif self._doubts(scope, found, above):
                notes.append(Note(kind="doubted", detail=found.path[-1].after[:10]))
            else:
                best = above.refined(found)
                if found.culprit or any(note.kind == "older-branch" for note in found.notes):
                    return best
                before, after = found.path[-1].before, found.path[-1].after
                self.tell(best)
            if scope.wheels:
                if patched := patches.narrow(scope, before, after, above, self.hunt):
                    return above.refined(patched)
                notes.append(Note(kind="no-patch"))
        if best is above and scope.wheels and (left := scope.repository.between(*whole)):
            step = Step(project=scope.project.name, level="commit", before=whole[0], after=whole[1])
            known = above.model_copy(update={"path": (*above.path, step), "candidates": tuple(left)})
            self.tell(known.noting(*notes))
        return self._by_builds(scope, above, best, whole, notes)

    def _by_builds(
        self, scope: Scope, above: Change, best: Change, whole: tuple[str, str], notes: list[Note]
    ) -> Change:
        before, after = whole if best is above else (best.path[-1].before, best.path[-1].after)
        if built := Commits(scope, "build").narrow(before, after, self.hunt):
            return self.through_pins(scope, above.refined(built))
        why = self._why_not_built(scope, before, after)
        if why.kind == "builds-differ" and best is not above:  # The overlays' range was a false trail.
            return self._by_builds(scope, above, above, whole, notes)
        left = scope.repository.between(before, after)
        if best is above and left:
            step = Step(project=scope.project.name, level="commit", before=before, after=after)
            best = above.model_copy(update={"path": (*above.path, step), "candidates": tuple(left)})
        return best.stopped(*notes, why)

    def through_pins(self, scope: Scope, change: Change) -> Change:
        """Where the culprit moved a pin, goes on between the two pinned revisions."""
        if change.culprit is None or change.culprit.evidence != "build":
            return change
        self.tell(change)
        parent, commit = change.path[-1].before, change.culprit.commit
        moves = pins.moves(scope.repository, scope.project, parent, commit)
        only_pins = bool(moves) and _moves_only_pins(scope, parent, commit)
        unexplored = []
        for move in moves:
            inside = self._into_pin(scope, change, move)
            found = inside.culprit and inside.culprit != change.culprit
            if found and (only_pins or self._holds_with_the_new_caller(scope, change, inside)):
                return inside
            unexplored.append(inside.model_copy(update={"culprit": change.culprit}))
        if only_pins:
            return unexplored[0]
        return change.noting(*(note for each in unexplored for note in each.notes if note.kind == "pin"))

    def _holds_with_the_new_caller(self, scope: Scope, bump: Change, inside: Change) -> bool:
        """The pinned project was searched under the bump's parent, but a bump may adapt to what it pins."""
        old, new = (side.recipe.sources[0] for side in (bump.before, bump.after))
        recipes = [
            recipe.model_copy(
                update={"sources": tuple(new if each == old else each for each in recipe.sources)}
            )
            for recipe in (inside.before.recipe, inside.after.recipe)
        ]
        return scope.inquiry.search(Line.pair(*recipes), self.hunt).confirmed

    def _into_pin(self, scope: Scope, change: Change, move: pins.Move) -> Change:
        name, sources = move.pin.project, scope.inquiry.sources
        moved = change.noting(Note(kind="pin", detail=f"{name} from {move.before} to {move.after}"))
        pinned = scope.inquiry.request.pinned.get(name)
        step = Step(
            project=name, level="commit" if pinned else "release", before=move.before, after=move.after
        )
        unexplored = moved.model_copy(update={"path": (*moved.path, step)})
        buildable = pinned and (pinned.build or pinned.package)
        # Nobody wants all of LLVM cloned only to list commits that can't be built.
        if pinned is None or not (buildable or (pinned.clone and not is_url(pinned.clone))):
            return unexplored.stopped(
                Note(kind="no-builds", detail=f"{name} has no `build` in the settings.")
            )
        try:
            before, after = sources.commit(pinned, move.before), sources.commit(pinned, move.after)
        except UnableError as error:
            return unexplored.stopped(Note(kind="no-history", detail=str(error)))
        if before is None or after is None:
            return unexplored.stopped(Note(kind="no-history", detail=f"{name} lacks a pinned commit."))
        inside = scope.inside(pinned, change.before.recipe.sources[0])
        if buildable:
            return self.by_commits(inside, moved, before, after)
        left = {"candidates": tuple(inside.repository.between(before, after))}
        reason = Note(kind="no-builds", detail=f"{name} has no `build` in the settings.")
        return unexplored.model_copy(update=left).stopped(reason)

    def _into_releases(self, scope: Scope, change: Change, pinned: Project) -> Change | None:
        inside = scope.inside(pinned, wheels.wheel_of(change.before))
        old, new = (side.pinned[pinned.package or ""] for side in (change.before, change.after))
        versions = wheels.versions_between(inside, "release", old, new)
        inside, searched = wheels.search(inside, "release", versions, self.hunt)
        if not searched.flips:
            return None
        return self.from_wheels(
            inside, change.refined(wheels.change_at(inside, "release", searched, searched.flips[0]))
        )

    def _by_nightlies(self, scope: Scope, change: Change) -> Change:
        """The index keeps only some weeks, so this rung is often missing."""
        step = change.path[-1]
        project = scope.project
        if not (project.nightly_index or project.wheel_url):
            return change
        versions = scope.inquiry.sources.once(
            ("within", project.name, step.before, step.after),
            lambda: wheels.nightlies_within(scope, step.before, step.after),
        )
        if len(versions) < 2:
            return change
        _, searched = wheels.search(scope, "nightly", versions, self.hunt)
        if not searched.flips:
            return change
        return change.refined(wheels.change_at(scope, "nightly", searched, searched.flips[0]))

    def _doubts(self, scope: Scope, overlaid: Change, above: Change) -> bool:
        unlike = not hybrids.fails_like(overlaid, above.failing)
        return unlike or hybrids.hangs_on_the_wheel(scope, overlaid, self.hunt)

    def _by_overlays(self, scope: Scope, before: str, after: str) -> Change | None:
        overlays = Commits(scope, "overlay")
        if found := overlays.narrow(before, after, self.hunt):
            return found
        # A branch's head that stands in for a missing tag may have gone on, and mended the change since.
        newer = scope.wheels[0] if scope.wheels and not scope.wheels[0].nightly else None
        placed = scope.inquiry.sources.placed(scope.project, newer.version) if newer else None
        if placed and not placed.tagged and placed.branch_point != after:
            return overlays.narrow(before, placed.branch_point, self.hunt)
        return None

    def _why_not_built(self, scope: Scope, before: str, after: str) -> Note:
        fork = scope.repository.merge_base(before, after)
        if fork is None or before == after:
            return Note(kind="no-history", detail="No line of commits joins the two.")
        searched = Commits(scope, "build").search(fork if fork != after else before, after, self.hunt)
        if searched.conclusion.reason == "budget":
            return Note(kind="budget")
        silent = [end for end in searched.ends if not end.passes and not end.failures]
        return (
            Note(kind="no-builds", detail=silent[0].example.detail) if silent else Note(kind="builds-differ")
        )


def _moves_only_pins(scope: Scope, parent: str, commit: str) -> bool:
    project = scope.project
    sources = [*project.native, *filter(None, [project.python_tree])] if project.native else []
    pin_files = {file.path for pin in project.pins for file in pin.files}
    return set(scope.repository.changed_paths(parent, commit, sources)) <= pin_files
