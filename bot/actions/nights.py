"""A scheduled run, or one started by hand. If it is cut short, the next run finishes its searches first."""

import logging
from contextlib import closing

from oddlane.bot.actions.posted import posted
from oddlane.bot.actions.workflow import Handled, Workflow
from oddlane.bot.handlers import by_hand
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.hooks import hooks
from oddlane.bot.handlers.nightly import projects
from oddlane.bot.reports import action as report
from oddlane.bot.reports.nightly import NOTHING_TO_RUN
from oddlane.bot.service import service
from oddlane.bot.settings.model import Settings
from oddlane.jobs.errors import UsageError
from oddlane.jobs.store.database import Database

log = logging.getLogger(__name__)


def handle(settings: Settings, workflow: Workflow) -> Handled:
    with closing(Database(settings.database_url)) as database:
        bot = Bot(settings, database)
        if not projects(bot):
            raise UsageError(NOTHING_TO_RUN)
        with service(settings, database, hooks(settings, database, workflow.run_url), beat=False) as running:
            rounds, problems = by_hand.nightly_run(bot, running, lambda doing: log.info("%s", doing))
            unsent = by_hand.finish(bot, running)
        summary = report.night(rounds, problems, posted(bot), unsent)
    return Handled(by_hand.exit_status(rounds, problems) or (3 if unsent else 0), summary)
