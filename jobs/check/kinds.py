"""Which kinds of finding a check looks for."""

from collections.abc import Sequence

from jobs.check.result import KINDS
from jobs.errors import UsageError
from jobs.spelling import did_you_mean

ONLY_WHEN_LARGE = "index-overflow"


def kinds_named(typed: Sequence[str]) -> tuple[str, ...]:
    """What was given to `--only`. A word may hold several, with commas."""
    names = [name.strip().lower().replace("_", "-") for word in typed for name in word.split(",")]
    for name in names:
        if name not in KINDS and (name or not any(names)):
            raise UsageError(
                f"There is no kind of finding {name!r}.{did_you_mean(name, KINDS)} "
                f"The kinds are {', '.join(KINDS)}."
            )
    return tuple(kind for kind in KINDS if kind in names)


def kinds_looked_for(only: Sequence[str], large: bool) -> tuple[str, ...]:
    """Naming `index-overflow` implies `--large`."""
    return tuple(only) or tuple(kind for kind in KINDS if large or kind != ONLY_WHEN_LARGE)
