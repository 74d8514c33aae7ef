"""The handlers' tables. Their JSON columns hold the models of this package."""

from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from oddlane.jobs.store.database import Base
from oddlane.jobs.store.queue import JobRow


class TriggerRow(Base):
    __tablename__ = "triggers"

    job_id: Mapped[int] = mapped_column(ForeignKey(JobRow.id, ondelete="CASCADE"), primary_key=True)
    scope: Mapped[str] = mapped_column(index=True)
    """The thread, or the monitor, that the job belongs to."""
    trigger: Mapped[dict[str, Any]] = mapped_column(JSON)
    open: Mapped[bool] = mapped_column(default=True)
    access: Mapped[str] = mapped_column(index=True)
    """The key of the job's `visibility.Access`."""


class MonitorRunRow(Base):
    __tablename__ = "monitor_runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    monitor_key: Mapped[str] = mapped_column(index=True)
    started: Mapped[float]
    run: Mapped[dict[str, Any]] = mapped_column(JSON)


class BaselineRow(Base):
    __tablename__ = "baselines"

    monitor_key: Mapped[str] = mapped_column(primary_key=True)
    hardware: Mapped[str] = mapped_column(primary_key=True)
    baseline: Mapped[dict[str, Any]] = mapped_column(JSON)


class RegressionRow(Base):
    __tablename__ = "regressions"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    open: Mapped[bool] = mapped_column(index=True)
    changed: Mapped[float]
    regression: Mapped[dict[str, Any]] = mapped_column(JSON)


class AffectedRow(Base):
    """One case of a regression. It repeats part of the regression's JSON, for the pages to filter by."""

    __tablename__ = "affected_cases"

    regression_id: Mapped[int] = mapped_column(
        ForeignKey(RegressionRow.id, ondelete="CASCADE"), primary_key=True
    )
    case: Mapped[str] = mapped_column(primary_key=True, index=True)
    target: Mapped[str] = mapped_column(primary_key=True)
    hardware: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(index=True)
    access: Mapped[str]
    """That of the job's trigger."""
    project: Mapped[str]
    state: Mapped[str]
    """Of the whole regression."""
    revision: Mapped[str]
    words: Mapped[str]
    """What a search matches, in lower case. A run's output is left out, since it may hold a secret."""
    culprit: Mapped[str | None] = mapped_column(index=True)
    seen: Mapped[float]
    ended: Mapped[float | None]


class FindingRow(Base):
    """A script from the fuzzer that has joined a project's cases."""

    __tablename__ = "fuzz_findings"

    project: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    found: Mapped[dict[str, Any]] = mapped_column(JSON)
