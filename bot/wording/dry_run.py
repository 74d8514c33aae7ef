"""Prints a post in the terminal, for a dry run."""

from oddlane.bot.github.posts import Check, Comment, Issue, Post, Reaction
from oddlane.bot.reports.bisection.naming import short


def as_text(post: Post) -> str:
    match post:
        case Comment():
            verb = "correct its comment, if it has one, on" if post.only_to_correct else "comment on"
            thread = f"{post.repository}#{post.number}" if post.number else post.repository
            if post.commit:
                thread += f" (the pull request that brought {short(post.commit)}, if GitHub knows one)"
            return f"Would {verb} {thread}:\n\n{post.body}\n"
        case Issue():
            verb = "close its issue, if it has one," if post.closed else "file an issue"
            return f"Would {verb} in {post.repository}: {post.title}\n\n{post.body}\n"
        case Reaction():
            return f"Would react with {post.content} in {post.repository}#{post.number}."
        case Check():
            state = post.conclusion or "running"
            return f"Would set {post.name} on {post.repository} {short(post.commit)} to {state}: {post.title}"
