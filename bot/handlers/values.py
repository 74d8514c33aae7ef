"""What the flows store, and what `bot.reports.comments` puts into words."""

from typing import Literal

from pydantic import Field

from oddlane.bot.github.events import InThread
from oddlane.bot.github.posts import Post
from oddlane.jobs.bisect.request import End, Request
from oddlane.jobs.bisect.result import Culprit, Result
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.data import Data

Flow = Literal["watch", "wheels", "nightly"]
"""Watching is two monitors: `watch` follows the branch's commits, and `wheels` its prebuilt wheels."""
Part = Literal["cases", "check"]
"""What a pull request can be tested for. Each has a check of its own."""
CaseOnHardware = tuple[str, str, str]
"""A case, its target and a kind of runner."""


class Tested(End):
    """A revision at which the cases were run."""

    built_from: str | None = None
    """For a wheel, its commit in the history."""

    @property
    def commit(self) -> str | None:
        return self.revision if self.level == "commit" else self.built_from

    @property
    def end(self) -> End:
        """A search from a commit uses its wheel if there still is one."""
        return End(level="commit" if self.commit else self.level, revision=self.commit or self.revision)


class Answer(InThread):
    """A job that someone asked for."""

    kind: Literal["answer"] = "answer"
    comment_id: int
    key: str
    """Of the reply."""
    head: str | None = None
    """The pull request's head, if a push makes the job pointless."""
    part: Part | None = None
    """It is the configured test of the head, so it sets that check too."""
    strict: bool = False


class Review(InThread):
    """A job that a push started."""

    kind: Literal["review"] = "review"
    head: str
    part: Part
    push: str
    """The key of the event, shared by the jobs that make one comment."""


class Survey(Data):
    """The run of the cases with which a round begins."""

    kind: Literal["survey"] = "survey"
    round_id: int


class Search(Data):
    """A bisection for the first of some differences that appeared together."""

    kind: Literal["search"] = "search"
    round_id: int
    hardware: str
    since: End
    differences: tuple[Difference, ...]
    ever_passed: bool = True
    """False for a new case: `since` is then only the revision that was tested before this one."""


class Confirmation(Data):
    """A run of the other differences on both sides of the change that a search found."""

    kind: Literal["confirmation"] = "confirmation"
    search: Search
    search_job: int


Errand = Answer | Review | Survey | Search | Confirmation


class Comparison(Data):
    """A head, held against its merge base."""

    differences: tuple[Difference, ...] = ()
    unsteady: tuple[Difference, ...] = ()
    """They showed once, and not every time."""
    compared: int = 0
    untested: tuple[tuple[Literal["base", "head"], str], ...] = ()
    """Which side gave no answer, and why."""
    unavailable: tuple[str, ...] = ()
    """Targets that no runner has."""


class Known(Data):
    result: CaseResult
    at: Tested | None
    """None once a force push has dropped it."""
    passed: tuple[Tested, ...] = ()
    """Where it passed, oldest first. Emptied only when the test as it is now is seen to fail there too."""

    @property
    def good(self) -> tuple[Tested, ...]:
        return self.passed or ((self.at,) if self.at and self.result.outcome == "pass" else ())


class Baseline(Data):
    """The last answer of each case on one kind of runner. Each keeps its own revision, since a broken build
    or an unfinished search leaves some behind."""

    environment: dict[str, str]
    known: tuple[Known, ...] = ()
    at: Tested | None = None
    """The revision that was tested last."""

    @property
    def report(self) -> Report:
        return Report(environment=self.environment, results=tuple(each.result for each in self.known))


class Surveyed(Data):
    """What a round saw on one kind of runner."""

    hardware: str
    report: Report | None = None
    problem: str = ""
    first: bool = False
    """There was nothing to compare it with."""
    differences: tuple[Difference, ...] = ()
    unanswered: dict[str, str] = Field(default_factory=dict)
    """The cases that ran into the machine's trouble, or had an answer before and have none now, with why."""


