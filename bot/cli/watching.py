"""Shows a search as it goes, and asks before long builds."""

import sys
from collections import defaultdict
from functools import cached_property

from oddlane.bot.cli.progress import Display
from oddlane.bot.reports.bisection import headline
from oddlane.bot.reports.bisection import progress as words
from oddlane.bot.reports.text import count
from oddlane.jobs.bisect.driver import Wanted
from oddlane.jobs.bisect.evidence import Probed
from oddlane.jobs.bisect.request import Request
from oddlane.jobs.environments.builds import Builder
from oddlane.jobs.environments.native import can_be_built
from oddlane.jobs.model import Probe

ASK_FROM_SECONDS = 600
PATCHES_PER_LINE = 10


class TerminalWatcher:
    def __init__(self, request: Request, display: Display, builder: Builder, *, ask: bool) -> None:
        self._request = request
        self._display = display
        self._builder = builder
        self._ask = ask and sys.stdin.isatty() and display.console.is_terminal
        self._said: set[str] = set()
        self._announced: dict[str, int] = {}
        self._probed: dict[int, set[int]] = defaultdict(set)
        """The positions that have been probed, by the length of their line."""

    def resuming(self, probes: int) -> None:
        self._display.say(f"Going on with an unfinished search, after {count(probes, 'probe')}.")

    def starting_over(self) -> None:
        self._display.say("The subject no longer does what it did before the stop. Starting over.")
        self._said.clear()

    def wanted(self, step: Wanted) -> None:
        for change in step.so_far.changes if step.so_far else ():
            if (line := headline(self._request, change)) not in self._said:
                self._said.add(line)
                self._display.say(f"So far: {line}", style="bold")
        if self._display.console.is_terminal:
            names = dict.fromkeys(words.revision(each.variant) for each in step.probes)
            self._display.doing(f"Running {', '.join(names)}")

    def may_build(self, probe: Probe) -> bool:
        source, size = probe.variant.sources[0], probe.place[1] if probe.place else 2
        project = source.project
        if size == 2 and source.revision in (self._request.good.revision, self._request.bad.revision):
            size = self._commits_between_the_ends
        # The likeliest commit is built first. If it is not the culprit, the longer search is announced too.
        if size <= self._announced.get(project.name, 0):
            return True
        if not can_be_built(self._builder.repositories.open(project), project, source.revision):
            return True
        self._announced[project.name] = size
        seconds = self._builder.estimate_seconds(project)
        self._display.say(words.builds_ahead(size, seconds))
        long = seconds is not None and seconds * words.builds_for(size) > ASK_FROM_SECONDS
        return self._display.confirm("Build them?") if self._ask and long else True

    def recorded(self, probed: Probed) -> None:
        """Advances the progress bar. In a log, it prints a line for each step instead."""
        probe = probed[0]
        if probe.place is None:
            return
        position, size = probe.place
        if (source := probe.variant.sources[0]).kind == "patch":
            self._display.advance(position, size)
            if position % PATCHES_PER_LINE == 0 and not self._display.console.is_terminal:
                self._display.say(f"[{position + 1}/{size}] {words.patching(source.revision)}")
            return
        is_new, steps = position not in self._probed[size], words.builds_for(size)
        self._probed[size].add(position)
        done = len(self._probed[size])
        self._display.advance(min(done, steps - 1), steps)
        if is_new and done < steps and not self._display.console.is_terminal:
            self._display.say(f"[{done}/{steps}] {words.probed(*probed)}")

    @cached_property
    def _commits_between_the_ends(self) -> int:
        request = self._request
        if request.good.level != "commit" or request.bad.level != "commit":
            return 2
        ends = f"{request.good.revision}...{request.bad.revision}"
        return 1 + int(
            self._builder.repositories.open(request.project).text("rev-list", "--count", ends, "--")
        )
