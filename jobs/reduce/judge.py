"""Decides whether a candidate still shows the subject's fault.

It must fail with the same exception and message, in what is left of the same statement. A check on values is
easy to make fail, by deleting the launch for one, so the candidate must also pass at a reference. With no
reference, only edits that keep the script's meaning reach the judge.
"""

import ast
import re
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor as Pool
from functools import lru_cache

from oddlane.jobs.check.kinds import kinds_looked_for
from oddlane.jobs.check.program import DEFAULT_MEMORY_LIMIT
from oddlane.jobs.model import Run
from oddlane.jobs.reduce import syntax
from oddlane.jobs.reduce.merging import imported_modules
from oddlane.jobs.reduce.running import Failure, Runner, Side, was_cut_short

DRAWS_AT_RANDOM = re.compile(r"rand|normal|uniform|shuffle|bernoulli|multinomial|dropout|\bnn\.[A-Z]")
SEEDS = re.compile(r"seed\(")
RUNS_IF_UNSEEDED = 5
COMMON_LIBRARIES = {*sys.stdlib_module_names, "torch", "triton", "numpy"}
render = lru_cache(maxsize=256)(syntax.render)


class Judge:
    def __init__(
        self, runner: Runner, pool: Pool, bad: Side, reference: Side | None, tree: ast.Module, first: Run
    ) -> None:
        """`first` is a run of the tree, as it is rendered."""
        self.runner, self.bad, self.reference, self.first = runner, bad, reference, first
        self.failure = Failure.of(first, render(tree))
        self.can_guess = reference is not None or self.failure.in_compiler
        self.failing = self._failing_nodes(tree, self.failure)
        """The numbers of the statement that fails and of its expressions, which may move elsewhere."""
        self.can_overlap = runner.can_overlap(bad)
        self._pool = pool
        self._same_values = not self.can_guess and not DRAWS_AT_RANDOM.search(render(tree))
        self._sides = [bad, *filter(None, [reference])]
        if reference and reference.options.get("eager"):  # It is much the quicker, so it goes first.
            self._sides.reverse()

    def accepts(self, tree: ast.Module, current: ast.Module) -> bool:
        """Whether a candidate shows the fault, and has no finding of `oddlane check` unless `current` has."""
        if not self._holds(tree, self._sides[0]):
            return False
        finding = self._pool.submit(self.finding, tree) if self.can_overlap else None
        if not all(self._holds(tree, side) for side in self._sides[1:]):
            return False
        return not (finding.result() if finding else self.finding(tree)) or bool(self.finding(current))

    def run_side_by_side(self, trees: Sequence[ast.Module]) -> None:
        """Makes the first run of each candidate in parallel. `accepts` then finds them cached."""
        [*self._pool.map(lambda tree: self._holds(tree, self._sides[0]), trees)]

    def finding(self, tree: ast.Module) -> str | None:
        """Returns the first finding of `oddlane check`: empty for none, and None if it can't tell."""
        if not (self.bad.target and (launches(tree) or has_code_elsewhere(tree))):
            return None
        # A launch that raises can't be checked, so such a script is checked where it runs.
        where = self.reference if self.reference and self.failure.in_compiler else self.bad
        on_a_gpu = where.target == "cuda"
        kinds = [*kinds_looked_for((), large=False)]
        check = {"memory_limit": DEFAULT_MEMORY_LIMIT, "interpreted": not on_a_gpu, "kinds": kinds}
        side = Side(where.variant, "cuda" if on_a_gpu else "interpreter", {"check": check})
        if was_cut_short(self.runner.run(render(tree), side)):
            return "the check did not end"
        return self.runner.ask(render(tree), side, str)

    def confirms(self, tree: ast.Module) -> bool:
        """Runs it anew on each side: several times, if its inputs are left to chance."""
        script, run = render(tree), self.runner.run_anew
        by_chance = DRAWS_AT_RANDOM.search(script) and not SEEDS.search(script)
        return all(
            self._fails_alike(tree, run(script, self.bad))
            and (self.reference is None or run(script, self.reference).outcome == "pass")
            for _ in range(RUNS_IF_UNSEEDED if by_chance else 1)
        )

    def _holds(self, tree: ast.Module, side: Side) -> bool:
        run = self.runner.run(render(tree), side)
        return self._fails_alike(tree, run) if side is self.bad else run.outcome == "pass"

    def _fails_alike(self, tree: ast.Module, run: Run) -> bool:
        failure = Failure.of(run, render(tree))
        if run.outcome != "fail" or failure.kind != self.failure.kind:
            return False
        if self._same_values and run.detail != self.first.detail:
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
    return not imported_modules(tree) <= COMMON_LIBRARIES


def _at(tree: ast.Module, failure: Failure) -> list[ast.stmt]:
    return syntax.statements_at(tree, render(tree), failure.lines[-1]) if failure.lines else []
