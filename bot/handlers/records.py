"""The stored record of a round, which each of its jobs adds to."""

import time
from typing import Any, Self

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from oddlane.bot.handlers import errands
from oddlane.bot.handlers.tables import RoundRow
from oddlane.bot.handlers.values import Errand, Round
from oddlane.jobs.queue.jobs import Priority
from oddlane.jobs.queue.work import Work


class Record:
    def __init__(self, session: Session, round_id: int) -> None:
        self.session = session
        self.id = round_id
        self._row = session.get_one(RoundRow, round_id)
        self.round = Round.model_validate(self._row.round)

    @classmethod
    def begin(cls, session: Session, round_: Round) -> Self:
        row = RoundRow(track=round_.track, started=time.time(), round=round_.model_dump(mode="json"))
        session.add(row)
        session.flush()
        return cls(session, row.id)

    @classmethod
    def latest(cls, session: Session, track: str) -> Self | None:
        round_id = session.scalar(select(func.max(RoundRow.id)).filter_by(track=track))
        return None if round_id is None else cls(session, round_id)

    @property
    def started(self) -> float:
        return self._row.started

    def update(self, **fields: Any) -> None:
        self.round = self.round.model_copy(update=fields)
        self._row.round = self.round.model_dump(mode="json")

    def submit(self, work: Work, errand: Errand) -> None:
        priority = Priority.NIGHTLY if self.round.flow == "nightly" else Priority.WATCH
        key = f"round-{self.id}-{errand.digest()}"
        errands.submit(self.session, work, errand, key=key, scope=self.round.track, priority=priority)
