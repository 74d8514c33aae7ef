"""The matrix: cases down, nights or releases across, for one target on one kind of hardware."""

from collections.abc import Mapping
from dataclasses import dataclass

from oddlane.bot.web import history
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.history import Cell, Sheet, Window

GROUPS = ("changed", "failing", "error", "unsupported", "steady")


@dataclass(frozen=True)
class Matrix:
    sheet: Sheet
    choices: dict[str, list[str]]
    """For each of a sheet's fields, the values that go with those before it."""
    window: Window
    latest: dict[str, Cell]
    """By label, a cell of its latest job."""
    groups: dict[str, dict[str, list[Cell]]]
    changes: list[Cell]
    """The newest first."""


def read(viewer: Viewer, asked: Mapping[str, str]) -> Matrix | None:
    """None if there is nothing to show."""
    if not (sheets := history.sheets(viewer)):
        return None
    sheet, choices = _choose(sheets, asked)
    window = history.window(viewer, sheet.rows, sheet.series, asked.get("until"))
    groups: dict[str, dict[str, list[Cell]]] = {group: {} for group in GROUPS}
    cells: list[Cell] = []
    for case, row in sorted(history.read(viewer, sheet, window).items()):
        groups[_group(row)][case] = row
        cells += row
    latest = {cell.label: cell for cell in sorted(cells, key=lambda cell: cell.job_id)}
    changes = sorted(
        (each for each in cells if each.difference), key=lambda each: -window.labels.index(each.label)
    )
    return Matrix(sheet, choices, window, latest, groups, changes)


def _choose(sheets: list[Sheet], asked: Mapping[str, str]) -> tuple[Sheet, dict[str, list[str]]]:
    """Each link changes one field. A later one that no longer fits falls back to its first value."""
    choices = {}
    for name in Sheet._fields:
        values = choices[name] = list(dict.fromkeys(getattr(sheet, name) for sheet in sheets))
        chosen = asked[name] if asked.get(name) in values else values[0]
        sheets = [sheet for sheet in sheets if getattr(sheet, name) == chosen]
    return sheets[0], choices


def _group(row: list[Cell]) -> str:
    outcomes = [cell.result.outcome for cell in row]
    if any(cell.difference for cell in row):
        return "changed"
    if "fail" in outcomes:
        return "failing"
    if "pass" in outcomes:
        return "error" if outcomes[-1] == "error" else "steady"
    return "error" if "error" in outcomes else "unsupported"
