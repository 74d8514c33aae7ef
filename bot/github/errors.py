"""GitHub's failures, sorted by what to do about them."""

import re
import time

from github import GithubException, RateLimitExceededException

from oddlane.jobs.clock import HOUR
from oddlane.jobs.errors import UnableError

# GitHub's advice for a secondary limit that names no time.
UNSTATED_WAIT_SECONDS = 60


class GitHubError(UnableError):
    """It may work later."""


class RateLimitError(GitHubError):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class NoAnswerError(GitHubError):
    """A write got no answer in time, and may yet take effect."""


class RefusedError(GitHubError):
    """Asking again will not help until a person acts: the thread is locked, or a permission is missing."""


class GoneError(RefusedError):
    """It was deleted, or it was never there."""


def sort_failure(error: GithubException) -> GitHubError:
    headers = error.headers or {}
    said = error.data.get("message") if isinstance(error.data, dict) else None
    message = f"GitHub answered {error.status}: {said or 'no reason given'}"
    if error.status in (403, 429):
        if headers.get("retry-after", "").isdigit():
            return RateLimitError(message, int(headers["retry-after"]))
        if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            # The limit is hourly, so a time outside the next hour means that our clock is wrong.
            seconds = float(headers["x-ratelimit-reset"]) - time.time()
            return RateLimitError(message, seconds + 1 if 0 <= seconds <= HOUR else UNSTATED_WAIT_SECONDS)
        if error.status == 429 or isinstance(error, RateLimitExceededException):
            return RateLimitError(message, UNSTATED_WAIT_SECONDS)
    if error.status == 422 and re.search(r"too quickly|'abuse'", str(error.data)):
        return RateLimitError(message, UNSTATED_WAIT_SECONDS)
    if error.status == 504:
        return NoAnswerError(message)
    if error.status in (404, 410):
        return GoneError(message)
    # A 401 passes once the token is renewed or replaced, and what was waiting should then go out.
    return RefusedError(message) if error.status in (400, 403, 422) else GitHubError(message)
