"""Runs commits exactly: each is built, or taken from a prebuilt wheel of that very commit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from oddlane.jobs.bisect.evidence import Line, Searched
from oddlane.jobs.bisect.ranking import Clues, rank
from oddlane.jobs.bisect.result import Note
from oddlane.jobs.bisect.scope import BadEnd, Scope
from oddlane.jobs.bisect.spaces.commits import Commits, Undone, Way
from oddlane.jobs.bisect.spaces.wheels import PlacedWheel
from oddlane.jobs.environments.builds import sharing
from oddlane.jobs.history.pins import pinned_at
from oddlane.jobs.model import Build, BuildKind, Variant, Wheel

CHECKED_BUILDS = 3
"""A suspect, its parent, and the bad end without it."""


@dataclass(frozen=True)
class Builds(Commits):
    kind: BuildKind = "shared"
    wheels: Mapping[str, Wheel] = field(default_factory=dict)
    """By commit. They save builds in the search."""
    clues: Clues | None = None
    method = "build"

    @classmethod
    def among(cls, scope: Scope, placed: Sequence[PlacedWheel]) -> "Builds":
        """Makes the space with the prebuilt wheels among `placed`. Releases are built differently."""
        return cls(
            scope, wheels={each.commit: each.wheel for each in placed if each.wheel and each.wheel.nightly}
        )

    @property
    def takes_shortcuts(self) -> bool:
        return bool(self.wheels) or (self.kind == "shared" and sharing.can_share(self.scope.project))

    @property
    def clean(self) -> "Builds":
        """The same commits, each built by itself."""
        shares = self.kind == "shared" and sharing.can_share(self.scope.project)
        return replace(self, kind="clean" if shares else self.kind, wheels={})

    def ways(self, commit: str) -> Sequence[Way]:
        return [self.variant]

    def bad_ends(self, end: BadEnd, undone: Undone) -> list[Variant]:
        return [self.scope.under(self.clean.variant(end.commit, undone), end.held)]

    def variant(self, commit: str, undone: Undone = ()) -> Variant:
        scope, diffs = self.scope, self.diffs_in(commit, undone)
        if commit in self.wheels and not diffs:
            return scope.variant(self.wheels[commit])
        trusted = commit not in scope.request.untrusted
        how = self.clean.kind if diffs else self.kind
        build = Build(project=scope.project, commit=commit, trusted=trusted, how=how, diffs=diffs)
        return scope.variant(build, *self._pinned_beside(build))

    def line(self, commits: Sequence[str], undone: Undone = ()) -> Line:
        scope, first = self.scope, replace(self, wheels={}).variant(commits[0])
        ready = set() if undone else scope.lookups.built_among(first, commits)
        if self.wheels and not undone:
            ready = ready | {at for at, commit in enumerate(commits) if commit in self.wheels}
        ranks = scope.ask(rank, tuple(commits[1:]), self.clues) if self.clues and len(commits) > 3 else {}
        return Line(
            commits,
            lambda position: [self.variant(commits[position], undone)],
            ready,
            wheels={wheel.version: commit for commit, wheel in self.wheels.items()},
            builds_kept=None if self.kind == "none" else CHECKED_BUILDS if self.takes_shortcuts else 1,
            weights=[0, *(each.weight for each in ranks.values())] if ranks else (),
        )

    def why_no_flip(self, searched: Searched) -> Note:
        if searched.conclusion.reason == "budget":
            return self.scope.evidence.spent
        silent = [end.example.detail for end in searched.ends if not end.passes and not end.failures]
        return Note(kind="no-builds", detail=silent[0]) if silent else Note(kind="builds-differ")

    def _pinned_beside(self, build: Build) -> list[Build]:
        """Lists builds of the pinned packages to install beside it. A `build` command does that itself."""
        scope, found = self.scope, []
        free = scope.request.pinned.keys() - {source.project.name for source in scope.held}
        for pin in () if scope.project.build else scope.project.pins:
            if not pin.beside or pin.project not in free:
                continue
            pinned, name = (
                scope.request.pinned[pin.project],
                scope.lookups.once(pinned_at, scope.repository, build.commit, pin),
            )
            for diff in build.diffs:
                start, end = (pinned_at(scope.repository, commit, pin) for commit in (diff.start, diff.end))
                name = name if start == end else end
            if commit := name and scope.lookups.commit(pinned, name):
                kind: BuildKind = "clean" if sharing.can_share(pinned) else "shared"
                found.append(Build(project=pinned, commit=commit, trusted=build.trusted, how=kind))
        return found
