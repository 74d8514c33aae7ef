"""Routes GitHub's events, job changes and periodic tasks to the handlers."""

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
from oddlane.bot.github.outbox import Sender
from oddlane.bot.github.posts import Post
from oddlane.bot.handlers import (
    commands,
    diagnosis,
    fuzzing,
    job_history,
    monitor,
    nightly,
    pull_requests,
    retention,
    searches,
    triggers,
    visibility,
    watching,
)
from oddlane.bot.handlers.bot import Bot, check_settings
from oddlane.bot.handlers.redaction import Redactor
from oddlane.bot.settings.model import Settings
from oddlane.bot.state.triggers import (
    CommandTrigger,
    ConfirmationTrigger,
    DiagnosisTrigger,
    FuzzTrigger,
    MonitorTrigger,
    PushTrigger,
    SearchTrigger,
)
from oddlane.bot.wording.dry_run import as_text
from oddlane.jobs.queue.jobs import Job
from oddlane.jobs.queue.periodic import PeriodicTask
from oddlane.jobs.queue.scheduler import Hooks
from oddlane.jobs.store.database import Database

# Prompt tasks run as soon as there is work. This period is only for retries.
RETRY_SECONDS = 1
SCHEDULE_SECONDS = 5


def take(bot: Bot, name: str, payload: object) -> bool:
    """Stores one of GitHub's events. Returns True if it is new, and the caller should wake the service."""
    with bot.database.reading() as session:
        names = polling.current_names(session, bot.repositories.values()) | bot.repositories
    event = read_delivery(name, payload, names)
    return event is not None and inbox.receive(bot.database, event)


def hooks(settings: Settings, database: Database, run_url: str | None = None) -> Hooks:
    bot = Bot(settings, database, run_url)
    check_settings(settings)
    table = settings.file.bot
    sender = Sender(database, bot.github, Redactor(settings), _print if table.dry_run else None)
    poll = partial(polling.catch_up, database, bot.github, bot.repositories.values())
    work_through = partial(inbox.work_through, database, handle=partial(_handle, bot))
    learn_names = partial(polling.learn_names, database, bot.github, bot.repositories.values())
    retry_refused = partial(outbox.retry_refused, database)
    return Hooks(
        job_moved=partial(_job_moved, bot),
        periodic_tasks=(
            PeriodicTask("comments", RETRY_SECONDS, partial(work_through, kinds=["commented"])),
            # Separate, because a first clone takes minutes, and no reaction should wait for it.
            PeriodicTask("starts", RETRY_SECONDS, partial(work_through, kinds=["accepted"])),
            # Separate, so that a person's command doesn't wait behind many pushes.
            PeriodicTask(
                "pull requests", RETRY_SECONDS, partial(work_through, kinds=["pull-request", "merge-group"])
            ),
            PeriodicTask("outbox", RETRY_SECONDS, sender.deliver),
            PeriodicTask("refused", outbox.REFUSED_RETRY_SECONDS, retry_refused, on_beat=True),
            PeriodicTask("poll", table.poll_seconds, poll, on_beat=True),
            PeriodicTask("names", polling.NAMES_SECONDS, learn_names, on_beat=True),
            PeriodicTask("watch", table.watch_seconds, partial(watching.look, bot), on_beat=True),
            PeriodicTask("nightly", SCHEDULE_SECONDS, partial(nightly.start_due, bot), on_beat=True),
            PeriodicTask(
                "visibility", visibility.EVERY_SECONDS, partial(visibility.ask_github, bot), on_beat=True
            ),
            PeriodicTask("retention", retention.EVERY_SECONDS, partial(retention.apply, bot), on_beat=True),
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
    match trigger := triggers.take_open(session, job):
        case CommandTrigger():
            commands.job_moved(bot, session, job, trigger)
        case PushTrigger():
            pull_requests.job_moved(bot, session, job, trigger)
        case MonitorTrigger():
            monitor.suite_moved(bot, session, job, trigger)
        case FuzzTrigger():
            fuzzing.job_moved(bot, session, job, trigger)
        case SearchTrigger():
            searches.search_moved(bot, session, job, trigger)
        case ConfirmationTrigger():
            searches.confirmation_moved(bot, session, job, trigger)
        case DiagnosisTrigger():
            diagnosis.job_moved(bot, session, job, trigger)
    job_history.enter(bot, session, job, trigger)


def _print(post: Post) -> None:
    print(as_text(post), flush=True)
