"""Who is looking, and what they may see."""

import hmac
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from pydantic import SecretStr
from sqlalchemy import ColumnElement, Executable, select, true
from sqlalchemy.orm import Session

from oddlane.bot.handlers import triggers, visibility
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.job_history import ColumnRow
from oddlane.bot.state.tables import TriggerRow
from oddlane.jobs.queue.specs import SPEC, JobSpec
from oddlane.jobs.store.queue import JobRow

COOKIE = "oddlane"
LOGIN_SECONDS = 30 * 24 * 3600
JOBS = (
    select(JobRow.id, JobRow.spec, TriggerRow.trigger).outerjoin(TriggerRow).where(JobRow.state != "terminal")
)


@dataclass(frozen=True)
class Lock:
    """Checks a request's bearer token or cookie. Changing the token invalidates every cookie."""

    token: SecretStr | None

    def admits(self, request: Request) -> bool:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        return (scheme.lower() == "bearer" and self.fits(offered)) or self._is_ours(
            request.cookies.get(COOKIE, "")
        )

    def fits(self, offered: str) -> bool:
        return self.token is not None and _same(offered.strip(), self.token.get_secret_value().strip())

    def cookie(self) -> str:
        return self._signed(str(int(time.time()) + LOGIN_SECONDS))

    def _is_ours(self, cookie: str) -> bool:
        expiry = cookie.partition(".")[0]
        return self.token is not None and _same(cookie, self._signed(expiry)) and int(expiry) > time.time()

    def _signed(self, expiry: str) -> str:
        assert self.token
        signature = hmac.digest(self.token.get_secret_value().encode(), expiry.encode(), "sha256")
        return f"{expiry}.{signature.hex()}"


def _same(offered: str, wanted: str) -> bool:
    return hmac.compare_digest(offered.encode(), wanted.encode())


class Viewer:
    """Reads the database for one request, and filters out what its sender may not see."""

    def __init__(self, bot: Bot, session: Session, *, signed_in: bool) -> None:
        self.session = session
        self.signed_in = signed_in
        self._bot = bot
        self._public = visibility.Public.now(bot, session)

    def may_see(self, job_id: int) -> bool:
        """False too if there is no such job."""
        return any(self.jobs(JOBS.where(JobRow.id == job_id)))

    def jobs(self, query: Executable) -> Iterator[tuple[Any, JobSpec]]:
        """Those that may be seen, for a query that was made from JOBS."""
        for row in self.session.execute(query).all():
            spec = SPEC.validate_python(row.spec)
            if self.signed_in or self._is_public(spec, row.trigger):
                yield row, spec

    @property
    def columns(self) -> ColumnElement[bool]:
        """The condition for the matrix."""
        if self.signed_in:
            return true()
        return ColumnRow.origin.in_(self._public.origins) & ColumnRow.audience.in_(self._public.audiences)

    def _is_public(self, spec: JobSpec, stored: object) -> bool:
        if stored is None:
            return False
        audience = visibility.audience(self._bot, spec, triggers.STORED.validate_python(stored))
        return self._public.includes(audience, spec)
