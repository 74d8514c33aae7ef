"""Fills the templates. Every value is escaped, and loses terminal escapes and secrets on its way in."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from oddlane.bot.reports.bisection import naming, progress
from oddlane.bot.reports.catalogue import wording as catalogue
from oddlane.bot.reports.catalogue.markdown import results_by_word
from oddlane.bot.reports.text import count, printable
from oddlane.bot.web import cases, from_markdown, history
from oddlane.bot.wording import fuzzing, jobs, monitoring, regressions
from oddlane.jobs.catalogue.report import CaseResult
from oddlane.jobs.data import digest

STATIC = Path(__file__).with_name("static")
TEMPLATES = Path(__file__).with_name("templates")
SHORT_TEXT = 300
"""A page repeats such texts thousands of times, so each is cleaned once."""

# What the terminal and the comments say already.
WORDING: dict[str, Callable[..., Any]] = {
    "counted": count,
    "short": naming.short,
    "tally": naming.tally,
    "how_it_ran": naming.how_it_ran,
    "revision": progress.revision,
    "duration": progress.duration,
    "word": catalogue.word,
    "by_word": results_by_word,
    "what_changed": catalogue.what_changed,
    "regression_title": regressions.title,
    "ending": regressions.sentence,
    "summary": catalogue.summary,
    "environment": catalogue.environment,
    "earlier": fuzzing.earlier,
    "not_covered": monitoring.not_covered,
    "spans": cases.spans,
    "described": jobs.described,
    "state_of": jobs.state_of,
}


class Renderer:
    def __init__(self, hide_secrets: Callable[[str], str]) -> None:
        self._hide_secrets = hide_secrets
        self._clean_short = lru_cache(4096)(lambda text: hide_secrets(printable(text)))
        self._jinja = Environment(
            loader=FileSystemLoader(TEMPLATES),
            autoescape=select_autoescape(["html"]),
            undefined=StrictUndefined,
            finalize=self._clean,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._jinja.globals |= {
            "CAVEATS": catalogue.CAVEATS,
            "HEADINGS": catalogue.HEADINGS,
            "anchor": _anchor,
        }
        self._jinja.filters |= WORDING | {
            "markdown": lambda text, links=None: from_markdown.blocks(self._clean(text), links),
            "inline": lambda text, links=None: from_markdown.line(self._clean(text), links),
            "clean": self._clean,
            "quoted": lru_cache(4096)(quote),
            "moment": _moment,
            "stretches": history.stretches,
            "case_links": lambda names, root: {name: f"{root}cases/{quote(name)}" for name in names if name},
        }

    def render(self, template: str, **values: Any) -> str:
        return self._jinja.get_template(template).render(values)

    def _clean(self, value: Any) -> Any:
        if not isinstance(value, str) or isinstance(value, Markup):
            return value
        return self._clean_short(value) if len(value) < SHORT_TEXT else self._hide_secrets(printable(value))


def _anchor(result: CaseResult, hardware: str) -> str:
    """The id of a result's row on its job's page."""
    return f"result-{digest(*result.key, hardware)[:8]}"


def _moment(seconds: float) -> Markup:
    when, age = datetime.fromtimestamp(seconds, UTC), time.time() - seconds
    words = "just now" if age < 90 else f"{progress.duration(age)} ago" if age < 48 * 3600 else f"{when:%F}"
    return Markup('<time datetime="{0:%FT%TZ}" title="{0:%F %R} UTC">{1}</time>').format(when, words)
