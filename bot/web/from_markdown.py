"""A comment's Markdown as HTML, so that a page and a comment can't disagree."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

# All the HTML that a comment has. Any other is shown as text.
FOLD = re.compile(r"(<details><summary>[^<>&]*</summary>|</details>)\n?")


def blocks(markdown: str, links: Mapping[str, str] | None = None) -> Markup:
    """`links` has an address for each name that should be a link wherever it stands as code."""
    return Markup(_parser.render(markdown, {"links": links or {}}))


def line(markdown: str, links: Mapping[str, str] | None = None) -> Markup:
    return Markup(_parser.renderInline(markdown, {"links": links or {}}))


def _code(renderer: object, tokens: Sequence[Token], index: int, _: object, env: Mapping[str, Any]) -> str:
    code, address = (
        Markup("<code>{}</code>").format(tokens[index].content),
        env["links"].get(tokens[index].content),
    )
    return str(Markup('<a href="{}">{}</a>').format(address, code) if address else code)


def _html(renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    content = tokens[index].content
    return content if FOLD.fullmatch(content) else str(escape(content))


_parser = MarkdownIt("commonmark").enable("table").disable("image")
_parser.add_render_rule("code_inline", _code)
_parser.add_render_rule("html_block", _html)
_parser.add_render_rule("html_inline", _html)
