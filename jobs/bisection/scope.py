"""One project under test, with everything else held still."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from jobs.bisection.inquiry import Inquiry
from jobs.environments import companions
from jobs.environments.builds.sharing import native_changes
from jobs.environments.recipe import Build, Overlay, Recipe, Source, Wheel
from jobs.errors import UnableError
from jobs.history.pins import pinned_at
from jobs.history.repository import Repository
from jobs.projects import Project


@dataclass(frozen=True)
class Scope:
    inquiry: Inquiry
    project: Project
    held: tuple[Source, ...]
    versions: tuple[str, ...] | None = None
    """The releases in play. Their companions serve throughout, so that none can be the cause of a change."""
    wheels: tuple[Wheel, ...] = ()
    """The two that the change lies between, the newer first, once a rung above has found them."""

    @property
    def repository(self) -> Repository:
        return self.inquiry.sources.repository(self.project)

    @property
    def can_overlay(self) -> bool:
        return self.project.can_overlay and not self.inquiry.request.in_checkout

    def differs_natively(self, one: str, other: str) -> bool:
        key = ("native", self.project.name, one, other)
        return self.inquiry.sources.once(
            key, lambda: native_changes(self.repository, self.project, one, other)
        )

    def inside(self, pinned: Project, outer: Source) -> "Scope":
        return Scope(self.inquiry, pinned, (outer, *self.held))

    def between(self, before: Wheel, after: Wheel) -> "Scope":
        return replace(self, wheels=(after, before))

    def recipe(self, *sources: Source) -> Recipe:
        request = self.inquiry.request
        needed = [*companions.needed(self.project, self.versions, request.target)]
        for pin in self.project.pins:
            if pin.beside and pin.project in request.pinned:
                needed += companions.needed(request.pinned[pin.project], None, request.target)
        return Recipe(
            sources=(*sources, *self.held),
            companions=tuple(dict.fromkeys(needed)),
            python=request.python,
            kernels=request.project.kernels,
        )

    def overlays(self, commit: str) -> list[Recipe]:
        wheels: Sequence[Wheel | None] = self.wheels
        if not wheels:
            wheels = self.inquiry.sources.once(("wheels", commit), lambda: self._wheels_near(commit))
        return [self.recipe(Overlay(project=self.project, commit=commit, wheel=wheel)) for wheel in wheels]

    def builds(self, commit: str) -> list[Recipe]:
        trusted = commit not in self.inquiry.request.untrusted
        build = Build(project=self.project, commit=commit, trusted=trusted)
        return [self.recipe(build, *self._pinned_beside(build))]

    def _pinned_beside(self, build: Build) -> list[Build]:
        """A wheel doesn't hold the package that it pins. A build command is trusted to see to that itself."""
        request, held = self.inquiry.request, {source.project.name for source in self.held}
        pins = [
            pin for pin in self.project.pins if pin.beside and pin.project in request.pinned.keys() - held
        ]
        return [
            Build(project=request.pinned[pin.project], commit=commit, trusted=build.trusted)
            for pin in (() if self.project.build else pins)
            if (name := pinned_at(self.repository, build.commit, pin))
            if (commit := self.inquiry.sources.commit(request.pinned[pin.project], name))
        ]

    def _wheels_near(self, commit: str) -> list[Wheel | None]:
        """By the history. Where that has no wheels: the base's own, then the version in the tree."""
        sources, project = self.inquiry.sources, self.project
        prebuilt = sources.prebuilt(project)
        beneath = prebuilt.newest(commit) and sources.choose(project, commit).beneath
        if beneath and beneath.wheel.nightly:
            return [beneath.wheel]
        if near := prebuilt.releases_near(commit):
            return [each.wheel for each in near]
        try:
            versions = sources.releases(project)
        except UnableError:
            versions = []
        text = self.repository.read(commit, f"{project.python_tree}/__init__.py") or ""
        claimed = map(Version, re.findall(r"^__version__ = ['\"]([0-9]+(?:\.[0-9]+)+)", text, re.MULTILINE))
        offered = {Version(version): version for version in versions}
        return [None, *(Wheel(project=project, version=offered[each]) for each in claimed if each in offered)]
