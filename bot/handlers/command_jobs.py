"""Turns a comment's command into a job, and refuses code that nobody has approved."""

import re
from dataclasses import dataclass
from pathlib import Path

from oddlane.bot import requests
from oddlane.bot.commands.model import Bisect, Check, Examine, Fuzz, JobCommand, Run, Script
from oddlane.bot.github.events import PullRequest
from oddlane.bot.handlers import baselines, findings, visibility
from oddlane.bot.handlers.bot import Bot
from oddlane.bot.handlers.branches import Branches
from oddlane.bot.handlers.sides import Sides, for_the_fleet
from oddlane.bot.handlers.suite import CONFIRMING_RUNS, Suite, as_check
from oddlane.bot.scripts.files import holds_only_tests
from oddlane.bot.state.triggers import Part
from oddlane.bot.wording import refusals
from oddlane.jobs.bisect.request import End
from oddlane.jobs.check.target import known_target
from oddlane.jobs.environments.choice import Choice, Uncovered
from oddlane.jobs.errors import UsageError
from oddlane.jobs.history.releases import wheel_named
from oddlane.jobs.history.revisions import classify
from oddlane.jobs.model import ScriptTest, Test, Wheel
from oddlane.jobs.projects import TORCH, TRITON
from oddlane.jobs.queue.specs import FUZZ_TARGETS, BisectionJob, JobSpec, ToolJob

TOOL_SECONDS = 600
FUZZ_MINUTES = 5
MOST_FUZZ_MINUTES = 60


@dataclass(frozen=True)
class Plan:
    spec: JobSpec
    head: str | None = None
    part: Part | None = None
    strict: bool = False


def plan(bot: Bot, command: JobCommand, repository: str, pull: PullRequest | None, *, approved: bool) -> Plan:
    """Resolves a command into a job. `approved` means that a maintainer has seen the pull request's head."""
    ours = bot.project_in(repository)
    project = (
        bot.settings.project(command.project)
        if isinstance(command, Bisect | Examine) and command.project
        else ours
    )
    visibility.check_may_name(bot, repository, project)
    with bot.lookups(project) as lookups:
        resolver = _Resolver(
            Suite(bot, project),
            Branches(project, lookups),
            pull if project == ours else None,
            approved,
            repository,
        )
        match command:
            case Run():
                return resolver.run(command)
            case Check():
                return resolver.check(command)
            case Bisect():
                return resolver.bisect(command)
            case Examine():
                return resolver.examine(command)
            case Fuzz():
                return resolver.fuzz(command)


