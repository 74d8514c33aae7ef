"""Applies edits to a script for as long as the judge accepts them, in few runs.

Edits are chained, and only the end of a chain is run. A chain that is refused is bisected for the edit at
fault. Chains grow while they are accepted.
"""

import ast
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from oddlane.jobs.execution.executor import RUNS_AT_ONCE
from oddlane.jobs.reduce import syntax
from oddlane.jobs.reduce.guesses import Guesses
from oddlane.jobs.reduce.judge import DRAWS_AT_RANDOM, SEEDS, Judge, launches
from oddlane.jobs.reduce.rewrites import rewrites
from oddlane.jobs.reduce.slicing import Slice
from oddlane.jobs.reduce.syntax import STATEMENT_SIZE, Edit, size
from oddlane.jobs.reduce.tracing import Trace, traced

LONGEST_CHAIN = 200
LEAST_GAIN = 3
"""A smaller saving is not worth a run."""

Edits = Callable[[ast.Module], Iterable[Edit]]
Step = tuple[Hashable, ast.Module]


class Shrinker:
    def __init__(self, judge: Judge, tree: ast.Module, accepted: Callable[[ast.Module], None]) -> None:
        self.tree = tree
        self._judge, self._accepted = judge, accepted
        self._refused: set[Hashable] = set()
        self._needed = {*judge.failing}
        """The failing statement, and those that looked dead and were not."""
        for each in syntax.statements(tree):
            if not syntax.blocks(each) and "TRITON_INTERPRET" in syntax.text(each):
                self._needed.add(syntax.number(each))
        self._undefined = Slice(tree, self._needed).undefined
        self._trace: Trace = {}
        self._traced: ast.Module | None = None

    def shrink(self) -> None:
        tidy = self._rewritten(self._edited(self.tree, Edit("nothing", {}, exact=True)) or self.tree)
        if not self._advance(1, lambda _: tidy):
            self._remove_dead_code()
            self._apply(self._rewrites, LONGEST_CHAIN)
        before = None
        while self._judge.can_guess and before is not (before := self.tree):
            self._guess(Guesses.likely, LONGEST_CHAIN)
            self._guess(partial(Guesses.cuts, bold=True), 1, least_gain=STATEMENT_SIZE)
            self._guess(Guesses.shapes, 2)
            self._guess(Guesses.sizes, LONGEST_CHAIN)
            self._apply(rewrites, LONGEST_CHAIN)
            if before is self.tree:
                self._guess(partial(Guesses.cuts, bold=False), 1, least_gain=LEAST_GAIN)

    def _rewrites(self, tree: ast.Module) -> Iterator[Edit]:
        return (edit for edit in rewrites(tree) if edit.exact)

    def _remove_dead_code(self) -> None:
        while dead := Slice(tree := self.tree, self._needed).dead:
            places = {each: at for at, each in enumerate(syntax.statements(tree))}
            dead.sort(key=places.__getitem__, reverse=True)
            gone = self._advance(
                len(dead), lambda count: syntax.replace(tree, dict.fromkeys(dead[:count], ()))
            )
            if gone < len(dead):
                inside = [dead[gone], *syntax.statements(dead[gone])]
                self._needed.update(map(syntax.number, inside))

    def _guess(self, kind: Callable[[Guesses], Iterable[Edit]], length: int, least_gain: int = 0) -> None:
        """With a `least_gain`, tries first what saves most."""
        gains: dict[Hashable, int] = {}

        def gain(tree: ast.Module, edit: Edit, *, anew: bool = False) -> int:
            if (place := (edit.key, *map(syntax.number, edit.changes))) not in gains or anew:
                self._judge.runner.check_time()
                result = self._edited(tree, edit)
                gains[place] = size(tree) - size(result) if result else 0
            return gains[place]

        def edits(tree: ast.Module) -> Iterator[Edit]:
            found = (
                each
                for each in kind(Guesses(tree, self._trace, self._judge.failing))
                if each.key not in self._refused
            )
            if not least_gain:
                return found
            # The order may rest on what an edit would have saved in an earlier script.
            ranked = sorted(
                (each for each in found if gain(tree, each) >= least_gain), key=lambda each: -gain(tree, each)
            )
            return (each for each in ranked if gain(tree, each, anew=True) >= least_gain)

        self._learn_values()
        self._apply(edits, length, settle=True)

    def _learn_values(self) -> None:
        """Traces the script's values on the failing side, or on the reference if that crashes."""
        if self._traced is not (tree := self.tree):
            self._traced, judge = tree, self._judge
            for side in filter(None, (judge.bad, judge.reference)):
                if trace := judge.runner.ask(traced(tree), replace(side, options={"eager": True}), Trace):
                    self._trace = trace
                    return

    def _apply(self, edits: Edits, length: float, *, settle: bool = False) -> None:
        while chain := self._chain(edits, int(length), settle):
            taken = self._advance(len(chain), lambda count: chain[count - 1][1])
            if taken == len(chain):
                length = min(LONGEST_CHAIN, length * 1.5)
                continue
            self._refused.add(chain[taken][0])
            length = max(1, length // 2)
            if len(chain) == 1 and self._judge.can_overlap:  # The next will likely be refused too.
                others = itertools.islice(self._steps(self.tree, edits, settle), RUNS_AT_ONCE)
                self._judge.run_side_by_side([tree for _, tree in others])

    def _advance(self, length: int, tree_after: Callable[[int], ast.Module]) -> int:
        """Takes as many steps of a chain as the judge accepts, and gives their number."""
        taken, refused, count = 0, length + 1, length
        while count > taken:
            if self._judge.accepts(tree := tree_after(count), self.tree):
                taken, self.tree = count, tree
                self._accepted(tree)
            else:
                refused = count
            count = (taken + refused) // 2
        return taken

    def _chain(self, edits: Edits, length: int, settle: bool) -> list[Step]:
        chain: list[Step] = []
        tree = self.tree
        while len(chain) < length and (step := next(self._steps(tree, edits, settle), None)):
            chain.append(step)
            tree = step[1]
        return chain

    def _steps(self, tree: ast.Module, edits: Edits, settle: bool) -> Iterator[Step]:
        """With `settle`, each edit is followed by the rewrites that it allows."""
        for edit in edits(tree):
            self._judge.runner.check_time()
            if edit.key in self._refused or not (result := self._edited(tree, edit)):
                continue
            yield edit.key, self._rewritten(result) if settle else result

    def _rewritten(self, tree: ast.Module) -> ast.Module:
        while step := next(self._steps(tree, self._rewrites, False), None):
            tree = step[1]
        return tree

    def _edited(self, tree: ast.Module, edit: Edit) -> ast.Module | None:
        """Gives the result without its dead code. None if it is not worth a run."""
        result = edit.applied_to(tree)
        while True:
            found = Slice(result, self._needed)
            if found.undefined - self._undefined:
                return None
            if not (dead := found.dead):
                break
            result = syntax.replace(result, dict.fromkeys(dead, ()))
        try:
            ast.parse("\n".join(map(syntax.text, result.body)))
        except (ValueError, SyntaxError):  # Not every expression fits in an f-string.
            return None
        return result if edit.exact or self._keeps_essentials(tree, result) else None

    def _keeps_essentials(self, before: ast.Module, after: ast.Module) -> bool:
        old, new = ("\n".join(map(syntax.text, each.body)) for each in (before, after))
        if DRAWS_AT_RANDOM.search(new) and len(SEEDS.findall(new)) < len(SEEDS.findall(old)):
            return False  # It would fail only now and then.
        for_a_gpu = self._judge.bad.target == "cuda" or self._judge.first.emulated
        if any(word in old and word not in new for word in ("compile", *["cuda"] * for_a_gpu)):
            return False
        return old != new and launches(after) >= launches(before)
