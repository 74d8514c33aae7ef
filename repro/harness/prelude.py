"""Runs some Python in a test's own process before the test: see `jobs.execution.prelude`."""

import functools
import os

CODE = "ODDLANE_PRELUDE"
TRACE = "ODDLANE_TRACE"
"""Names a file that the code may append to."""


@functools.cache
def run_if_asked() -> None:
    if code := os.environ.get(CODE):
        exec(compile(code, "<prelude>", "exec"), {})
