"""Plain text, for any kind of report."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Removes terminal escapes, control characters, and marks that reverse the text's direction."""
    return CONTROLS.sub("", text)


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def capped(lines: Sequence[str], most: int) -> list[str]:
    return [*lines[:most], *([f"and {len(lines) - most:,} more"] if lines[most:] else [])]


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def show(lines: Iterable[Text | str]) -> None:
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    console.print(Text("\n").join(Text(printable(line)) if isinstance(line, str) else line for line in lines))
