"""Reduces a script: finds how it fails and where it passes, and then shrinks it."""

import ast
import shlex
import time
import tokenize
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from oddlane.jobs.errors import UnableError, UnusableRevisionError, explained
from oddlane.jobs.execution.executor import Executor
from oddlane.jobs.model import PytestTest, Run, ScriptTest, Variant
from oddlane.jobs.projects import TORCH
from oddlane.jobs.reduce import syntax
from oddlane.jobs.reduce.capturing import captures, is_large
from oddlane.jobs.reduce.judge import Checked, Judge, launches, render
from oddlane.jobs.reduce.merging import merged, neighbours
from oddlane.jobs.reduce.pytest_file import FailingTest, first_failing
from oddlane.jobs.reduce.result import Reduction, Reference
from oddlane.jobs.reduce.running import OutOfTimeError, Runner, Side
from oddlane.jobs.reduce.shrinking import Shrinker
from oddlane.jobs.sandbox.process import CancelledError
from oddlane.jobs.targets import default_target

DEFAULT_SECONDS = 600
LONGEST_SCRIPT = 250_000
SHORTEST_TIME_LIMIT, SLOWEST_CANDIDATE = 20, 5
"""A candidate may take so many seconds, or so many times as long as the subject."""
SHARE_FOR_A_REFERENCE = SHARE_FOR_CONFIRMING = 0.1
"""Of the budget. Eager mode or the interpreter is no reference if it needs more."""


class _RefusedError(Exception):
    """The subject can't be reduced."""


def reduce(
    executor: Executor,
    test: ScriptTest | PytestTest,
    variant: Variant,
    target: str | None,
    *,
    good: Variant | None = None,
    folder: Path | None = None,
    seconds: float = DEFAULT_SECONDS,
    progress: Callable[[Reduction], None] = lambda _: None,
) -> Reduction:
    """Reduces a script or a test. On Ctrl-C, a cancel or the time limit, it returns the best so far.

    Runs start in `folder`, or in an empty one. The time starts once the variants are installed.
    `progress` is given each new best.
    """
    stack, node = ExitStack(), None
    if isinstance(test, PytestTest):
        file, colons, name = test.node.partition("::")
        test, node = ScriptTest(path=Path(file)), colons + name
    if test.source is None:
        test = test.model_copy(update={"path": (folder or Path()).absolute() / test.path})
    runner = Runner(executor, test, folder or stack.enter_context(executor.workspace.folder()), seconds)
    stack.callback(runner.close)
    job = _Job(executor, test, runner, progress)
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return job.run(variant, good, target, seconds, node)
    except OutOfTimeError:
        return job.so_far("The time ran out before the subject had been run.", stopped="time")
    except (KeyboardInterrupt, CancelledError):
        return job.so_far("It was stopped before the subject had been run.", stopped="interrupt")
    except (_RefusedError, UnableError, UnusableRevisionError, OSError) as error:
        return job.so_far(explained(error), notes=(*job.best.notes, f"It stopped early: {explained(error)}"))
    finally:
        stack.close()


