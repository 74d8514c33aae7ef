"""Compares runs of the catalogue on several releases, one column for each."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from oddlane.jobs.catalogue.catalogue import Catalogue
from oddlane.jobs.catalogue.compare import Difference, compare
from oddlane.jobs.catalogue.report import Report
from oddlane.jobs.data import Data
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.provider import Provider
from oddlane.jobs.model import Variant, Wheel
from oddlane.jobs.suite.run import Selection, needs_kernels


class Column(Data):
    releases: tuple[str, ...]
    """As NAME==VERSION. Empty for the base environment as it is."""
    report: Report


def combinations(wheels: Sequence[Wheel]) -> list[tuple[Wheel, ...]]:
    """Lists every way to choose one release of each project."""
    by_project: dict[str, dict[str, Wheel]] = {}
    for wheel in wheels:
        by_project.setdefault(wheel.project.name, {})[wheel.version] = wheel
    return list(itertools.product(*(versions.values() for versions in by_project.values())))


def environment_for(
    provider: Provider,
    catalogue: Catalogue,
    selection: Selection,
    wheels: Sequence[Wheel],
    python: Path | None,
) -> Environment:
    """Installs the wheels with the companions that the targets need, and torch only if they need it."""
    kinds = {catalogue.all_targets[target].like for _, target in selection}
    variant = Variant(sources=tuple(wheels), python=python, kernels=needs_kernels(catalogue, selection))
    return provider.provide(variant, kinds.pop() if len(kinds) == 1 else None)


def changes(columns: Sequence[Column]) -> list[tuple[Difference, ...]]:
    """Lists, for each column, how each case differs from its last pass or failure in an earlier column."""
    found: list[tuple[Difference, ...]] = [()]
    latest = columns[0].report
    for column in columns[1:]:
        found.append(tuple(each for each in compare(latest, column.report) if each.direction != "lost"))
        results = {result.key: result for result in latest.results}
        results |= {each.key: each for each in column.report.results if each.outcome in ("pass", "fail")}
        latest = column.report.model_copy(update={"results": tuple(results.values())})
    return found
