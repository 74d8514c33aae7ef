"""Slash commands: a comment's Markdown goes in; typed commands, or one typed mistake, come out.

`reading` finds the lines and the script that a person meant for the bot, `grammar` turns a line into one of
the `model`, and `approval` decides whether a maintainer saw the commit that would run. None of them does any
I/O. What a command then does is in `bot.handlers`, and the words of each reply in `bot.wording`.
"""
