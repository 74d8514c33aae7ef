"""Chooses how to test a pull request: on prebuilt wheels if they can show its changes, or else by builds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from oddlane.bot.github.events import PullRequest
from oddlane.bot.handlers.branches import Branches
from oddlane.bot.handlers.suite import Suite
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.environments.choice import Choice, Uncovered
from oddlane.jobs.model import Build, Overlay, ScriptTest, Variant, Wheel
from oddlane.jobs.queue.fleet import Fleet, Requirements
from oddlane.jobs.queue.specs import CatalogueJob, CheckJob, FuzzJob, JobSpec, ToolJob


@dataclass(frozen=True)
class Sides:
    """The merge base and the head, prepared in the same way, so that they differ only by the pull request."""

    suite: Suite
    base: Choice
    head: Choice

    @classmethod
    def of(cls, suite: Suite, branches: Branches, pull: PullRequest) -> Self:
        base, suite = branches.merge_base(pull), for_the_fleet(suite, branches.lookups)
        return cls(suite, *branches.lookups.choose_pair(suite.project, base, pull.head))

    def run(
        self, wheels: Sequence[Wheel] = (), *, names: Sequence[str] = (), targets: Sequence[str] = ()
    ) -> CatalogueJob:
        sides = ([side.source, *wheels] for side in (self.base, self.head))
        spec = self.suite.run(*sides, names=names, targets=targets)
        return spec.model_copy(update={"uncovered": self.base.uncovered})

    def check(self, wheels: Sequence[Wheel] = (), script: ScriptTest | None = None) -> CheckJob:
        """Makes the job. The configured program fails only for new findings, a posted script for any."""
        base, head = (self.suite.check([side.source, *wheels], script) for side in (self.base, self.head))
        compared = {} if script else {"base": base.variant}
        return head.model_copy(update={"uncovered": self.base.uncovered, **compared})


def for_the_fleet(suite: Suite, lookups: Lookups) -> Suite:
    """Selects the wheels for the fleet's GPU driver, if there is a GPU."""
    with suite.bot.database.reading() as session:
        fleet = Fleet(session, suite.bot.catalogue)
    if not fleet.meets(Requirements(queue="gpu")):
        return suite
    return replace(suite, project=lookups.on_a_gpu(suite.project, fleet.driver))


def with_builds(spec: CatalogueJob | CheckJob | FuzzJob | ToolJob) -> JobSpec:
    """The same job, with a build in place of each overlay."""
    if isinstance(spec, CheckJob | ToolJob):
        changed: dict[str, object] = {
            "variant": _built(spec.variant, trusted=False),
            # A tool's --good may be one of the pull request's own commits.
            "base": spec.base and _built(spec.base, trusted=isinstance(spec, CheckJob)),
        }
    else:
        first, *heads = spec.variants
        changed = {
            "variants": (_built(first, trusted=True), *(_built(each, trusted=False) for each in heads))
        }
    return spec.model_copy(update=changed | {"uncovered": Uncovered()})


def _built(variant: Variant, *, trusted: bool) -> Variant:
    ours, *others = variant.sources
    if isinstance(ours, Overlay):
        ours = Build(project=ours.project, commit=ours.commit, trusted=trusted)
    return variant.model_copy(update={"sources": (ours, *others)})
