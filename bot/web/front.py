"""The front page: each project's last tests and problems, regressions, jobs and workers."""

from dataclasses import dataclass
from typing import get_args

from sqlalchemy import select

from oddlane.bot.github import outbox, rate
from oddlane.bot.handlers import outages, triggers
from oddlane.bot.handlers.job_history import OutcomeRow
from oddlane.bot.state.monitors import MonitorKind, monitor_name
from oddlane.bot.state.tables import AffectedRow, TriggerRow
from oddlane.bot.web import job_list, regressions
from oddlane.bot.web.access import Viewer
from oddlane.bot.web.job_list import TRIGGER_KIND, Listed
from oddlane.jobs.projects import TORCH, TRITON
from oddlane.jobs.queue.fleet import Capabilities, live_workers
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, TaskRow

SHOWN = 8


@dataclass(frozen=True)
class ProjectStatus:
    name: str
    last_runs: list[tuple[str, Listed]]
    """Each monitor's last run and, if that was not complete, the last that was."""
    is_monitored: bool
    problems: list[str]
    open: int


@dataclass(frozen=True)
class Front:
    projects: list[ProjectStatus]
    problems: list[str]
    """Those that stop every project."""
    repositories: list[str]
    """Where the bot answers commands."""
    open: list[regressions.Numbered]
    open_count: int
    closed: list[regressions.Numbered]
    running: list[Job]
    ended: list[Listed]
    workers: list[tuple[Capabilities, bool]]
    """Each with whether it is at work."""


def read(viewer: Viewer) -> Front:
    session, is_open = viewer.session, AffectedRow.state == "open"
    unfinished = JobRow.state.in_(UNFINISHED_JOB)
    urgent = select(JobRow.id).where(viewer.jobs, unfinished)
    urgent = urgent.order_by(JobRow.state.desc(), JobRow.priority, JobRow.id)
    busy = set(session.scalars(select(TaskRow.worker).filter_by(state="leased")))
    workers, open_in = (
        live_workers(session),
        regressions.counts(viewer, AffectedRow.project.expression, is_open),
    )
    newest = regressions.listed(viewer, is_open, SHOWN)
    return Front(
        projects=_projects(viewer, open_in),
        problems=_problems(viewer, has_workers=bool(workers)),
        repositories=[name for name in viewer.bot.repositories.values() if viewer.may_see_repository(name)],
        open=newest,
        open_count=sum(open_in.values()),
        closed=regressions.listed(viewer, ~is_open, SHOWN - len(newest)),
        running=[triggers.job_of(session, job_id) for job_id in session.scalars(urgent.limit(SHOWN)).all()],
        ended=job_list.listed(viewer, ~unfinished, SHOWN),
        workers=[(worker, worker.name in busy) for worker in workers],
    )


def _projects(viewer: Viewer, open_in: dict[str, int]) -> list[ProjectStatus]:
    bot, file, problems = viewer.bot, viewer.bot.settings.file, outages.current(viewer.session)
    names = [*(file.projects or (TRITON.name, TORCH.name)), *file.nightly.projects]
    nightly = [bot.settings.project(name).name for name in file.nightly.projects or names]
    fuzzes = file.nightly.fuzz_minutes > 0
    projects = {project.name: project for project in map(bot.settings.project, names)}
    return [
        ProjectStatus(
            name=name,
            last_runs=[
                *((kind, job) for kind in get_args(MonitorKind) for job in _last_runs(viewer, kind, name)),
                *(("fuzz", job) for job in (_last_runs(viewer, "nightly", name, "fuzz") if fuzzes else ())),
            ],
            is_monitored=bot.table(name).watch or (file.nightly.cron is not None and name in nightly),
            problems=list(dict.fromkeys(each for found in problems.get(name, {}).values() for each in found)),
            open=open_in.get(name, 0),
        )
        for name, project in projects.items()
        if viewer.may_see_project(project)
    ]


def _last_runs(viewer: Viewer, kind: MonitorKind, project: str, job: str = "monitor") -> list[Listed]:
    runs = select(TriggerRow.job_id).join(JobRow).join(OutcomeRow).order_by(TriggerRow.job_id.desc()).limit(1)
    runs = runs.where(TriggerRow.scope == monitor_name(kind, project), job == TRIGGER_KIND, viewer.jobs)
    if (last := viewer.session.scalar(runs)) is None:
        return []
    complete = viewer.session.scalar(runs.where(OutcomeRow.verdict.in_(("pass", "fail"))))
    return job_list.listed(viewer, JobRow.id.in_({last, complete or last}), 2)


def _problems(viewer: Viewer, *, has_workers: bool) -> list[str]:
    problems = [] if has_workers else ["No runner is connected, so no job can run."]
    if rate.must_wait(viewer.session):
        problems.append("GitHub has told the bot to wait, so posts are late.")
    # A refusal names its repository.
    refusals = outbox.refused(viewer.session).values()
    reasons = [
        f"GitHub refused a post: {why}" if viewer.signed_in else "GitHub refused a post." for why in refusals
    ]
    return [*problems, *list(dict.fromkeys(reasons))[:SHOWN]]
