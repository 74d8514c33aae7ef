"""Escapes other people's text for GitHub's Markdown, so that it can't mention, link, or become markup.

GitHub finds mentions and references after it has undone escapes, but never inside code. So such text always
goes into a code span or a fenced block.
"""

import re

from oddlane.bot.reports.text import printable, shorten

COMMENT_CHARACTERS = 65_536
ZERO_WIDTH_SPACE = "\u200b"
PLAIN_WORD = re.compile(r"""[("']?[^\W_]+(['.,-][^\W_]+)*%?[)"']?[.,:;?!]?""")


def code(text: str, most: int = 300) -> str:
    """A code span on one line."""
    line = shorten(" ".join(_harmless(text).split()), most) or " "
    ticks = _fence_for(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def cell(text: str, most: int = 300) -> str:
    """A code span for a table, where a bar would end the cell even inside code."""
    return text and code(text, most).replace("\\|", f"\\{ZERO_WIDTH_SPACE}|").replace("|", "\\|")


def block(text: str, language: str = "text", most: int = 4000) -> str:
    """A fenced block. It must start at the beginning of a line, outside any list."""
    body = shorten(_harmless(text).strip("\n"), most)
    fence = _fence_for(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def prose(text: str, most: int = 1000) -> str:
    """Escapes a sentence of ours that contains other text, by putting each unusual word in a code span."""
    words = re.findall(r"`([^`]+)`([.,:;]?)(?!\S)|(\S+)", shorten(" ".join(printable(text).split()), most))
    return " ".join(_word(word) if word else code(quoted) + stop for quoted, stop, word in words)


def folded(summary: str, body: str) -> str:
    """Makes a collapsed section. `summary` must be our own text, and `body` is Markdown."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _word(word: str) -> str:
    if PLAIN_WORD.fullmatch(word) and not re.search(r"(?i)www\.|gh-[0-9]", word):
        return word
    stem = word.rstrip(".,:;?") or word
    return code(stem) + word[len(stem) :]


def _harmless(text: str) -> str:
    """Removes control characters, and breaks up `<!--`: the bot's marker is matched even inside code."""
    return printable(text).replace("<!--", f"<!{ZERO_WIDTH_SPACE}--")


def _fence_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])