class Searched(Data):
    job_id: int
    hardware: str
    differences: tuple[Difference, ...]
    """Those that the result speaks for."""
    request: Request
    result: Result
    awaits_a_wheel: bool = False
    """It may be no more than new Python on an old wheel, so only the next wheel can tell."""

    @property
    def stands(self) -> bool:
        """What the round saw was no flake and no trouble of the machine's."""
        result = self.result
        if result.verdict == "no-change":
            failing = any(end.example.outcome == "fail" for end in result.ends)
            return failing == (self.differences[0].after.outcome == "fail")
        return result.verdict != "flaky" and self.interruption is None

    @property
    def interruption(self) -> str | None:
        """Why the search did not get to its end."""
        return next((note.detail for note in self.result.notes if note.kind == "machine"), None)

    @property
    def is_the_tests_doing(self) -> bool:
        """The test or the hardware is new, and it fails at the good end too."""
        result = self.result
        fails_there = any(end.example.outcome == "fail" for end in result.ends[:1])
        return fails_there and not result.changes and self.differences[0].caveat is not None


class Revert(Data):
    """A culprit, and the commit that reverts it."""

    commit: str
    by: str


class NotCovered(Data):
    """What a commit's Python on a wheel leaves untested."""

    wheel: str
    commits: tuple[str, ...] = ()
    """Those that change native sources between the wheel and the commit."""
    pins: tuple[str, ...] = ()
    """The projects whose pin has moved since the wheel."""


class Round(Data):
    """One revision of a project, tested and compared with what was known before."""

    flow: Flow
    project: str
    at: Tested
    dry_run: bool = False
    inputs: str = ""
    """A digest of what was run, apart from the commit: the tests, the settings and the wheel."""
    ahead: tuple[str, ...] = ()
    """The branch's commits that this revision lacks."""
    not_covered: NotCovered | None = None
    reverts: tuple[Revert, ...] = ()
    warnings: tuple[str, ...] = ()
    """Why this revision may not be the one that should have been tested."""
    surveys: tuple[Surveyed, ...] = ()
    searches: tuple[Searched, ...] = ()
    posts: dict[str, Post] = Field(default_factory=dict)

    @property
    def track(self) -> str:
        return track_of(self.flow, self.project)

    @property
    def new_failures(self) -> list[Difference]:
        """Less those that a search showed to be flakes or the doing of a changed test, or left to a wheel."""
        excused = {
            (*each.after.key, search.hardware)
            for search in self.searches
            for each in search.differences
            if search.is_the_tests_doing
            or search.awaits_a_wheel
            or not (search.stands or search.interruption is not None)
        }
        return [
            each
            for survey in self.surveys
            for each in survey.differences
            if each.direction == "regressed" and (*each.after.key, survey.hardware) not in excused
        ]

    @property
    def is_incomplete(self) -> bool:
        undecided = any(search.awaits_a_wheel for search in self.searches)
        return bool(self.warnings) or undecided or self.is_worth_repeating

    @property
    def is_worth_repeating(self) -> bool:
        return any(survey.problem or survey.unanswered for survey in self.surveys) or any(
            search.interruption is not None for search in self.searches
        )


def track_of(flow: Flow, project: str) -> str:
    """Each monitor keeps its own baselines of a project, and all share its regressions."""
    return f"{flow} {project}"


How = Literal[
    "fixed",
    "passes",
    "reverted",
    "dropped",
    "outlived its revert",
    "not reproduced",
    "not confirmed",
    "duplicate",
]


class Ending(Data):
    how: How
    revision: str
    project: str
    commit: str | None = None
    """In the monitored project: the failure is to be expected at revisions that lack it."""


class Affected(Data):
    difference: Difference
    hardware: str
    ending: Ending | None = None

    @property
    def key(self) -> CaseOnHardware:
        return (*self.difference.after.key, self.hardware)


class Finding(Data):
    """One change, with every case that it was seen to affect."""

    flow: Flow
    job_id: int
    request: Request
    result: Result
    affected: tuple[Affected, ...]
    seen_at: str | None = None
    """The commit at which it was first seen."""
    not_covered: NotCovered | None = None
    provisional: bool = False
    """Its search is still running, or was interrupted and will be made again."""

    @property
    def commit(self) -> str | None:
        """The oldest commit of the monitored project that is known to have it."""
        project = self.request.project.name
        steps = [step for change in self.result.changes[:1] for step in change.path]
        ours = [step.after for step in steps if (step.project, step.level) == (project, "commit")]
        return ours[-1] if ours else self.seen_at

    @property
    def culprit(self) -> Culprit | None:
        return self.result.changes[0].culprit if self.result.changes else None

    @property
    def open(self) -> bool:
        return any(each.ending is None for each in self.affected)

    @property
    def may_be_blamed_again(self) -> bool:
        """Its failure has not been seen to go, so a search may come upon its culprit."""
        return any(each.ending is None or each.ending.how == "outlived its revert" for each in self.affected)
