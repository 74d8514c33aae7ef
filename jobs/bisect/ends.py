"""The ways to compare two commits, from the cheapest to real builds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from oddlane.jobs.bisect.evidence import Line, Searched
from oddlane.jobs.bisect.levels import spaces_for
from oddlane.jobs.bisect.scope import Scope
from oddlane.jobs.bisect.spaces import wheels
from oddlane.jobs.bisect.spaces.builds import Builds
from oddlane.jobs.bisect.spaces.commits import Commits
from oddlane.jobs.environments.native import can_be_built, is_pure_python, only_python
from oddlane.jobs.model import Overlay, Wheel


@dataclass(frozen=True)
class Comparison:
    space: Commits
    line: Line
    is_final: Callable[[Searched], bool]
    """Whether a result is final: building the two ends could not change it."""
    spaces: Sequence[Commits]
    """Where to narrow a final result. Any other is narrowed in `space` alone."""


def comparisons(scope: Scope, before: str, after: str) -> Iterator[Comparison]:
    request, project = scope.request, scope.project
    fork = scope.repository.merge_base(before, after)
    between = scope.repository.line(fork, after) if request.find_all and fork else ()
    commits = [*dict.fromkeys([before, *between, after])]
    has_wheels = (project.package or project.wheel_url) and not request.in_checkout
    placed = wheels.around(scope, before, after) if has_wheels else []
    spaces = spaces_for(scope, placed)
    overlays, builds = spaces if len(spaces) == 2 else (None, *spaces)

    if overlays and (not request.find_all or scope.ask(only_python, before, after)):
        yield Comparison(
            overlays, overlays.line_of_ends(commits), partial(_overlays_settle_it, scope), spaces
        )
    prebuilt = [each.commit for each in wheels.prebuilt_between(scope, before, after, ends=True)]
    if len(prebuilt) > 1 and not request.find_all:
        yield Comparison(builds, builds.line([prebuilt[0], prebuilt[-1]]), _flips, spaces)
    if overlays and request.seen_on_wheels and builds.wheels:
        # Watching builds only to narrow a change that a wheel has shown.
        yield Comparison(overlays, overlays.line_of_ends(commits), lambda _: True, spaces)
    if not (overlays or request.in_checkout) and scope.ask(is_pure_python, after):
        files, is_all = Builds(scope, "none"), not scope.ask(can_be_built, after)
        yield Comparison(files, files.line(commits), lambda _: is_all, [files])
    if builds.takes_shortcuts:
        yield Comparison(builds, builds.line(commits), lambda s: _flips(s) or _are_wheels(s), [builds])
    yield Comparison(builds.clean, builds.clean.line(commits), lambda _: True, [builds.clean])


def last_good_commit(scope: Scope, good: Overlay, commit: str) -> str:
    """Picks the good end for a passing overlay: its wheel's commit, since its own native code never ran."""
    if good.wheel is None:
        return commit
    wheel = wheels.place(scope, good.wheel)
    is_older = scope.repository.is_ancestor(wheel.branch_point, commit)
    if not is_older or scope.ask(only_python, wheel.commit, commit):
        return commit
    return (
        wheel.commit
        if scope.evidence.sides([scope.variant(good.wheel)], scope.oracle) == ("old",)
        else commit
    )


def _flips(searched: Searched) -> bool:
    return bool(searched.flips)


def _are_wheels(searched: Searched) -> bool:
    wheels_only = all(isinstance(end.variant.sources[0], Wheel) for end in searched.ends)
    return wheels_only and searched.conclusion.verdict != "unable"


def _overlays_settle_it(scope: Scope, searched: Searched) -> bool:
    """Whether overlays' result is final. They rule a change out only if just Python differs."""
    if searched.conclusion.verdict == "unable":
        return False
    if scope.request.seen_on_wheels or _are_wheels(searched):
        return True
    commits = searched.line.revisions
    return not searched.flips and scope.ask(only_python, commits[0], commits[-1])
