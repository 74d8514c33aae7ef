"""Finds the commit whose Python diff, applied alone to the older wheel, brings the change about.

This is for ranges where a commit's whole tree imports against neither wheel. Patches can't be halved, so each
is tried in turn, the likeliest first.
"""

import re
from collections import Counter
from collections.abc import Sequence

from jobs.bisection import hybrids
from jobs.bisection.commits import culprit
from jobs.bisection.inquiry import Hunt, Line
from jobs.bisection.result import Change, Step
from jobs.bisection.scope import Scope
from jobs.environments.overlay import DOES_NOT_APPLY, python_pathspecs
from jobs.environments.recipe import Patch
from jobs.history.repository import Repository

MOST_PATCHES = 250


def narrow(scope: Scope, before: str, after: str, above: Change, hunt: Hunt) -> Change | None:
    inquiry, (_, older) = scope.inquiry, scope.wheels
    pathspecs, words = python_pathspecs(scope.project), inquiry.request.words
    commits = inquiry.sources.once(
        ("patches", before, after), lambda: likeliest(scope.repository, before, after, pathspecs, words)
    )[:MOST_PATCHES]
    recipes = [scope.recipe(Patch(project=scope.project, commit=commit, wheel=older)) for commit in commits]
    runs = hybrids.runs_to_see(above.failing)
    for position, commit in enumerate(commits):
        seen = inquiry.glance(recipes[position:], runs, hunt)
        if seen is None:
            return None
        change = _confirm(scope, commit, hunt) if hybrids.is_changed(seen, hunt) else None
        if change and hybrids.fails_like(change, above.failing):
            return change
    return None


def likeliest(
    repository: Repository, before: str, after: str, pathspecs: Sequence[str], words: Sequence[str]
) -> list[str]:
    """The commits with a Python diff that stayed in. One with a rare word of the subject's comes early."""
    options = ("--no-merges", "--reverse", "--format=%x00%H %s", "--patch", "--no-ext-diff", "--no-textconv")
    log = repository.text("log", *options, f"{before}..{after}", "--", *pathspecs)
    wanted = _tokens(" ".join(words))
    mentions = {entry.split(maxsplit=1)[0]: _tokens(entry) & wanted for entry in log.split("\0")[1:]}
    spread = Counter(word for found in mentions.values() for word in found)
    standing = [commit for commit in mentions if commit not in repository.reverts(before, after)]
    return sorted(standing, key=lambda commit: -sum(1 / spread[word] for word in sorted(mentions[commit])))


def _confirm(scope: Scope, commit: str, hunt: Hunt) -> Change | None:
    inquiry, (newer, older) = scope.inquiry, scope.wheels
    added = Patch(project=scope.project, commit=commit, wheel=older)
    searched = inquiry.search(Line.pair(scope.recipe(older), scope.recipe(added)), hunt)
    if not searched.confirmed:
        return None
    removed = Patch(project=scope.project, commit=commit, wheel=newer, reverse=True)
    without = inquiry.search(Line.pair(scope.recipe(removed), scope.recipe(newer)), hunt)
    # If the newer wheel does no better without it, its answer has another cause.
    if without.conclusion.verdict in ("no-change", "flaky") or without.conclusion.reason == "budget":
        return None
    # If it won't come out, its lines were changed since, and that may have mended it.
    if any(DOES_NOT_APPLY in end.example.detail for end in without.ends):
        return None
    parent = scope.repository.commit(commit).parents[0]
    step = Step(project=scope.project.name, level="commit", before=parent, after=commit)
    change = inquiry.change(searched, searched.flips[0], step, ())
    return change.model_copy(update={"culprit": culprit(scope, commit, "patch")})


def _tokens(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))
