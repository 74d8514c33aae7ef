"""Whether to believe an overlay or a patch.

Each joins one commit's Python to another commit's native code. A change in such a hybrid may come from the
mismatch alone, and never have been in any real build.
"""

import math
import re

from jobs.bisection.inquiry import Hunt
from jobs.bisection.result import Change, Note, Sample
from jobs.bisection.scope import Scope
from jobs.bisection.trials import as_trial
from jobs.environments.choice import uncovered, uses_new_names
from jobs.environments.recipe import Overlay, Recipe, Wheel

MISSED = 0.01
"""The chance that a glance misses a failure, where the subject is flaky."""
# Paths, versions and addresses differ between two environments that fail alike.
INCIDENTAL = re.compile(r"/\S+/\S+|\d+\.\d+\.\d+\S*|0x[0-9a-f]+")


def fails_like(change: Change, real: Sample) -> bool:
    """With the same values as a wheel or a build, unless they vary from run to run."""
    sides = change.failing, real
    words = {INCIDENTAL.sub("", side.example.detail) for side in sides}
    return len(words) == 1 or any(side.varies for side in sides)


def runs_to_see(failing: Sample) -> int:
    rate = failing.failures / failing.runs
    return 1 if rate == 1 else math.ceil(math.log(MISSED) / math.log(1 - rate))


def is_changed(seen: Sample, hunt: Hunt) -> bool:
    return bool(seen.failures) if hunt.direction == "regressed" else seen.passes > seen.failures


def hangs_on_the_wheel(scope: Scope, change: Change, hunt: Hunt) -> bool:
    """Over the other wheel, the commit behaves as its parent did. So native code has a part in the change."""
    for recipe in scope.overlays(change.after.revision):
        if recipe != change.after.recipe:
            seen = _glance(scope, recipe, change, hunt)
            if seen and (seen.passes or seen.failures) and not is_changed(seen, hunt):
                return True
    return False


def is_real(scope: Scope, change: Change, hunt: Hunt, oldest: str) -> bool:
    """For a change that only overlays have shown. A wheel of no known commit is taken to be `oldest`'s."""
    repository, step = scope.repository, change.path[-1]
    wheel = _wheel(change.after.recipe)
    beneath = (_commit_of(scope, wheel) if wheel else None) or oldest
    sides = (step.before, step.after)
    if not any(scope.differs_natively(beneath, side) for side in sides):
        return True
    if hangs_on_the_wheel(scope, change, hunt):
        return False
    for release in filter(None, map(_wheel, scope.overlays(step.after))):
        commit = _commit_of(scope, release)
        if commit and repository.is_ancestor(step.after, commit) == (hunt.direction == "regressed"):
            seen = _glance(scope, scope.recipe(release), change, hunt)
            if seen and seen.failures and fails_like(change, seen):
                return True
    return False


def apart_from_native_changes(scope: Scope, change: Change) -> Change | None:
    """The change with a note, if the native commits that its prebuilt wheel lacks can be told from it.

    Nearly every commit of a busy project has some since the last wheel. A mismatch with them shows as an
    error rather than a wrong value, or in a commit that changes both sides or uses what they add.
    """
    wheel, repository, project = _wheel(change.after.recipe), scope.repository, scope.project
    built = wheel and wheel.nightly and _commit_of(scope, wheel)
    if not (built and change.culprit and as_trial(change.failing.example).own_assertion):
        return None
    parent, commit = change.path[-1].before, change.culprit.commit
    if uncovered(repository, project, parent, commit) or uses_new_names(
        repository, project, built, parent, commit
    ):
        return None
    lacking = len(uncovered(repository, project, built, commit).commits)
    return change.noting(Note(kind="uncovered", detail=f"{lacking} commit{'s' * (lacking != 1)}"))


def _glance(scope: Scope, recipe: Recipe, change: Change, hunt: Hunt) -> Sample | None:
    return scope.inquiry.glance([recipe], runs_to_see(change.failing), hunt)


def _wheel(recipe: Recipe) -> Wheel | None:
    source = recipe.sources[0]
    assert isinstance(source, Overlay)
    return source.wheel


def _commit_of(scope: Scope, wheel: Wheel) -> str | None:
    if wheel.nightly:
        return scope.inquiry.sources.prebuilt(scope.project).commit_of(wheel.version)
    placed = scope.inquiry.sources.placed(scope.project, wheel.version)
    return placed.commit if placed else None
