"""Logs failures, and puts the job's id on every line that is logged while a thread works for it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from oddlane.jobs.errors import OddlaneError, UsageError
from oddlane.jobs.queue.messages import Failure

log = logging.getLogger(__name__)
_job: ContextVar[int | None] = ContextVar("job", default=None)


@contextmanager
def about_job(job_id: int) -> Iterator[None]:
    token = _job.set(job_id)
    try:
        yield
    finally:
        _job.reset(token)


def add_job(stored: logging.LogRecord) -> bool:
    """A handler's filter, which makes `%(job)s` work in its format."""
    job_id = _job.get()
    stored.job = "" if job_id is None else f"job={job_id} "
    return True


def failure_from(error: Exception) -> Failure:
    if isinstance(error, OddlaneError | OSError):
        log.warning("%s", error)
        return Failure(problem=str(error), refused=isinstance(error, UsageError))
    log.error("A bug in oddlane.", exc_info=error)
    return Failure(problem=f"oddlane itself failed with {type(error).__name__}. The worker's log has more.")


@contextmanager
def logged_failures() -> Iterator[None]:
    """Logs an exception and goes on, for work that will be tried again."""
    try:
        yield
    except Exception as error:
        failure_from(error)
