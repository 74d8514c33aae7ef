"""The four rules that a suspect must meet. Nothing else makes a `Culprit`.

1. It flips: two variants that differ only by the suspect behave like the older and the newer end.
2. It is the same failure as at the ends. The oracle counts no other.
3. It holds in both contexts: on both wheels if it was not built, and under both callers if it is pinned.
4. It is still the cause: the bad end fails with it and passes without it, and no commit since is good.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from oddlane.jobs.bisect.oracle import Side, values_of
from oddlane.jobs.bisect.result import Check, CheckKind, Culprit, Note, Sample
from oddlane.jobs.bisect.scope import BadEnd
from oddlane.jobs.bisect.spaces.builds import Builds
from oddlane.jobs.bisect.spaces.commits import Commits, Suspect, Undone, Way, undo_all
from oddlane.jobs.bisect.spaces.overlays import Overlays
from oddlane.jobs.bisect.spaces.wheels import PlacedWheel
from oddlane.jobs.environments.native import only_python, touches_native, uses_new_names
from oddlane.jobs.model import Diff, Patch, Variant

MOST_LATER_EDITS = 12
MOST_LATER_WHEELS = 32
FLIP: tuple[Side, Side] = ("old", "new")
Pair = tuple[Variant, Variant]


@dataclass(frozen=True)
class Confirmed:
    suspect: Suspect
    sides: tuple[Sample, Sample]
    culprit: Culprit | None
    """None for a range, which is then known to hold the cause."""


@dataclass(frozen=True)
class Refuted:
    """The suspect is not why the bad end fails. The cause lies after `start`, and no later than `end`."""

    start: str
    end: str
    hides_another: bool
    """The bad end fails without it too, so the search must go on with the suspect undone."""
    sides: tuple[Sample, Sample] | None


@dataclass(frozen=True)
class Unverified:
    reasons: tuple[Note, ...]
    contradicted: bool = False
    """An exact run did not repeat its flip, so it is not even a likely commit."""
    sides: tuple[Sample, Sample] | None = None
    """The runs on both sides of its flip, if the first three rules hold."""


class _RejectedError(Exception):
    def __init__(self, verdict: Refuted | Unverified) -> None:
        self.verdict = verdict


def verify(
    space: Commits, suspect: Suspect, end: BadEnd, faults: Sequence[Suspect] = (), *, patched: bool = False
) -> Confirmed | Refuted | Unverified:
    """Applies the four rules. `faults` lists the suspect with other faults, which rule 4 undoes as well."""
    without = undo_all(faults or [suspect])
    others = tuple(diff for diff in without if diff != suspect.undo)
    verification = _Verification(space, suspect, end, without, others, patched)
    try:
        return verification.run()
    except _RejectedError as rejected:
        return rejected.verdict


def side_of_the_bad_end(space: Commits, end: BadEnd, undone: Undone) -> Side:
    sides = (
        space.scope.evidence.sides([each], space.scope.oracle)[0] for each in space.bad_ends(end, undone)
    )
    return next((side for side in sides if side != "skip"), "skip")


def _rewound(edits: Sequence[Diff]) -> Undone:
    """Takes out some later edits, which are oldest first."""
    return tuple(Diff(start=edit.end, end=edit.start) for edit in reversed(edits))


@dataclass
class _Verification:
    space: Commits
    suspect: Suspect
    end: BadEnd
    without: Undone
    others: Undone
    patched: bool
    checks: list[Check] = field(default_factory=list)
    sides: tuple[Sample, Sample] | None = None

    def __post_init__(self) -> None:
        self.scope, self.evidence = self.space.scope, self.space.scope.evidence

    def run(self) -> Confirmed:
        scope, suspect = self.scope, self.suspect
        pair = self._flips_when_built() if isinstance(self.space, Builds) else self._flips_on_wheels()
        self._flips_under_the_newer_caller(pair)
        if earlier := self.space.diffs_in(suspect.before, suspect.undone):
            self.checks.append(Check(kind="earlier-undone", on=tuple(each.start for each in earlier)))
        before, after = (
            self.evidence.sample(variant, scope.oracle, revision=commit)
            for variant, commit in zip(pair, (suspect.before, suspect.after), strict=True)
        )
        self.sides = before, after
        self._is_still_the_cause()
        if suspect.obstacles:
            return Confirmed(suspect, self.sides, None)
        named = scope.named(suspect.after)
        if named.pull_request is None and suspect.merge:
            named = named.model_copy(update={"pull_request": scope.named(suspect.merge).pull_request})
        patched = any(isinstance(variant.sources[0], Patch) for variant in pair)
        method = "patch" if patched else self.space.method
        culprit = Culprit(**dict(named), project=scope.project.name, evidence=method, checks=(*self.checks,))
        return Confirmed(suspect, self.sides, culprit)

    # Rules 1 to 3

    def _flips_when_built(self) -> Pair:
        assert isinstance(self.space, Builds)
        suspect = self.suspect
        commits = [suspect.before, suspect.after, *self.space.other_parents(suspect)]
        prebuilt = not suspect.undone and all(commit in self.space.wheels for commit in commits)
        self.space = self.space.clean if not prebuilt else self.space
        variants = [self.space.variant(commit, suspect.undone) for commit in commits]
        sides = self._sides(variants)
        if any(side not in ("skip", "new" if at == 1 else "old") for at, side in enumerate(sides)):
            raise _RejectedError(Unverified((), contradicted=True))
        if "skip" in sides:
            raise self._unverified(self.evidence.obstacle(variants, self.scope.oracle))
        self.checks.append(Check(kind="flip"))
        return variants[0], variants[1]

    def _flips_on_wheels(self) -> Pair:
        """Checks the flip on the nearby wheels. One is seldom enough, since its native code may not fit."""
        assert isinstance(self.space, Overlays)
        space, suspect, scope = self.space, self.suspect, self.scope
        commits = suspect.before, suspect.after
        flips: dict[PlacedWheel, Pair] = {}
        for wheel in space.near(suspect.after):
            if pair := self._flip_on(space, wheel):
                flips[wheel] = pair
                self.checks.append(Check(kind="other-context" if self.checks else "flip", on=_name(wheel)))
                fits = not self.patched and all(space.fits(wheel, commit) for commit in commits)
                if fits:
                    return pair
        older = next((wheel for wheel in flips if not space.holds(wheel, suspect.after)), None)
        if older and not (
            scope.ask(touches_native, *commits) or scope.ask(uses_new_names, older.commit, *commits)
        ):
            pair = next(iter(flips.values()))
            if len(flips) > 1:
                return pair
            if scope.ask(only_python, *commits) and (
                self._a_release_agrees(space, pair) or self._one_wheel_is_enough(older, pair)
            ):
                return pair
        raise self._unverified(Note(kind="only-overlaid"))

    def _flip_on(self, space: Overlays, wheel: PlacedWheel) -> Pair | None:
        suspect, undone = self.suspect, self.suspect.undone
        if not self.patched:
            pair = space.overlay(wheel, suspect.before, undone), space.overlay(wheel, suspect.after, undone)
            if (sides := self._sides(pair)) == FLIP:
                return pair
            if "skip" not in sides:
                doubt = Note(kind="doubted", detail=suspect.after[:10])
                raise _RejectedError(Unverified((doubt,), contradicted=True))
        if wheel.wheel is None:
            return None
        if space.holds(wheel, suspect.after):
            pair = space.patched(wheel, undone, suspect.undo), space.patched(wheel, undone)
        else:
            applied = Diff(start=suspect.before, end=suspect.after)
            pair = space.patched(wheel, undone), space.patched(wheel, undone, applied)
        return pair if self._sides(pair) == FLIP else None

    def _a_release_agrees(self, space: Overlays, pair: Pair) -> bool:
        """Whether a real wheel, on the failing side of the suspect, fails with the same values."""
        regressed = self.scope.oracle.direction == "regressed"
        for wheel in space.near(self.suspect.after):
            if wheel.wheel and space.holds(wheel, self.suspect.after) == regressed:
                real = space.patched(wheel, ())
                if self._sides([real]) == (FLIP[regressed],) and self._same_values(real, pair[regressed]):
                    self.checks.append(Check(kind="release-agrees", on=_name(wheel)))
                    return True
        return False

    def _one_wheel_is_enough(self, wheel: PlacedWheel, pair: Pair) -> bool:
        """Whether one wheel will do: a watched branch has no newer one, and the test's own assertion failed.

        Python that doesn't fit a wheel's native code raises an error, and seldom gives a wrong value.
        """
        oracle = self.scope.oracle
        failing = self.evidence.sample(pair[oracle.direction == "regressed"], oracle).example
        if not (self.scope.request.seen_on_wheels and oracle.count(failing).own_assertion):
            return False
        self.checks.append(Check(kind="one-wheel", on=_name(wheel)))
        return True

    def _flips_under_the_newer_caller(self, pair: Pair) -> None:
        """Repeats the flip under the newer caller, since a pinned commit may break only outdated callers."""
        scope = self.scope
        if scope.newer_caller is not None:
            moved = [scope.under(variant, scope.newer_caller) for variant in pair]
            if self._sides(moved) != FLIP:
                raise _RejectedError(Unverified((), contradicted=True))
            self.checks.append(Check(kind="other-context", on=(scope.newer_caller[0].revision,)))

    # Rule 4

    def _is_still_the_cause(self) -> None:
        repository, suspect, end = self.scope.repository, self.suspect, self.end
        if not repository.is_ancestor(suspect.after, end.commit):
            raise self._refuted(suspect.before)
        self._no_tested_commit_is_good()
        edits = self._later_edits()
        if not edits and self._every_later_wheel_fails_alike():
            return
        at_the_end = undone = self._undo(self._at_the_bad_end(), end.commit, "undo")
        if not at_the_end:
            # Later commits rewrite its lines or depend on them, so undo it just before the first of those.
            edits = edits or self._later_edits(whole_files=True)
            undone = bool(edits) and self._undo_earlier(edits)
        if len(edits) > MOST_LATER_EDITS:
            raise self._unverified(Note(kind="many-edits", detail=f"{len(edits):,}"))
        if at_the_end:
            self._no_later_edit_fixed_it(edits)
        self._later_edits_change_nothing(edits)
        if not undone:
            tried = [variant for pair in self._at_the_bad_end() for variant in pair]
            raise self._unverified(Note(kind="no-undo"), self.evidence.obstacle(tried, self.scope.oracle))
        if self.others:
            self.checks.append(Check(kind="other-faults", on=tuple(each.start for each in self.others)))

    def _later_edits(self, *, whole_files: bool = False) -> list[Diff]:
        edits = self.space.later_edits(self.suspect, self.end.commit, whole_files=whole_files)
        return [edit for edit in edits if all(edit.end != other.start for other in self.others)]

    def _no_later_edit_fixed_it(self, edits: Sequence[Diff]) -> None:
        """Runs the bad end with the suspect's lines as each later edit left them.

        One edit may have fixed the fault and the next made it again, while another fault hid that.
        """
        for at in reversed(range(1, len(edits))):
            if side_of_the_bad_end(self.space, self.end, (*self.others, *_rewound(edits[at:]))) == "old":
                raise self._refuted(edits[at].start)

    def _ways(self, commit: str, edits: Sequence[Diff]) -> list[Way]:
        """The ways to run a commit among the later edits. The last is the bad end without the edits since."""

        def from_the_bad_end(commit: str, undone: Undone) -> Variant:
            since = [edit for edit in edits if not self.scope.repository.is_ancestor(edit.end, commit)]
            return self.space.bad_ends(self.end, (*_rewound(since), *undone))[0]

        ways = [*self.space.ways_after(self.suspect, commit)]
        return [*ways, from_the_bad_end] if self.space.patches_the_wheel_of(self.end) else ways

    def _undo_earlier(self, edits: Sequence[Diff]) -> bool:
        """Undoes the suspect at an earlier commit. That counts only if it fails with the bad end's values."""
        commit = edits[0].start
        pairs = [(way(commit, self.without), way(commit, self.others)) for way in self._ways(commit, edits)]
        if not self._undo(pairs, commit, "undo-earlier"):
            return False
        with_it = [pair[1] for pair in (*pairs, *self._at_the_bad_end()) if pair[1] in self.evidence.tested]
        return self._same_values(*with_it)

    def _every_later_wheel_fails_alike(self) -> bool:
        """Where each commit has its own wheel, running them all saves the build that an undo would take."""
        space, suspect = self.space, self.suspect
        later = self.scope.repository.descendants(suspect.after, self.end.commit)
        if not (isinstance(space, Builds) and 0 < len(later) <= MOST_LATER_WHEELS) or self.others:
            return False
        if not all(commit in space.wheels for commit in (suspect.after, *later)):
            return False
        variants = [space.variant(commit) for commit in (suspect.after, *later)]
        sides = self._sides(variants)
        self._no_tested_commit_is_good()
        if set(sides) != {"new"} or not self._same_values(*variants):
            return False
        self.checks.append(Check(kind="later-wheels", on=(self.end.commit,)))
        return True

    def _at_the_bad_end(self) -> list[Pair]:
        """The ways to run the bad end without the suspect and with it."""
        if self.suspect.after == self.end.commit and self.others == self.suspect.undone and self.sides:
            return [(self.sides[0].variant, self.sides[1].variant)]
        without, with_it = (self.space.bad_ends(self.end, each) for each in (self.without, self.others))
        return [*zip(without, with_it, strict=True)]

    def _undo(self, pairs: Iterable[Pair], commit: str, kind: CheckKind) -> bool:
        """Checks that undoing the suspect removes the failure. Returns False if no pair can tell."""
        for without, with_it in pairs:
            if self._sides([with_it]) == ("new",) and (side := self._sides([without])[0]) != "skip":
                if side == "new":
                    raise _RejectedError(Refuted(self.suspect.before, commit, True, self.sides))
                source = with_it.sources[0]
                self.checks.append(Check(kind=kind, on=(source.revision,)))
                return True
        return False

    def _no_tested_commit_is_good(self) -> None:
        space, repository, suspect = self.space, self.scope.repository, self.suspect
        revisions = {variant.sources[0].revision for variant in self.evidence.tested}
        for commit in filter(revisions.__contains__, repository.descendants(suspect.after, self.end.commit)):
            variants = [way(commit, ()) for way in space.ways(commit)]
            tested = [variant for variant in variants if variant in self.evidence.tested]
            sides = self.evidence.sides(tested, self.scope.oracle, ask=False) if tested else ()
            if "old" in sides and "new" not in sides:
                raise self._refuted(commit)

    def _later_edits_change_nothing(self, edits: Sequence[Diff]) -> None:
        """Checks both sides of each later edit. An undo would hide one that fixed or replaced the fault."""
        unsure = []
        for edit in edits:
            pairs = [
                (way(edit.start, self.others), way(edit.end, self.others))
                for way in self._ways(edit.end, edits)
            ]
            pair = next((pair for pair in pairs if "skip" not in self._sides(pair)), pairs[0])
            for commit, side in zip((edit.end, edit.start), self._sides(pair)[::-1], strict=True):
                if side == "old":
                    raise self._refuted(commit)
            if "skip" in self._sides(pair) or not self._same_values(*pair):
                unsure.append(edit)
        if unsure:
            raise self._unverified(
                Note(kind="later-edits", detail=" ".join(each.end[:10] for each in unsure[:5]))
            )
        if edits:
            self.checks.append(Check(kind="later-edits", on=tuple(each.end for each in edits)))

    def _sides(self, variants: Sequence[Variant]) -> tuple[Side, ...]:
        return self.evidence.sides(variants, self.scope.oracle)

    def _same_values(self, *variants: Variant) -> bool:
        samples = [self.evidence.sample(variant, self.scope.oracle) for variant in variants]
        failures = {values_of(sample.example) for sample in samples if sample.failures}
        return len(failures) <= 1 or any(sample.varies for sample in samples)

    def _refuted(self, good: str) -> _RejectedError:
        return _RejectedError(Refuted(good, self.end.commit, False, self.sides))

    def _unverified(self, *reasons: Note) -> _RejectedError:
        return _RejectedError(Unverified(reasons, sides=self.sides))


def _name(wheel: PlacedWheel) -> tuple[str, ...]:
    return (wheel.wheel.version,) if wheel.wheel else ()
