"""A slash command, from the comment to the last edit of its reply."""

import logging
import time

from sqlalchemy.orm import Session

from oddlane.bot.commands.approval import saw_the_head
from oddlane.bot.commands.grammar import parse
from oddlane.bot.commands.model import Cancel, Command, Help, JobCommand, MistakeError, Script, Status
from oddlane.bot.github import inbox, outbox
from oddlane.bot.github.errors import RefusedError
from oddlane.bot.github.events import Accepted, Commented
from oddlane.bot.github.posts import Comment, Reaction, ReactionName
from oddlane.bot.github.tables import mark, set_mark
from oddlane.bot.handlers import command_jobs, pull_requests, triggers
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.command_jobs import Plan
from oddlane.bot.scripts.issue import script_in_issue
from oddlane.bot.state.triggers import CommandTrigger
from oddlane.bot.wording import outcomes, refusals, replies
from oddlane.jobs.clock import HOUR, is_pending
from oddlane.jobs.errors import OddlaneError, UnableError
from oddlane.jobs.queue import jobs
from oddlane.jobs.queue.jobs import Job, Priority

# Anyone can comment on a public repository, and GitHub allows the bot only so many writes.
VISITORS_REPLIES_AN_HOUR = 10

log = logging.getLogger(__name__)


def accept(bot: Bot, comment: Commented) -> None:
    """Checks a comment's commands and reacts to it. This needs no git, so the reaction comes at once."""
    commands, mistake = _read(comment)
    if not (commands or mistake):
        return
    try:
        may_write, why_not = (
            bot.github.may_write(comment.repository, comment.author),
            refusals.NEEDS_WRITE_PERMISSION,
        )
    except RefusedError as error:
        may_write, why_not = False, refusals.permission_unknown(error)
    source = None
    means_the_issue = mistake and mistake.problem == "no subject" and not comment.on_pull_request
    if may_write and means_the_issue:
        if (body := _issue_as_it_stood(bot, comment)) is None:
            mistake = MistakeError("issue changed")
        else:
            commands, mistake = _read(comment, source := script_in_issue(body))
    has_jobs = any(isinstance(command, JobCommand) for command in commands)
    needs_pull = may_write and has_jobs and comment.on_pull_request
    pull = bot.github.pull_request(comment.repository, comment.number) if needs_pull else None
    with bot.database.transaction() as session:
        answered = outbox.latest(session, _reaction_key(comment))
        if answered or not (may_write or _admit_visitor(session, comment)):
            return
        if not may_write and (
            means_the_issue or any(isinstance(each, JobCommand | Cancel) for each in commands)
        ):
            _turn_down(session, comment, why_not)
        elif mistake:
            _turn_down(session, comment, refusals.mistake(mistake))
        else:
            _react(session, comment, "eyes" if has_jobs else "+1")
            for place, command in enumerate(commands):
                _answer_at_once(bot, session, comment, place, command)
            if has_jobs:
                inbox.add(
                    session,
                    Accepted(**comment.place, comment=comment, pull_request=pull, issue_script=source),
                )


def start(bot: Bot, accepted: Accepted) -> None:
    """Resolves an accepted comment's revisions and submits its jobs. This may have to clone."""
    comment, pull = accepted.comment, accepted.pull_request
    with bot.database.reading() as session:
        events = inbox.of_thread(session, comment.thread)
    approved = pull is None or not pull.fork or saw_the_head(comment, pull, events)
    for place, command in enumerate(parse(comment.body, _script_of_the_issue(accepted.issue_script))):
        if not isinstance(command, JobCommand):
            continue
        plan: Plan | OddlaneError
        try:
            plan = command_jobs.plan(bot, command, comment.repository, pull, approved=approved)
        except OddlaneError as error:
            plan = error
        except Exception:
            log.exception("The command in %s could not be planned.", comment.thread)
            plan = UnableError(refusals.OUR_OWN_FAULT)
        with bot.database.transaction() as session:
            if not outbox.latest(session, _reply_key(comment, place)):
                _submit(bot, session, comment, place, plan)


