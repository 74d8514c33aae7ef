"""The baseline of `oddlane check`: the findings that a project already has."""

from collections.abc import Sequence
from pathlib import Path

from oddlane.jobs import baseline_file
from oddlane.jobs.check.result import CheckResult, KnownFinding
from oddlane.jobs.data import Data


class _Baseline(Data):
    findings: tuple[KnownFinding, ...]
    known: tuple[KnownFinding, ...] = ()
    """Only in the output of `check --json`."""


def read_baseline(path: Path) -> tuple[KnownFinding, ...]:
    baseline = baseline_file.read(path, _Baseline, "check")
    return baseline.findings + baseline.known


def write_baseline(result: CheckResult, path: Path, earlier: Sequence[KnownFinding] = ()) -> int:
    """Saves the findings, and the `earlier` ones that this run could have missed. Returns their number."""
    entries = [finding.as_known() for finding in (*result.findings, *result.known)]
    found = {entry.fingerprint for entry in entries}
    entries += [entry for entry in earlier if entry.fingerprint not in found and _missed(entry, result)]
    entries.sort(key=lambda entry: (entry.file, entry.fingerprint))
    baseline_file.write(path, {"findings": [entry.model_dump() for entry in entries]})
    return len(entries)


def _missed(entry: KnownFinding, result: CheckResult) -> bool:
    unchecked = any(each.kernel == entry.kernel for each in result.unchecked)
    return unchecked or not result.completed or entry.kind not in result.kinds
