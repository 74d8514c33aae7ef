"""PyGithub, as an App or with a token."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import jwt
import requests
from github import Auth, Github, GithubException, GithubIntegration
from github.Installation import Installation
from github.NamedUser import NamedUser
from github.Organization import Organization
from github.Repository import Repository

from oddlane.bot.github.errors import GitHubError, GoneError, NoAnswerError, RefusedError, sort_failure
from oddlane.bot.github.events import PullRequest
from oddlane.bot.github.redirects import follow_redirects
from oddlane.bot.settings.model import Variables
from oddlane.jobs.errors import UsageError

# An App's token can't ask whose it is. Most often it is a GitHub Actions job's, which writes under this name.
ACTIONS_LOGIN = "github-actions[bot]"
TIMEOUT_SECONDS = 15
NO_CREDENTIALS = (
    "GitHub needs credentials: set ODDLANE_GITHUB_TOKEN, "
    "or ODDLANE_GITHUB_APP_ID with ODDLANE_GITHUB_APP_KEY_FILE."
)


@dataclass(frozen=True)
class Described:
    name: str
    """As it is now, which after a rename is not the one that was asked for."""
    private: bool


class GitHub:
    def __init__(self, variables: Variables) -> None:
        self._url = variables.github_api_url.rstrip("/")
        self._token = variables.github_token
        self._app = _app_auth(variables.github_app_id, variables.github_app_key_file)
        self._clients: dict[str, Github] = {}
        self._described: dict[str, tuple[str | None, Described]] = {}
        # PyGithub's connection is not thread-safe, and GitHub asks for one request at a time anyway.
        self._turn = threading.RLock()
        self.remaining: int | None = None
        """Requests left this hour, as of the last answer."""

    @property
    def is_app(self) -> bool:
        return self._app is not None

    @property
    def has_credentials(self) -> bool:
        return self.is_app or self._token is not None

    @contextmanager
    def repository(self, name: str) -> Iterator[Repository]:
        """A lazy repository. Use it only inside the block, where failures become `GitHubError`."""
        with self._talking():
            holder = name if self.is_app else ""  # An App has a token for each installation.
            if holder not in self._clients:
                self._clients[holder] = self._connect(self._auth_for(name))
            client = self._clients[holder]
            try:
                yield client.get_repo(name)
            finally:
                if (remaining := client.requester.rate_limiting[0]) >= 0:
                    self.remaining = remaining

    @cached_property
    def login(self) -> str:
        try:
            with self._talking():
                if self._app:
                    return f"{self._integration.get_app().slug}[bot]"
                with self._connect(self._token_auth()) as client:
                    return client.get_user().login
        except RefusedError:
            return ACTIONS_LOGIN

    def may_have_written(self, user: NamedUser | Organization | None) -> bool:
        """Whether this may be the bot's account. A token that doesn't know its login accepts any bot."""
        return user is not None and (user.type == "Bot" if self.is_nameless else user.login == self.login)

    @property
    def is_nameless(self) -> bool:
        return self.login == ACTIONS_LOGIN

    def describe(self, repository: str) -> Described:
        """Asks with a conditional request, which costs nothing of the rate limit if nothing has changed."""
        etag, known = self._described.get(repository, (None, None))
        with self.repository(repository) as remote:
            headers, shape = get_if_changed(remote, "", {}, etag)
        if known is None or shape is not None:
            known = Described(shape["full_name"], shape["private"])
            self._described[repository] = (headers.get("etag"), known)
        return known

    def installation(self, repository: str) -> Installation:
        """Returns the App's installation on a repository."""
        try:
            with self._talking():
                return self._integration.get_repo_installation(*repository.split("/"))
        except GoneError:
            raise RefusedError(f"The GitHub App is not installed on {repository}.") from None

    def may_write(self, repository: str, login: str) -> bool:
        """Whether a user has write access. `author_association` won't do: a member may be read-only."""
        try:
            with self.repository(repository) as remote:
                return remote.get_collaborator_permission(login) in ("admin", "maintain", "write")
        except GoneError:
            return False

    def pull_request(self, repository: str, number: int) -> PullRequest:
        with self.repository(repository) as remote:
            return PullRequest.read(repository, remote.get_pull(number).raw_data)

    def issue_body(self, repository: str, number: int, as_of: datetime) -> str | None:
        """Returns the issue's text, or None if it has been updated since. GitHub doesn't say what changed."""
        with self.repository(repository) as remote:
            issue = remote.get_issue(number)
            return (issue.body or "") if issue.updated_at <= as_of else None

    @contextmanager
    def _talking(self) -> Iterator[None]:
        with self._turn:
            try:
                yield
            except GithubException as error:
                if error.status in (401, 404):
                    # An App's token can die before its time, and its installation can be replaced.
                    self._clients.clear()
                raise sort_failure(error) from None
            except requests.RequestException as error:
                was_sent = isinstance(error, requests.ReadTimeout) and error.request
                kind = NoAnswerError if was_sent and was_sent.method == "POST" else GitHubError
                raise kind(f"GitHub can't be reached at {self._url} ({type(error).__name__}).") from None

    def _connect(self, auth: Auth.Auth) -> Github:
        # PyGithub's own retry repeats a POST after a 502, and its pauses would delay every reply.
        client = Github(
            auth=auth,
            base_url=self._url,
            user_agent="oddlane",
            timeout=TIMEOUT_SECONDS,
            per_page=100,
            lazy=True,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        follow_redirects(client.requester)
        return client

    @cached_property
    def _integration(self) -> GithubIntegration:
        return GithubIntegration(
            auth=self._app, base_url=self._url, retry=None, seconds_between_requests=None
        )

    def _auth_for(self, repository: str) -> Auth.Auth:
        if self._app is None:
            return self._token_auth()
        return self._app.get_installation_auth(self.installation(repository).id)

    def _token_auth(self) -> Auth.Auth:
        if self._token is None:
            raise GitHubError(NO_CREDENTIALS)
        return Auth.Token(self._token.get_secret_value().strip())


def get_if_changed(
    remote: Repository, path: str, query: dict[str, Any], etag: str | None
) -> tuple[dict[str, Any], Any]:
    """Returns the headers and the JSON, which is None if it still has this ETag."""
    headers = {"If-None-Match": etag} if etag else None
    return remote.requester.requestJsonAndCheck("GET", f"{remote.url}{path}", query, headers)


def _app_auth(app_id: str | None, key_file: Path | None) -> Auth.AppAuth | None:
    if app_id is None and key_file is None:
        return None
    if app_id is None or key_file is None:
        raise UsageError("A GitHub App needs both ODDLANE_GITHUB_APP_ID and ODDLANE_GITHUB_APP_KEY_FILE.")
    try:
        auth = Auth.AppAuth(app_id, key_file.read_text(encoding="utf-8-sig") or "empty")
        auth.create_jwt()
    except OSError as error:
        # Not the path: people put the key itself in this variable.
        raise UsageError(f"ODDLANE_GITHUB_APP_KEY_FILE can't be read: {error.strerror}.") from None
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise UsageError(
            "ODDLANE_GITHUB_APP_KEY_FILE must hold the App's private key, in PEM form."
        ) from None
    return auth
