"""Lists what this run has posted on GitHub, or tried to."""

from sqlalchemy import select

from oddlane.bot.github import outbox
from oddlane.bot.github.posts import Post
from oddlane.bot.github.tables import PostRow
from oddlane.bot.handlers.bot import Bot


def posted(bot: Bot) -> list[Post]:
    """Returns the latest version of each post that this process changed."""
    ours = select(PostRow.post).where(PostRow.changed >= bot.started).order_by(PostRow.id)
    with bot.database.reading() as session:
        return [outbox.STORED.validate_python(each) for each in session.scalars(ours)]
