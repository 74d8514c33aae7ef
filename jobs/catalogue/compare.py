"""Compares two runs of the catalogue. Upstream has known faults, so only a change is worth reporting."""

from typing import Literal

from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.data import Data

Direction = Literal["regressed", "drifted", "fixed", "rose", "lost"]
"""`drifted`: a habit failed or its value changed. `rose`: a figure rose. `lost`: it became unsupported."""

Caveat = Literal["new case", "edited case", "other hardware", "no earlier answer"]


class Difference(Data):
    direction: Direction
    before: CaseResult | None
    after: CaseResult
    caveat: Caveat | None = None
    """Why the revision may not be the cause. A difference with a caveat is not bisected."""

    @property
    def risen(self) -> dict[str, tuple[float, float]]:
        return _risen(self.before, self.after)

    @property
    def newly_failing(self) -> tuple[str, ...]:
        """For a case that failed before: the parameters that did not."""
        return _newly_failing(self.before, self.after)


def compare(before: Report, after: Report) -> tuple[Difference, ...]:
    """Lists the differences for the cases in `after`, so a partial run can be compared with a full one."""
    earlier = {result.key: result for result in before.results}
    differences = []
    for result in after.results:
        old = earlier.get(result.key)
        if direction := _direction(old, result):
            caveat = _caveat(old, result, same_hardware=before.hardware == after.hardware)
            differences.append(Difference(direction=direction, before=old, after=result, caveat=caveat))
    return tuple(differences)


def _direction(old: CaseResult | None, new: CaseResult) -> Direction | None:
    was = old.outcome if old else None
    if new.outcome == "fail" and (was != "fail" or _newly_failing(old, new)):
        return "regressed" if new.kind == "promise" else "drifted"
    if old is None or was not in ("pass", "fail") or new.outcome == "error":
        return None
    if new.outcome == "unsupported" or _failures_untried(old, new):
        return "lost"
    if (was, new.outcome) == ("fail", "pass"):
        return "fixed"
    if old.answer and new.answer and old.answer != new.answer:
        return "drifted"
    return "rose" if _risen(old, new) else None


def _caveat(old: CaseResult | None, new: CaseResult, same_hardware: bool) -> Caveat | None:
    if old is None:
        return "new case"
    if old.case_hash != new.case_hash:
        return "edited case"
    if not same_hardware:
        return "other hardware"
    newly_failing = _newly_failing(old, new) or new.failing
    never_tried = bool(newly_failing) and set(newly_failing) <= set(old.untried)
    return "no earlier answer" if never_tried or old.outcome not in ("pass", "fail") else None


def _failures_untried(failed: CaseResult, other: CaseResult) -> bool:
    """Whether `other` ran none of the subtests that failed, so that its pass proves no fix."""
    return bool(failed.failing) and set(failed.failing) <= set(other.untried)


def _newly_failing(old: CaseResult | None, new: CaseResult) -> tuple[str, ...]:
    # An edit may rename the subtests, and a failure with no label stopped the case before any of them ran.
    if old is None or old.outcome != "fail" or old.case_hash != new.case_hash or "" in old.failing:
        return ()
    return tuple(label for label in new.failing if label not in old.failing)


def _risen(old: CaseResult | None, new: CaseResult) -> dict[str, tuple[float, float]]:
    earlier = old.figures if old else {}
    return {name: (earlier[name], now) for name, now in new.figures.items() if now > earlier.get(name, now)}
