"""Logging for the commands that run as services."""

import logging

from oddlane.bot.github.secrets import DiscreetFormatter, Secrets
from oddlane.bot.settings.model import Settings
from oddlane.jobs.queue.logs import add_job

LAYOUT = "%(asctime)s %(levelname)s %(name)s: %(job)s%(message)s"


def start_logging(settings: Settings, level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(DiscreetFormatter(Secrets(settings.variables), LAYOUT))
    handler.addFilter(add_job)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("oddlane").setLevel(level)
