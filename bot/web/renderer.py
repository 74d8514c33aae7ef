"""Fills the templates. Every value is escaped, and loses terminal escapes and secrets on its way in."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from oddlane.bot.reports.bisection import naming, progress
from oddlane.bot.reports.catalogue import wording as catalogue
from oddlane.bot.reports.text import count, printable
from oddlane.bot.web import from_markdown
from oddlane.bot.wording import jobs, regressions

STATIC = Path(__file__).with_name("static")
TEMPLATES = Path(__file__).with_name("templates")

# What the terminal and the comments say already.
WORDING: dict[str, Callable[..., Any]] = {
    "counted": count,
    "short": naming.short,
    "tally": naming.tally,
    "how_it_ran": naming.how_it_ran,
    "revision": progress.revision,
    "duration": progress.duration,
    "word": catalogue.word,
    "what_changed": catalogue.what_changed,
    "regression_title": regressions.title,
    "described": jobs.described,
    "state_of": jobs.state_of,
}


class Renderer:
    def __init__(self, hide_secrets: Callable[[str], str]) -> None:
        self._hide_secrets = hide_secrets
        self._jinja = Environment(
            loader=FileSystemLoader(TEMPLATES),
            autoescape=select_autoescape(["html"]),
            undefined=StrictUndefined,
            finalize=self._clean,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._jinja.globals["CAVEATS"] = catalogue.CAVEATS
        self._jinja.filters |= WORDING | {
            "markdown": lambda text: from_markdown.blocks(self._clean(text)),
            "inline": lambda text: from_markdown.line(self._clean(text)),
            "clean": self._clean,
            "moment": _moment,
        }

    def render(self, template: str, **values: Any) -> str:
        return self._jinja.get_template(template).render(values)

    def _clean(self, value: Any) -> Any:
        is_text = isinstance(value, str) and not isinstance(value, Markup)
        return self._hide_secrets(printable(value)) if is_text else value


def _moment(seconds: float) -> Markup:
    when, age = datetime.fromtimestamp(seconds, UTC), time.time() - seconds
    words = "just now" if age < 90 else f"{progress.duration(age)} ago" if age < 48 * 3600 else f"{when:%F}"
    return Markup('<time datetime="{0:%FT%TZ}" title="{0:%F %R} UTC">{1}</time>').format(when, words)
