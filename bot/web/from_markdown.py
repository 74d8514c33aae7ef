"""A comment's Markdown as HTML, so that a page and a comment can't disagree."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

# All the HTML that a comment has. Any other is shown as text.
FOLD = re.compile(r"(<details><summary>[^<>&]*</summary>|</details>)\n?")


def blocks(markdown: str) -> Markup:
    return Markup(_parser.render(markdown))


def line(markdown: str) -> Markup:
    return Markup(_parser.renderInline(markdown))


def _html(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    content = tokens[index].content
    return content if FOLD.fullmatch(content) else str(escape(content))


_parser = MarkdownIt("commonmark").enable("table").disable("image")
_parser.add_render_rule("html_block", _html)
_parser.add_render_rule("html_inline", _html)
