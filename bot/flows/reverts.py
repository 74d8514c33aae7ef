"""Who is left to blame when a failure outlives the revert of its culprit.

Every commit from the culprit to its revert fails, so no bisection of the branch can find a second cause among
them. But the revision that fails is the culprit's parent, which passes, plus the other commits since.
"""

from collections.abc import Collection, Sequence

from bot.flows.values import Revert
from jobs.bisection.result import SHOWN_CANDIDATES, Note, Result
from jobs.history.pull_requests import pull_request_of
from jobs.history.repository import Repository
from jobs.projects import Project


def find(
    history: Repository, project: Project, commit: str, *, since: Collection[str], culprits: Collection[str]
) -> list[Revert]:
    """The reverts, up to `commit`, of these culprits and of the commits after `since`."""
    starts = [each for each in {*since, *culprits} if history.is_ancestor(each, commit)]
    new = {each for start in starts if start in since for each in history.between(start, commit)}
    reverts = {old: by for start in starts for old, by in history.reverts(start, commit).items()}
    known = {old: by for old, by in reverts.items() if old in new or old in culprits}
    exact = {old: by for old, by in known.items() if _undoes(history, old, by)}
    found = []
    for old, by in known.items():
        after = [old, *history.between(old, commit)]
        cancelled = {each for pair in exact.items() if pair[0] in after for each in pair}
        suspects = [each for each in after if each not in cancelled]
        few = [history.commit(each) for each in suspects] if len(suspects) <= SHOWN_CANDIDATES else []
        found.append(
            Revert(
                commit=old,
                by=by,
                suspects=tuple(suspects),
                subjects={each.id: each.subject for each in few},
                pull_request=pull_request_of(project, few[0]) if len(few) == 1 else None,
            )
        )
    return found


def past(result: Result, reverts: Sequence[Revert]) -> Result:
    """The result, unless it blames a reverted commit: then the one suspect, or the range of them."""
    change = result.changes[0] if result.changes else None
    if not (change and change.culprit and change.direction != "fixed"):
        return result
    revert = next((each for each in reverts if each.commit == change.culprit.commit), None)
    if revert is None or not revert.suspects:
        return result
    last, is_alone = revert.suspects[-1], len(revert.suspects) == 1
    named = {"commit": last, "subject": revert.subjects.get(last, ""), "pull_request": revert.pull_request}
    others = {
        "culprit": change.culprit.model_copy(update=named) if is_alone else None,
        "candidates": () if is_alone else revert.suspects,
        "subjects": revert.subjects,
        "path": (*change.path[:-1], change.path[-1].model_copy(update={"after": last})),
        "after": result.ends[-1] if result.ends else change.after,
        "notes": (Note(kind="outlived-revert", detail=revert.commit[:10]),),
    }
    verdict = "found" if is_alone else "range"
    return result.model_copy(update={"verdict": verdict, "changes": (change.model_copy(update=others),)})


def _undoes(history: Repository, commit: str, revert: str) -> bool:
    if not history.commit(commit).parents:
        return False
    return _patch_id(history, f"{commit}^", commit) == _patch_id(history, revert, f"{revert}^")


def _patch_id(history: Repository, *ends: str) -> bytes:
    patch = history.raw("diff-tree", "--patch", "--unified=0", "--no-renames", *ends, "--")
    return history.raw("patch-id", "--stable", feed=patch)[:40]
