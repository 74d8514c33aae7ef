"""Applies edits to a script for as long as the judge accepts them, in few runs.

Edits are chained, and only the end of a chain is run. A chain that is refused is bisected for the edit at
fault. Chains grow while they are accepted.

Each state of this search has one candidate, and a next state for either verdict on it. Idle cores run the
candidates of the states that may come next, so the result is the same on any number of cores.
"""

import ast
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from oddlane.jobs.reduce import names, syntax
from oddlane.jobs.reduce.guesses import Guesses
from oddlane.jobs.reduce.judge import DRAWS_AT_RANDOM, SEEDS, Judge, launches, render
from oddlane.jobs.reduce.rewrites import rewrites
from oddlane.jobs.reduce.slicing import Slice
from oddlane.jobs.reduce.syntax import STATEMENT_SIZE, Edit, size
from oddlane.jobs.reduce.tracing import Trace, traced

LONGEST_CHAIN = 200
LEAST_GAIN = 3
"""A smaller saving is not worth a run."""
MOST_STATES_AHEAD = 16

Step = tuple[Hashable, ast.Module]


@dataclass(frozen=True)
class Pass:
    guesses: Callable[[Guesses], Iterable[Edit]] | None = None
    """With none, it makes the rewrites."""
    length: int = LONGEST_CHAIN
    """Of its first chain."""
    least_gain: int = 0
    """With one, what saves most is tried first."""
    traces: bool = False
    """It needs the values of the very script that it starts from."""


ROUND = (
    Pass(Guesses.likely, traces=True),
    Pass(partial(Guesses.cuts, bold=True), 1, STATEMENT_SIZE),
    Pass(Guesses.shapes, 2),
    Pass(Guesses.sizes, traces=True),
    Pass(),
    Pass(partial(Guesses.cuts, bold=False), 1, LEAST_GAIN),
)
"""It starts again before the last pass, and after it, if the script has changed."""


@dataclass(frozen=True, eq=False)
class State:
    tree: ast.Module
    """The last script that was accepted."""
    round_began: ast.Module | None = None
    at: int = 0
    """Which pass."""
    length: float = LONGEST_CHAIN
    refused: Set[Hashable] = frozenset()
    trace: Trace = field(default_factory=dict)
    gains: dict[Hashable, int] = field(default_factory=dict)
    """What each edit saved when this pass first saw it."""
    chain: tuple[Step, ...] = ()
    holds: int = 0
    fails: int = 0
    """So many steps of the chain are accepted, and so many are refused. That starts as one more than all."""
    after: dict[bool, "State | None"] = field(default_factory=dict, init=False)

    @property
    def count(self) -> int:
        """How many steps to try."""
        return len(self.chain) if self.fails > len(self.chain) else (self.holds + self.fails) // 2

    @property
    def candidate(self) -> ast.Module:
        return self.chain[self.count - 1][1]


class _NotTracedYetError(Exception):
    pass