def job_moved(bot: Bot, session: Session, job: Job, trigger: CommandTrigger) -> None:
    if trigger.part:
        outcome = pull_requests.outcome_of(bot, session, job)
    else:
        outcome = outcomes.of(job, page=bot.page_of(job.id), strict=trigger.strict)
    reply = Comment(**trigger.place, marker=outcome.marker, body=outcome.text, progress=outcome.can_wait)
    outbox.put(session, trigger.key, reply)
    if trigger.head and trigger.part:
        pull_requests.set_check(session, trigger.repository, trigger.head, trigger.part, outcome)
    if built := pull_requests.try_builds(session, job, trigger, outcome):
        job_moved(bot, session, built, trigger)


def _read(comment: Commented, issue_script: str | None = None) -> tuple[list[Command], MistakeError | None]:
    try:
        return parse(comment.body, _script_of_the_issue(issue_script)), None
    except MistakeError as error:
        return [], error


def _issue_as_it_stood(bot: Bot, comment: Commented) -> str | None:
    """Returns the issue's text as the maintainer saw it, or None. Its author can edit it at any time."""
    if comment.issue_body is not None:
        return comment.issue_body
    return bot.github.issue_body(comment.repository, comment.number, as_of=comment.at)


def _script_of_the_issue(source: str | None) -> Script | None:
    return Script("issue.md", source) if source else None


def _submit(bot: Bot, session: Session, comment: Commented, place: int, plan: Plan | OddlaneError) -> None:
    key = _reply_key(comment, place)
    if isinstance(plan, OddlaneError):
        verdict = "unable" if isinstance(plan, UnableError) else "refused"
        _reply(session, comment, place, refusals.not_started(plan), verdict=verdict)
    elif mark(session, _cancel_mark(comment), 0) > comment.id:
        _reply(session, comment, place, replies.CANCELLED_BEFORE_ITS_START, verdict="cancelled")
    else:
        trigger = CommandTrigger(
            **comment.place,
            comment_id=comment.id,
            key=key,
            head=plan.head,
            part=plan.part,
            strict=plan.strict,
        )
        job = triggers.submit(
            session, plan.spec, trigger, key=key, scope=comment.thread, priority=Priority.PERSON
        )
        job_moved(bot, session, job, trigger)


def _answer_at_once(bot: Bot, session: Session, comment: Commented, place: int, command: Command) -> None:
    match command:
        case Help():
            _reply(session, comment, place, replies.HELP)
        case Status() | Cancel() if bot.run_url:
            _reply(session, comment, place, replies.EACH_RUN_ALONE)
        case Status():
            running = [
                triggers.job_of(session, job_id) for job_id in triggers.within(session, comment.thread)
            ]
            _reply(session, comment, place, replies.status([job for job in running if not job.finished]))
        case Cancel():
            _reply(session, comment, place, replies.cancelled(_cancel(session, comment)))


def _cancel(session: Session, comment: Commented) -> list[int]:
    """Cancels the jobs of earlier comments. It compares ids, since deliveries come in any order."""
    set_mark(session, _cancel_mark(comment), max(comment.id, mark(session, _cancel_mark(comment), 0)))
    return [
        job_id
        for job_id, trigger in triggers.within(session, comment.thread).items()
        if not (isinstance(trigger, CommandTrigger) and trigger.comment_id > comment.id)
        and jobs.cancel(session, job_id)
    ]


def _admit_visitor(session: Session, comment: Commented) -> bool:
    name = f"replies to visitors in {comment.repository}"
    recent = [then for then in mark(session, name, []) if is_pending(then + HOUR, HOUR)]
    if len(recent) >= VISITORS_REPLIES_AN_HOUR:
        return False
    set_mark(session, name, [*recent, time.time()])
    return True


def _turn_down(session: Session, comment: Commented, why: str) -> None:
    _react(session, comment, "confused")
    _reply(session, comment, 0, why, verdict="refused")


def _react(session: Session, comment: Commented, content: ReactionName) -> None:
    outbox.put(
        session, _reaction_key(comment), Reaction(**comment.place, comment_id=comment.id, content=content)
    )


def _reply(session: Session, comment: Commented, place: int, body: str, **ending: str) -> None:
    marker: dict[str, str | int] = {"reply": comment.id, "state": "done", **ending}
    outbox.put(session, _reply_key(comment, place), Comment(**comment.place, marker=marker, body=body))


def _reply_key(comment: Commented, place: int) -> str:
    return f"reply-{comment.id}-{place}"


def _reaction_key(comment: Commented) -> str:
    return f"reaction-{comment.id}"


def _cancel_mark(comment: Commented) -> str:
    return f"cancelled {comment.thread}"
