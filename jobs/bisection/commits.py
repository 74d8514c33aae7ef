"""Narrows a change along a git history, by overlays or by builds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from jobs.bisection import older_branch
from jobs.bisection.inquiry import Hunt, Line, Searched
from jobs.bisection.result import Change, Culprit, Evidence, Note, Sample, Step
from jobs.bisection.scope import Scope
from jobs.environments.recipe import Overlay, Recipe
from jobs.history.pull_requests import pull_request_of
from jobs.search import Flip


def culprit(scope: Scope, commit: str, evidence: Evidence) -> Culprit:
    found = scope.repository.commit(commit)
    return Culprit(
        project=scope.project.name,
        commit=commit,
        subject=found.subject,
        pull_request=pull_request_of(scope.project, found),
        evidence=evidence,
    )


@dataclass(frozen=True)
class Commits:
    scope: Scope
    evidence: Literal["overlay", "build"]

    def search(self, before: str, after: str, hunt: Hunt | None, *, find_all: bool = False) -> Searched:
        """Where `before` is no ancestor of `after`: only the two, or for `find_all` both their branches."""
        repository = self.scope.repository
        fork = repository.merge_base(before, after) if before != after else None
        if fork == before:
            chain = repository.line(before, after)
        elif fork and find_all:
            chain = [*reversed(repository.line(fork, before)), *repository.line(fork, after)[1:]]
        else:
            chain = [before, after]
        key = ("line", self.evidence, before, after, len(chain))
        line = self.scope.inquiry.sources.once(key, lambda: self._distinct(chain))
        return self.scope.inquiry.search(
            Line(line, self._recipes, self._ready(line)), hunt, find_all=find_all
        )

    def narrow(self, before: str, after: str, hunt: Hunt) -> Change | None:
        """None if these commits, run this way, don't show the change."""
        fork = self.scope.repository.merge_base(before, after)
        if fork is None:
            return None
        change = self.along(fork, after, hunt)
        if change or fork == before:
            return change
        return older_branch.explain(self, fork, before, after, hunt)

    def settle(self, searched: Searched, flip: Flip, *, until: str | None = None) -> Change | None:
        """Turns a flip into a culprit or a range. A culprit that is reverted by `until` is passed over."""
        repository, hunt, line = self.scope.repository, searched.hunt(flip), searched.line.revisions
        before, after = line[flip.before], line[flip.after]
        if not repository.is_ancestor(before, after):
            return self.narrow(before, after, hunt)
        sides = self._sides(searched, flip)
        if sides is None:
            return None
        # A commit that was left out of the line is the same, to an overlay, as the one before it.
        chain = repository.line(before, after)
        before = chain[chain.index(line[flip.before + 1]) - 1]
        step = Step(project=self.scope.project.name, level="commit", before=before, after=after)
        change = self.scope.inquiry.change(
            searched, flip, step, repository.between(before, after)
        ).model_copy(update={"before": sides[0].model_copy(update={"revision": before}), "after": sides[1]})
        if change.candidates:
            return change
        if until is None:
            return self._blame(change, hunt)
        if later := self.since_a_revert(change, after, after, until, hunt):
            return later
        change = self._blame(change, hunt)
        if change.culprit is None or change.culprit.commit == after:
            return change
        # It lies in a merged branch, and may have been reverted by itself.
        return self.since_a_revert(change, change.culprit.commit, after, until, hunt) or change

    def since_a_revert(
        self, change: Change, commit: str, since: str, until: str, hunt: Hunt
    ) -> Change | None:
        """None if `commit` stands: nothing after `since` reverts it, or the revert makes no difference."""
        repository, step = self.scope.repository, change.path[-1]
        revert = repository.reverts(since, until).get(commit)
        if revert is None:
            return None
        chain, at = repository.line(revert, until), 0
        while chain[at] != until:
            searched = self.search(chain[at], until, hunt)
            if searched.flips and (later := self.settle(searched, searched.flips[0], until=until)):
                return later
            if searched.conclusion.verdict in ("no-change", "flaky"):
                break
            at = min(2 * at or 1, len(chain) - 1)
        if at == 0:
            return None
        doubt = {
            "culprit": None,
            "candidates": (
                *repository.between(step.before, step.after),
                *repository.between(revert, chain[at]),
            ),
            "path": (step.model_copy(update={"after": chain[at]}),),
        }
        return change.model_copy(update=doubt).noting(Note(kind="reverted"))

    def along(self, ancestor: str, descendant: str, hunt: Hunt) -> Change | None:
        if ancestor == descendant:
            return None
        searched = self.search(ancestor, descendant, hunt)
        return self.settle(searched, searched.flips[0], until=descendant) if searched.flips else None

    def _blame(self, change: Change, hunt: Hunt) -> Change:
        """A merge is the culprit only if none of the branches that it brought in is."""
        repository, step = self.scope.repository, change.path[-1]
        for head in repository.commit(step.after).parents:
            if repository.is_ancestor(head, step.before):
                continue
            at_head = self._compare(step.before, head, hunt)
            if at_head.conclusion.verdict == "no-change":
                continue
            fork = repository.merge_base(step.before, head)
            if at_head.flips and fork and (inside := self.along(fork, head, hunt)):
                return self._merged_by(inside, step.after)
            # A branch that left before an older fix fails throughout, and may hide a culprit of its own.
            candidates = tuple(repository.between(step.before, step.after))
            return change.model_copy(update={"candidates": candidates}).noting(Note(kind="merged-branch"))
        return change.model_copy(update={"culprit": culprit(self.scope, step.after, self.evidence)})

    def _merged_by(self, change: Change, merge: str) -> Change:
        """Only the merge names the pull request of the commits that it brings."""
        if change.culprit is None or change.culprit.pull_request:
            return change
        number = culprit(self.scope, merge, self.evidence).pull_request
        return change.model_copy(
            update={"culprit": change.culprit.model_copy(update={"pull_request": number})}
        )

    def _sides(self, searched: Searched, flip: Flip) -> tuple[Sample, Sample] | None:
        """The runs that show a flip. Across two wheels it may be their doing, so it must show on one."""
        sides = searched.samples[flip.before], searched.samples[flip.after]
        overlays = [source for side in sides if isinstance(source := side.recipe.sources[0], Overlay)]
        if not overlays or overlays[0].wheel == overlays[1].wheel:
            return sides
        for wheel in (each.wheel for each in overlays):
            pair = [self.scope.recipe(each.model_copy(update={"wheel": wheel})) for each in overlays]
            again = self.scope.inquiry.search(Line.pair(*pair), searched.hunt(flip))
            if again.confirmed:
                return again.samples[0], again.samples[1]
        return None

    def _compare(self, one: str, other: str, hunt: Hunt) -> Searched:
        return self.scope.inquiry.search(Line([one, other], self._recipes, self._ready([one, other])), hunt)

    def _recipes(self, commit: str) -> Sequence[Recipe]:
        return self.scope.overlays(commit) if self.evidence == "overlay" else self.scope.builds(commit)

    def _distinct(self, chain: list[str]) -> list[str]:
        """To an overlay, commits in a row with one Python tree are one commit: the first of them."""
        tree = self.scope.project.python_tree
        if self.evidence == "build" or tree is None:
            return chain
        ids = self.scope.repository.object_ids(tuple(chain), tree)
        distinct = [commit for at, commit in enumerate(chain) if at == 0 or ids[at] != ids[at - 1]]
        return distinct if len(distinct) > 1 else [chain[0], chain[-1]]

    def _ready(self, line: Sequence[str]) -> Collection[int]:
        if self.evidence == "overlay":
            return range(len(line))
        sources, recipe = self.scope.inquiry.sources, self.scope.builds(line[0])[0]
        key = ("built", recipe.digest(), line[-1], len(line))
        return sources.once(key, lambda: sources.provider.built_among(recipe, line))
