"""Prepares a monitor run. It reads git and the indexes first, outside any transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from packaging.version import InvalidVersion, Version
from sqlalchemy.orm import Session

from oddlane.bot.handlers import baselines, monitor, regressions
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.branches import Branches
from oddlane.bot.handlers.sides import for_the_fleet
from oddlane.bot.handlers.stored_runs import StoredRun
from oddlane.bot.handlers.suite import Suite
from oddlane.bot.state.monitors import MonitorKind, MonitorRun, NotCovered, Revert, Tested
from oddlane.bot.state.regressions import Ending
from oddlane.jobs.bisect.lookups import Lookups
from oddlane.jobs.data import digest
from oddlane.jobs.environments.choice import Choice
from oddlane.jobs.errors import UnableError
from oddlane.jobs.history.nightlies import date_of
from oddlane.jobs.model import Build, Overlay, Source, Wheel
from oddlane.jobs.projects import Project
from oddlane.jobs.queue.specs import CatalogueJob

EARLIER_RELEASES = 3
"""Of a series such as 3.4, only the newest counts."""


@dataclass(frozen=True)
class Candidate:
    """A revision that could be tested."""

    at: Tested
    source: Source
    not_covered: NotCovered | None = None


@dataclass(frozen=True)
class Start:
    run: MonitorRun
    spec: CatalogueJob
    dropped: frozenset[str] = frozenset()
    """The commits that the bot knows of and that a force push has taken off the branch."""
    head: str = ""

    def begin(self, bot: Bot, session: Session) -> StoredRun:
        stored, project = monitor.begin(session, self.run, self.spec), self.run.project
        if self.dropped and not self.run.dry_run:
            baselines.forget(session, project, self.dropped)
            ending = Ending(how="dropped", project=project, revision=self.head)
            regressions.end(bot, stored, ending, lambda regression, _: regression.commit in self.dropped)
        return stored


@dataclass(frozen=True)
class Upstream:
    """A project's branch and wheels, as they are now."""

    bot: Bot
    project: Project
    lookups: Lookups

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.project, self.lookups)

    @cached_property
    def head(self) -> str:
        """The branch's head. Raises UnableError if the fetch failed, rather than use an outdated one."""
        head = self.branches.main_head()
        for problem in self.lookups.problems(self.project):
            if problem.kind == "fetch":
                raise UnableError(problem.detail)
        return head

    def newest_wheel(self, head: str | None) -> Candidate | None:
        """The newest wheel in the history's order, or by date if the history can't place any."""
        if newest := head and self.lookups.prebuilt(self.project).newest(head):
            at = Tested(level="nightly", revision=newest.wheel.version, built_from=newest.commit)
            return Candidate(at, newest.wheel)
        listed = self.lookups.prebuilt(self.project).listed if head else self.lookups.nightlies(self.project)
        if not (dated := [version for version in listed if date_of(version)]):
            return None
        wheel = Wheel(project=self.project, version=dated[-1], nightly=True)
        return Candidate(Tested(level="nightly", revision=wheel.version), wheel)

    def commit(self, commit: str) -> Candidate:
        project = self.project
        choice = self.lookups.choose(project, commit)
        if choice.uncovered and not (project.nightly_index or project.wheel_url):
            # No wheel will come before the next release to cover the rest.
            choice = Choice(Build(project=project, commit=commit))
        return Candidate(Tested(level="commit", revision=commit), choice.source, _not_covered(choice))

    def candidate(self, at: Tested) -> Candidate:
        if at.level == "commit":
            return self.commit(at.revision)
        return Candidate(at, Wheel(project=self.project, version=at.revision, nightly=at.level == "nightly"))

    def before(self, at: Tested, tested: Sequence[Tested]) -> list[Candidate]:
        """Where to try a new failure, oldest first: the last few releases, and the ends of `tested`."""
        releases = [
            Tested(level="release", revision=each) for each in self.lookups.releases_if_any(self.project)
        ]
        series = {Version(each.revision).release[:2]: each for each in releases if self._precedes(each, at)}
        nights = [each for each in tested if each.level != "release" and self._precedes(each, at)]
        chosen = [*[*series.values()][-EARLIER_RELEASES:], *nights[:1], *nights[-1:]]
        return [self.candidate(each) for each in dict.fromkeys(chosen)]

    def _precedes(self, other: Tested, at: Tested) -> bool:
        """A fork may lag behind upstream's releases, and a pass on a later one shows no regression."""
        if at.commit is None:
            with suppress(InvalidVersion):  # A wheel from `wheel_url` is named by its commit.
                return other.level != "commit" and Version(other.revision) < Version(at.revision)
            return False
        placed = self.lookups.placed(self.project, other.revision) if other.level == "release" else None
        commit = placed.branch_point if placed else other.commit
        if commit is None or at.commit == (placed.commit if placed else commit):
            return False
        return self.branches.history.is_ancestor(commit, at.commit)

    def warnings(self, head: str | None) -> tuple[str, ...]:
        """The problems with fetches and feeds. With a head, also whether the wheels lag behind it."""
        return tuple(dict.fromkeys(each.detail for each in self.lookups.problems(self.project, head)))

    def inputs(self, candidate: Candidate) -> str:
        """A digest that changes with the tests, or with the wheel under the commit."""
        wheel = candidate.source.wheel if isinstance(candidate.source, Overlay) else None
        tests = Suite(self.bot, self.project).run([])
        return digest(tests.digest(), self.bot.catalogue.digest(), wheel.version if wheel else "")

    def start(self, kind: MonitorKind, candidate: Candidate, **fields: object) -> Start:
        name, at = self.project.name, candidate.at
        spec = Suite(self.bot, self.project).run([candidate.source])
        spec = spec.model_copy(update={"every_kind": kind == "nightly"})
        monitor_run = MonitorRun(
            kind=kind, project=name, at=at, inputs=self.inputs(candidate), not_covered=candidate.not_covered
        ).model_copy(update=fields)
        if at.commit is None:
            return Start(monitor_run, spec)
        with self.bot.database.reading() as session:
            recent = regressions.recent_in(session, name)
            known = baselines.commits(session, name) | {each.commit for each in recent if each.open}
        history, uncovered = (
            self.branches.history,
            candidate.not_covered.commits if candidate.not_covered else (),
        )
        culprits = [each.culprit.commit for each in recent if each.culprit and each.may_be_blamed_again]
        reverts = {
            culprit: history.reverts(culprit, at.commit).get(culprit)
            for culprit in culprits
            if history.is_ancestor(culprit, at.commit)
        }
        facts = {
            "ahead": tuple(history.between(at.commit, self.head)),
            # A revert of native code can't be tested until a wheel has it.
            "reverts": tuple(
                Revert(commit=each, by=by) for each, by in reverts.items() if by and by not in uncovered
            ),
        }
        dropped = frozenset(each for each in known if each and not history.is_ancestor(each, self.head))
        return Start(monitor_run.model_copy(update=facts), spec, dropped, self.head)


@contextmanager
def upstream_of(bot: Bot, project: Project) -> Iterator[Upstream]:
    with bot.lookups(project) as lookups:
        yield Upstream(bot, for_the_fleet(Suite(bot, project), lookups).project, lookups)


def _not_covered(choice: Choice) -> NotCovered | None:
    if not (choice.uncovered and choice.beneath):
        return None
    pins = tuple(pin.project for pin in choice.uncovered.pins)
    return NotCovered(wheel=choice.beneath.wheel.version, commits=choice.uncovered.commits, pins=pins)
