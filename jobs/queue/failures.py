"""An exception, as the failure of a step or of a plan."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from oddlane.jobs.errors import OddlaneError, UsageError
from oddlane.jobs.queue.messages import Failure

log = logging.getLogger(__name__)


def failure_from(error: Exception) -> Failure:
    if isinstance(error, OddlaneError | OSError):
        log.warning("%s", error)
        return Failure(problem=str(error), refused=isinstance(error, UsageError))
    log.error("A fault in oddlane itself.", exc_info=error)
    return Failure(problem=f"oddlane itself failed with {type(error).__name__}. The worker's log has more.")


@contextmanager
def logged_failures() -> Iterator[None]:
    """For work that will come round again, in a thread that must live to see it."""
    try:
        yield
    except Exception as error:
        failure_from(error)
