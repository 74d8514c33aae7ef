"""Narrows a Python culprit to the hunks whose undo makes the change go away."""

import re
from collections.abc import Sequence

from oddlane.jobs.bisect.result import Change, ShownHunk
from oddlane.jobs.bisect.scope import Scope
from oddlane.jobs.environments.native import NEVER_BUILT
from oddlane.jobs.environments.overlay import python_pathspecs
from oddlane.jobs.history.diffs import ABSENT, HUNK, ChangedFile, changed_files, hunk_lines
from oddlane.jobs.history.repository import Repository
from oddlane.jobs.model import Build, Diff, Hunk, Patch, Variant, Wheel

MOST_TRIES = 6
MOST_FILES = 40
MOST_SHOWN = 4
SHOWN_CHARACTERS = 3000


def narrowed(scope: Scope, change: Change) -> Change:
    """Adds the guilty hunks to a change. Each halving has one run, so it skips a flaky test."""
    culprit, source = change.culprit, change.after.variant.sources[0]
    is_only_files = isinstance(source, Build) and source.how == "none"
    if culprit is None or (culprit.evidence == "build" and not is_only_files):
        return change
    diff = Diff(start=change.path[-1].before, end=culprit.commit)
    pathspecs = () if is_only_files else tuple(python_pathspecs(scope.project))
    shown = scope.lookups.once(_hunks_of, scope.repository, diff, pathspecs)
    kept = [*shown]
    if len(kept) > 1:
        kept = _halved(scope, change.after.variant, diff, kept) if scope.oracle.deterministic else []
    return change.model_copy(update={"hunks": tuple(shown[each] for each in kept)})


def _halved(scope: Scope, variant: Variant, diff: Diff, hunks: list[Hunk]) -> list[Hunk]:
    """Halves the hunks to those whose undo removes the change. Empty if no smaller set does."""
    evidence, oracle = scope.evidence, scope.oracle
    kept, seen, tries = hunks, [], 0
    while len(kept) > 1 and tries < MOST_TRIES:
        first, second = kept[: len(kept) // 2], kept[len(kept) // 2 :]
        side = evidence.glance([_without(variant, diff, first)], oracle, 1)
        tries += 1
        if side == "old":
            kept = seen = first
        elif side == "new":
            kept = second
        elif side == "skip" and evidence.glance([_without(variant, diff, second)], oracle, 1) == "old":
            kept = seen = second
            tries += 1
        else:
            break
    for each in (kept, seen):
        is_narrower = 0 < len(each) < min(len(hunks), MOST_SHOWN + 1)
        if is_narrower and evidence.sides([_without(variant, diff, each)], oracle) == ("old",):
            return each
    return []


def _without(variant: Variant, diff: Diff, hunks: Sequence[Hunk]) -> Variant:
    turned = tuple(Hunk(path=each.path, old=each.new, new=each.old) for each in hunks)
    undo, source = Diff(start=diff.end, end=diff.start, hunks=turned), variant.sources[0]
    if isinstance(source, Wheel):
        source = Patch(project=source.project, wheel=source, diffs=(undo,))
    else:
        source = source.model_copy(update={"diffs": (*source.diffs, undo)})
    return variant.model_copy(update={"sources": (source, *variant.sources[1:])})


def _hunks_of(repository: Repository, diff: Diff, pathspecs: Sequence[str]) -> dict[Hunk, ShownHunk]:
    """Lists a commit's hunks. Empty if it is too large, or changes a file in a way that has no hunks."""
    files = changed_files(repository, diff, pathspecs)
    files = [each for each in files if pathspecs or not NEVER_BUILT.fullmatch(str(each.path))]
    found = [_hunks_in(repository, diff, file) for file in files] if len(files) <= MOST_FILES else []
    return {hunk: shown for each in found for hunk, shown in each.items()} if all(found) else {}


def _hunks_in(repository: Repository, diff: Diff, file: ChangedFile) -> dict[Hunk, ShownHunk]:
    options = ("-p", "-U3", "--no-renames", "--no-ext-diff", "--no-textconv")
    patch = repository.raw("diff-tree", *options, diff.start, diff.end, "--", f":(literal){file.path}")
    path, found = str(file.path), {}
    for text in re.split(r"(?m)^(?=@@ -)", patch.decode(errors="replace"))[1:]:
        heading = HUNK.findall(text)[0]
        old, new = hunk_lines(*heading[:2]), hunk_lines(*heading[2:])
        context = next(at for at, line in enumerate(text.split("\n")[1:]) if line.startswith(("+", "-")))
        shown = ShownHunk(path=path, line=new[0] + context + 1, text=text[:SHOWN_CHARACTERS].rstrip("\n"))
        found[Hunk(path=path, old=old, new=new)] = shown
    if not found and ABSENT in (file.old_mode, file.new_mode):  # Such as an empty __init__.py.
        return {Hunk(path=path, old=(0, 0), new=(0, 0)): ShownHunk(path=path, line=1, text="")}
    return found
