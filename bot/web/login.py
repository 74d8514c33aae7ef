"""Signing in and out with the pages' token."""

import hmac
import secrets
import time

from fastapi import Request
from pydantic import SecretStr
from sqlalchemy import select

from oddlane.bot.github.tables import MarkRow, clear_mark, mark, set_mark
from oddlane.jobs.store.database import Database

COOKIE = "oddlane"
LOGIN_SECONDS = 30 * 24 * 3600
PREFIX = "login "


class Logins:
    """Each login is stored, so that signing out ends it on every server. Changing the token ends them all."""

    def __init__(self, token: SecretStr | None, database: Database) -> None:
        self._token = token.get_secret_value().strip().encode() if token else b""
        self._database = database

    @property
    def has_token(self) -> bool:
        return bool(self._token)

    def is_signed_in(self, request: Request) -> bool:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.is_the_token(offered):
            return True
        if not (self._token and COOKIE in request.cookies):
            return False
        with self._database.reading() as session:
            return bool(mark(session, self._name(request.cookies[COOKIE]), 0) > time.time())

    def is_the_token(self, offered: str) -> bool:
        return self.has_token and hmac.compare_digest(offered.strip().encode(), self._token)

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
