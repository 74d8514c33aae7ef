"""Decides whether a candidate still shows the subject's fault.

It must fail with the same exception and message, in what is left of the same statement. A check on values is
easy to make fail, by deleting the launch for one, so the candidate must also pass at a reference. With no
reference, only edits that keep the script's meaning reach the judge.
"""

import ast
import re
from collections.abc import Iterable
from functools import lru_cache

from oddlane.jobs.check.kinds import kinds_looked_for
from oddlane.jobs.check.program import DEFAULT_MEMORY_LIMIT
from oddlane.jobs.data import Data
from oddlane.jobs.model import Run
from oddlane.jobs.reduce import names, syntax
from oddlane.jobs.reduce.running import Failure, Runner, Side, was_cut_short
from oddlane.repro.reduce import TOLERANCE

DRAWS_AT_RANDOM = re.compile(r"rand|normal|uniform|shuffle|bernoulli|multinomial|dropout|\bnn\.[A-Z]")
SEEDS = re.compile(r"seed\(")
RUNS_IF_UNSEEDED = 5
RELATIVE_DIFFERENCE = re.compile(r"elative difference[a-z ]*: (\d+\.?\d*(?:e[-+]\d+)?)")
"""As `torch.testing` and `numpy.testing` report it."""
render = lru_cache(maxsize=256)(syntax.render)


class Checked(Data):
    """What `oddlane check` says of a script."""

    findings: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """For each kind that it found, the first kernel that has it."""
    saw_all: bool = False
    ended: bool = True


class Judge:
    def __init__(
        self, runner: Runner, bad: Side, reference: Side | None, tree: ast.Module, first: Run
    ) -> None:
        """`first` is a run of the tree, as it is rendered."""
        self.runner, self.bad, self.reference, self.first = runner, bad, reference, first
        self.failure = Failure.of(first, render(tree))
        self.can_guess = reference is not None or self.failure.in_compiler
        self.failing = self._failing_nodes(tree, self.failure)
        """The numbers of the statement that fails and of its expressions, which may move elsewhere."""
        self._same_values = not self.can_guess and not DRAWS_AT_RANDOM.search(render(tree))
        self._sides = [bad, *filter(None, [reference])]
        if reference and reference.options.get("eager"):  # It is much the quicker, so it goes first.
            self._sides.reverse()

    def accepts(self, tree: ast.Module, current: ast.Module) -> bool:
        """Whether a candidate shows the fault, and has no kind of finding that `current` lacks."""
        self.start(tree)
        if not all(self._holds(tree, side) for side in self._sides):
            return False
        if (new := self.checked(tree)).ended and not new.findings:
            return True
        old = self.checked(current)
        return new.findings.keys() <= old.findings.keys() and new.ended >= old.ended

    def start(self, tree: ast.Module) -> None:
        """Starts a candidate's runs on the cores that are idle."""
        for side in self._all_sides(tree):
            self.runner.start(render(tree), side)

    def verdict_so_far(self, tree: ast.Module, current: ast.Module) -> bool | None:
        """What `accepts` will say, if the runs that have ended settle it."""
        needed = self._all_sides(tree)
        ended = [side for side in needed if self.runner.has_ended(render(tree), side)]
        if not all(self._holds(tree, side) for side in self._sides if side in ended):
            return False
        return self.accepts(tree, current) if ended == needed else None

    def checked(self, tree: ast.Module) -> Checked:
        if not (side := self._checking(tree)):
            return Checked()
        said = self.runner.ask(render(tree), side, Checked) or Checked()
        is_cut_short = was_cut_short(self.runner.run(render(tree), side))
        return Checked(findings=said.findings, ended=False) if is_cut_short else said

    def confirms(self, tree: ast.Module) -> bool:
        """Runs it anew on each side: several times, if its inputs are left to chance."""
        script, run = render(tree), self.runner.run_alone
        by_chance = DRAWS_AT_RANDOM.search(script) and not SEEDS.search(script)
        return all(
            self._fails_alike(tree, run(script, self.bad))
            and (self.reference is None or run(script, self.reference).outcome == "pass")
            for _ in range(RUNS_IF_UNSEEDED if by_chance else 1)
        )

    def _all_sides(self, tree: ast.Module) -> list[Side]:
        return [*self._sides, *filter(None, [self._checking(tree)])]

    def _checking(self, tree: ast.Module) -> Side | None:
        if not (self.bad.target and (launches(tree) or has_code_elsewhere(tree))):
            return None
        # A launch that raises can't be checked, so such a script is checked where it runs.
        where = self.reference if self.reference and self.failure.in_compiler else self.bad
        on_a_gpu = where.target == "cuda"
        kinds = [*kinds_looked_for((), large=False)]
        check = {"memory_limit": DEFAULT_MEMORY_LIMIT, "interpreted": not on_a_gpu, "kinds": kinds}
        return Side(where.variant, "cuda" if on_a_gpu else "interpreter", {"check": check})

    def _holds(self, tree: ast.Module, side: Side) -> bool:
        run = self.runner.run(render(tree), side)
        return self._fails_alike(tree, run) if side is self.bad else run.outcome == "pass"

    def _fails_alike(self, tree: ast.Module, run: Run) -> bool:
        failure = Failure.of(run, render(tree))
        if run.outcome != "fail" or failure.kind != self.failure.kind:
            return False
        if self._same_values and run.detail != self.first.detail:
            return False
        if _may_be_rounding(run) and not _may_be_rounding(self.first):
            return False
        return not self.failing or any(
            not self.failing.isdisjoint(syntax.numbers(each)) for each in _at(tree, failure)
        )

    @staticmethod
    def _failing_nodes(tree: ast.Module, failure: Failure) -> frozenset[int]:
        found = _at(tree, failure)
        parts = (part for each in found for part in ast.iter_child_nodes(each) if isinstance(part, ast.Call))
        return frozenset(map(syntax.number, (*found, *parts)))


def launches(tree: ast.Module) -> bool:
    every_call: Iterable[ast.Call] = (call for each in syntax.statements(tree) for call in syntax.calls(each))
    return any(isinstance(call.func, ast.Subscript) for call in every_call)


def has_code_elsewhere(tree: ast.Module) -> bool:
    return any(map(names.imports_other_code, syntax.statements(tree)))


def _may_be_rounding(run: Run) -> bool:
    said = RELATIVE_DIFFERENCE.search(run.detail)
    return said is not None and float(said[1]) < TOLERANCE


def _at(tree: ast.Module, failure: Failure) -> list[ast.stmt]:
    return syntax.statements_at(tree, render(tree), failure.lines[-1]) if failure.lines else []
