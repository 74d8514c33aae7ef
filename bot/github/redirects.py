"""A renamed repository answers a write with 307, which PyGithub would take for success."""

from typing import Any

from github import GithubException
from github.Requester import Requester

MOST_REDIRECTS = 3


def follow_redirects(requester: Requester) -> None:
    """Makes it repeat a redirected request. The credentials go along, so only within the same API."""
    request = requester.requestJson

    def following(verb: str, url: str, *more: Any, **named: Any) -> tuple[int, dict[str, Any], str]:
        for _ in range(MOST_REDIRECTS):
            status, headers, body = request(verb, url, *more, **named)
            if status not in (302, 307, 308):
                return status, headers, body
            url = headers.get("location", "")
            if not url.startswith(f"{requester.base_url}/"):
                break
        raise GithubException(status, {"message": "a redirect that leaves the API, or never ends"}, headers)

    requester.requestJson = following  # type: ignore[method-assign]
