"""One step of a bisection: the next probes to make, or the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from oddlane.jobs.bisect import ends
from oddlane.jobs.bisect.evidence import Evidence, Probed, RunsNeededError, Searched
from oddlane.jobs.bisect.levels import Levels
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.bisect.measuring import measured
from oddlane.jobs.bisect.oracle import Oracle
from oddlane.jobs.bisect.request import End, Request
from oddlane.jobs.bisect.result import Change, Note, Result
from oddlane.jobs.bisect.scope import BadEnd, Scope
from oddlane.jobs.bisect.spaces import wheels
from oddlane.jobs.bisect.spaces.commits import Commits
from oddlane.jobs.model import Overlay, Probe, Wheel


@dataclass(frozen=True)
class Wanted:
    probes: tuple[Probe, ...]
    """They may run at once. For a figure, they must run one at a time and in order."""
    so_far: Result | None


def step(request: Request, table: Sequence[Probed], lookups: Lookups, width: int = 1) -> Wanted | Result:
    """Asks for about `width` probes at once. Raises UnableError if the ends can't be listed."""
    first = _step(request, table, lookups, width)
    if isinstance(first, Wanted) or first.changes or not request.falls_back_on_output:
        return first
    # Only now: on a wheel, a commit may print differently while its own build fails outright.
    second = _step(request.model_copy(update={"by": "output"}), table, lookups, width)
    return second if isinstance(second, Wanted) or second.changes or first.verdict == "no-change" else first


def _step(request: Request, table: Sequence[Probed], lookups: Lookups, width: int) -> Wanted | Result:
    evidence = Evidence(request, table, lookups.provider.is_ready, width)
    bisection = _Bisection(Scope(request, lookups, evidence, request.project, request.held))
    try:
        return bisection.run()
    except RunsNeededError as needed:
        known = tuple(change for change in bisection.changes.values() if change.path)
        return Wanted(needed.probes, Result(verdict="range", changes=known) if known else None)


class _Found(NamedTuple):
    result: Result
    oracle: Oracle
    swapped: bool
    """--good is the newer end."""


class _Bisection:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.request = scope.request
        self.changes: dict[int, Change] = {}

    def run(self) -> Result:
        result, oracle, swapped = self._search()
        if (figure := oracle.figure) is None:
            return result
        self.changes = {}  # Nothing is known so far, until it is measured.
        return measured(result, self.request, self.scope.evidence, figure, self._again, swapped=swapped)

    def _again(self, request: Request) -> Result:
        return _Bisection(replace(self.scope, request=request)).run()

    def _search(self) -> _Found:
        request = self.request
        request.check_ends()
        if request.starts_from_wheels:
            line = wheels.between(self.scope, self._wheel(request.good), self._wheel(request.bad))
            return self._result(self._from_wheels(line), swapped=line[0].version != request.good.revision)
        good, bad = self._commit(request.good), self._commit(request.bad)
        self.scope = replace(self.scope, stand_ins={good: request.good.revision, bad: request.bad.revision})
        swapped = self.scope.repository.is_ancestor(bad, good)
        return self._from_commits(*((bad, good) if swapped else (good, bad)), swapped=swapped)

    def _from_wheels(self, line: Sequence[Wheel]) -> Searched:
        find_all, level = self.request.find_all, self.request.good.level
        scope, searched = wheels.search(self.scope, line, None, find_all=find_all)
        self.changes = {
            number: scope.change(searched, flip, level) for number, flip in enumerate(searched.flips)
        }
        for number, flip in enumerate(searched.flips):
            last = flip.after if find_all else len(line) - 1
            levels = self._levels(number, replace(scope, oracle=searched.oracle_for(flip)))
            later = line[flip.after + 1 : last + 1]
            self.changes[number] = levels.from_wheels(self.changes[number], later, searched.samples[last])
        return searched

    def _from_commits(self, before: str, after: str, *, swapped: bool) -> _Found:
        lead = None
        for comparison in ends.comparisons(self.scope, before, after):
            searched = self.scope.evidence.search(comparison.line, None, find_all=self.request.find_all)
            is_final = comparison.is_final(searched)
            if searched.flips:
                self._narrow(comparison.spaces if is_final else [comparison.space], searched, after)
                lead = self._result(searched, swapped=swapped)
                if is_final or lead.result.verdict == "found":
                    return lead
            elif is_final:
                break
        if lead and searched.conclusion.verdict == "unable":
            why = comparison.space.why_no_flip(searched)
            changes = tuple(change.noting(why) for change in lead.result.changes)
            return lead._replace(result=lead.result.model_copy(update={"changes": changes}))
        self.changes = {}
        return self._result(searched, swapped=swapped)

    def _narrow(self, spaces: Sequence[Commits], searched: Searched, last: str) -> None:
        self.changes = {}
        for number, flip in enumerate(searched.flips):
            scope = replace(self.scope, oracle=searched.oracle_for(flip))
            before, after = (searched.line.revisions[at] for at in (flip.before, flip.after))
            change = scope.change(searched, flip, None)
            if isinstance(good := change.before.variant.sources[0], Overlay):
                before = ends.last_good_commit(scope, good, before)
            end = BadEnd(after if self.request.find_all else last, None, scope.held)
            within = [replace(space, scope=scope) for space in spaces]
            self.changes[number] = self._levels(number, scope).from_commits(
                change, before, after, end, within
            )

    def _levels(self, number: int, scope: Scope) -> Levels:
        return Levels(scope, partial(self.changes.__setitem__, number))

    def _wheel(self, end: End) -> Wheel:
        return Wheel(project=self.scope.project, version=end.revision, nightly=end.level == "nightly")

    def _commit(self, end: End) -> str:
        return end.revision if end.level == "commit" else wheels.place(self.scope, self._wheel(end)).commit

    def _result(self, searched: Searched, *, swapped: bool) -> _Found:
        conclusion, changes, notes = searched.conclusion, tuple(self.changes.values()), []
        if self.request.by == "output" and any(
            end.passes and end.example.printed is None for end in searched.ends
        ):
            notes.append(Note(kind="long-output"))
        if changes and not (searched.oracle.output or searched.oracle.figure):
            good, bad = searched.ends[::-1] if swapped else searched.ends
            if good.failures / good.runs > bad.failures / bad.runs:
                notes += [Note(kind="good-fails"), *[Note(kind="swapped")] * swapped]
        if conclusion.reason:
            notes.append(
                self.scope.evidence.spent if conclusion.reason == "budget" else Note(kind=conclusion.reason)
            )
        if conclusion.longest_gap is not None:
            notes.append(Note(kind="unseen", detail=str(conclusion.longest_gap)))
        notes += [Note(kind="index-down", detail=each) for each in self.scope.lookups.index.outages.values()]
        verdict = conclusion.verdict
        if changes:
            verdict = "range" if any(change.candidates for change in changes) else "found"
        result = Result(verdict=verdict, changes=changes, ends=searched.ends, notes=tuple(notes))
        return _Found(result, searched.oracle, swapped)
