"""Results by night or by release, with each change marked and linked to its regression."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from packaging.version import InvalidVersion, Version
from sqlalchemy import ColumnElement, and_, select

from oddlane.bot.handlers.job_history import ColumnRow
from oddlane.bot.state.tables import AffectedRow
from oddlane.bot.web.access import Viewer
from oddlane.jobs.catalogue.compare import Difference, compare
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.store.queue import JobRow
from oddlane.repro.targets import BUILT_IN

WIDTH = 30
ANSWERS = ("pass", "fail")
# How many columns before a page are read, in turn, while a case's last answer is still missing.
LOOK_BACK = (1, 30, 334)
# A night's wheel may get a fix this long after watching saw it on the branch.
WHEEL_LAG_SECONDS = 14 * 24 * 3600


class Sheet(NamedTuple):
    """The results that can be compared with each other."""

    project: str
    series: str
    target: str
    hardware: str

    @property
    def rows(self) -> ColumnElement[bool]:
        return and_(*(getattr(ColumnRow, name) == value for name, value in self._asdict().items()))


@dataclass(frozen=True)
class Window:
    """The nights or releases of one page."""

    labels: list[str]
    before: list[str]
    newer: str | None
    """The last label of the next page."""


@dataclass
class Cell:
    label: str
    revision: str
    job_id: int
    environment: dict[str, str]
    result: CaseResult
    difference: Difference | None = None
    regression: int | None = None


class Sighting(NamedTuple):
    """The columns of an `AffectedRow` that tie it to a change."""

    regression_id: int
    case: str
    revision: str
    seen: float
    ended: float | None


def sheets(viewer: Viewer) -> list[Sheet]:
    """The built-in targets come first, in their usual order."""
    stored = select(*(getattr(ColumnRow, name) for name in Sheet._fields)).where(viewer.columns).distinct()
    found = [Sheet(*row) for row in viewer.session.execute(stored)]
    return sorted(found, key=lambda each: (*each[:2], [*BUILT_IN, each.target].index(each.target), *each[2:]))


def window(viewer: Viewer, among: ColumnElement[bool], series: str, until: str | None) -> Window:
    """Ends at `until` or, if that was not run here, at the last label before it."""
    order: Callable[[str], Any] = Version if series == "release" else str
    stored = select(ColumnRow.label).where(viewer.columns, among).distinct()
    parts = [stored]
    if series == "night":  # There are thousands, and SQL can order them.
        label, cut = ColumnRow.label, until or "9999"
        parts = [
            stored.where(label <= cut).order_by(label.desc()).limit(WIDTH + sum(LOOK_BACK)),
            stored.where(label > cut).order_by(label).limit(WIDTH + 1),
        ]
    labels = sorted((each for part in parts for each in viewer.session.scalars(part)), key=order)
    end = len(labels)
    with suppress(InvalidVersion):
        end = max(1, bisect_right(labels, order(until), key=order)) if until else end
    start = max(0, end - WIDTH)
    newer = labels[min(end + WIDTH, len(labels)) - 1] if end < len(labels) else None
    return Window(labels[start:end], labels[:start], newer)


def read(viewer: Viewer, sheet: Sheet, shown: Window, only: str | None = None) -> dict[str, list[Cell]]:
    """Each case's cells, oldest first."""
    cells = _cells(viewer, sheet, shown.labels, None if only is None else {only})
    answering = {case for case, row in cells.items() if any(each.result.outcome in ANSWERS for each in row)}
    earlier = _last_answers(viewer, sheet, shown.before, answering)
    changes = [pair for case, row in cells.items() for pair in _mark_changes(earlier.get(case), row)]
    if changes:
        _link(viewer, sheet, changes)
    return cells


def stretches(row: list[Cell], labels: Sequence[str]) -> Iterator[tuple[Cell | None, list[int]]]:
    """Groups neighbours that look alike, so that each look is drawn once: a cell, and the jobs of all."""
    by_label = {cell.label: cell for cell in row}
    for _, alike in groupby(map(by_label.get, labels), lambda cell: cell and (cell.result, cell.difference)):
        cells = list(alike)
        yield cells[0], [cell.job_id if cell else 0 for cell in cells]


