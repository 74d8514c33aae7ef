"""Folds the records of all the program's processes into one result, with each finding once."""

import filecmp
import glob
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jobs.check.result import CheckResult, Finding, Unchecked
from jobs.environments.environment import Environment
from repro.instrumentation.records import LAUNCHES, RECORDS

MOST_TESTS = 100
LONGEST_RECORD = 2**20


def gather(folder: Path, environment: Environment, roots: Sequence[Path]) -> CheckResult:
    """Files inside one of the `roots` are named relative to it."""
    tally = _Tally(environment, roots)
    for line in _lines(folder / RECORDS):
        try:
            record = json.loads(line)
            tally.add(record.pop("record"), record)
        except (ValueError, LookupError, TypeError, AttributeError):
            tally.problem = "a record of the probes could not be read"
    findings = tally.findings.values()
    launches = folder / LAUNCHES
    return CheckResult(
        launches=launches.lstat().st_size if launches.exists() else 0,
        findings=tuple(finding for finding in findings if not finding.silence),
        silenced=tuple(finding for finding in findings if finding.silence),
        unchecked=tuple(tally.unchecked.values()),
        problem=tally.problem,
        environment=tally.facts,
    )


def _lines(path: Path) -> Iterator[bytes]:
    # The program can write here, and in the sandbox it is a stranger's: follow no link, and open no pipe.
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as file:
            yield from iter(lambda: file.readline(LONGEST_RECORD), b"")


class _Tally:
    def __init__(self, environment: Environment, roots: Sequence[Path]) -> None:
        self._environment = environment
        self._roots = roots
        self.findings: dict[tuple[str, str, int], Finding] = {}
        self.unchecked: dict[tuple[str, str], Unchecked] = {}
        self.facts: dict[str, str] = {}
        self.problem: str | None = None

    def add(self, kind: str, record: dict[str, Any]) -> None:
        if kind == "finding":
            for place in filter(None, (record, record["generated"])):
                place["file"] = self._relative(place.get("file", ""))
            self._add_finding(Finding.model_validate(record))
        elif kind == "unchecked":
            self._add_unchecked(Unchecked.model_validate(record))
        elif kind == "environment":
            self.facts = CheckResult(environment=record["facts"]).environment
            self._require_layers(record["files"])
        else:
            self.problem = self.problem or str(record["message"])

    def _add_finding(self, new: Finding) -> None:
        first = self.findings.setdefault(key := (new.kind, new.file, new.line), new)
        kernels = _union(first.other_kernels, [new.kernel] if new.kernel != first.kernel else [])
        self.findings[key] = first.model_copy(
            update={"tests": _union(first.tests, new.tests), "other_kernels": kernels}
        )

    def _add_unchecked(self, new: Unchecked) -> None:
        if first := self.unchecked.get(key := (new.kernel, new.reason)):
            more = {"launches": first.launches + new.launches, "tests": _union(first.tests, new.tests)}
            new = first.model_copy(update=more)
        self.unchecked[key] = new

    def _require_layers(self, files: dict[str, str]) -> None:
        for module in files.keys() & self._environment.modules:
            if not any(Path(files[module]).is_relative_to(layer) for layer in self._environment.python_path):
                self.problem = f"the program imported {module} from {files[module]}, not the one asked for"

    def _relative(self, file: str) -> str:
        path = Path(os.path.normpath(file))
        if (checkout := self._environment.checkout) and not path.is_relative_to(checkout):
            path = _source_in(checkout, path, self._environment.python_path) or path
        root = next((root for root in self._roots if path.is_relative_to(root)), None)
        return path.relative_to(root).as_posix() if root else file


def _source_in(checkout: Path, installed: Path, layers: Sequence[Path]) -> Path | None:
    """Tests import a library's installed copy. This is the file of its repository that was copied."""
    layer = next((layer for layer in layers if installed.is_relative_to(layer)), None)
    if layer is None or installed == layer:
        return None
    namesakes = checkout.resolve().rglob(glob.escape(str(installed.relative_to(layer))))
    same = [path for path in namesakes if installed.is_file() and filecmp.cmp(path, installed, shallow=False)]
    return min(same, key=lambda path: len(path.parts), default=None)  # A copy under build/ lies deeper.


def _union(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))[:MOST_TESTS]
