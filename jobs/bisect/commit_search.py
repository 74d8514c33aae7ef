"""From two commits that differ to a culprit or a range: each space proposes in turn, the cheapest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from oddlane.jobs.bisect import hunks
from oddlane.jobs.bisect.ranking import Clues, rank
from oddlane.jobs.bisect.result import Candidate, Change, Note, Sample
from oddlane.jobs.bisect.scope import BadEnd, Scope
from oddlane.jobs.bisect.spaces import patches
from oddlane.jobs.bisect.spaces.builds import Builds
from oddlane.jobs.bisect.spaces.commits import Commits, Suspect, undo_all
from oddlane.jobs.bisect.spaces.overlays import Overlays
from oddlane.jobs.bisect.verify import Confirmed, Refuted, Unverified, side_of_the_bad_end, verify
from oddlane.jobs.environments.native import native_commits

MOST_SUSPECTS = 12
MOST_PATCHES = 250
MOST_PATCHES_BESIDE_A_LEAD = 20
"""Where overlays point at one commit but can't confirm it, another is seldom the cause."""
MOST_FAULTS_AT_ONCE = 6
NAMED_CANDIDATES = 20


@dataclass
class CommitSearch:
    """Narrows a range of commits. Only exact runs and verified suspects move its edges."""

    scope: Scope
    above: Change
    before: str
    after: str
    end: BadEnd
    tell: Callable[[Change], None]
    """Is called with the range before anything is built."""
    _sides: tuple[Sample, Sample] | None = None
    _verified: bool = False
    """Whether the range is known to hold the cause. If not, any commit up to the bad end may be it."""
    _lead: Suspect | None = None
    _notes: list[Note] = field(default_factory=list)

    def through(self, spaces: Sequence[Commits]) -> Change:
        for space in spaces:
            found = self._on_wheels(space) if isinstance(space, Overlays) else self._by_builds(space)
            if found:
                change = self._change(found.suspect, found.sides)
                return hunks.narrowed(self.scope, change.model_copy(update={"culprit": found.culprit}))
        return self._range()

    def _on_wheels(self, overlays: Overlays) -> Confirmed | None:
        if found := self._search(overlays, self.before, self.after):
            return found
        likely = self._lead if self._lead and self._lead.obstacles else Suspect(self.before, self.after)
        most = MOST_PATCHES_BESIDE_A_LEAD if self._lead and not self._lead.obstacles else MOST_PATCHES
        for suspect in patches.suspects(overlays, likely.before, likely.after, self.above.failing, most):
            verdict = verify(overlays, suspect, self.end, patched=True)
            if isinstance(verdict, Confirmed):
                return verdict
            if isinstance(verdict, Unverified) and verdict.sides:
                self._lead = suspect
                self._notes += verdict.reasons
        if (self._lead is None or self._lead.obstacles) and self.scope.evidence.has_runs_left:
            self._notes.append(Note(kind="no-patch"))
        return None

    def _by_builds(self, builds: Commits) -> Confirmed | None:
        assert isinstance(builds, Builds)
        builds = replace(builds, clues=self._clues)
        self.tell(self._range())
        start = self.before, self.after
        if (lead := self._lead) and isinstance(builds.propose(lead.before, lead.after), Suspect):
            start = lead.before, lead.after
        noted = len(self._notes)
        found = self._search(builds, *start)
        if found is None and builds.takes_shortcuts and Note(kind="builds-differ") in self._notes[noted:]:
            del self._notes[noted:]
            return self._search(builds.clean, self.before, self.after)
        return found

    def _search(self, space: Commits, before: str, after: str) -> Confirmed | None:
        """Goes on past each suspect that is refuted."""
        faults: list[Suspect] = []
        for attempt in range(MOST_SUSPECTS):
            if attempt and before == after:  # The refuted suspect was the last commit.
                return None
            suspect = space.propose(before, after, undo_all(faults))
            if isinstance(suspect, Note):
                self._notes.append(suspect)
                return None
            verdict = verify(space, suspect, self.end)
            self._learn(space, suspect, verdict)
            if isinstance(verdict, Refuted) and verdict.hides_another:
                faults.append(suspect)
                verdict = self._with_others_undone(space, faults) or verdict
            elif isinstance(verdict, Refuted):
                faults = []
            if isinstance(verdict, Confirmed) and verdict.culprit:
                return verdict
            if not isinstance(verdict, Refuted) or len(faults) == MOST_FAULTS_AT_ONCE:
                break
            before, after = verdict.start, verdict.end
        return None

    def _with_others_undone(self, space: Commits, faults: Sequence[Suspect]) -> Confirmed | None:
        """Several faults may each make the bad end fail. Once all are known, this names the oldest."""
        if self._fails_without(space, faults):
            return None
        for suspect in (each for each in faults if not each.obstacles):
            verdict = verify(space, suspect, self.end, faults)
            # Another of them may be no fault, but a fix for this one that was made elsewhere in the code.
            pairs = ((suspect, other) for other in faults if other != suspect)
            rests = ([each for each in faults if each not in pair] for pair in pairs)
            if isinstance(verdict, Confirmed) and all(self._fails_without(space, rest) for rest in rests):
                return verdict
        return None

    def _fails_without(self, space: Commits, faults: Sequence[Suspect]) -> bool:
        return not faults or side_of_the_bad_end(space, self.end, undo_all(faults)) == "new"

    def _learn(self, space: Commits, suspect: Suspect, verdict: Confirmed | Refuted | Unverified) -> None:
        if isinstance(verdict, Unverified) and verdict.contradicted:
            self._notes += verdict.reasons or [Note(kind="builds-differ")]
            self._lead = None if isinstance(space, Builds) else self._lead
            return
        exact = isinstance(space, Builds) and not suspect.undone and not self._verified
        if verdict.sides and (exact or isinstance(verdict, Confirmed)):
            self.before, self.after, self._sides = suspect.before, suspect.after, verdict.sides
            self._verified = isinstance(verdict, Confirmed)
        self._lead = None if isinstance(verdict, Refuted) and not verdict.hides_another else suspect
        if isinstance(space, Builds):
            self._notes += suspect.obstacles
        if isinstance(verdict, Refuted):
            self._notes.append(Note(kind="refuted", detail=suspect.after[:10]))
        elif isinstance(verdict, Unverified) and not (suspect.obstacles and isinstance(space, Overlays)):
            self._notes += verdict.reasons

    def _change(self, suspect: Suspect, sides: tuple[Sample, Sample] | None) -> Change:
        above, step = self.above, self.scope.step("commit", suspect.before, suspect.after)
        before, after = sides or (above.before, above.after)
        confidence = min(above.confidence, 1 - self.scope.evidence.doubt)
        found = {"before": before, "after": after, "confidence": confidence, "candidates": ()}
        return above.model_copy(update={"path": (*above.path, step), **found})

    @property
    def _clues(self) -> Clues:
        return Clues.of(self.scope.request, self.above.failing.example)

    def _range(self) -> Change:
        scope, repository, lead = self.scope, self.scope.repository, self._lead
        why = dict.fromkeys(repository.between(self.before, self.after) or [self.after], "first-failure")
        ranks = scope.ask(rank, tuple(why), self._clues)
        if not self._verified:
            earlier = repository.between(lead.before, lead.after) if lead else ()
            later = repository.between(self.before, self.end.commit)
            why |= {commit: "later" for commit in (*earlier, *later) if commit not in why}
            why |= dict.fromkeys(scope.ask(native_commits, self.after, self.before), "older-branch")
        leads = {lead.after: "lead"} if lead and not lead.obstacles and lead.after in why else {}
        likeliest = dict.fromkeys(sorted(ranks, key=lambda commit: -ranks[commit].weight), "")
        shown = islice(({**leads, **likeliest} | why | leads).items(), NAMED_CANDIDATES)
        notes = [Note(kind="shallow")] * (not repository.cut_off().isdisjoint(why))
        if "older-branch" in why.values():
            notes.append(Note(kind="backport", detail=f"git log {self.after[:10]}..{self.before[:10]}"))
        found = {
            "candidates": tuple(why),
            "until": self.end.commit if "later" in why.values() else None,
            "suspects": tuple(
                Candidate(**dict(scope.named(commit)), why=reason, **dict(ranks.get(commit, ())))
                for commit, reason in shown
            ),
        }
        change = self._change(Suspect(self.before, self.after), self._sides).model_copy(update=found)
        return change.noting(*self._notes, *notes)
