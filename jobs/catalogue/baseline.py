"""The baseline of `oddlane run`. Users commit it, so it holds nothing that varies from run to run."""

from pathlib import Path

from oddlane.jobs import baseline_file
from oddlane.jobs.catalogue.report import Report

VARYING = {"seconds", "output", "detail", "failing_call"}


def read_baseline(path: Path) -> Report:
    return baseline_file.read(path, Report, "run")


def write_baseline(report: Report, path: Path) -> None:
    content = report.model_dump(mode="json", exclude={"results": {"__all__": VARYING}}, exclude_defaults=True)
    content.pop("unavailable", None)
    baseline_file.write(path, content)
