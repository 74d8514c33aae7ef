"""Measures each change of a figure by running its two sides in turns.

The search compares runs that were made minutes apart, so a machine that drifts can mislead it. Runs made in
pairs share the drift. A change is reported only if they confirm it.
"""

from statistics import median

from oddlane.jobs.bisect.evidence import Evidence
from oddlane.jobs.bisect.figures import Figure, Threshold
from oddlane.jobs.bisect.result import Change, Measurement, Note, Result

PAIRS = 20
OUTLIERS = 2
"""Without so many of the lowest and highest differences, the rest span the median with 99.96% confidence."""
LEAST_SHARE = 0.2
"""Of the difference between the ends. A smaller step is real, but not the one that was asked about."""


def measured(
    result: Result, evidence: Evidence, figure: Figure, threshold: Threshold, *, swapped: bool
) -> Result:
    # Of a figure with no known unit, only the user knows which way is worse: towards --bad.
    higher_is_worse = figure.is_a_cost or (threshold.new > threshold.old) != swapped
    changes, notes = [], list(result.notes)
    for change in result.changes:
        found = _measure(change, evidence, figure, threshold)
        if isinstance(found, Note):
            notes.append(found)
        else:
            direction = "regressed" if (found.difference > 0) == higher_is_worse else "fixed"
            changes.append(change.model_copy(update={"measurement": found, "direction": direction}))
    verdict = "unable" if result.changes and not changes else result.verdict
    return result.model_copy(update={"verdict": verdict, "changes": tuple(changes), "notes": tuple(notes)})


def _measure(change: Change, evidence: Evidence, figure: Figure, threshold: Threshold) -> Measurement | Note:
    runs = evidence.in_turns(change.before.variant, change.after.variant, PAIRS)
    if runs is None:
        return Note(kind="budget", detail=evidence.spent.detail.replace("builds", "runs"))
    values = [(figure.of(before), figure.of(after)) for before, after in runs]
    pairs = [(before, after) for before, after in values if before is not None and after is not None]
    if len(pairs) < PAIRS:
        return Note(kind="untestable", detail=f"Some runs gave no {figure.name}.")
    differences = sorted(after - before for before, after in pairs)
    low, middle, high = differences[OUTLIERS], median(differences), differences[-1 - OUTLIERS]
    expected = (threshold.new - threshold.old) * (1 if change.failing is change.after else -1)
    if low <= 0 <= high or middle / expected < LEAST_SHARE:
        return Note(kind="noise")
    before, after = map(median, zip(*pairs, strict=True))
    return Measurement(
        name=figure.name,
        unit=figure.unit,
        before=before,
        after=after,
        difference=middle,
        interval=(low, high),
    )
