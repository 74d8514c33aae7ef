"""The jobs that one scheduler is planning, or the periodic tasks that it is running, each under a lease."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from sqlalchemy import Select
from sqlalchemy.orm import Session

from oddlane.jobs.clock import HOUR
from oddlane.jobs.queue.logs import logged_failures
from oddlane.jobs.queue.threads import join_briefly
from oddlane.jobs.store.queue import JobRow, PeriodicRow

Row = TypeVar("Row", JobRow, PeriodicRow)


class Claims(Generic[Row]):
    def __init__(self, table: type[Row], lease_seconds: float, when_one_ends: Callable[[], None]) -> None:
        self._table: type[Row] = table
        self._lease_seconds = lease_seconds
        self._when_one_ends = when_one_ends
        self._held: dict[int | str, tuple[int, threading.Thread]] = {}

    def claim(self, session: Session, among: Select[Row], most: int) -> Sequence[Row]:
        """Leases rows that are due and free, until this scheduler holds `most`."""
        held = list(self._held)
        if len(held) >= most:
            return []
        table, now = self._table, time.time()
        ours = table.__mapper__.primary_key[0].in_(held)
        # A lease that ends far too late was set while the clock was ahead.
        free = ~table.lease_until.between(now, now + self._lease_seconds + HOUR)
        due = among.where(table.calls > table.calls_served, free, ~ours)
        rows = session.scalars(due.limit(most - len(held))).all()
        for row in rows:
            row.attempt, row.lease_until = row.attempt + 1, now + self._lease_seconds
        return rows

    def start(self, key: int | str, attempt: int, action: Callable[[], None]) -> None:
        def attend() -> None:
            with logged_failures():
                action()
            del self._held[key]
            self._when_one_ends()

        thread = threading.Thread(
            target=attend, name=f"oddlane-{self._table.__tablename__}-{key}", daemon=True
        )
        self._held[key] = (attempt, thread)
        thread.start()

    def renew(self, session: Session) -> None:
        for key, (attempt, _) in self._held.copy().items():
            row = session.get(self._table, key)
            if row and row.attempt == attempt and row.lease_until:
                row.lease_until = time.time() + self._lease_seconds

    def wait(self) -> None:
        join_briefly(thread for _, thread in self._held.copy().values())
