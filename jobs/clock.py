"""Checks stored deadlines in a way that survives a clock that jumps ahead and comes back."""

import time

HOUR = 3600
# The clocks of a fleet's machines differ a little.
SKEW_SECONDS = 60


def is_pending(until: float, longest_seconds: float) -> bool:
    """Whether `until` is still ahead. If it is further off than `longest_seconds`, a wrong clock set it."""
    return 0 < until - time.time() <= longest_seconds + SKEW_SECONDS
