"""Removes credentials and the machines' folders from every post and page."""

import re

from oddlane.bot.github.secrets import Secrets
from oddlane.bot.settings.model import Settings

NAME = r"[\w.@+%~=-]+"
# Not inside a word, an address or a relative path. A compiler's -I and -L may come straight before it.
START = r"(?:file://|(?<=-[IL])|(?<![\w./<>~*})\]…-]))"
SAME_EVERYWHERE = r"(?!/(?:dev|proc|bin|usr/bin)/)"
# What follows an installation's or a cache entry's folder is the package's own path.
PACKAGE_ROOT = re.compile(r".*/(?:(?:site|dist)-packages|[0-9a-f]{16,})/(?=.)")


class Redactor(Secrets):
    """Shortens absolute paths by their shape, since other workers' folders are in no settings here."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.variables)
        named: list[object] = [settings.home.cache, settings.home.data]
        for name, table in settings.file.projects.items():
            named += filter(None, [table.python, *(script.parent for script in table.scripts)])
            named += filter(None, [(settings.projects[name].clone or "").removeprefix("file://")])
        # These are matched as they are, because they may have spaces in them.
        known = sorted({str(each) for each in named if re.match("/.+/", str(each))}, key=len, reverse=True)
        roots = "|".join([*(rf"{re.escape(each)}(?![\w-])" for each in known), f"/{NAME}/{NAME}"])
        self._paths = re.compile(f"{START}{SAME_EVERYWHERE}(?:{roots})(?:/{NAME})*")

    def hide(self, text: str) -> str:
        return self._paths.sub(_shortened, super().hide(text))


def _shortened(found: re.Match[str]) -> str:
    path = found[0]
    root = PACKAGE_ROOT.match(path)
    return "…/" + (path[root.end() :] if root else path.rpartition("/")[2])
