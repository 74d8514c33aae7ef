"""Matches a name that someone typed, and suggests the nearest one if it is unknown."""

import difflib
from collections.abc import Collection, Iterable

from oddlane.jobs.errors import UsageError


def normalized(typed: str) -> str:
    return typed.strip().lower().replace("_", "-")


def one_of(typed: str, names: Collection[str], noun: str) -> str:
    """Returns the name that was meant, whatever its case and hyphens, or raises UsageError."""
    for name in sorted(names, key=lambda name: name != typed.strip().lower()):
        if normalized(name) == normalized(typed):
            return name
    raise UsageError(f"No {noun} is called {typed!r}.{did_you_mean(typed, names)} Known: {', '.join(names)}.")


def nearest(typed: str, names: Iterable[str], likeness: float = 0.5) -> str | None:
    return next(iter(difflib.get_close_matches(typed.strip().lower(), list(names), 1, likeness)), None)


def did_you_mean(typed: str, names: Iterable[str]) -> str:
    """Returns a sentence to append to an error, with its leading space. Empty if no name is near."""
    return suggestion(nearest(typed, names))


def suggestion(name: str | None) -> str:
    return f" Did you mean {name}?" if name else ""
