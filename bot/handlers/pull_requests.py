"""Tests a pull request, unless it is a draft, when its head moves. Reports only what it changes."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from oddlane.bot.github import inbox, outbox
from oddlane.bot.github.events import InThread, MergeGroupChanged, PullRequest, PullRequestChanged
from oddlane.bot.github.posts import Check, Comment
from oddlane.bot.github.tables import mark, set_mark
from oddlane.bot.handlers import triggers
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.branches import Branches
from oddlane.bot.handlers.sides import Sides, with_builds
from oddlane.bot.handlers.suite import Suite
from oddlane.bot.state.tables import TriggerRow
from oddlane.bot.state.triggers import CommandTrigger, Part, PushTrigger
from oddlane.bot.wording import outcomes, reviews
from oddlane.bot.wording.outcomes import Outcome
from oddlane.jobs.check.result import CheckResult
from oddlane.jobs.errors import UnableError, UsageError
from oddlane.jobs.queue import jobs
from oddlane.jobs.queue.jobs import Job, Priority
from oddlane.jobs.queue.specs import BisectionJob, JobSpec
from oddlane.jobs.queue.tasks import RESULT, Unusable
from oddlane.jobs.store.queue import JobRow, TaskRow


def look_again(bot: Bot, event: PullRequestChanged) -> None:
    if event.action == "polled" and _last_look(bot, event).get("head") == event.head:
        return  # Someone commented or set a label.
    pull = bot.github.pull_request(event.repository, event.number)
    state = {"head": pull.head, "base": pull.base_branch}
    last = _last_look(bot, pull)
    is_ready = pull.open and not pull.draft
    if is_ready and state.items() <= last.items():
        return
    with bot.database.transaction() as session:
        _cancel_what_is_stale(session, pull)
        # After a push, the comment shows the new jobs. After a close, it shows that the old ones ended.
        set_mark(session, _look_mark(pull), {} if is_ready else {"push": last.get("push")})
    if not is_ready:
        return
    specs = _specs(bot, pull)
    with bot.database.transaction() as session:
        set_mark(session, _look_mark(pull), state | {"push": event.key})
        if pull.fork:
            _await_a_maintainer(session, pull, list(specs))
        else:
            _start(bot, session, pull, event.key, specs, scope=pull.thread)
            _set_comment(bot, session, pull, pull.head, event.key)


def follow_merge_group(bot: Bot, group: MergeGroupChanged) -> None:
    """Tests a merge queue's commit. Queueing needs write permission, so forks need no approval."""
    scope = f"{group.repository} merge group {group.head}"
    with bot.database.transaction() as session:
        # Deliveries come in any order.
        if group.model_copy(update={"destroyed": True}) in inbox.of_thread(session, group.thread):
            for job_id in triggers.within(session, scope):
                jobs.cancel(session, job_id)
            return
    commits = {"head": group.head, "base": group.base, "base_branch": group.base_branch}
    pull = PullRequest(**group.place, **commits, open=True, fork=False, source_pushed_at=None)
    specs = _specs(bot, pull)
    with bot.database.transaction() as session:
        _start(bot, session, pull, group.key, specs, scope=scope)
        # The merge queue waits for every required check, even when there was nothing to test.
        for part in () if specs else _parts(Suite(bot, bot.project_in(pull.repository))):
            _notice(session, pull, part, reviews.nothing_touched(pull, part))


def job_moved(bot: Bot, session: Session, job: Job, review: PushTrigger) -> None:
    outcome = outcome_of(bot, session, job)
    set_check(session, review.repository, review.head, review.part, outcome)
    if built := try_builds(session, job, review, outcome):
        set_check(session, review.repository, review.head, review.part, outcome_of(bot, session, built))
    if mark(session, _look_mark(review), {}).get("push") == review.push:
        _set_comment(bot, session, review, review.head, review.push)


def try_builds(
    session: Session, job: Job, trigger: CommandTrigger | PushTrigger, outcome: Outcome
) -> Job | None:
    """Submits the job again with builds, if overlays on an outdated wheel gave no result."""
    spec = job.spec
    if isinstance(spec, BisectionJob) or not (spec.uncovered and job.state == "done"):
        return None
    # For `explain` and `reduce`, a pass may only mean that the failure needs the native changes.
    if outcome.verdict not in ("unable", "passes"):
        return None
    scope, priority = session.get_one(TriggerRow, job.id).scope, session.get_one(JobRow, job.id).priority
    key = f"{job.key}-built"
    return triggers.submit(
        session, with_builds(spec), trigger, key=key, scope=scope, priority=Priority(priority)
    )


