"""A bisection's report: the answer, what goes wrong, the evidence, the environment, and how to replay it."""

from oddlane.bot.reports.bisection.document import document
from oddlane.bot.reports.bisection.report import headline, markdown, summary, terminal

__all__ = ["document", "headline", "markdown", "summary", "terminal"]
