"""Parses `--only` and `--finding`, which say what a check looks for."""

import re
from collections.abc import Sequence

from oddlane.jobs.check.result import KINDS
from oddlane.jobs.errors import UsageError
from oddlane.jobs.spelling import one_of

ONLY_WHEN_LARGE = "index-overflow"


def kinds_named(typed: Sequence[str]) -> tuple[str, ...]:
    """Parses the values of `--only`. One value may list several kinds, with commas."""
    parts = [part for word in typed for part in word.split(",") if part.strip()]
    names = [one_of(part, KINDS, "kind of finding") for part in parts or typed]
    return tuple(kind for kind in KINDS if kind in names)


def finding_named(typed: str) -> str:
    """Parses the value of `--finding`: a fingerprint, `KIND:KERNEL` or a kernel's name."""
    parts = re.fullmatch(r"(?:([\w-]+):)?([^\W\d]\w*)(:[0-9a-fA-F]{12})?", typed.strip())
    if not parts or (parts[3] and not parts[1]):
        raise UsageError(
            f"--finding takes a fingerprint that `oddlane check` printed, or a kernel's name, not {typed!r}."
        )
    kind = f"{kinds_named([parts[1]])[0]}:" if parts[1] else ""
    return f"{kind}{parts[2]}{(parts[3] or '').lower()}"


def kinds_looked_for(only: Sequence[str], large: bool) -> tuple[str, ...]:
    """Returns the kinds to look for. Naming `index-overflow` in `only` implies `--large`."""
    return tuple(only) or tuple(kind for kind in KINDS if large or kind != ONLY_WHEN_LARGE)
