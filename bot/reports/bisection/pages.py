"""One report, set for a terminal or as Markdown. Text that isn't ours goes through `code` or `prose`."""

import textwrap
from collections.abc import Sequence
from typing import Protocol

from oddlane.bot.reports import markdown as md
from oddlane.bot.reports.text import printable, shorten

WIDTH = 100


class Page(Protocol):
    def code(self, text: str) -> str: ...

    def prose(self, text: str) -> str: ...

    def link(self, text: str, url: str | None) -> str: ...

    def heading(self, text: str) -> str: ...

    def paragraph(self, text: str) -> str: ...

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str: ...

    def items(self, title: str, items: Sequence[str]) -> str:
        return "\n".join([f"{title}:", *(f"- {item}" for item in items)])

    def block(self, title: str, text: str, language: str = "text", *, folded: bool = False) -> str: ...


class MarkdownPage(Page):
    def code(self, text: str) -> str:
        return md.code(text)

    def prose(self, text: str) -> str:
        return md.prose(text)

    def link(self, text: str, url: str | None) -> str:
        # Through this host a link leaves no mention on the pull request that it names.
        url = url and url.replace("https://github.com/", "https://redirect.github.com/")
        return f"[{md.code(text)}]({url})" if url else md.code(text)

    def heading(self, text: str) -> str:
        return f"### {text}"

    def paragraph(self, text: str) -> str:
        return text

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        lines = [header, ["---"] * len(header), *rows]
        return "\n".join(
            "| " + " | ".join(cell.replace("|", "\u2223") for cell in line) + " |" for line in lines
        )

    def block(self, title: str, text: str, language: str = "text", *, folded: bool = False) -> str:
        return (
            md.folded(title, md.block(text, language)) if folded else f"{title}:\n{md.block(text, language)}"
        )


class TerminalPage(Page):
    def code(self, text: str) -> str:
        return shorten(" ".join(printable(text).split()), 1000)

    prose = code

    def link(self, text: str, url: str | None) -> str:
        return f"{text} ({url})" if url and text.startswith("#") else text

    def heading(self, text: str) -> str:
        return text

    def paragraph(self, text: str) -> str:
        return textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = (
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows
        )
        return "\n".join(f"  {line}".rstrip() for line in lines)

    def block(self, title: str, text: str, language: str = "text", *, folded: bool = False) -> str:
        return f"{title}:\n{textwrap.indent(shorten(printable(text), 6000).strip(chr(10)), '  ')}"
