"""Reads the script in a notebook or Markdown file."""

import re
from pathlib import Path

from oddlane.bot.scripts.issue import script_in_issue
from oddlane.bot.scripts.notebook import script_in_notebook
from oddlane.jobs.errors import UsageError

NOTEBOOK = ".ipynb"
REPORT_SUFFIXES = (NOTEBOOK, ".md", ".markdown")


def script_in(path: Path) -> str | None:
    """None for any other kind of file."""
    suffix = path.suffix.lower()
    if suffix not in REPORT_SUFFIXES:
        return None
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text.") from None
    script = script_in_notebook(text, path) if suffix == NOTEBOOK else script_in_issue(text)
    if not script:
        raise UsageError(f"{path} has no {'code cell' if suffix == NOTEBOOK else 'fenced block of Python'}.")
    if holds_only_tests(script):
        raise UsageError(f"The code in {path} only defines pytest tests. Save it as a .py file to run them.")
    return script


def holds_only_tests(source: str) -> bool:
    """Run as a script, such a file would pass everywhere without testing anything."""
    has_tests = re.search(r"^(def test|class Test)", source, re.MULTILINE)
    calls = r"__main__|^(?:\S*displayhook\(\()?test\w*\("
    return bool(has_tests) and not re.search(calls, source, re.MULTILINE)
