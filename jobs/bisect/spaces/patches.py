"""Proposes the commit whose Python diff, applied alone to the older wheel, brings the change about.

This is for ranges where a commit's whole tree imports on neither wheel. Patches can't be halved, so each is
tried in turn, the likeliest first.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from oddlane.jobs.bisect.result import Sample
from oddlane.jobs.bisect.spaces.commits import Suspect
from oddlane.jobs.bisect.spaces.overlays import Overlays
from oddlane.jobs.environments.overlay import python_pathspecs
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Diff
from oddlane.jobs.projects import Project

FOLDERS = re.compile(r"/\S*/")


def suspects(overlays: Overlays, before: str, after: str, failing: Sample, most: int) -> Iterator[Suspect]:
    failure_rate = failing.failures / failing.runs
    scope, near = overlays.scope, overlays.near(after)
    older = next((each for each in near if each.wheel and not overlays.holds(each, after)), None)
    if older is None or len(near) < 2:
        return
    # If the newer Python passes on the older wheel and the older fails on the newer, the cause is native.
    crossed = [overlays.overlay(wheel, after if wheel == older else older.branch_point) for wheel in near]
    if all(
        scope.evidence.glance([variant], scope.oracle, failure_rate) == ("old" if wheel == older else "new")
        for wheel, variant in zip(near, crossed, strict=True)
    ):
        return
    words = (*scope.request.words, FOLDERS.sub(" ", failing.example.output))
    diffs = scope.ask(likeliest, before, after, words)[:most]
    variants = [overlays.patched(older, (), diff) for diff in diffs]
    for position, diff in enumerate(diffs):
        side = scope.evidence.glance(variants, scope.oracle, failure_rate, position)
        if side is None:
            return
        if side == "new":
            yield Suspect(diff.start, diff.end)


def likeliest(
    repository: Repository, project: Project, before: str, after: str, words: Sequence[str]
) -> list[Diff]:
    """Ranks the commits with a Python diff by the rare words that they share with the test or its failure."""
    options = (
        "--no-merges",
        "--reverse",
        "--format=%x00%H %P %s",
        "--patch",
        "--no-ext-diff",
        "--no-textconv",
    )
    log = repository.text(
        "log", *options, "--min-parents=1", f"{before}..{after}", "--", *python_pathspecs(project)
    )
    wanted = _tokens(" ".join(words))
    mentions = {tuple(entry.split(maxsplit=2)[:2]): _tokens(entry) & wanted for entry in log.split("\0")[1:]}
    spread = Counter(word for found in mentions.values() for word in found)
    ranked = sorted(mentions, key=lambda key: -sum(1 / spread[word] for word in sorted(mentions[key])))
    return [Diff(start=parent, end=commit) for commit, parent in ranked]


def _tokens(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))
