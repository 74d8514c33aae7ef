"""Removes old logs and old builds. Reports, regressions, the matrix and every link to them stay."""

import logging
import posixpath
import re
import time
from typing import TypeVar, cast

import fsspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.github.tables import mark, set_mark
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.job_history import trigger_of
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.service import queue_setup
from oddlane.bot.state.triggers import MonitorTrigger
from oddlane.jobs.catalogue.report import CaseResult
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.data import Data
from oddlane.jobs.model import Run
from oddlane.jobs.queue.specs import RESULT_OF
from oddlane.jobs.queue.tasks import RESULT, Built
from oddlane.jobs.store.queue import UNFINISHED_JOB, JobRow, TaskRow

EVERY_SECONDS = 3600
DAY = 24 * 3600
LOGS_REMOVED_UNTIL = "logs removed until"
# Whole, or half uploaded. The store may be a folder that holds other things too.
ARCHIVE = re.compile(r"([0-9a-f]{64})\.tar\.gz(\.[0-9a-f]+)?")

Value = TypeVar("Value")

log = logging.getLogger(__name__)


def apply(bot: Bot) -> None:
    table, now = bot.settings.file.retention, time.time()
    jobs = _remove_logs(bot, before=now - table.log_days * DAY)
    builds = _remove_artefacts(bot, before=now - table.artefact_days * DAY)
    if jobs or builds:
        log.info("Removed what was too old: logs of jobs, %d; stored builds, %d.", jobs, builds)


def has_lost_its_logs(session: Session, job: JobRow) -> bool:
    return job.finished is not None and job.finished <= mark(session, LOGS_REMOVED_UNTIL, 0)


def without(value: Value, *fields: str) -> Value:
    """A copy in which these texts are empty, in every run that it holds at any depth."""
    if isinstance(value, Run | CaseResult | CheckResult):
        return cast(Value, value.model_copy(update={name: "" for name in fields if hasattr(value, name)}))
    if isinstance(value, Data):
        return value.model_copy(update={name: without(each, *fields) for name, each in value})
    if isinstance(value, tuple):
        return cast(Value, tuple(without(each, *fields) for each in value))
    return value


def _remove_logs(bot: Bot, before: float) -> int:
    with bot.database.reading() as session:
        due = (JobRow.finished > mark(session, LOGS_REMOVED_UNTIL, 0)) & (JobRow.finished <= before)
        jobs = session.scalars(select(JobRow).where(due)).all()
    for job in jobs:
        # A transaction for each, so that a year's backlog keeps no delivery waiting.
        with bot.database.transaction() as session:
            _strip(session, session.get_one(JobRow, job.id))
    if jobs:
        with bot.database.transaction() as session:
            set_mark(session, LOGS_REMOVED_UNTIL, before)
    return len(jobs)


def _strip(session: Session, job: JobRow) -> None:
    """Removes a job's logs. Its result keeps the IR, whose diff is part of the report."""
    if job.result:
        job.result = without(RESULT_OF[job.kind].model_validate(job.result), "output").model_dump(mode="json")
    for task in session.scalars(select(TaskRow).filter_by(job_id=job.id, state="done")):
        if job.kind in ("catalogue", "fuzz") and task.queue != "build":
            session.delete(task)  # The job's result has a copy.
        else:
            task.result = without(RESULT.validate_python(task.result), "output", "ir").model_dump(mode="json")
    if isinstance(trigger := trigger_of(session, job.id), MonitorTrigger):
        stored = StoredRun(session, trigger.run_id)
        stored.update(results=without(stored.run.results, "output"))


def _remove_artefacts(bot: Bot, before: float) -> int:
    setup = queue_setup(bot.settings)
    if setup.artefacts is None:
        return 0
    lately = JobRow.state.in_(UNFINISHED_JOB) | (TaskRow.finished > before)
    builds = select(TaskRow.result).filter_by(queue="build", state="done").join(JobRow).where(lately)
    with bot.database.reading() as session:
        wanted = {built.artefact for built in map(Built.model_validate, session.scalars(builds))}
    files, root = fsspec.url_to_fs(setup.artefacts)
    files.invalidate_cache()
    old = [
        path
        for path in files.find(root, maxdepth=1)
        if (ours := ARCHIVE.fullmatch(posixpath.basename(path)))
        and ours[1] not in wanted
        and files.modified(path).timestamp() < before
    ]
    for path in old:
        files.rm_file(path)
    return len(old)