def outcome_of(bot: Bot, session: Session, job: Job) -> Outcome:
    """Describes the outcome of a job on a head. For a check, only the task shows that the build failed."""
    page = bot.page_of(job.id)
    if job.state == "done" and isinstance(job.result, CheckResult) and job.result.problem:
        stored = session.scalars(select(TaskRow.result).filter_by(job_id=job.id, state="done"))
        for trigger in map(RESULT.validate_python, stored):
            if isinstance(trigger, Unusable):
                return outcomes.of_unbuilt_check(job, trigger.reason, page=page)
    return outcomes.of(job, page=page)


def set_check(session: Session, repository: str, head: str, part: Part, outcome: Outcome) -> None:
    """Posts the job's check run. Each job has its own, since one that has ended can't start again."""
    key = f"check-{head}-{part}-{outcome.job_id}"
    outbox.put(session, key, reviews.check(repository, head, part, outcome))


def _parts(suite: Suite) -> list[Part]:
    configured: dict[Part, object] = {"cases": not suite.is_empty, "check": suite.table.check}
    return [part for part in configured if configured[part] and suite.table.pull_requests]


def _specs(bot: Bot, pull: PullRequest) -> dict[Part, JobSpec | UsageError]:
    suite = Suite(bot, bot.project_in(pull.repository))
    if not (parts := _parts(suite)):
        return {}
    with bot.lookups(suite.project) as lookups:
        branches = Branches(suite.project, lookups)
        try:
            if not branches.touches(pull, suite.table.paths):
                return {}
            sides = Sides.of(suite, branches, pull)
            return {part: sides.check() if part == "check" else sides.run() for part in parts}
        except UsageError as error:
            return dict.fromkeys(parts, error)
        except UnableError as error:
            # The event is tried again for hours, and the author should not wait in silence.
            with bot.database.transaction() as session:
                for part in () if pull.fork else parts:
                    _notice(session, pull, part, reviews.not_started(pull, part, error))
            raise


def _start(
    bot: Bot,
    session: Session,
    pull: PullRequest,
    push: str,
    specs: dict[Part, JobSpec | UsageError],
    *,
    scope: str,
) -> None:
    for part, spec in specs.items():
        if isinstance(spec, UsageError):
            _notice(session, pull, part, reviews.not_started(pull, part, spec))
            continue
        review = PushTrigger(**pull.place, head=pull.head, part=part, push=push)
        key, priority = f"{push}-{pull.head}-{part}", Priority.PULL_REQUEST
        job = triggers.submit(session, spec, review, key=key, scope=scope, priority=priority)
        set_check(session, pull.repository, pull.head, part, outcomes.of(job, page=bot.page_of(job.id)))


def _await_a_maintainer(session: Session, pull: PullRequest, parts: list[Part]) -> None:
    asked = triggers.within(session, pull.thread, closed_too=True).values()
    for part in parts:
        if not any(
            isinstance(each, CommandTrigger) and (each.head, each.part) == (pull.head, part) for each in asked
        ):
            _notice(session, pull, part, reviews.awaiting_a_maintainer(pull, part))


def _notice(session: Session, pull: PullRequest, part: Part, check: Check) -> None:
    outbox.put(session, f"check-{pull.head}-{part}-in-{pull.thread}", check)


def _set_comment(bot: Bot, session: Session, thread: InThread, head: str, push: str) -> None:
    by_part: dict[Part, list[Outcome]] = {}
    for job_id, trigger in triggers.within(session, thread.thread, closed_too=True).items():
        if isinstance(trigger, PushTrigger) and trigger.push == push:
            outcome = outcome_of(bot, session, triggers.job_of(session, job_id))
            # A result from builds replaces that from overlays, unless it is also `unable`.
            earlier = by_part.get(trigger.part, []) if outcome.verdict == "unable" else []
            by_part[trigger.part] = [*earlier, outcome]
    found = [outcome for each in by_part.values() for outcome in each]
    comment = Comment(
        **thread.place,
        marker=reviews.marker(found),
        body=reviews.comment(head, found),
        only_to_correct=not any(outcome.is_news for outcome in found),
    )
    outbox.put(session, f"review-{thread.thread}", comment)


def _cancel_what_is_stale(session: Session, pull: PullRequest) -> None:
    """Cancels the jobs for an earlier head. A bisection goes on, since a push can't change its result."""
    for job_id, trigger in triggers.within(session, pull.thread).items():
        outdated = isinstance(trigger, CommandTrigger) and trigger.head not in (None, pull.head)
        if outdated or isinstance(trigger, PushTrigger):
            jobs.cancel(session, job_id)


def _last_look(bot: Bot, thread: InThread) -> dict[str, str]:
    with bot.database.reading() as session:
        return dict(mark(session, _look_mark(thread), {}))


def _look_mark(thread: InThread) -> str:
    return f"looked at {thread.thread}"
