"""The JSON of `oddlane run`."""

from collections.abc import Sequence
from typing import Any

from oddlane.bot.reports.catalogue.wording import News, what_changed
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.suite.matrix import Column, changes


def run_document(columns: Sequence[Column], news: News | None) -> dict[str, Any]:
    """Builds the document. With several releases, the top level is the last one, and `runs` has all."""
    runs = [
        {
            "with": column.releases,
            **column.report.model_dump(mode="json", exclude={"results": {"__all__": {"failing_call"}}}),
            **({} if news is None else {"since_baseline": _differences(news[place])}),
        }
        for place, column in enumerate(columns)
    ]
    if len(runs) == 1:
        return runs[0]
    changed = [
        {**run, "changes": _differences(found)} for run, found in zip(runs, changes(columns), strict=True)
    ]
    return {**runs[-1], "runs": changed}


def _differences(differences: Sequence[Difference]) -> list[dict[str, Any]]:
    return [difference_document(each) | {"caveat": each.caveat} for each in differences]


def difference_document(difference: Difference) -> dict[str, Any]:
    case, target = difference.after.key
    return {
        "case": case,
        "target": target,
        "direction": difference.direction,
        "detail": what_changed(difference),
    }
