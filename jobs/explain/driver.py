"""The steps of `explain`: see the failure, find its layer, try switches, and confirm those that help."""

import filecmp
import re
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from oddlane.jobs.bisect.output import OutputChange
from oddlane.jobs.environments.base import folder_holding
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.errors import UsageError
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.explain import layers, switches
from oddlane.jobs.explain.result import Explanation, NoteKind, Role, Switch
from oddlane.jobs.explain.roles import ranked
from oddlane.jobs.explain.runs import Attempt, Failure, Runner, Trial
from oddlane.jobs.explain.search import Found, Search
from oddlane.jobs.explain.trace import ir_difference
from oddlane.jobs.model import CaseTest, PytestTest, Run, ScriptTest, Test, Variant
from oddlane.jobs.projects import TORCH, TRITON, Project
from oddlane.jobs.targets import default_target

DEFAULT_SECONDS = 600
MOST_SWITCHES = 5
RUNS_TO_COMPARE = 3
"""Where output is compared, or two runs disagree. Any noise that is left ends as a flake."""
USES_TORCH_COMPILE = re.compile(r"torch\.compile|\.compile\(\)|_inductor|_dynamo")
PLAIN, RECORDED = Trial(record=False), Trial()


def explain(
    executor: Executor,
    test: Test,
    variant: Variant,
    target: str | None,
    good: Variant | None = None,
    *,
    folder: Path | None = None,
    seconds: float = DEFAULT_SECONDS,
    doing: Callable[[str], None] = lambda _: None,
) -> Explanation:
    """Explains why a test fails in `variant`. Runs start in `folder`, or in an empty one.

    After `seconds`, no more switches are tried. Raises UnableError if the machine fails.
    """
    if not isinstance(test, ScriptTest | PytestTest | CaseTest):
        raise UsageError("Only a script, a case or a pytest node can be explained.")
    if not variant.kernels:
        return Explanation(verdict="unable", failure="Its project uses neither torch nor Triton.")
    deadline, provide = time.monotonic() + seconds, executor.provider.provide
    environment, good_environment = provide(variant, target), provide(good, target) if good else None
    tools = _other_tools(environment, good_environment) if good_environment else None
    if tools:  # So that the sandbox shows them.
        environment = replace(environment, programs=(*environment.programs, tools))
    with nullcontext(folder) if folder else executor.workspace.folder() as start:
        can_run = partial(executor.can_run, environment)
        chosen = target or default_target(test, project_of(test, start), executor.catalogue, can_run)
        runner = Runner(executor, test, environment, chosen, start)
        job = _Job(runner, good_environment, tools, deadline, doing)
        explanation = job.run()
        if not target and explanation.verdict == "passes" and job.could_be_compiled:
            explanation = replace(job, runner=replace(runner, target="ptx"), notes=[]).run()
        return explanation


def project_of(test: Test, folder: Path) -> Project:
    """torch if the test's text uses `torch.compile`, and else Triton."""
    return TORCH if USES_TORCH_COMPILE.search(text_of(test, folder)) else TRITON


def text_of(test: Test, folder: Path) -> str:
    """A script, or a pytest node's file. Empty for any other test."""
    if isinstance(test, ScriptTest) and test.source is not None:
        return test.source
    if isinstance(test, ScriptTest | PytestTest):
        path = folder / (test.path if isinstance(test, ScriptTest) else test.node.partition("::")[0])
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    return ""


