"""Measures each change of a figure by running its two sides in turns.

The search compares runs that were made minutes apart, so a machine that drifts can mislead it. Runs made in
pairs share the drift. A change is reported only if they confirm it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from oddlane.jobs.bisect.evidence import Evidence
from oddlane.jobs.bisect.figures import Figure, Threshold
from oddlane.jobs.bisect.request import End, Request
from oddlane.jobs.bisect.result import Change, Measurement, Note, Result, Sample
from oddlane.jobs.model import Wheel

PAIRS = 20
OUTLIERS = 2
"""Without so many of the lowest and highest differences, the rest span the median with 99.96% confidence."""
LEAST_SHARE = 0.2
"""Of the difference between the ends. A smaller step is real, but not the one that was asked about."""


def measured(
    result: Result,
    request: Request,
    evidence: Evidence,
    figure: Figure,
    search: Callable[[Request], Result],
    *,
    swapped: bool,
) -> Result:
    """`search` finds the further steps, where the first is not the whole difference between the ends."""
    if (threshold := figure.threshold) is None:
        if result.verdict != "no-change" or not all(figure.ends):
            return result
        levels = " and ".join(figure.shown(median(end)) for end in figure.ends)
        return result.model_copy(update={"notes": (Note(kind="same-figure", detail=levels), *result.notes)})
    measuring = _Measuring(request, evidence, figure, threshold, swapped)
    result = measuring.confirmed(result)
    return result if request.find_all or len(result.changes) != 1 else measuring.completed(result, search)


@dataclass(frozen=True)
class _Measuring:
    request: Request
    evidence: Evidence
    figure: Figure
    threshold: Threshold
    swapped: bool

    @property
    def whole(self) -> float:
        return self.threshold.new - self.threshold.old

    def confirmed(self, result: Result) -> Result:
        # Of a figure with no known unit, only the user knows which way is worse: towards --bad.
        higher_is_worse = self.figure.is_a_cost or (self.whole > 0) != self.swapped
        changes, notes = [], list(result.notes)
        for change in result.changes:
            expected = self.whole * (1 if change.failing is change.after else -1)
            found = self._measure(change.before, change.after, expected)
            if isinstance(found, Note):
                notes.append(found)
            else:
                direction = "regressed" if (found.difference > 0) == higher_is_worse else "fixed"
                changes.append(change.model_copy(update={"measurement": found, "direction": direction}))
        verdict = "unable" if result.changes and not changes else result.verdict
        return result.model_copy(
            update={"verdict": verdict, "changes": tuple(changes), "notes": tuple(notes)}
        )

    def completed(self, result: Result, search: Callable[[Request], Result]) -> Result:
        """Searches again before the change and after it, wherever the figure takes another step."""
        (change,), (older, newer) = result.changes, result.ends
        if change.measurement is None or change.measurement.difference / self.whole > 1 - LEAST_SHARE:
            return result
        found: list[tuple[Change, ...]] = [(), ()]
        notes = list(result.notes)
        for later, pair in enumerate(((older, change.before), (change.after, newer))):
            if pair[0].variant == pair[1].variant or isinstance(self._measure(*pair, self.whole), Note):
                continue
            if end := self._end_at(change, change.after if later else change.before):
                moved = "good" if bool(later) != self.swapped else "bad"
                request = self.request.model_copy(update={moved: end})
                found[later] = search(request).changes if request.good != request.bad else ()
            if not found[later]:
                notes.append(
                    Note(kind="another-step", detail=" and ".join(each.revision[:10] for each in pair))
                )
        changes = (*found[0], change, *found[1])
        verdict = "range" if any(each.candidates for each in changes) else "found"
        return result.model_copy(update={"verdict": verdict, "changes": changes, "notes": tuple(notes)})

    def _end_at(self, change: Change, side: Sample) -> End | None:
        """One side of a change, as an end for another search."""
        request, source = self.request, side.variant.sources[0]
        if source.project.name != request.project.name:
            return None
        if change.culprit:
            return End(level="commit", revision=side.revision)
        is_like_the_ends = isinstance(source, Wheel) and source.nightly == (request.good.level == "nightly")
        if request.starts_from_wheels and is_like_the_ends:
            return End(level=request.good.level, revision=source.revision)
        return None

    def _measure(self, one: Sample, other: Sample, expected: float) -> Measurement | Note:
        figure = self.figure
        if figure.is_exact:
            before, after = (each.example.figures[figure.name] for each in (one, other))
            step = after - before
            return (
                self._measurement([(before, after)], step, step)
                if step / expected > 0
                else Note(kind="noise")
            )
        runs = self.evidence.in_turns(one.variant, other.variant, PAIRS)
        if runs is None:
            return Note(kind="budget", detail=self.evidence.spent.detail.replace("builds", "runs"))
        values = [(figure.of(before), figure.of(after)) for before, after in runs]
        pairs = [(before, after) for before, after in values if before is not None and after is not None]
        if len(pairs) < PAIRS:
            return Note(kind="untestable", detail=f"Some runs gave no {figure.name}.")
        differences = sorted(after - before for before, after in pairs)
        low, high = differences[OUTLIERS], differences[-1 - OUTLIERS]
        if low <= 0 <= high or median(differences) / expected < LEAST_SHARE:
            return Note(kind="noise")
        return self._measurement(pairs, low, high)

    def _measurement(self, pairs: list[tuple[float, float]], low: float, high: float) -> Measurement:
        before, after = map(median, zip(*pairs, strict=True))
        return Measurement(
            name=self.figure.name,
            unit=self.figure.unit,
            before=before,
            after=after,
            difference=median(after - before for before, after in pairs),
            interval=(low, high),
        )
