"""The pages' wording and looks: Jinja templates, one style sheet, and one script that follows a job."""

from oddlane.bot.reports.web.typesetter import STATIC, Typesetter

DATABASE_AWAY = "The database can't be reached. The server's log says why.\n"

__all__ = ["DATABASE_AWAY", "STATIC", "Typesetter"]