class _Job:
    def __init__(
        self,
        executor: Executor,
        test: ScriptTest,
        runner: Runner,
        progress: Callable[[Reduction], None],
    ) -> None:
        self.best = Reduction(verdict="unable")
        self._executor, self._test, self._progress = executor, test, progress
        self._runner, self._started = runner, time.monotonic()
        self._history: list[tuple[Judge, ast.Module, Reduction]] = []

    def so_far(self, why_none: str = "", **fields: Any) -> Reduction:
        if self.best.verdict == "unable":
            fields |= {"detail": why_none, "notes": ()}
        spent = {"runs": self._runner.runs, "seconds": round(time.monotonic() - self._started, 1)}
        return self.best.model_copy(update=fields | spent)

    def run(
        self, variant: Variant, good: Variant | None, target: str | None, seconds: float, node: str | None
    ) -> Reduction:
        """`node` is what follows the file's name in a pytest node id. It is None for a script."""
        script, runner = _read(self._test), self._runner
        tree = _parse(script, self._test)
        bad = Side(variant, self._target(script, variant, target))
        if good:
            self._executor.provider.provide(good, bad.target)
        runner.deadline = end = time.monotonic() + seconds
        self._set(target=bad.target, original_lines=syntax.count_lines(script))
        test = None if node is None else first_failing(runner, bad, f"{self._test.path}{node}", tree)
        if node is not None and test is None:
            return self._passes()
        tree = test.script if test else tree
        first = self._first_run(tree, bad, test)
        if first.outcome == "pass":
            return self._passes()
        references = dict(_references(render(tree), bad, good, seconds))
        judge = Judge(runner, bad, self._reference(tree, references, first), tree, first)
        self._record(judge, tree)
        runner.deadline -= min(SHARE_FOR_CONFIRMING * seconds, runner.longest)
        stopped = None
        try:
            judge, tree = self._merged(judge, tree) or (judge, tree)
            judge, tree = self._captured(judge, tree) or (judge, tree)
            Shrinker(judge, tree, partial(self._record, judge)).shrink()
        except OutOfTimeError:
            stopped = "time"
        runner.deadline = end
        self._confirm()
        return self.so_far(stopped=stopped)

    def _passes(self) -> Reduction:
        return self.so_far().model_copy(update={"verdict": "passes", "detail": "The subject does not fail."})

    def _set(self, **fields: Any) -> None:
        self.best = self.best.model_copy(update=fields)

    def _target(self, script: str, variant: Variant, target: str | None) -> str | None:
        can_run = partial(self._executor.can_run, self._executor.provider.provide(variant, target))
        project = TORCH if _compiles(script) else None
        chosen = target or (
            variant.kernels and default_target(self._test, project, self._executor.catalogue, can_run)
        )
        return chosen or None

    def _first_run(self, tree: ast.Module, bad: Side, test: FailingTest | None) -> Run:
        runner = self._runner
        first = runner.run(render(tree), bad)
        if first.outcome == "pass":  # Some faults crash on the way out.
            runner.quick_exit = False
            first = runner.run(render(tree), bad)
        if test and not test.fails_alike(first):
            raise _RefusedError(f"{test.name} does not fail in the same way when a plain script calls it.")
        if first.outcome not in ("pass", "fail") or first.failure == "import":
            raise _RefusedError(f"The subject could not run: {first.detail}")
        return first

    def _reference(self, tree: ast.Module, references: dict[Reference, Side], first: Run) -> Side | None:
        """Gives the first where the subject passes, and limits later runs by the times of these."""
        found, slowest = None, first.seconds
        for name, side in references.items():
            if (run := self._runner.run(render(tree), side)).outcome == "pass":
                self._set(reference=name)
                found, slowest = side, max(slowest, run.seconds)
                break
            if name == "good":
                raise _RefusedError(f"The subject does not pass at the good end: {run.detail}")
        if first.failure != "hang":
            self._runner.longest = max(SHORTEST_TIME_LIMIT, SLOWEST_CANDIDATE * slowest)
        return found

    def _captured(self, judge: Judge, tree: ast.Module) -> tuple[Judge, ast.Module] | None:
        """A small script is shrunk as it is, which keeps its own words, unless a launch raises."""
        if not (is_large(tree, judge) or (judge.failure.in_compiler and launches(tree))):
            return None
        # Recording may fail where the program does not, and is then no use.
        with suppress(UnableError, OSError, SyntaxError, ValueError):
            for part, script in captures(tree, judge):
                if start := self._start_from(syntax.parse(script), judge, tree, part.kind):
                    return start
        return None

    def _merged(self, judge: Judge, tree: ast.Module) -> tuple[Judge, ast.Module] | None:
        whole = merged(tree, self._test.path.parent) if self._test.source is None else tree
        return None if whole is tree else self._start_from(whole, judge, tree, None)

    def _start_from(
        self, new: ast.Module, judge: Judge, old: ast.Module, captured: str | None
    ) -> tuple[Judge, ast.Module] | None:
        """Takes a script that fails alike in another statement. It stands alone, so it may be longer."""
        first = self._runner.run(render(new), judge.bad)
        new_judge = Judge(self._runner, judge.bad, judge.reference, new, first)
        if new_judge.failure.kind != judge.failure.kind or not new_judge.accepts(new, old):
            return None
        self._set(captured=captured, lines=syntax.count_lines(render(new)))
        self._record(new_judge, new)
        return new_judge, new

    def _record(self, judge: Judge, tree: ast.Module) -> None:
        script, is_first = render(tree), not self._history
        checked = Checked() if is_first else judge.checked(tree)
        notes = [NO_REFERENCE] * (not judge.can_guess)
        notes += [EMULATED] * judge.first.emulated
        notes += [
            f"`oddlane check` finds {kind} in {kernel}. It found that kind before the reduction too."
            for kind, kernel in checked.findings.items()
        ]
        if self._test.arguments:
            notes.append(f"It was run with the subject's arguments: {shlex.join(self._test.arguments)}")
        if self._test.source is None and (needed := neighbours(tree, self._test.path.parent)):
            notes.append(f"It imports {', '.join(needed)} from the subject's folder.")
        found = self.best.model_copy(
            update={
                "verdict": "reduced",
                "script": script,
                "detail": (judge.first if is_first else self._runner.run(script, judge.bad)).detail,
                "lines": syntax.count_lines(script),
                "checked": checked.saw_all and not checked.findings,
                "notes": tuple(notes),
            }
        )
        if is_first or found.lines <= self.best.lines:
            self._history.append((judge, tree, found))
            self.best = found
            self._progress(self.so_far())

    def _confirm(self) -> None:
        """Goes back past any result that failed only by chance."""
        for judge, tree, found in reversed(self._history):
            self.best = found
            if judge.confirms(tree):
                return
        self._set(notes=(*self.best.notes, "It does not fail on every run."))