def _cells(
    viewer: Viewer, sheet: Sheet, labels: Sequence[str], cases: set[str] | None
) -> dict[str, list[Cell]]:
    """Where several jobs ran one night or release, each case's last result on the last revision counts."""
    query = select(ColumnRow.label, ColumnRow.revision, ColumnRow.job_id, ColumnRow.report)
    query = query.where(viewer.columns, sheet.rows, ColumnRow.label.in_(labels))
    runs = defaultdict(list)
    for row in sorted(viewer.session.execute(query), key=lambda row: row.job_id):
        runs[row.label].append(row)
    cells: dict[str, list[Cell]] = defaultdict(list)
    last: dict[str, object] = {}
    for label in labels:
        latest = {
            stored["case"]: (run, stored)
            for run in runs[label]
            if run.revision == runs[label][-1].revision
            for stored in run.report["results"]
            if cases is None or stored["case"] in cases
        }
        for case, (run, stored) in latest.items():
            # Most results are the same as the night before.
            result = cells[case][-1].result if stored == last.get(case) else CaseResult.model_validate(stored)
            cells[case].append(Cell(label, run.revision, run.job_id, run.report["environment"], result))
            last[case] = stored
    return dict(cells)


def _last_answers(viewer: Viewer, sheet: Sheet, labels: list[str], cases: set[str]) -> dict[str, Cell]:
    found: dict[str, Cell] = {}
    for size in LOOK_BACK:
        if not (labels and cases):
            break
        cells, labels = _cells(viewer, sheet, labels[-size:], cases), labels[:-size]
        found |= {case: each for case, row in cells.items() for each in row if each.result.outcome in ANSWERS}
        # A case that a month of nights lacks is new.
        cases = (cases if size == 1 or sheet.series == "release" else set(cells)) - set(found)
    return found


def _mark_changes(last: Cell | None, row: list[Cell]) -> Iterator[tuple[Cell, Cell]]:
    """Compares each answer with the one before it. Yields both cells of each change."""
    for cell in (each for each in row if each.result.outcome in ANSWERS):
        if last and last.result is not cell.result and last.result != cell.result:
            reports = (Report(environment=each.environment, results=(each.result,)) for each in (last, cell))
            for difference in compare(*reports):
                if difference.direction != "lost" and difference.caveat != "no earlier answer":
                    cell.difference = difference
                    yield last, cell
        last = cell


def _link(viewer: Viewer, sheet: Sheet, changes: list[tuple[Cell, Cell]]) -> None:
    jobs = {cell.job_id for pair in changes for cell in pair}
    created = select(JobRow.id, JobRow.created).where(JobRow.id.in_(jobs))
    times = dict(viewer.session.execute(created).all())
    query = select(*(getattr(AffectedRow, name) for name in Sighting._fields))
    query = query.filter_by(project=sheet.project, target=sheet.target, hardware=sheet.hardware)
    query = query.where(viewer.regressions, AffectedRow.case.in_({after.result.case for _, after in changes}))
    rows = [Sighting(*row) for row in viewer.session.execute(query.order_by(AffectedRow.seen.desc()))]
    for before, after in changes:
        ours = [row for row in rows if row.case == after.result.case]
        nights = (times[before.job_id], times[after.job_id]) if sheet.series == "night" else None
        after.regression = next((row.regression_id for row in _matching(ours, before, after, nights)), None)


def _matching(
    rows: list[Sighting], before: Cell, after: Cell, nights: tuple[float, float] | None
) -> Iterator[Sighting]:
    """The regressions that a change may begin or end, the likeliest first. Watching may be days ahead."""
    assert after.difference
    direction = after.difference.direction
    if direction == "rose":
        return
    yield from (row for row in rows if row.revision == (before if direction == "fixed" else after).revision)
    if nights is None:
        return
    start, end = nights
    if direction == "fixed":
        yield from (row for row in rows if row.seen <= end and (row.ended or end) > start - WHEEL_LAG_SECONDS)
        return
    yield from (row for row in rows if start < row.seen <= end)
    if (before.result.outcome, after.result.outcome) == ANSWERS:
        yield from (row for row in rows if start - WHEEL_LAG_SECONDS < row.seen <= start < (row.ended or end))
