"""Proposes a commit, or a range of commits, along a git history with its branches and merges."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from oddlane.jobs.bisect.evidence import Line, Searched
from oddlane.jobs.bisect.oracle import Side
from oddlane.jobs.bisect.result import Method, Note
from oddlane.jobs.bisect.scope import BadEnd, Scope
from oddlane.jobs.history.diffs import later_edits
from oddlane.jobs.model import Diff, Variant

STEPS_BACK = (1, 4, 16, 64, 256, 1024, 4096)

Undone = tuple[Diff, ...]
"""Suspects that are taken out of every commit that has them, the newest first."""
Way = Callable[[str, Undone], Variant]
"""One way to run any commit: on one wheel, or by one kind of build."""


@dataclass(frozen=True)
class Suspect:
    before: str
    after: str
    undone: Undone = ()
    """What was taken out while it was found."""
    obstacles: tuple[Note, ...] = ()
    """Why it is a range. With none, `after` is one commit and `before` is its parent."""
    merge: str | None = None
    """The merge that brought it in, which may be the only commit to name its pull request."""

    @property
    def undo(self) -> Diff:
        return Diff(start=self.after, end=self.before)


def undo_all(suspects: Sequence[Suspect]) -> Undone:
    return tuple(suspect.undo for suspect in reversed(suspects))


@dataclass(frozen=True)
class Commits(ABC):
    scope: Scope
    method: ClassVar[Method]

    @abstractmethod
    def ways(self, commit: str) -> Sequence[Way]:
        """Lists the ways to run a commit, the likeliest to work first."""

    @abstractmethod
    def line(self, commits: Sequence[str], undone: Undone = ()) -> Line: ...

    @abstractmethod
    def why_no_flip(self, searched: Searched) -> Note: ...

    def propose(self, before: str, after: str, undone: Undone = ()) -> Suspect | Note:
        """The last flip on the way to `after`, or why there is none."""
        scope, fork = self.scope, self.scope.repository.merge_base(before, after)
        if fork is None or before == after:
            return Note(kind="no-history", detail="No line of commits joins the two.")
        if fork == after:
            return self._before_the_fork(fork, before, after, undone)
        chain = scope.repository.line(fork, after)
        searched = scope.evidence.search(self.line(chain, undone), scope.oracle)
        if not searched.flips:
            older = fork != before and self.side(fork, undone) == "new"
            return self._before_the_fork(fork, before, after, undone) if older else self.why_no_flip(searched)
        flip = searched.flips[-1]
        suspect = Suspect(chain[flip.before], chain[flip.after], undone, (*scope.obstacles(searched, flip),))
        return suspect if suspect.obstacles else self._inside_a_merge(suspect)

    def ways_after(self, suspect: Suspect, commit: str) -> Sequence[Way]:
        """The same ways, ordered by what the suspect's own runs have shown."""
        return self.ways(commit)

    def bad_ends(self, end: BadEnd, undone: Undone) -> list[Variant]:
        """The ways to run the bad end with some commits undone."""
        return [self.scope.under(way(end.commit, undone), end.held) for way in self.ways(end.commit)]

    def patches_the_wheel_of(self, end: BadEnd) -> bool:
        """Whether `bad_ends` runs the end's real wheel, which may work where `ways` do not."""
        return False

    def side(self, commit: str, undone: Undone = ()) -> Side:
        for way in self.ways(commit):
            (side,) = self.scope.evidence.sides([way(commit, undone)], self.scope.oracle)
            if side != "skip":
                return side
        return "skip"

    def diffs_in(self, commit: str, undone: Undone) -> Undone:
        return tuple(diff for diff in undone if self.scope.repository.is_ancestor(diff.start, commit))

    def later_edits(self, suspect: Suspect, end: str, *, whole_files: bool = False) -> list[Diff]:
        """The commits up to `end` that edit the suspect's lines, or any line of its files."""
        scope, diff = self.scope, Diff(start=suspect.before, end=suspect.after)
        return scope.lookups.once(later_edits, scope.repository, diff, end, self.pathspecs, whole_files)

    @property
    def pathspecs(self) -> tuple[str, ...]:
        """The files that this way of running a commit takes from it. Empty means all."""
        return ()

    def other_parents(self, suspect: Suspect) -> list[str]:
        repository = self.scope.repository
        parents = () if suspect.obstacles else repository.commit(suspect.after).parents
        return [parent for parent in parents if not repository.is_ancestor(parent, suspect.before)]

    def _inside_a_merge(self, suspect: Suspect) -> Suspect:
        """Searches a merge's other branches. The merge stays the suspect only if they are all good."""
        for parent in self.other_parents(suspect):
            side = self.side(parent, suspect.undone)
            fork = self.scope.repository.merge_base(suspect.before, parent)
            inside = self.propose(fork, parent, suspect.undone) if fork and side == "new" else None
            if isinstance(inside, Suspect):
                return replace(inside, merge=inside.merge or suspect.after)
            if side != "old":
                return replace(suspect, obstacles=(Note(kind="merged-branch"),))
        return suspect

    def _before_the_fork(self, fork: str, before: str, after: str, undone: Undone) -> Suspect | Note:
        """Searches before the merge base, where `before` passes only because of a fix on its own branch."""
        scope = self.scope
        ancestors = scope.repository.first_parents(fork, STEPS_BACK[-1] + 1)
        for commit in dict.fromkeys(ancestors[min(steps, len(ancestors) - 1)] for steps in STEPS_BACK):
            if self.side(commit, undone) == "old":
                return self.propose(commit, after, undone)
        # No older commit is good, but the newer branch may have been fixed and broken again.
        if fork != after:
            chain = scope.repository.line(fork, after)
            swept = scope.evidence.search(self.line(chain, undone), scope.oracle, find_all=True)
            if swept.flips:
                return self.propose(chain[swept.flips[-1].before], after, undone)
            if swept.conclusion.reason == "budget":
                return scope.evidence.spent
        return Note(kind="older-branch", detail=f"See git log {fork[:10]}..{before[:10]}.")
