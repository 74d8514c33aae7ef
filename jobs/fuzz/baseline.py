"""The baseline of `oddlane fuzz`: the findings that a user already knows of."""

from collections.abc import Iterable
from pathlib import Path

from oddlane.jobs import baseline_file
from oddlane.jobs.data import Data
from oddlane.repro.fuzz.task import Cause


class _Entry(Data):
    id: str
    signature: str = ""
    features: tuple[str, ...] = ()


class _Baseline(Data):
    findings: list[_Entry]


def read_baseline(path: Path) -> list[Cause]:
    return [Cause(**dict(entry)) for entry in baseline_file.read(path, _Baseline, "fuzz").findings]


def write_baseline(causes: Iterable[Cause], path: Path) -> None:
    entries = [vars(cause) for _, cause in sorted({cause.id: cause for cause in causes}.items())]
    baseline_file.write(path, {"findings": entries})
