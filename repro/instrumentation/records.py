"""Reports from each process of a checked program to oddlane, by unbuffered appends to files."""

import functools
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

VARIABLE = "ODDLANE_CHECK_SESSION"
RECORDS = "records.jsonl"
LAUNCHES = "launches"
"""One byte for each launch."""
SKIPPED = "skipped"
"""One byte for each launch that repeats one which was checked."""
CAPTURING = "a CUDA graph was being captured, when nothing can be read back"


@dataclass(frozen=True)
class Records:
    folder: str
    memory_limit: int
    interpreted: bool
    kinds: Sequence[str]
    """The kinds of finding to look for."""

    @classmethod
    def from_variables(cls) -> "Records | None":
        return cls(**json.loads(os.environ[VARIABLE])) if VARIABLE in os.environ else None

    def count_launch(self) -> None:
        self._append(LAUNCHES, ".")

    def count_skipped(self) -> None:
        os.write(_kept_open(self.folder, SKIPPED), b".")

    def write(self, record: str, **fields: Any) -> None:
        self._append(RECORDS, json.dumps({"record": record, **fields}) + "\n")

    def finding(self, facts: dict[str, Any]) -> None:
        """`facts` has the shape of `jobs.check.result.Finding`."""
        from .fingerprint import fingerprint

        operations = facts["generated"] and facts["generated"]["operations"]
        name = fingerprint(facts["kind"], facts["file"], facts["line"], operations)
        self.write("finding", **facts, fingerprint=name, tests=current_tests())

    def not_looked_for(self, what: str) -> None:
        """`what` is a noun phrase, such as "races within one program"."""
        self.write("not looked for", what=what)

    def unchecked(self, kernel: str, reason: str) -> None:
        self.write("unchecked", kernel=kernel, reason=reason, launches=1, tests=current_tests())

    def problem(self, message: str) -> None:
        self.write("problem", message=message)

    def _append(self, name: str, text: str) -> None:
        # One unbuffered write, so that processes don't interleave.
        with Path(self.folder, name).open("ab", buffering=0) as file:
            file.write(text.encode())


@functools.cache
def _kept_open(folder: str, name: str) -> int:
    """Opens a file once, since opening it takes longer than a skipped launch does."""
    return os.open(Path(folder, name), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def current_tests() -> list[str]:
    """The pytest test that is running, if any. Its subprocesses inherit the variable."""
    test = re.sub(r" \((setup|call|teardown)\)$", "", os.environ.get("PYTEST_CURRENT_TEST", ""))
    return [test] if test else []
