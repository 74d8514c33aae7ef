"""Which flow gets which event, which news and which turn of the clock."""

from functools import partial

from sqlalchemy.orm import Session

from oddlane.bot.github import inbox, outbox, polling
from oddlane.bot.github.events import (
    Accepted,
    Commented,
    Event,
    MergeGroupChanged,
    PullRequestChanged,
    read_delivery,
)
from oddlane.bot.github.outbox import Courier
from oddlane.bot.github.posts import Post
from oddlane.bot.handlers import (
    commands,
    errands,
    ledger,
    nightly,
    pull_requests,
    retention,
    rounds,
    searches,
    visibility,
    watching,
)
from oddlane.bot.handlers.bot import Bot, check_settings
from oddlane.bot.handlers.redaction import Redactor
from oddlane.bot.handlers.values import Answer, Confirmation, Review, Search, Survey
from oddlane.bot.reports.comments.dry_run import as_text
from oddlane.bot.settings.model import Settings
from oddlane.jobs.queue.hooks import Duty, Hooks
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.store.database import Database

# The prompt duties run at once when there is work. This is for what was put off.
RETRY_SECONDS = 1
SCHEDULE_SECONDS = 5


def take(bot: Bot, name: str, payload: object) -> bool:
    """Stores one of GitHub's events for the flows. If that was news, wake the service."""
    with bot.database.reading() as session:
        names = polling.current_names(session, bot.repositories.values()) | bot.repositories
    event = read_delivery(name, payload, names)
    return event is not None and inbox.receive(bot.database, event)


def hooks(settings: Settings, database: Database, run_url: str | None = None) -> Hooks:
    bot = Bot(settings, database, run_url)
    check_settings(settings)
    table = settings.file.bot
    courier = Courier(database, bot.github, Redactor(settings), _print if table.dry_run else None)
    poll = partial(polling.catch_up, database, bot.github, bot.repositories.values())
    work_through = partial(inbox.work_through, database, handle=partial(_handle, bot))
    learn_names = partial(polling.learn_names, database, bot.github, bot.repositories.values())
    retry_refused = partial(outbox.retry_refused, database)
    return Hooks(
        job_moved=partial(_job_moved, bot),
        duties=(
            Duty("comments", RETRY_SECONDS, partial(work_through, kinds=["commented"])),
            # Apart, because a first clone takes minutes, and no reaction should wait for it.
            Duty("starts", RETRY_SECONDS, partial(work_through, kinds=["accepted"])),
            # Apart again, so that a person's command doesn't wait behind a flood of pushes.
            Duty(
                "pull requests", RETRY_SECONDS, partial(work_through, kinds=["pull-request", "merge-group"])
            ),
            Duty("outbox", RETRY_SECONDS, courier.deliver),
            Duty("refused", outbox.REFUSED_RETRY_SECONDS, retry_refused, on_beat=True),
            Duty("poll", table.poll_seconds, poll, on_beat=True),
            Duty("names", polling.NAMES_SECONDS, learn_names, on_beat=True),
            Duty("watch", table.watch_seconds, partial(watching.look, bot), on_beat=True),
            Duty("nightly", SCHEDULE_SECONDS, partial(nightly.keep_the_schedule, bot), on_beat=True),
            Duty("visibility", visibility.EVERY_SECONDS, partial(visibility.ask_github, bot), on_beat=True),
            Duty("retention", retention.EVERY_SECONDS, partial(retention.apply, bot), on_beat=True),
        ),
    )


def _handle(bot: Bot, event: Event) -> None:
    match event:
        case Commented():
            commands.accept(bot, event)
        case Accepted():
            commands.start(bot, event)
        case PullRequestChanged():
            pull_requests.look_again(bot, event)
        case MergeGroupChanged():
            pull_requests.follow_merge_group(bot, event)


def _job_moved(bot: Bot, session: Session, job: Job) -> None:
    match errand := errands.take_news(session, job):
        case Answer():
            commands.job_moved(bot, session, job, errand)
        case Review():
            pull_requests.job_moved(bot, session, job, errand)
        case Survey():
            rounds.surveyed(bot, session, job, errand)
        case Search():
            searches.searched(bot, session, job, errand)
        case Confirmation():
            searches.confirmed(bot, session, job, errand)
    ledger.enter(bot, session, job, errand)


def _print(post: Post) -> None:
    print(as_text(post), flush=True)
