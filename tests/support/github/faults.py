"""The ways in which GitHub goes wrong."""

import math
import re
import time
from dataclasses import dataclass, field

REFUSALS = {
    403: "Resource not accessible by integration",
    404: "Not Found",
    410: "Issues are disabled for this repo",
    422: "Validation Failed",
}


class ApiError(Exception):
    def __init__(self, status, message, headers=None, errors=()):
        self.status, self.message, self.headers, self.errors = status, message, headers or {}, errors


@dataclass
class Fault:
    """Answers the next `times` requests that match `on`, a pattern for "METHOD /path", with an error."""

    on: str
    status: int
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)
    times: int = 1
    after_the_work: bool = False
    """The request takes effect all the same."""
    errors: tuple = ()

    def strikes(self, request):
        if self.times > 0 and re.search(self.on, request):
            self.times -= 1
            return True
        return False

    @property
    def error(self):
        return ApiError(self.status, self.message, self.headers, self.errors)

    @classmethod
    def bad_gateway(cls, on, *, after_the_work=False, times=1):
        return cls(on, 502, after_the_work=after_the_work, times=times)

    @classmethod
    def refusal(cls, status, on="^(POST|PATCH) /repos", *, times=math.inf):
        """By default of every write, until it is taken out of `faults`."""
        return cls(on, status, REFUSALS[status], times=times)

    @classmethod
    def submitted_too_quickly(cls, on="^POST"):
        error = {"resource": "Issue", "code": "custom", "message": "was submitted too quickly"}
        return cls(on, 422, REFUSALS[422], errors=(error,))

    @classmethod
    def primary_rate_limit(cls, on=".", *, seconds=1800):
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + seconds)}
        return cls(on, 403, "API rate limit exceeded for installation ID 1.", headers)

    @classmethod
    def secondary_rate_limit(cls, on=".", *, seconds=None, status=403):
        headers = {} if seconds is None else {"retry-after": str(seconds)}
        return cls(on, status, "You have exceeded a secondary rate limit.", headers)