@dataclass(frozen=True)
class _Resolver:
    suite: Suite
    branches: Branches
    pull: PullRequest | None
    approved: bool
    repository: str

    def run(self, run: Run) -> Plan:
        wheels = self._wheels(run.wheels)
        if self.pull is None or self._include_the_project(wheels):
            # As on the command line, cases run on what is installed. The project's own scripts need its code.
            on_main = self._names_a_script(run) and not self._include_the_project(wheels)
            code = [self._main()] if on_main else []
            sources = [*(each.source for each in code), *wheels]
            spec = self.suite.run(sources, names=run.select, targets=run.targets)
            return Plan(spec.model_copy(update={"uncovered": code[0].uncovered}) if code else spec)
        spec = self._sides(self.pull).run(wheels, names=run.select, targets=run.targets)
        return Plan(spec, self.pull.head, "cases" if run == Run() else None)

    def check(self, check: Check) -> Plan:
        wheels, project = self._wheels(check.wheels), self.suite.project
        if check.script is None and not self.suite.table.check:
            raise UsageError(refusals.nothing_to_check(project.name))
        if check.script is None and self._include_the_project(wheels):
            raise UsageError(refusals.check_needs_its_commit(project.name))
        pull = None if self._include_the_project(wheels) else self.pull
        script = _test(check.script) if check.script else None
        if pull:
            spec = self._sides(pull).check(wheels, script)
        elif script:
            spec = self.suite.check(wheels, script)
        else:
            spec = self.suite.check([(main := self._main()).source, *wheels])
            spec = spec.model_copy(update={"uncovered": main.uncovered})
        spec = spec.model_copy(update={"target": check.target and known_target(check.target)})
        return Plan(spec, pull.head if pull else None, "check" if check == Check() else None, check.strict)

    def bisect(self, bisect: Bisect) -> Plan:
        test, pull = self._test(bisect), self.pull
        if bisect.good and bisect.bad:
            good, bad = self._end(bisect.good), self._end(bisect.bad)
        elif pull:
            base = End(level="commit", revision=self.branches.merge_base(pull))
            good, bad = self._end(bisect.good) if bisect.good else base, self._end(bisect.bad or pull.head)
        else:
            raise UsageError(refusals.NEEDS_BOTH_ENDS)
        untrusted = self.branches.commits_of(pull) if pull and "commit" in (good.level, bad.level) else ()
        request = requests.bisection(
            self.suite.bot.settings,
            self.suite.project,
            test,
            target=bisect.target or self._target_of(bisect.test),
            good=good,
            bad=bad,
            by=bisect.by,
            hints=bisect.hints,
            stop_at=bisect.stop_at,
            find_all=bisect.every_change,
            untrusted=untrusted,
        )
        request.check_ends()
        return Plan(BisectionJob(request=request))

    def examine(self, command: Examine) -> Plan:
        """By default a pull request fails at its head and passes at its merge base."""
        suite, named, wheels = self.suite, command.test, self._wheels(command.wheels)
        test = _test(named) if isinstance(named, Script) else suite.test(named)
        if command.tool == "reduce" and not isinstance(test, ScriptTest):
            raise UsageError(refusals.REDUCE_NEEDS_A_SCRIPT)
        is_replaced = self._include_the_project(wheels)
        if is_replaced and command.bad:
            raise UsageError(refusals.BAD_GIVEN_TWICE)
        good, bad, pull = None, None, None if is_replaced or command.bad else self.pull
        is_installed = suite.project.module in (TRITON.module, TORCH.module)
        if pull:
            good, bad = (sides := self._sides(pull)).base, sides.head
        elif command.bad:
            bad = self._choice(command.bad)
        elif not is_replaced and (
            not is_installed or (isinstance(named, str) and isinstance(test, ScriptTest))
        ):
            bad = self._main()
        good = self._choice(command.good) if command.good else good
        held = [wheel for wheel in wheels if wheel.project != suite.project]
        target = command.target or self._target_of(named)
        kernels = suite.project.kernels or command.tool == "explain" or target is not None
        spec = ToolJob(
            kind=command.tool,
            variant=suite.variant([bad.source, *held] if bad else wheels, kernels),
            base=suite.variant([good.source, *held], kernels) if good else None,
            test=test,
            target=target and suite.bot.catalogue.target_name(target),
            seconds=TOOL_SECONDS,
            uncovered=bad.uncovered if bad else Uncovered(),
        )
        return Plan(spec, pull.head if pull else None)

    def fuzz(self, fuzz: Fuzz) -> Plan:
        """Fuzzes a pull request's head, or else the named releases, or else the project's branch."""
        suite, wheels = self.suite, self._wheels(fuzz.wheels)
        minutes = FUZZ_MINUTES if fuzz.minutes is None else fuzz.minutes
        if not 0 < minutes <= MOST_FUZZ_MINUTES:
            raise UsageError(refusals.minutes_out_of_range(MOST_FUZZ_MINUTES))
        targets = [*dict.fromkeys(map(suite.bot.catalogue.target_name, fuzz.targets))]
        if (unknown := [each for each in targets if each not in FUZZ_TARGETS]) or not (
            targets or suite.fuzz_targets
        ):
            raise UsageError(refusals.cannot_fuzz(next(iter(unknown), None), suite.project.name))
        pull, code = None if self._include_the_project(wheels) else self.pull, []
        if pull:
            code = [(sides := self._sides(pull)).base, sides.head]
        elif not self._include_the_project(wheels):
            code = [self._main()]
        sources = [[each.source, *wheels] for each in code] or [[*wheels]]
        spec = suite.fuzz(*sources, minutes=minutes, seed=fuzz.seed, targets=targets)
        with suite.bot.database.reading() as session:
            name = suite.project.name
            known = findings.known_causes(session, name, baselines.latest_results(session, name))
        changed = {
            "known": known if pull else {},
            "operations": fuzz.operations or spec.operations,
            "confirm": CONFIRMING_RUNS,
            "uncovered": code[0].uncovered if code else Uncovered(),
        }
        return Plan(spec.model_copy(update=changed), pull.head if pull else None)

    def _sides(self, pull: PullRequest) -> Sides:
        return Sides.of(self.suite, self.branches, self._approved(pull))

    def _main(self) -> Choice:
        project = for_the_fleet(self.suite, self.branches.lookups).project
        return self.branches.lookups.choose(project, self.branches.main_head())

    def _choice(self, typed: str) -> Choice:
        end, lookups = self._end(typed), self.branches.lookups
        project = for_the_fleet(self.suite, lookups).project
        if end.level != "commit":
            return Choice(Wheel(project=project, version=end.revision, nightly=end.level == "nightly"))
        return lookups.choose(project, end.revision, trusted=self.branches.history.is_published(end.revision))

    def _test(self, bisect: Bisect) -> Test:
        named = bisect.test
        test = _test(named) if isinstance(named, Script) else self.suite.test(named)
        if not bisect.check:
            return test
        if not isinstance(test, ScriptTest):
            raise UsageError(refusals.CHECK_NEEDS_A_SCRIPT)
        return as_check(test)

    def _target_of(self, named: str | Script) -> str | None:
        """The one target that a finding of the fuzzer was written for."""
        finding = self.suite.findings.get(named) if isinstance(named, str) else None
        return finding.target if finding else None

    def _end(self, typed: str) -> End:
        """Resolves a typed end. Unpublished commits are refused, since GitHub serves every fork's too."""
        project, pull = self.suite.project, self.pull
        if classify(project, typed).kind != "git":
            return self.branches.lookups.end(project, typed)
        own = self.branches.commits_of(pull) if pull else ()
        history = self.branches.history
        name = re.sub(r"^HEAD(?=$|[~^])", pull.head, typed) if pull else typed
        commit = history.resolve(name) or history.branch(name)
        if commit is None or not (commit in own or history.is_published(commit)):
            raise UsageError(refusals.not_a_revision(typed, project.name, on_pull_request=pull is not None))
        if pull and commit in own:
            self._approved(pull)
        return End(level="commit", revision=commit)

    def _wheels(self, typed: tuple[str, ...]) -> list[Wheel]:
        projects = self.suite.bot.settings.projects
        wheels = [wheel_named(self.branches.lookups.index, projects, each) for each in typed]
        for wheel in wheels:
            visibility.check_may_name(self.suite.bot, self.repository, wheel.project)
        if len({wheel.project.name for wheel in wheels}) < len(wheels):
            raise UsageError(refusals.ONE_RELEASE_EACH)
        return wheels

    def _include_the_project(self, wheels: list[Wheel]) -> bool:
        return any(wheel.project == self.suite.project for wheel in wheels)

    def _names_a_script(self, run: Run) -> bool:
        names = [*(path.name for path in self.suite.table.scripts), *self.suite.findings]
        return any(name in run.select or not run.select for name in names)

    def _approved(self, pull: PullRequest) -> PullRequest:
        if not self.approved:
            raise UsageError(refusals.head_moved(pull.head))
        return pull


def _test(script: Script) -> ScriptTest:
    if holds_only_tests(script.source):
        raise UsageError(refusals.ONLY_TESTS)
    return ScriptTest(path=Path(script.name), source=script.source)
