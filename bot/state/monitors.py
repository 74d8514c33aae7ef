"""A monitor's runs and baselines."""

from typing import Literal

from pydantic import Field

from oddlane.bot.github.posts import Post
from oddlane.jobs.bisect.request import End, Request
from oddlane.jobs.bisect.result import Result
from oddlane.jobs.catalogue.compare import Difference
from oddlane.jobs.catalogue.report import CaseResult, Report
from oddlane.jobs.data import Data
from oddlane.jobs.queue.specs import Found, FuzzJob

MonitorKind = Literal["watch", "wheels", "nightly"]
"""Watching is two monitors: `watch` follows the branch's commits, and `wheels` its prebuilt wheels."""


class Tested(End):
    """A revision at which the cases were run."""

    built_from: str | None = None
    """For a wheel, its commit in the history."""

    @property
    def commit(self) -> str | None:
        return self.revision if self.level == "commit" else self.built_from

    @property
    def end(self) -> End:
        """As a search's end. A commit is preferred: the search uses its wheel if there is one."""
        return End(level="commit" if self.commit else self.level, revision=self.commit or self.revision)


class Known(Data):
    result: CaseResult
    at: Tested | None
    """None once a force push has dropped it."""
    passed: tuple[Tested, ...] = ()
    """The revisions where it passed, oldest first. Emptied if the current test fails there too."""


class Baseline(Data):
    """The last result of each case on one kind of worker. Each keeps its own revision, since a broken build
    or an unfinished search leaves some behind."""

    environment: dict[str, str]
    known: tuple[Known, ...] = ()
    at: Tested | None = None
    """The revision that was tested last."""

    @property
    def report(self) -> Report:
        return Report(environment=self.environment, results=tuple(each.result for each in self.known))


class HardwareResult(Data):
    """What a monitor run saw on one kind of worker."""

    hardware: str
    report: Report | None = None
    problem: str = ""
    first: bool = False
    """There was nothing to compare it with."""
    differences: tuple[Difference, ...] = ()
    unanswered: dict[str, str] = Field(default_factory=dict)
    """The cases that hit a machine error, or had a result before and have none now, with the reason."""


class SearchOutcome(Data):
    job_id: int
    hardware: str
    differences: tuple[Difference, ...]
    """The differences that the result applies to."""
    request: Request
    result: Result
    awaits_a_wheel: bool = False
    """The failure may come from new Python on an old wheel, so it waits for the next wheel."""

    @property
    def stands(self) -> bool:
        """Whether the search confirmed what the monitor run saw."""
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
    def is_caused_by_the_test(self) -> bool:
        """Whether the test or the hardware is new, and it fails at the good end too."""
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


class Earlier(Data):
    at: Tested
    result: CaseResult | None
    """None if the revision can't be installed or built."""


class TriedFinding(Data):
    """A new finding of the fuzzer, which fails on the tested revision and was tried on earlier ones."""

    found: Found
    result: CaseResult
    earlier: tuple[Earlier, ...]

    @property
    def hardware(self) -> str:
        return self.found.where.hardware or ""

    @property
    def last_good(self) -> Earlier | None:
        return next(
            (each for each in self.earlier[::-1] if each.result and each.result.outcome == "pass"), None
        )

    @property
    def difference(self) -> Difference:
        good = self.last_good
        return Difference(direction="regressed", before=good.result if good else None, after=self.result)


class Fuzzing(Data):
    """A monitor run's fuzz job and, once that has ended, what came of it."""

    spec: FuzzJob
    earlier: tuple[Tested, ...]
    """What the job's variants stand for, but for the last."""
    programs: int = 0
    findings: tuple[TriedFinding, ...] = ()
    problem: str = ""


class MonitorRun(Data):
    """One revision of a project, tested and compared with what was known before."""

    kind: MonitorKind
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
    results: tuple[HardwareResult, ...] = ()
    fuzzing: Fuzzing | None = None
    searches: tuple[SearchOutcome, ...] = ()
    posts: dict[str, Post] = Field(default_factory=dict)

    @property
    def monitor_key(self) -> str:
        return monitor_name(self.kind, self.project)

    @property
    def findings(self) -> tuple[TriedFinding, ...]:
        return self.fuzzing.findings if self.fuzzing else ()

    @property
    def new_failures(self) -> list[Difference]:
        """The regressions, without flakes, failures of a changed test, and those that wait for a wheel."""
        excused = {
            (*each.after.key, search.hardware)
            for search in self.searches
            for each in search.differences
            if search.is_caused_by_the_test
            or search.awaits_a_wheel
            or not (search.stands or search.interruption is not None)
        }
        seen = [(each, suite_run.hardware) for suite_run in self.results for each in suite_run.differences]
        seen += [(each.difference, each.hardware) for each in self.findings if each.last_good]
        return [
            each
            for each, hardware in seen
            if each.direction == "regressed" and (*each.after.key, hardware) not in excused
        ]

    @property
    def is_incomplete(self) -> bool:
        undecided = any(search.awaits_a_wheel for search in self.searches)
        unfuzzed = self.fuzzing is not None and bool(self.fuzzing.problem)
        return bool(self.warnings) or undecided or unfuzzed or self.is_worth_repeating

    @property
    def is_worth_repeating(self) -> bool:
        return any(suite_run.problem or suite_run.unanswered for suite_run in self.results) or any(
            search.interruption is not None for search in self.searches
        )


def monitor_name(kind: MonitorKind, project: str) -> str:
    """The key of a monitor's runs and baselines. A project's monitors share only its regressions."""
    return f"{kind} {project}"
