"""A scheduled run, or one started by hand. If it is cut short, the next run finishes its searches first."""

import logging
from contextlib import closing

from oddlane.bot.actions import summary as report
from oddlane.bot.actions.posted import posted
from oddlane.bot.actions.workflow import Handled, Workflow
from oddlane.bot.handlers import one_shot
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.hooks import hooks
from oddlane.bot.handlers.nightly import projects
from oddlane.bot.service import service
from oddlane.bot.settings.model import Settings
from oddlane.bot.wording.nightly import NOTHING_TO_RUN
from oddlane.jobs.errors import UsageError
from oddlane.jobs.store.database import Database

log = logging.getLogger(__name__)


def handle(settings: Settings, workflow: Workflow) -> Handled:
    with closing(Database(settings.database_url)) as database:
        bot = Bot(settings, database)
        if not projects(bot):
            raise UsageError(NOTHING_TO_RUN)
        with service(settings, database, hooks(settings, database, workflow.run_url), beat=False) as running:
            runs, problems = one_shot.nightly_run(bot, running, lambda doing: log.info("%s", doing))
            unsent = one_shot.finish(bot, running)
        summary = report.night(runs, problems, posted(bot), unsent)
    return Handled(one_shot.exit_status(runs, problems) or (3 if unsent else 0), summary)