@dataclass
class _Job:
    runner: Runner
    good: Environment | None
    other_tools: Path | None
    deadline: float
    doing: Callable[[str], None]
    notes: list[NoteKind] = field(default_factory=list)
    could_be_compiled: bool = False
    """It is a program whose kernels were only interpreted."""

    def run(self) -> Explanation:
        runner = self.runner
        at_good = self._at_good()
        self.doing(f"Running it on {runner.target}")
        plain, recorded = runner.run_all([PLAIN, RECORDED])
        is_program = not isinstance(runner.test, CaseTest)
        self.could_be_compiled = (
            is_program and runner.target == "interpreter" and bool(recorded.trace.used["interpreted"])
        )
        if plain.run.outcome == "unsupported" or plain.run.failure == "import":
            return Explanation(
                verdict="unable", failure=plain.run.detail, target=runner.target, runs=len(runner.made)
            )
        if plain.run.emulated:
            self.notes.append("not-run" if plain.run.compiled else "emulated")
        output = self._change_in_output(plain, recorded, at_good) if plain.run.outcome == "pass" else None
        failure = Failure(Attempt(plain.run, recorded.trace), output)
        detail = (output and output.changes_in(plain.run.printed or "")) or plain.run.detail
        if plain.run.outcome == recorded.run.outcome == "pass" and not output:
            return self._result("passes")
        if failure.compare(recorded.run) != "same":
            return self._after_disagreement(plain.run, recorded.run)
        if at_good and failure.compare(at_good[0].run) != "passes":
            self.notes.append("good-fails")
        runner.follow(recorded.run)
        return self._search(failure, at_good[0] if at_good else None).model_copy(update={"failure": detail})

    def _at_good(self, *trials: Trial) -> list[Attempt]:
        """Runs it on the good release. Call it first, or the two releases evict each other's servers."""
        if self.good is None:
            return []
        self.doing("Running it on the good release")
        return replace(self.runner, environment=self.good).run_all(trials or [RECORDED])

    def _change_in_output(
        self, plain: Attempt, recorded: Attempt, at_good: list[Attempt]
    ) -> OutputChange | None:
        def between(old: Sequence[Attempt], new: Sequence[Attempt]) -> OutputChange | None:
            if not old or any(each.run.printed is None for each in (*old, *new)):
                return None
            return OutputChange.between(*([each.run.printed or "" for each in side] for side in (old, new)))

        if not between(at_good, [plain, recorded]):
            return None
        old = [*at_good, *self._at_good(*[PLAIN] * (RUNS_TO_COMPARE - 1))]
        change = between(old, [plain, recorded, *self.runner.run_all([PLAIN] * (RUNS_TO_COMPARE - 2))])
        self.notes += ["by-output"] if change else []
        return change

    def _after_disagreement(self, plain: Run, recorded: Run) -> Explanation:
        """Tells a flake from a failure that comes or goes when the compilers are traced."""
        runs = [plain, *(each.run for each in self.runner.run_all([PLAIN] * RUNS_TO_COMPARE))]
        detail = next((each.detail for each in (*runs, recorded) if each.outcome == "fail"), "")
        if len({(each.outcome, each.signature) for each in runs}) == 1:
            (again,) = self.runner.run_all([RECORDED])
            if (again.run.outcome, again.run.signature) == (recorded.outcome, recorded.signature):
                if plain.outcome == "pass":
                    return self._result("passes")
                self.notes.append("unwatched")
                return self._result("no-switch", failure=detail)
        return self._result("flaky", failure=detail)

    def _search(self, failure: Failure, at_good: Attempt | None) -> Explanation:
        trace, good = failure.attempt.trace, at_good.trace if at_good else None
        self.doing("Finding the layer")
        location = layers.locate(failure, self.runner)
        groups = switches.triton_switches(trace, good, self.other_tools) if location.in_triton else []
        if location.in_torch:
            groups += switches.torch_switches(
                trace, good, "inductor" if trace.stopped_stage else location.layer
            )
        order = [each for group in groups for each in group]
        stopped_in = switches.pass_name(trace.stopped_pass) or trace.stopped_stage

        if order:
            self.doing(f"Trying switches: {len(order)} in all")
        search = Search(failure, self.runner.run_all, self.deadline, batch=2 * self.runner.at_once)
        roles = ranked(search.find(groups), order, trace)
        found = [*roles]
        if found:
            self.doing("Confirming the workaround")
        confirmed = search.confirm(found[:MOST_SWITCHES])
        if confirmed is None:
            return self._result("flaky", tried=len(order))

        self.notes += ["budget"] if search.out_of_time else []
        self.notes += ["more-switches"] if len(found) > MOST_SWITCHES else []
        location = layers.refine(location, confirmed[0].group[0] if confirmed else None, failure, self.runner)
        if not confirmed and layers.rests_on_a_flake(location, failure):
            return self._result("flaky", tried=len(order))
        return self._result(
            "switch" if confirmed else "no-switch",
            layer=location.layer,
            basis=location.basis,
            stopped_in=stopped_in,
            switches=tuple(_switch(each, roles[each], failure) for each in confirmed),
            tried=len(order),
        )

    def _result(self, verdict: str, **fields: Any) -> Explanation:
        runner = self.runner
        known = {"target": runner.target, "runs": len(runner.made), "notes": self.notes}
        environment = runner.executor.describe(runner.environment)
        return Explanation.model_validate({"verdict": verdict, "environment": environment} | known | fields)


def _switch(found: Found, role: Role, failure: Failure) -> Switch:
    name = " + ".join(each.name for each in found.group)
    return Switch(
        kind=found.group[0].kind,
        name=name,
        role=role,
        workaround=switches.workaround(found.group),
        ir_difference=ir_difference(failure.attempt.trace, found.attempt.trace, name),
    )


def _other_tools(failing: Environment, good: Environment) -> Path | None:
    """Returns the folder of the good release's ptxas, if that differs from the failing one's."""
    ours, theirs = _ptxas(failing), _ptxas(good)
    return theirs.parent if ours and theirs and not filecmp.cmp(ours, theirs, shallow=False) else None


def _ptxas(environment: Environment) -> Path | None:
    holder = next((each for each in environment.python_path if (each / "triton").is_dir()), None)
    holder = holder or folder_holding(environment.python, "triton")
    ptxas = holder and holder / "triton/backends/nvidia/bin/ptxas"
    return ptxas if ptxas and ptxas.is_file() else None
