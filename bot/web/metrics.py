"""Prometheus metrics. They are read from the database, so one server speaks for a whole fleet.

Anyone who can reach the server can read them, so no label names a repository, a project, a case or a host.
Results are counted only for the jobs that the reader may see. The fleet's load and health are for all.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from oddlane.bot.github import outbox, rate
from oddlane.bot.github.tables import EventRow, PostRow, mark
from oddlane.bot.handlers import outages
from oddlane.bot.handlers.job_history import OutcomeRow
from oddlane.bot.state.tables import AffectedRow
from oddlane.bot.web.access import Viewer
from oddlane.jobs.queue.fleet import live_workers
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, PeriodicRow, QueueName, TaskRow

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4
QUEUES: tuple[QueueName, ...] = get_args(QueueName)


def exposition(viewer: Viewer) -> bytes:
    return generate_latest(_Fleet(viewer))


@dataclass(frozen=True)
class _Fleet(Collector):
    viewer: Viewer

    def collect(self) -> Iterator[Metric]:
        yield from _queues(self.viewer.session)
        yield from _work(self.viewer)
        yield from _github(self.viewer.session)


def _queues(session: Session) -> Iterator[Metric]:
    def by_queue(state: str, figure: Any, otherwise: float) -> dict[str, float]:
        found = session.execute(select(TaskRow.queue, figure).filter_by(state=state).group_by(TaskRow.queue))
        return dict.fromkeys(QUEUES, otherwise) | dict(found.all())

    now, runners = time.time(), live_workers(session)
    ages = {
        queue: now - since for queue, since in by_queue("waiting", func.min(TaskRow.created), now).items()
    }
    slots = {queue: sum(runner.slots.get(queue, 0) for runner in runners) for queue in QUEUES}
    yield _gauge("queue_depth", "Tasks that wait.", "queue", by_queue("waiting", func.count(), 0))
    yield _gauge("queue_age_seconds", "How long the oldest task has waited.", "queue", ages)
    yield _gauge("queue_running", "Tasks that a runner holds.", "queue", by_queue("leased", func.count(), 0))
    yield _gauge("queue_slots", "Tasks that the connected runners can take at once.", "queue", slots)
    periodic_tasks = {
        periodic_task.name: periodic_task.last_run for periodic_task in session.scalars(select(PeriodicRow))
    }
    yield _gauge(
        "duty_last_run_timestamp_seconds", "When each periodic task last ended.", "duty", periodic_tasks
    )


def _work(viewer: Viewer) -> Iterator[Metric]:
    def of_outcomes(*columns: Any) -> Select[*tuple[Any, ...]]:
        return select(*columns).select_from(OutcomeRow).join(JobRow).where(viewer.jobs)

    session = viewer.session
    jobs = {state: _count(session, JobRow.state == state) for state in UNFINISHED_JOB}
    yield _gauge("jobs", "Jobs that have not ended.", "state", jobs)
    builds = CounterMetricFamily("oddlane_builds", "Builds of the jobs that have ended.", labels=["result"])
    for result in ("made", "reused", "failed"):
        builds.add_metric(
            [result], session.scalar(of_outcomes(func.sum(getattr(OutcomeRow, f"builds_{result}")))) or 0
        )
    yield builds
    verdicts = CounterMetricFamily("oddlane_verdicts", "Jobs that have ended.", labels=["kind", "verdict"])
    pairs = (OutcomeRow.kind, OutcomeRow.verdict)
    for kind, verdict, number in session.execute(of_outcomes(*pairs, func.count()).group_by(*pairs)):
        verdicts.add_metric([kind, verdict], number)
    yield verdicts
    standing = select(func.count(AffectedRow.regression_id.distinct())).where(
        AffectedRow.state == "open", viewer.regressions
    )
    yield GaugeMetricFamily("oddlane_findings_open", "Regressions that stand.", session.scalar(standing) or 0)
    yield GaugeMetricFamily(
        "oddlane_projects_untested", "Projects that can't be fully tested.", len(outages.current(session))
    )


def _github(session: Session) -> Iterator[Metric]:
    waiting = {"inbox": _count(session, EventRow.waiting), "outbox": _count(session, PostRow.waiting)}
    yield _gauge("github_waiting", "Events not yet handled, and posts not yet written.", "box", waiting)
    yield GaugeMetricFamily(
        "oddlane_github_refused", "Posts that GitHub refused, and that wait.", len(outbox.refused(session))
    )
    remaining = mark(session, rate.REMAINING)
    yield GaugeMetricFamily("oddlane_github_rate_remaining", "Requests left in GitHub's hour.", remaining)
    yield GaugeMetricFamily(
        "oddlane_github_rate_limited", "1 while GitHub says to wait.", rate.must_wait(session)
    )


def _count(session: Session, condition: Any) -> int:
    return session.scalar(select(func.count()).where(condition)) or 0


def _gauge(name: str, meaning: str, label: str, values: Mapping[Any, float]) -> Metric:
    gauge = GaugeMetricFamily(f"oddlane_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
