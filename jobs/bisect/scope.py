"""One project under test, with all other packages at fixed versions."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from oddlane.jobs.bisect.evidence import Evidence, Searched
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.bisect.oracle import NEW_LEVEL, NEW_OUTPUT, RISE, Oracle
from oddlane.jobs.bisect.request import Level, Request
from oddlane.jobs.bisect.result import Change, NamedCommit, Note, Step
from oddlane.jobs.environments import companions
from oddlane.jobs.history.pull_requests import pull_request_of
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Source, Variant, Wheel
from oddlane.jobs.projects import Project
from oddlane.jobs.search import Flip

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class BadEnd:
    """This project's revision at the newer of the user's two ends. A suspect is undone there."""

    commit: str
    wheel: Wheel | None
    held: tuple[Source, ...]


@dataclass(frozen=True)
class Scope:
    request: Request
    lookups: Lookups
    evidence: Evidence
    project: Project
    held: tuple[Source, ...]
    oracle: Oracle = field(default_factory=Oracle)
    versions: tuple[str, ...] | None = None
    """The releases searched. All variants get all their companions, so that none can cause a change."""
    newer_caller: tuple[Source, ...] | None = None
    """In a pinned project: what takes the place of `held` once the pin has moved."""
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    """Maps the commits that stand for wheels to the versions by which a report names them."""

    @property
    def repository(self) -> Repository:
        return self.lookups.repository(self.project)

    @property
    def can_overlay(self) -> bool:
        return self.project.can_overlay and not self.request.in_checkout

    def ask(self, question: Callable[..., Answer], *arguments: Hashable) -> Answer:
        """Calls a function of the history and the project, once for each set of arguments."""
        return self.lookups.once(question, self.repository, self.project, *arguments)

    def inside(self, pinned: Project, older: Source, newer: Source) -> "Scope":
        """The scope of a project whose pin moved between two revisions of this one."""
        held = {"held": (older, *self.held), "newer_caller": (newer, *self.held)}
        return replace(self, project=pinned, versions=None, **held)  # type: ignore[arg-type]

    def variant(self, *sources: Source) -> Variant:
        request = self.request
        needed = [*self.lookups.once(companions.needed, self.project, self.versions, request.target)]
        for pin in self.project.pins:
            if pin.beside and pin.project in request.pinned:
                needed += companions.needed(request.pinned[pin.project], None, request.target)
        return Variant(
            sources=(*sources, *self.held),
            companions=tuple(dict.fromkeys(needed)),
            python=request.python,
            kernels=request.project.kernels,
        )

    def under(self, variant: Variant, held: tuple[Source, ...]) -> Variant:
        """The same revision of this project, with other packages held beside it."""
        own = variant.sources[: len(variant.sources) - len(self.held)]
        return variant.model_copy(update={"sources": (*own, *held)})

    def step(self, level: Level, before: str, after: str) -> Step:
        versions = {
            each: self.stand_ins[each] for each in (before, after) if self.stand_ins.get(each, each) != each
        }
        return Step(project=self.project.name, level=level, before=before, after=after, versions=versions)

    def change(self, searched: Searched, flip: Flip, level: Level | None) -> Change:
        """Converts a flip to a change. With no level, its path is left to a finer search."""
        revisions = searched.line.revisions
        drifted = self.request.habit or flip.signature in (RISE, NEW_OUTPUT, NEW_LEVEL)
        return Change(
            direction="drifted" if drifted else flip.direction,
            target=self.request.target,
            confidence=flip.confidence,
            path=(self.step(level, revisions[flip.before], revisions[flip.after]),) if level else (),
            before=searched.samples[flip.before],
            after=searched.samples[flip.after],
            candidates=tuple(revisions[flip.before + 1 : flip.after + 1]) if level and flip.reason else (),
            notes=tuple(self.obstacles(searched, flip)) if level else (),
        )

    def obstacles(self, searched: Searched, flip: Flip) -> Sequence[Note]:
        """Why a flip is wider than one revision: what stood in the way, and the budget if that is spent."""
        if flip.reason is None:
            return ()
        inside = (sample for at, sample in searched.samples.items() if flip.before < at < flip.after)
        silent = [sample.variant for sample in inside if not sample.passes and not sample.failures]
        notes = [self.evidence.obstacle(silent, searched.oracle_for(flip))]
        return [*dict.fromkeys([*notes, *[self.evidence.spent] * (flip.reason == "budget")])]

    def named(self, commit: str) -> NamedCommit:
        found = self.repository.commit(commit)
        return NamedCommit(
            commit=commit, subject=found.subject, pull_request=pull_request_of(self.project, found)
        )
