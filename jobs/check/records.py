"""Merges the records of all the program's processes into one result, with each finding once."""

import filecmp
import glob
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from oddlane.jobs.check.result import CheckResult, Finding, Unchecked
from oddlane.jobs.environments.environment import Environment
from oddlane.repro.instrumentation.records import LAUNCHES, RECORDS, SKIPPED, Records

MOST_TESTS = 100
LONGEST_RECORD = 2**20


class RecordReader:
    """Reads records while the program runs. Files inside one of the `roots` are named relative to it."""

    def __init__(self, records: Records, environment: Environment, roots: Sequence[Path]) -> None:
        self._folder = Path(records.folder)
        self._kinds = tuple(records.kinds)
        self._environment = environment
        self._roots = roots
        self._offset = 0
        self.findings: dict[tuple[str, str, int], Finding] = {}
        self.unchecked: dict[tuple[str, str], Unchecked] = {}
        self.remarks: dict[str, tuple[str, ...]] = {"not looked for": (), "emulated": ()}
        self.facts: dict[str, str] = {}
        self.problem: str | None = None
        self.doing = ""

    def read_new(self, to_the_end: bool = False) -> list[Finding]:
        """Reads the records written since the last call, and returns the findings among them."""
        found = []
        for line in self._new_lines(to_the_end):
            try:
                record = json.loads(line)
                if finding := self._add(record.pop("record"), record):
                    found.append(finding)
            except (ValueError, LookupError, TypeError, AttributeError):
                self.problem = "a record of the check could not be read"
        return found

    def result(self) -> CheckResult:
        findings = self.findings.values()
        return CheckResult(
            launches=self._count(LAUNCHES),
            skipped=self._count(SKIPPED),
            findings=tuple(finding for finding in findings if not finding.silence),
            silenced=tuple(finding for finding in findings if finding.silence),
            unchecked=tuple(self.unchecked.values()),
            kinds=self._kinds,
            not_looked_for=self.remarks["not looked for"],
            emulated=self.remarks["emulated"],
            problem=self.problem,
            environment=self.facts,
        )

    def _count(self, name: str) -> int:
        path = self._folder / name
        return path.lstat().st_size if path.exists() else 0

    def _new_lines(self, to_the_end: bool) -> Iterator[bytes]:
        # The program can write here and may be untrusted, so follow no link and open no pipe.
        path = self._folder / RECORDS
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                file.seek(self._offset)
                while (line := file.readline(LONGEST_RECORD)) and (to_the_end or line.endswith(b"\n")):
                    self._offset += len(line)
                    yield line

    def _add(self, kind: str, record: dict[str, Any]) -> Finding | None:
        if kind == "finding":
            for place in filter(None, (record, record["generated"], *record.get("related", ()))):
                place["file"] = self._relative(place.get("file", ""))
            if (finding := Finding.model_validate(record)).kind in self._kinds:
                self._add_finding(finding)
                return finding
        elif kind == "unchecked":
            self._add_unchecked(Unchecked.model_validate(record))
        elif kind == "environment":
            self.facts = CheckResult(environment=record["facts"]).environment
            self._require_layers(record["files"])
        elif kind in self.remarks:
            self.remarks[kind] = _union(self.remarks[kind], [str(record["what"])])
        elif kind == "doing":
            self.doing = str(record["what"])
        else:
            self.problem = self.problem or str(record["message"])
        return None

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
    """Finds the file in the checkout that an installed file is a copy of."""
    layer = next((layer for layer in layers if installed.is_relative_to(layer)), None)
    if layer is None or installed == layer:
        return None
    same_name = checkout.resolve().rglob(glob.escape(str(installed.relative_to(layer))))
    same = [path for path in same_name if installed.is_file() and filecmp.cmp(path, installed, shallow=False)]
    return min(same, key=lambda path: len(path.parts), default=None)  # A copy under build/ lies deeper.


def _union(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))[:MOST_TESTS]
