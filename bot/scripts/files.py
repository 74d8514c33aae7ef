"""Reads the script in a notebook or Markdown file."""

import ast
import re
from pathlib import Path

from oddlane.bot.scripts.cells import parsed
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
    if "__main__" in source or not re.search(r"(?m)^(def test|class Test)", source):
        return False
    if isinstance(tree := parsed(source), SyntaxError):
        return True
    defined = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    tests = {name for name in defined if name.startswith(("test", "Test"))}
    # A kernel is often called `test_kernel`, so follow what the script itself uses.
    running = [node for node in tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    while running:
        names = {node.id for node in ast.walk(running.pop()) if isinstance(node, ast.Name)}
        running += [defined.pop(name) for name in names & defined.keys()]
    return bool(tests) and tests <= defined.keys()
