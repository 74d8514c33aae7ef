"""Waits that are stored as times of day, and survive a clock that jumps ahead and comes back."""

import time

HOUR = 3600
# The clocks of a fleet's machines differ a little.
SKEW_SECONDS = 60


def is_pending(until: float, longest_seconds: float) -> bool:
    """Says whether a wait still holds. One that ends later than any could was set by a wrong clock."""
    return 0 < until - time.time() <= longest_seconds + SKEW_SECONDS
