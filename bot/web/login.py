"""Signing in and out with the pages' token."""

import hmac
import secrets
import threading
import time

from fastapi import Request
from pydantic import SecretStr
from sqlalchemy import select

from oddlane.bot.github.tables import MarkRow, clear_mark, mark, set_mark
from oddlane.jobs.store.database import Database

COOKIE = "oddlane"
LOGIN_SECONDS = 30 * 24 * 3600
PREFIX = "login "
GUESSES = 10
GUESS_SECONDS = 60


class ThrottledError(Exception):
    """An address has sent too many wrong tokens."""


class Logins:
    """Each login is stored, so that signing out ends it on every server. Changing the token ends them all."""

    def __init__(self, token: SecretStr | None, database: Database) -> None:
        self._token = token.get_secret_value().strip().encode() if token else b""
        self._database = database
        self._lock = threading.Lock()
        self._wrong: list[tuple[float, str]] = []

    @property
    def has_token(self) -> bool:
        return bool(self._token)

    def is_signed_in(self, request: Request) -> bool:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.is_the_token(request, offered):
            return True
        if not (self._token and COOKIE in request.cookies):
            return False
        with self._database.reading() as session:
            return bool(mark(session, self._name(request.cookies[COOKIE]), 0) > time.time())

    def is_the_token(self, request: Request, offered: str) -> bool:
        """After too many wrong ones it refuses to compare, or the answer would still confirm a guess."""
        if not self._token:
            return False
        address, now = request.client.host if request.client else "", time.monotonic()
        with self._lock:
            self._wrong = [(when, who) for when, who in self._wrong if when > now - GUESS_SECONDS]
            if sum(who == address for _, who in self._wrong) >= GUESSES:
                raise ThrottledError
            if not (is_right := hmac.compare_digest(offered.strip().encode(), self._token)):
                self._wrong.append((now, address))
        return is_right

    def begin(self) -> str:
        """Stores a login, and returns its cookie."""
        cookie, now = secrets.token_urlsafe(), time.time()
        stored = select(MarkRow.name, MarkRow.value).where(MarkRow.name.startswith(PREFIX))
        with self._database.transaction() as session:
            for name, expiry in session.execute(stored).all():
                if expiry < now:
                    clear_mark(session, name)
            set_mark(session, self._name(cookie), now + LOGIN_SECONDS)
        return cookie

    def end(self, request: Request) -> None:
        if COOKIE in request.cookies:
            with self._database.transaction() as session:
                clear_mark(session, self._name(request.cookies[COOKIE]))

    def _name(self, cookie: str) -> str:
        """A keyed hash, so that a copy of the database signs nobody in."""
        return PREFIX + hmac.digest(self._token, cookie.encode(), "sha256").hex()
