"""Judges a run of pytest by its JUnit report."""

import os
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from oddlane.jobs.execution.judging import judge_exception, judge_program
from oddlane.jobs.execution.signature import Raised, last_exception
from oddlane.jobs.model import Run
from oddlane.jobs.sandbox.process import ProcessResult

LONGEST_REPORT_BYTES = 64 << 20
SKIPPED = "the test was skipped"
TROUBLE = {
    2: "pytest could not collect the test",
    3: "pytest itself broke",
    4: "pytest found no such test, or could not load it",
    5: "pytest found no test to run",
}


def judge_pytest(ended: ProcessResult, report: Path, test_file: Path) -> Run:
    """Judges by the first failure in the report. Only a test that ran can be right or wrong."""
    seen, tests = judge_program(ended, test_file), _tests_in(report)
    if seen.outcome == "error" or seen.failure in ("crash", "hang"):
        return seen
    failures = [(test, part) for test in tests for part in test if part.tag in ("failure", "error")]
    if ended.status in TROUBLE:
        why = f"{TROUBLE[ended.status]}: {seen.detail}"
    elif failures:
        test, failure = failures[0]
        said = failure.text or failure.get("message", "")
        raised = last_exception(said, test_file) or Raised("Failed", (), said)
        verdict = judge_exception(replace(raised, test=f"{test.get('classname')}.{test.get('name')}"))
        return verdict.model_copy(update={"seconds": seen.seconds, "output": seen.output})
    elif ended.status != 0 or not tests:
        why = f"pytest did not run: {seen.detail}"
    elif all(test.find("skipped") is not None for test in tests):
        why = SKIPPED
    else:
        return seen
    kind = "import" if seen.failure == "import" else None
    return seen.model_copy(update={"outcome": "unsupported", "failure": kind, "detail": why, "signature": ""})


def _tests_in(report: Path) -> list[ElementTree.Element]:
    """Reads the report. Code in the sandbox may have put a link or a pipe in its place."""
    try:
        with os.fdopen(os.open(report, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return [*ElementTree.fromstring(file.read(LONGEST_REPORT_BYTES) or b"").iter("testcase")]
    except (OSError, ElementTree.ParseError):
        return []
