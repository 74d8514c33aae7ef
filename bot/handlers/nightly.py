"""The whole suite on each project's newest nightly or head, on each kind of worker, and then the fuzzer."""

import time
from datetime import UTC, datetime

from oddlane.bot.github.tables import mark, set_mark
from oddlane.bot.handlers import monitor, outages, regressions
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.stored_runs import recently_tested
from oddlane.bot.handlers.suite import Suite
from oddlane.bot.handlers.upstream import Candidate, Start, Upstream, upstream_of
from oddlane.bot.state.monitors import Fuzzing, Tested, monitor_name
from oddlane.jobs.clock import is_pending
from oddlane.jobs.errors import OddlaneError, UnableError
from oddlane.jobs.history.releases import releases
from oddlane.jobs.projects import TORCH, TRITON, Project

RETRY_SECONDS = 600
EARLIER_NIGHTS = 30


def projects(bot: Bot) -> list[Project]:
    file = bot.settings.file
    names = file.nightly.projects or tuple(file.projects) or (TRITON.name, TORCH.name)
    suites = (Suite(bot, bot.settings.project(name)) for name in names)
    return [suite.project for suite in suites if _is_fuzzed(suite) or not suite.is_empty]


def prepare(bot: Bot, project: Project, *, dry_run: bool = False) -> Start:
    """Chooses the revision to test. Except in a dry run, problems go to the project's outage issue."""
    problems: tuple[str, ...] = ()
    try:
        with upstream_of(bot, project) as upstream:
            candidate, problems = _newest(upstream)
            fuzzing = _fuzzing(upstream, candidate)
            return upstream.start("nightly", candidate, dry_run=dry_run, warnings=problems, fuzzing=fuzzing)
    except OddlaneError as error:
        problems = (str(error),)
        raise
    finally:
        if not dry_run:
            outages.forget_others(bot, ["nightly"], [each.name for each in projects(bot)])
            outages.at_start(bot, project.name, "nightly", problems)
            regressions.post_unposted(bot, project.name)


def start_due(bot: Bot) -> None:
    """Starts the nightly runs that are due. One run makes up for any number of missed nights."""
    now = datetime.fromtimestamp(time.time(), UTC)
    if slot := bot.settings.file.nightly.latest_slot(now):
        for project in projects(bot):
            if _is_due(bot, project, slot.timestamp()):
                _start(bot, project, slot.timestamp())


def _is_due(bot: Bot, project: Project, slot: float) -> bool:
    with bot.database.transaction() as session:
        served = mark(session, _slot_mark(project))
        if served is None or served > time.time():
            # The schedule is new, or the clock was ahead. Either way, no night was missed.
            set_mark(session, _slot_mark(project), slot)
            return False
        resting = is_pending(mark(session, _retry_mark(project), 0), RETRY_SECONDS)
        return served < slot and not (
            resting or monitor.is_under_way(session, monitor_name("nightly", project.name))
        )


def _start(bot: Bot, project: Project, slot: float) -> None:
    try:
        start = prepare(bot, project)
    except OddlaneError:
        with bot.database.transaction() as session:
            set_mark(session, _retry_mark(project), time.time() + RETRY_SECONDS)
        return
    with bot.database.transaction() as session:
        if mark(session, _slot_mark(project)) < slot:
            set_mark(session, _slot_mark(project), slot)
            start.begin(bot, session)


def _newest(upstream: Upstream) -> tuple[Candidate, tuple[str, ...]]:
    """Returns the newest prebuilt wheel, else the branch's head, else the last release, with warnings."""
    project = upstream.project
    try:
        head = upstream.head if project.clone else None
    except UnableError as error:
        # A dated wheel can be tested without the history.
        if (wheel := upstream.newest_wheel(None)) is None:
            raise
        return wheel, tuple(dict.fromkeys([str(error), *upstream.warnings(None)]))
    if wheel := upstream.newest_wheel(head):
        return wheel, upstream.warnings(head if wheel.at.commit else None)
    if head:
        return upstream.commit(head), upstream.warnings(head)
    if not (versions := releases(upstream.lookups.index, project, refresh=True)):
        raise UnableError(f"{project} has neither a wheel on its index nor a `clone` to build one from.")
    return upstream.candidate(Tested(level="release", revision=versions[-1])), upstream.warnings(None)


def _is_fuzzed(suite: Suite) -> bool:
    return bool(suite.bot.settings.file.nightly.fuzz_minutes and suite.fuzz_targets)


def _fuzzing(upstream: Upstream, candidate: Candidate) -> Fuzzing | None:
    bot = upstream.bot
    if not _is_fuzzed(suite := Suite(bot, upstream.project)):
        return None
    with bot.database.reading() as session:
        nights = recently_tested(session, monitor_name("nightly", upstream.project.name), EARLIER_NIGHTS)
    earlier = upstream.before(candidate.at, nights)
    sides = ([each.source] for each in (*earlier, candidate))
    spec = suite.fuzz(*sides, minutes=bot.settings.file.nightly.fuzz_minutes)
    return Fuzzing(spec=spec, earlier=tuple(each.at for each in earlier))


def _slot_mark(project: Project) -> str:
    return f"nightly slot {project}"


def _retry_mark(project: Project) -> str:
    return f"nightly retry {project}"
