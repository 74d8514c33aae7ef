"""The top of the ladder: searches between the two ends, then takes each change down."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from jobs.bisection import hybrids, wheels
from jobs.bisection.commits import Commits
from jobs.bisection.descent import Descent, commit_of
from jobs.bisection.inquiry import Inquiry, ProbesNeededError, Searched
from jobs.bisection.records import Record, Wanted
from jobs.bisection.request import End, Request
from jobs.bisection.result import SHOWN_CANDIDATES, Change, Note, Result, Step
from jobs.bisection.scope import Scope
from jobs.bisection.sources import Sources
from jobs.environments.choice import Choice
from jobs.environments.recipe import Wheel
from jobs.search import Flip


def next_step(
    request: Request, records: Sequence[Record], sources: Sources, width: int = 1
) -> Wanted | Result:
    """Up to `width` probes to make next, or the answer. Raises UnableError if the ends can't be listed."""
    ladder = _Ladder(Scope(Inquiry(request, records, sources, width), request.project, request.held))
    try:
        return ladder.climb()
    except ProbesNeededError as needed:
        so_far = Result(verdict="range", changes=ladder.changes) if ladder.changes else None
        return Wanted(orders=needed.orders, size=needed.size, so_far=so_far)


class _Ladder:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.request = scope.inquiry.request
        self._known: dict[int, Change] = {}

    @property
    def changes(self) -> tuple[Change, ...]:
        return tuple(change for _, change in sorted(self._known.items()))

    def climb(self) -> Result:
        good, bad = self.request.good, self.request.bad
        self.request.check_ends()
        if self.request.starts_from_wheels:
            return self._from_wheels(good, bad)
        before, after = self._commit(good), self._commit(bad)
        if self.scope.repository.is_ancestor(after, before):
            before, after = after, before
        return self._from_prebuilt(before, after) or self._from_commits(before, after)

    def _from_commits(self, before: str, after: str) -> Result:
        return self._from_overlays(before, after) or self._from_builds(before, after)

    def _from_prebuilt(self, before: str, after: str) -> Result | None:
        """None if the prebuilt wheels between two commits don't show the change."""
        request, stops = self.request, wheels.between_commits(self.scope, before, after)
        exact = {commit: each for commit, each in stops.items() if isinstance(each.source, Wheel)}
        ends_are_exact = before in exact and after in exact
        # An end may not run as an overlay at all.
        for line in (stops, exact):
            if len(line) < 2 or (request.find_all and not ends_are_exact):
                return None
            searched = wheels.search_choices(self.scope, line, find_all=request.find_all)
            if searched.flips:
                result = self._below_prebuilt(line, searched)
                return self._past_a_revert(result, [*exact], after) or result
            if searched.conclusion.verdict != "unable":
                settled = ends_are_exact or (request.seen_on_wheels and before in line and after in line)
                return self._result(searched) if settled else None
        return None

    def _past_a_revert(self, result: Result, wheel_commits: Sequence[str], until: str) -> Result | None:
        """None unless the culprit was reverted before `until`, where the failure then has another cause."""
        repository = self.scope.repository
        culprit = result.changes[0].culprit if result.changes and not self.request.find_all else None
        if culprit is None or culprit.project != self.scope.project.name:
            return None
        if (revert := repository.reverts(culprit.commit, until).get(culprit.commit)) is None:
            return None
        # A native revert shows only in the next wheel.
        later = [each for each in wheel_commits if repository.is_ancestor(revert, each)][:1]
        for start in (each for each in dict.fromkeys([*later, revert]) if each != until):
            self._known.clear()
            again = self._from_prebuilt(start, until) or self._from_overlays(start, until)
            if again and again.changes:
                return again
        left = {"culprit": None, "candidates": (culprit.commit, *repository.between(revert, until))}
        change = result.changes[0].model_copy(update=left).noting(Note(kind="reverted"))
        return Result(verdict="range", changes=(change,), ends=result.ends, notes=result.notes)

    def _below_prebuilt(self, stops: Mapping[str, Choice], searched: Searched) -> Result:
        scope, commits = self.scope, [*stops]
        for number, flip in enumerate(searched.flips):
            before, after = commits[flip.before], commits[flip.after]
            older, newer = stops[before].beneath, stops[after].beneath
            assert older and newer
            if not isinstance(stops[after].source, Wheel):
                return self._from_commits(before, after)
            names = {"before": older.wheel.version, "after": newer.wheel.version}
            step = Step(project=scope.project.name, level="nightly", **names)
            between = [stops[each].source.revision for each in commits[flip.before + 1 : flip.after + 1]]
            self._known[number] = change = scope.inquiry.change(searched, flip, step, between)
            # An overlay says nothing of the native commits since its wheel, so they stay suspects.
            built = scope.repository.merge_base(older.commit, before) if stops[before].uncovered else None
            self._known[number] = self._descent(number, searched, flip).between_wheels(
                scope.between(older.wheel, newer.wheel), change, before, after, built
            )
        return self._result(searched)

    def _from_wheels(self, good: End, bad: End) -> Result:
        versions = wheels.versions_between(self.scope, good.level, good.revision, bad.revision)
        scope, searched = wheels.search(
            self.scope, good.level, versions, None, find_all=self.request.find_all
        )
        for number, flip in enumerate(searched.flips):
            self._known[number] = wheels.change_at(scope, good.level, searched, flip)
        for number, flip in enumerate(searched.flips):
            self._known[number] = self._descent(number, searched, flip).from_wheels(
                scope, self._known[number]
            )
        return self._result(searched)

    def _from_overlays(self, before: str, after: str) -> Result | None:
        """Overlays can show a change. They can't show that there is none, unless nothing native differs."""
        scope, find_all = self.scope, self.request.find_all
        if not scope.can_overlay:
            return None
        only_python = not scope.differs_natively(before, after)
        if find_all and not only_python:
            return None
        overlays = Commits(scope, "overlay")
        searched = overlays.search(before, after, None, find_all=find_all)
        changes = [
            overlays.settle(searched, flip, until=None if find_all else after) for flip in searched.flips
        ]
        conclusive = bool(changes) or only_python or self._were_seen_on_wheels(before, after)
        if searched.conclusion.verdict == "unable" or not (all(changes) and conclusive):
            return None
        for number, (flip, change) in enumerate(zip(searched.flips, filter(None, changes), strict=True)):
            if not hybrids.is_real(scope, change, searched.hunt(flip), before):
                lead = change.model_copy(update={"culprit": None}).stopped(Note(kind="only-overlaid"))
                change = hybrids.apart_from_native_changes(scope, change) or lead
            self._known[number] = change
            if change.candidates and not self._narrow_by_builds(number, searched, flip):
                self._known.clear()
                return None
        return self._result(searched)

    def _were_seen_on_wheels(self, *ends: str) -> bool:
        sources, project = self.scope.inquiry.sources, self.scope.project
        return self.request.seen_on_wheels and all(sources.choose(project, end).beneath for end in ends)

    def _narrow_by_builds(self, number: int, searched: Searched, flip: Flip) -> bool:
        """False if builds show that the change is not where overlays put it."""
        builds, step, hunt = Commits(self.scope, "build"), self._known[number].path[-1], searched.hunt(flip)
        if built := builds.narrow(step.before, step.after, hunt):
            self._known[number] = self._descent(number, searched, flip).through_pins(self.scope, built)
            return True
        return builds.search(step.before, step.after, hunt).conclusion.verdict not in ("no-change", "flaky")

    def _from_builds(self, before: str, after: str) -> Result:
        builds, find_all = Commits(self.scope, "build"), self.request.find_all
        searched = builds.search(before, after, None, find_all=find_all)
        for number, flip in enumerate(searched.flips):
            if change := builds.settle(searched, flip, until=None if find_all else after):
                self._known[number] = self._descent(number, searched, flip).through_pins(self.scope, change)
            else:
                self._known[number] = self._diverged(searched, flip)
        return self._result(searched)

    def _diverged(self, searched: Searched, flip: Flip) -> Change:
        """The ends differ, but the commit where they parted gives no answer."""
        before, after = (searched.line.revisions[at] for at in (flip.before, flip.after))
        step = Step(project=self.scope.project.name, level="commit", before=before, after=after)
        repository = self.scope.repository
        candidates = (*repository.between(after, before), *repository.between(before, after))
        change = self.scope.inquiry.change(searched, flip, step, ())
        note = Note(kind="untestable", detail="The commit where the two ends parted can't be tested.")
        return change.model_copy(update={"candidates": candidates}).noting(note)

    def _commit(self, end: End) -> str:
        if end.level == "commit":
            return end.revision
        wheel = Wheel(project=self.scope.project, version=end.revision, nightly=end.level == "nightly")
        return commit_of(self.scope, wheel)

    def _descent(self, number: int, searched: Searched, flip: Flip) -> Descent:
        tell: Callable[[Change], None] = partial(self._known.__setitem__, number)
        return Descent(searched.hunt(flip), tell)

    def _result(self, searched: Searched) -> Result:
        conclusion = searched.conclusion
        notes = [Note(kind=conclusion.reason)] if conclusion.reason else []
        if conclusion.longest_gap is not None:
            notes.append(Note(kind="unseen", detail=str(conclusion.longest_gap)))
        notes += [
            Note(kind="index-down", detail=each) for each in self.scope.inquiry.sources.index.outages.values()
        ]
        verdict = conclusion.verdict
        if self.changes:
            verdict = "range" if any(change.candidates for change in self.changes) else "found"
        changes = tuple(self._with_subjects(self._noting_a_cut(change)) for change in self.changes)
        return Result(verdict=verdict, changes=changes, ends=searched.ends, notes=tuple(notes))

    def _noting_a_cut(self, change: Change) -> Change:
        step = change.path[-1]
        if not change.candidates or (step.project, step.level) != (self.scope.project.name, "commit"):
            return change
        whole = self.scope.repository.cut_off().isdisjoint(change.candidates)
        return change if whole else change.noting(Note(kind="shallow"))

    def _with_subjects(self, change: Change) -> Change:
        step = change.path[-1]
        project = self.request.pinned.get(step.project, self.request.project)
        # A lone candidate may be a pinned commit of a history that is out of reach.
        if step.level != "commit" or not 1 < len(change.candidates) <= SHOWN_CANDIDATES:
            return change
        history = self.scope.inquiry.sources.repository(project)
        subjects = {commit: history.commit(commit).subject for commit in change.candidates}
        return change.model_copy(update={"subjects": subjects})
