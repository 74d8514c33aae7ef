"""Finds what in a comment is meant for the bot. What GitHub shows as a quotation or as code never is."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from oddlane.bot.commands import email

CALL = re.compile(r"/oddlane[:,]?(?:\s+|$)", re.IGNORECASE)
PYTHON = ("python", "python3", "py")
QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code)\b", re.IGNORECASE)
IMAGE = re.compile(r"(?:<(?:p|a|div)\b[^<>]*>\s*)*<img\b", re.IGNORECASE)
# What phones, word processors and web pages put in place of what was typed.
KEYBOARD = str.maketrans(
    {"\u2014": "--", "\u2013": "--", "\u2011": "-", "\u2212": "-", "\u00a0": " "}
    | dict.fromkeys("\u201c\u201d\u2018\u2019\u200b\u2060\ufeff")
)
# Of the inline rules only those that can hide a line: `nan/*` and `my_script_.py` are not emphasis.
MARKDOWN = MarkdownIt("commonmark").disable(["emphasis", "escape", "entity", "link", "image", "autolink"])


def _html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parses HTML blocks except pasted images, since GitHub shows the lines after an image as text."""
    is_image = IMAGE.match(state.src, state.bMarks[start] + state.tShift[start])
    return not is_image and html_block(state, start, end, silent)


MARKDOWN.block.ruler.at("html_block", _html_block, {"alt": ["paragraph", "reference", "blockquote"]})


@dataclass(frozen=True)
class Message:
    lines: tuple[str, ...]
    """What follows `/oddlane`, for each line that starts with it."""
    scripts: tuple[str, ...]
    """The fenced Python blocks."""


def read(comment: str) -> Message:
    text = _plain(comment)
    source = text.split("\n")
    lines, scripts = [], []
    for token in _outside_quotations(MARKDOWN.parse(_without_earlier_message(text))):
        if token.type == "fence" and language_of(token) in PYTHON:
            scripts.append(token.content)
        elif token.type == "inline" and token.map:
            shown = _shown(token).translate(KEYBOARD).replace("\\\n", " ").split("\n")
            # A heading or a list item has lost its `#` or `-` by now, but its line started with that.
            if not source[token.map[0]].translate(KEYBOARD).lstrip().startswith("/"):
                del shown[0]
            lines += _commands(map(str.strip, shown))
    return Message(tuple(lines), tuple(scripts))


def fences(markdown: str) -> list[Token]:
    """The fenced blocks that are not quoted."""
    return [token for token in _outside_quotations(MARKDOWN.parse(_plain(markdown))) if token.type == "fence"]


def language_of(fence: Token) -> str:
    return next(iter(fence.info.lower().split()), "")


def _plain(markdown: str) -> str:
    return re.sub(r"\r\n?", "\n", markdown).removeprefix("\ufeff")


def _without_earlier_message(text: str) -> str:
    lines, tokens = text.split("\n"), _outside_quotations(MARKDOWN.parse(text))
    prose = {at for token in tokens if token.type == "inline" and token.map for at in range(*token.map)}
    return "\n".join(lines[: email.start_of_earlier_message(lines, prose)])


def _commands(paragraph: Iterable[str]) -> list[str]:
    commands: list[list[str]] = []
    is_open = False
    for line in paragraph:
        if CALL.match(line):
            commands.append([line])
            is_open = True
        elif is_open := is_open and email.continues(commands[-1], line):
            commands[-1].append(line)
    return [CALL.sub("", " ".join(parts), count=1) for parts in commands]


def _outside_quotations(tokens: list[Token]) -> Iterator[Token]:
    """Also leaves out what follows a `<!--` that stays open, since GitHub doesn't show it."""
    depth, is_hidden = 0, False
    for token in tokens:
        if token.type in ("blockquote_open", "blockquote_close"):
            depth = max(0, depth + token.nesting)
        elif token.type == "html_block":
            depth = max(0, depth + _opened(token))
            for mark in re.findall(r"<!--|-->", token.content)[-1:]:
                is_hidden = mark == "<!--"
        elif depth == 0 and not is_hidden:
            yield token


def _opened(html: Token) -> int:
    return sum(-1 if closing else 1 for closing in QUOTING_TAG.findall(html.content))


def _shown(paragraph: Token) -> str:
    """Its text, with each code span on one line and in its ticks, so that none can begin a command."""
    parts, depth = [], 0
    for child in paragraph.children or ():
        if child.type == "html_inline":
            depth = max(0, depth + _opened(child))
            parts.append("" if child.content.startswith("<!--") else child.content.replace("\n", " "))
        elif child.type in ("softbreak", "hardbreak"):
            parts.append(" " if depth else "\n")
        else:
            parts.append(f"`{child.content}`" if child.type == "code_inline" else child.content)
    return "".join(parts)
