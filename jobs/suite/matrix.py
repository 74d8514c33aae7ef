"""The catalogue on several releases side by side."""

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
from oddlane.jobs.suite.run import Work, needs_kernels


class Column(Data):
    releases: tuple[str, ...]
    """As NAME==VERSION. None for the base as it is."""
    report: Report


def combinations(wheels: Sequence[Wheel]) -> list[tuple[Wheel, ...]]:
    """Releases of one project are alternatives, and those of different projects go together."""
    by_project: dict[str, dict[str, Wheel]] = {}
    for wheel in wheels:
        by_project.setdefault(wheel.project.name, {})[wheel.version] = wheel
    return list(itertools.product(*(versions.values() for versions in by_project.values())))


def environment_for(
    provider: Provider, catalogue: Catalogue, work: Work, wheels: Sequence[Wheel], python: Path | None
) -> Environment:
    """Installs the wheels with the companions that the targets need, and torch only if they need it."""
    kinds = {catalogue.all_targets[target].like for _, target in work}
    variant = Variant(sources=tuple(wheels), python=python, kernels=needs_kernels(catalogue, work))
    return provider.provide(variant, kinds.pop() if len(kinds) == 1 else None)


def changes(columns: Sequence[Column]) -> list[tuple[Difference, ...]]:
    """For each column, how it differs from each case's last answer to its left."""
    found: list[tuple[Difference, ...]] = [()]
    answered = columns[0].report
    for column in columns[1:]:
        found.append(tuple(each for each in compare(answered, column.report) if each.direction != "lost"))
        results = {result.key: result for result in answered.results}
        results |= {each.key: each for each in column.report.results if each.outcome in ("pass", "fail")}
        answered = column.report.model_copy(update={"results": tuple(results.values())})
    return found
