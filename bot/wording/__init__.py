"""The text of the bot's posts and summaries: the result first, details folded, and users' text escaped."""
