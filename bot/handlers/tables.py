"""What the flows remember. Each JSON column holds one of the values in `values`."""

from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from oddlane.jobs.store.database import Base
from oddlane.jobs.store.queue import JobRow


class ErrandRow(Base):
    __tablename__ = "errands"

    job_id: Mapped[int] = mapped_column(ForeignKey(JobRow.id, ondelete="CASCADE"), primary_key=True)
    scope: Mapped[str] = mapped_column(index=True)
    """The thread, or the track, that the job belongs to."""
    errand: Mapped[dict[str, Any]] = mapped_column(JSON)
    open: Mapped[bool] = mapped_column(default=True)


class RoundRow(Base):
    __tablename__ = "rounds"

    id: Mapped[int] = mapped_column(primary_key=True)
    track: Mapped[str] = mapped_column(index=True)
    started: Mapped[float]
    round: Mapped[dict[str, Any]] = mapped_column(JSON)


class BaselineRow(Base):
    __tablename__ = "baselines"

    track: Mapped[str] = mapped_column(primary_key=True)
    hardware: Mapped[str] = mapped_column(primary_key=True)
    baseline: Mapped[dict[str, Any]] = mapped_column(JSON)


class FindingRow(Base):
    __tablename__ = "findings"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    open: Mapped[bool] = mapped_column(index=True)
    changed: Mapped[float]
    finding: Mapped[dict[str, Any]] = mapped_column(JSON)