class Shrinker:
    def __init__(self, judge: Judge, tree: ast.Module, accepted: Callable[[ast.Module], None]) -> None:
        self._first, self._judge, self._runner, self._accepted = tree, judge, judge.runner, accepted
        self._needed = {*judge.failing}
        """The failing statement, and those that looked dead and were not."""
        for each in syntax.statements(tree):
            if not syntax.blocks(each) and "TRITON_INTERPRET" in syntax.text(each):
                self._needed.add(syntax.number(each))
        self._undefined = self._slice(tree).undefined
        self._passes = ROUND if judge.can_guess else (Pass(),)

    def shrink(self) -> None:
        if tidy := self._tidied(self._first):
            first = self._in_pass(State(tidy), 0, waits=True)
        else:  # Every guess would be refused with the rewrite at fault, so that is found first.
            start = State(self._without_dead_code(self._first))
            first = self._in_pass(start, self._passes.index(Pass()), waits=True)
        state = self._with_a_chain(first, waits=True)
        while state:
            if verdict := self._verdict(state):
                self._accepted(state.candidate)
            state = self._after(state, verdict, waits=True)

    def _tidied(self, tree: ast.Module) -> ast.Module | None:
        """Tries all the exact rewrites at once."""
        tidy = self._rewritten(self._edited(tree, Edit("nothing", {}, exact=True)) or tree, frozenset())
        self._judge.start(tidy)
        if self._judge.can_guess:
            self._runner.start(traced(tidy), replace(self._judge.bad, options={"eager": True}))
        if not self._judge.accepts(tidy, tree):
            return None
        self._accepted(tidy)
        return tidy

    def _without_dead_code(self, tree: ast.Module) -> ast.Module:
        while dead := self._slice(whole := tree).dead:
            places = {each: at for at, each in enumerate(syntax.statements(tree))}
            dead.sort(key=places.__getitem__, reverse=True)
            holds, fails, count = 0, len(dead) + 1, len(dead)
            while count > holds:
                if self._judge.accepts(less := syntax.replace(whole, dict.fromkeys(dead[:count], ())), tree):
                    holds, tree = count, less
                    self._accepted(tree)
                else:
                    fails = count
                count = (holds + fails) // 2
            for each in dead[holds : holds + 1]:
                self._needed.update(map(syntax.number, (each, *syntax.statements(each))))
        return tree

    def _verdict(self, state: State) -> bool:
        judge, runner = self._judge, self._runner
        while runner.can_run_ahead(render(state.candidate)):
            self._run_ahead(state)
            if (verdict := judge.verdict_so_far(state.candidate, state.tree)) is not None:
                return verdict
            runner.wait_for_one()
        return judge.accepts(state.candidate, state.tree)

    def _run_ahead(self, now: State) -> None:
        """Gives the idle cores to the nearest states that the runs so far leave possible."""
        waiting = deque([now])
        for _ in range(MOST_STATES_AHEAD):
            if not (waiting and self._runner.has_an_idle_core()):
                return
            state = waiting.popleft()
            if (known := self._judge.verdict_so_far(state.candidate, state.tree)) is None:
                self._judge.start(state.candidate)
            elif state is now:
                return
            for verdict in (True, False) if known is None else (known,):
                with suppress(_NotTracedYetError):
                    waiting.extend(filter(None, [self._after(state, verdict, waits=False)]))

    def _after(self, state: State, verdict: bool, *, waits: bool) -> State | None:
        """The next state, or None at the end. Unless it `waits`, it only starts a trace that it needs."""
        if verdict not in state.after:
            if verdict:
                new = replace(state, tree=state.candidate, holds=state.count)
            else:
                new = replace(state, fails=state.count)
            if new.holds == len(new.chain):
                new = replace(new, chain=(), length=min(LONGEST_CHAIN, new.length * 1.5))
            elif new.fails == new.holds + 1:
                refused = {*new.refused, new.chain[new.holds][0]}
                new = replace(new, chain=(), length=max(1, new.length // 2), refused=refused)
            state.after[verdict] = new if new.chain else self._with_a_chain(new, waits=waits)
        return state.after[verdict]

    def _with_a_chain(self, state: State, *, waits: bool) -> State | None:
        """Goes on to the first pass that has an edit to try."""
        while not (chain := self._chain(state)):
            left = len(self._passes) - state.at - 1
            starts_again = left <= 1 and state.tree is not state.round_began
            if not (left or starts_again):
                return None
            state = self._in_pass(state, 0 if starts_again else state.at + 1, waits=waits)
        return replace(state, chain=chain, holds=0, fails=len(chain) + 1)

    def _in_pass(self, state: State, at: int, *, waits: bool) -> State:
        new, began = self._passes[at], state.round_began if at else state.tree
        trace = (new.traces and self._trace(state.tree, waits)) or state.trace
        return replace(state, at=at, length=new.length, round_began=began, trace=trace, gains={})

    def _trace(self, tree: ast.Module, waits: bool) -> Trace | None:
        """The script's values on the failing side, or on the reference if that crashes."""
        for side in filter(None, (self._judge.bad, self._judge.reference)):
            script, side = traced(tree), replace(side, options={"eager": True})
            if not (waits or self._runner.has_ended(script, side)):
                self._runner.start(script, side)
                raise _NotTracedYetError
            if trace := self._runner.ask(script, side, Trace):
                return trace
        return None

    def _chain(self, state: State) -> tuple[Step, ...]:
        """Each guess is followed by the rewrites that it allows."""
        chain: list[Step] = []
        tree, guesses = state.tree, self._passes[state.at].guesses
        while len(chain) < int(state.length) and (step := self._step(tree, self._edits(tree, state))):
            tree = self._rewritten(step[1], state.refused) if guesses else step[1]
            chain.append((step[0], tree))
        return tuple(chain)

    def _edits(self, tree: ast.Module, state: State) -> Iterator[Edit]:
        this = self._passes[state.at]
        if this.guesses:
            found = this.guesses(Guesses(tree, state.trace, self._judge.failing))
        else:
            found = (each for each in rewrites(tree) if each.exact or self._judge.can_guess)
        new = (each for each in found if each.key not in state.refused)
        if not this.least_gain:
            return new

        def gain(edit: Edit) -> int:
            self._runner.check_time()
            result = self._edited(tree, edit)
            return size(tree) - size(result) if result else 0

        def first_gain(edit: Edit) -> int:
            if (place := (edit.key, *map(syntax.number, edit.changes))) not in state.gains:
                state.gains[place] = gain(edit)
            return state.gains[place]

        ranked = sorted(
            (each for each in new if first_gain(each) >= this.least_gain), key=first_gain, reverse=True
        )
        return (each for each in ranked if gain(each) >= this.least_gain)

    def _step(self, tree: ast.Module, edits: Iterable[Edit]) -> Step | None:
        for edit in edits:
            self._runner.check_time()
            if result := self._edited(tree, edit):
                return edit.key, result
        return None

    def _rewritten(self, tree: ast.Module, refused: Set[Hashable]) -> ast.Module:
        while step := self._step(tree, (e for e in rewrites(tree) if e.exact and e.key not in refused)):
            tree = step[1]
        return tree

    def _slice(self, tree: ast.Module) -> Slice:
        return Slice(tree, self._needed, cautious=not self._judge.can_guess)

    def _edited(self, tree: ast.Module, edit: Edit) -> ast.Module | None:
        """Gives the result without its dead code. None if it is not worth a run."""
        result = edit.applied_to(tree)
        while True:
            found = self._slice(result)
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
        return old != new and launches(after) >= launches(before) and not _exposes_a_global(before, after)


def _exposes_a_global(before: ast.Module, after: ast.Module) -> bool:
    """Whether a function now reads a global that only shares the name of a variable that it had."""
    had: Mapping[int, names.Names] = {syntax.number(f): names.local(f) for f in syntax.scopes(before)[1:]}
    functions = (each for each in syntax.statements(after) if isinstance(each, syntax.Function))
    return any(names.free(each) & had.get(syntax.number(each), frozenset()) for each in functions)
