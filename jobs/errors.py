"""Failures that end in a message for a person, never in a traceback."""

import re


class OddlaneError(Exception):
    """The message names the cause and, where there is one, the fix."""


class UsageError(OddlaneError):
    """The request or the settings are wrong. Trying again will not help."""


class UnableError(OddlaneError):
    """This machine could not do the work just now: no network, a full disk. It says nothing of a revision."""


class UnusableRevisionError(OddlaneError):
    """One revision can't be made runnable: it has no wheel, its build fails, its patch doesn't apply."""


FULL_DISK = re.compile(r"No space left on device|Disk quota exceeded|disk is full")
MAKE_ROOM = "The disk is full. Make room, run `oddlane cache prune`, or point ODDLANE_HOME at a larger disk."


def tells_of_a_full_disk(said: object) -> bool:
    """Whether a message reports a full disk. Programs and libraries often pass on the text but no errno."""
    return bool(FULL_DISK.search(str(said)))


def explained(error: Exception) -> str:
    return MAKE_ROOM if tells_of_a_full_disk(error) else str(error)
