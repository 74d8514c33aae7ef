"""Compares a catalogue job's second variant with its first. A difference counts if it shows every time."""

import re
from itertools import product
from typing import Literal

from oddlane.jobs.catalogue.compare import Difference, compare
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.data import Data
from oddlane.jobs.queue.specs import CatalogueResult, CatalogueRun

SIDES: tuple[Literal["base", "head"], ...] = ("base", "head")


class Comparison(Data):
    """How a head differs from its merge base."""

    by_hardware: dict[str, list[Difference]]
    flaky: tuple[Difference, ...] = ()
    """They showed once, and not every time."""
    compared: int = 0
    untested: tuple[tuple[Literal["base", "head"], str], ...] = ()
    """Which side gave no result, and why."""
    unavailable: tuple[str, ...] = ()
    """Targets that no worker has."""

    @property
    def differences(self) -> list[Difference]:
        return [each for differences in self.by_hardware.values() for each in differences]


def comparison_of(result: CatalogueResult, *, wheel_is_behind: bool = False) -> Comparison:
    """Compares the sides. With `wheel_is_behind`, a call that the wheel's native code lacks is left out."""
    by_hardware: dict[str, list[Difference]] = {run.hardware: [] for run in result.runs}
    flaky: list[Difference] = []
    untested, compared = [], 0
    for hardware, differences in by_hardware.items():
        runs = {(run.repeat, run.variant): run for run in result.runs if run.hardware == hardware}
        numbers = sorted({repeat for repeat, _ in runs})
        for repeat, (place, side) in product(numbers, enumerate(SIDES)):
            if why := _why_no_result(runs.get((repeat, place)), whole=repeat == 0):
                untested.append((side, why))
        first, *repeats = [_pair(runs, repeat) for repeat in numbers]
        if first is None:
            continue
        at_base, at_head = map(_import_failures, first)
        misfits = {
            each.key: each for side in first for each in side.results if wheel_is_behind and _misfits(each)
        }
        untested += [
            ("head", f"{each.case} may need native code that the wheel lacks: {each.detail}")
            for each in misfits.values()
        ][:1]
        unloadable = {key: each for key, each in at_head.items() if key in at_base.keys() - misfits.keys()}
        untested += [
            ("head", f"{each.case} can't start on either side: {each.detail}") for each in unloadable.values()
        ][:1]
        compared += len(answered(first[0]) & answered(first[1]) - unloadable.keys() - misfits.keys())
        again = [{_identity(each) for each in compare(*pair)} if pair else set() for pair in repeats]
        for difference in (each for each in compare(*first) if each.after.key not in misfits):
            repeats_every_time = all(_identity(difference) in seen for seen in again)
            (differences if repeats_every_time else flaky).append(difference)
    reports = [run.report for run in result.runs if run.report]
    ran = {each.target for report in reports for each in report.results}
    return Comparison(
        by_hardware=by_hardware,
        flaky=tuple(flaky),
        compared=compared,
        untested=tuple(dict.fromkeys(untested)),
        unavailable=tuple(sorted({target for report in reports for target in report.unavailable} - ran)),
    )


def broken_build(result: CatalogueResult) -> str | None:
    """Why the head can't be built, if the base can."""
    based = {run.hardware for run in result.runs if run.variant == 0 and run.report}
    heads = (run for run in result.runs if run.variant == 1 and not run.repeat and run.hardware in based)
    return next((run.unusable for run in heads if run.unusable), None)


def _pair(runs: dict[tuple[int, int], CatalogueRun], repeat: int) -> tuple[Report, Report] | None:
    base, head = (runs.get((repeat, place)) for place in (0, 1))
    return (base.report, head.report) if base and head and base.report and head.report else None


def _why_no_result(run: CatalogueRun | None, *, whole: bool) -> str | None:
    """Why a run gave no result. A repeat has only the cases that differed, so all may be unsupported."""
    if run is None:
        return "It ran on another kind of runner than the other side did."
    if run.report is None:
        return run.unusable
    results = run.report.results
    troubled = (
        results
        if whole and not answered(run.report)
        else [each for each in results if each.outcome == "error"]
    )
    if troubled:
        return f"{troubled[0].case} gave no result: {troubled[0].detail}"
    return None if results else "No runner has a target that these cases need."


def answered(report: Report) -> set[tuple[str, str]]:
    return {result.key for result in report.results if result.outcome in ("pass", "fail")}


def _import_failures(report: Report) -> dict[tuple[str, str], CaseResult]:
    return {each.key: each for each in report.results if (each.outcome, each.failure) == ("fail", "import")}


def _misfits(result: CaseResult) -> bool:
    """Whether it failed as Python does when a native module lacks a function or an argument."""
    return result.failure == "import" or bool(re.search(r"\b(Attribute|Type)Error\b", result.detail))


def _identity(difference: Difference) -> tuple[str, ...]:
    return (*difference.after.key, difference.direction)
