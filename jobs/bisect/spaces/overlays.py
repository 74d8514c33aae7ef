"""Commits approximated with no build: each one's Python on the native parts of a wheel near it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from packaging.version import Version

from oddlane.jobs.bisect.evidence import Line, Searched
from oddlane.jobs.bisect.result import Note
from oddlane.jobs.bisect.scope import BadEnd
from oddlane.jobs.bisect.spaces.commits import Commits, Suspect, Undone, Way
from oddlane.jobs.bisect.spaces.wheels import PlacedWheel, placed_releases
from oddlane.jobs.environments.native import only_python
from oddlane.jobs.environments.overlay import python_pathspecs
from oddlane.jobs.model import Diff, Overlay, Patch, Variant, Wheel

MOST_SKIPS = 6
"""Where more commits than this import on neither wheel, patches are quicker."""


@dataclass(frozen=True)
class Overlays(Commits):
    wheels: Sequence[PlacedWheel]
    """Oldest first."""
    method = "overlay"

    @property
    def pathspecs(self) -> tuple[str, ...]:
        return tuple(python_pathspecs(self.scope.project))

    def near(self, commit: str) -> list[PlacedWheel]:
        """The first wheel that has the commit and the last that doesn't. One that fits it comes first."""
        repository, wheels = self.scope.repository, self.wheels
        if wheels and not repository.is_ancestor(wheels[0].branch_point, commit):
            wheels = placed_releases(self.scope) or wheels
        newer = next((each for each in wheels if self.holds(each, commit)), None)
        earlier = wheels[: wheels.index(newer)] if newer else wheels
        older = next(
            (each for each in earlier[::-1] if repository.is_ancestor(each.branch_point, commit)), None
        )
        near = [each for each in (newer, older) if each] or self._claimed(commit)
        return sorted(near, key=lambda each: not self.fits(each, commit))

    def holds(self, wheel: PlacedWheel, commit: str) -> bool:
        return self.scope.repository.is_ancestor(commit, wheel.commit)

    def fits(self, wheel: PlacedWheel, commit: str) -> bool:
        """Whether the overlay is what a build would give, since only Python differs."""
        return wheel.exact and self.scope.ask(only_python, wheel.commit, commit)

    def ways(self, commit: str) -> Sequence[Way]:
        return [partial(self.overlay, wheel) for wheel in self.near(commit)]

    def ways_after(self, suspect: Suspect, commit: str) -> Sequence[Way]:
        """Lists the ways to run a commit. A wheel that can't run the suspect goes last, unless it fits."""

        def is_unlikely(wheel: PlacedWheel) -> bool:
            tried = self.overlay(wheel, suspect.after, suspect.undone)
            return self.scope.evidence.cannot_run(tried) and not self.fits(wheel, commit)

        return [partial(self.overlay, wheel) for wheel in sorted(self.near(commit), key=is_unlikely)]

    def bad_ends(self, end: BadEnd, undone: Undone) -> list[Variant]:
        if not self.patches_the_wheel_of(end):
            return super().bad_ends(end, undone)
        return [
            self.scope.under(self.patched(PlacedWheel(end.wheel, end.commit, end.commit), undone), end.held)
        ]

    def patches_the_wheel_of(self, end: BadEnd) -> bool:
        return end.wheel is not None

    def overlay(self, wheel: PlacedWheel, commit: str, undone: Undone = ()) -> Variant:
        scope, diffs = self.scope, self.diffs_in(commit, undone)
        if wheel.wheel and wheel.exact and commit == wheel.commit and not diffs:
            return scope.variant(wheel.wheel)
        return scope.variant(Overlay(project=scope.project, commit=commit, wheel=wheel.wheel, diffs=diffs))

    def patched(self, wheel: PlacedWheel, undone: Undone, *more: Diff) -> Variant:
        """The real wheel, with some commits' Python taken out of it or put into it."""
        assert wheel.wheel
        scope, diffs = self.scope, (*more, *self.diffs_in(wheel.commit, undone))
        return scope.variant(
            Patch(project=scope.project, wheel=wheel.wheel, diffs=diffs) if diffs else wheel.wheel
        )

    def line(self, commits: Sequence[str], undone: Undone = ()) -> Line:
        def variants(position: int) -> list[Variant]:
            # The first commit takes the wheels of the second, so that a native change does not look like one
            # in the second commit's Python.
            return [way(commits[position], undone) for way in self.ways(commits[max(position, 1)])]

        own = {each.wheel.version: each.commit for each in self.wheels if each.wheel}
        return Line(commits, variants, range(len(commits)), wheels=own, most_skips=MOST_SKIPS)

    def line_of_ends(self, commits: Sequence[str]) -> Line:
        """A line for comparing the user's ends. The older wheel goes first: it has no new faults."""

        def variants(position: int) -> list[Variant]:
            commit = commits[position]
            near = sorted(
                self.near(commit), key=lambda each: (not self.fits(each, commit), self.holds(each, commit))
            )
            return [self.overlay(wheel, commit) for wheel in near]

        return replace(self.line(commits), variants=variants)

    def why_no_flip(self, searched: Searched) -> Note:
        spent = searched.conclusion.reason == "budget"
        return self.scope.evidence.spent if spent else Note(kind="overlays-differ")

    def _claimed(self, commit: str) -> list[PlacedWheel]:
        """Lists wheels for a history with no release: the installed one, then the one in `__version__`."""
        scope = self.scope
        text = scope.repository.read(commit, f"{scope.project.python_tree}/__init__.py") or ""
        claimed = {*map(Version, re.findall(r"(?m)^__version__ = ['\"]([0-9]+(?:\.[0-9]+)+)", text))}
        offered = [each for each in scope.lookups.releases_if_any(scope.project) if Version(each) in claimed]
        oldest = scope.request.good.revision if scope.request.good.level == "commit" else commit
        exact = scope.project == scope.request.project
        wheels = [None, *(Wheel(project=scope.project, version=version) for version in offered)]
        return [PlacedWheel(wheel, oldest if exact else commit, commit, exact) for wheel in wheels]