EMULATED = "The script is for CUDA and there is no GPU here, so its tensors were on the CPU."
NO_REFERENCE = (
    "No environment is known where the script passes, so a bad edit would look like the fault. All that the "
    "failing check depends on was kept. Give a good and a bad end to shrink that too."
)


def _read(test: ScriptTest) -> str:
    if test.source is not None:
        return test.source.removeprefix("\ufeff").replace("\r\n", "\n")
    try:
        with tokenize.open(test.path) as file:
            return file.read(LONGEST_SCRIPT + 1)
    except (SyntaxError, UnicodeError) as error:
        raise _RefusedError(f"{test.path} is not Python text: {error}.") from None


def _parse(script: str, test: ScriptTest) -> ast.Module:
    if len(script) > LONGEST_SCRIPT:
        raise _RefusedError(f"{test.path} is longer than {LONGEST_SCRIPT:,} characters.")
    try:
        render(tree := syntax.parse(script))
    except (SyntaxError, ValueError, RecursionError) as error:
        raise _RefusedError(f"{test.path} can't be parsed: {error}.") from None
    return tree


def _compiles(script: str) -> bool:
    return any(
        word in script.replace("triton.compile", "").replace("re.compile", "")
        for word in (".compile", "_inductor")
    )


def _references(
    script: str, bad: Side, good: Variant | None, seconds: float
) -> Iterator[tuple[Reference, Side]]:
    if good:
        yield "good", Side(good, bad.target)
        return
    longest = max(SHORTEST_TIME_LIMIT, SHARE_FOR_A_REFERENCE * seconds)
    if _compiles(script):
        yield "eager", Side(bad.variant, bad.target, {"eager": True}, longest)
    if "triton" in script and bad.target not in ("interpreter", "inductor", None):
        yield "interpreter", Side(bad.variant, "interpreter", longest=longest)
