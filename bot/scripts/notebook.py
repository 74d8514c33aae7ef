"""A notebook's code cells as one script."""

import re
import warnings
from pathlib import Path

from oddlane.bot.scripts.cells import showing_values, without_magics
from oddlane.jobs.errors import UsageError

CELL_MAGIC = re.compile(r"\s*%%(\w+).*")
RUN_THEIR_CELL = ("time", "timeit", "capture", "prun")
FUTURE = re.compile(r"^from __future__ import [\w, ]+", re.MULTILINE)


def script_in_notebook(text: str, path: Path) -> str:
    """Empty if it has no code. Modules beside the notebook can be imported, as in Jupyter."""
    code = "\n".join(filter(None, map(_plain, _cells(text, path))))
    if not code:
        return ""
    # A `__future__` import may stand in any cell, but must come first in a script.
    folder = str(path.resolve().parent)
    setup = [*FUTURE.findall(code), f'__import__("sys").path.append({folder!r})', "display = print"]
    return f"{'; '.join(setup)}\n{FUTURE.sub('', code)}\n"


def _cells(text: str, path: Path) -> list[str]:
    import nbformat  # Slow to import, and seldom needed.

    try:
        with warnings.catch_warnings(action="ignore"):
            notebook = nbformat.reads(text, as_version=4)  # type: ignore[no-untyped-call]
        language = notebook.metadata.get("kernelspec", {}).get("language", "python").lower()
        cells = [cell.source.replace("\r\n", "\n") for cell in notebook.cells if cell.cell_type == "code"]
    except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError) as error:
        why = str(error).partition("\n")[0]
        raise UsageError(f"{path} can't be read as a notebook: {why}") from None
    if not language.startswith("python"):
        raise UsageError(f"{path} is a notebook in {language}, not in Python.")
    return cells


def _plain(cell: str) -> str:
    if magic := CELL_MAGIC.match(cell):
        cell = cell[magic.end() :] if magic[1] in RUN_THEIR_CELL else ""
    return showing_values(without_magics(cell), only_last=True).strip("\n").rstrip()
