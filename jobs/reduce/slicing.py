"""Finds the statements that a failure cannot depend on, by reading the script backwards from it.

It follows values through assignments, through views and containers, and through what a function or a kernel
writes to its arguments. A call whose effect is unknown is kept. Runs confirm each deletion.
"""

import ast
import builtins
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from functools import cached_property

from oddlane.jobs.reduce.names import (
    CHANGES_ITS_OBJECT,
    Names,
    binds,
    captured,
    declared,
    free,
    imports_other_code,
    local,
    reads,
    viewed,
)
from oddlane.jobs.reduce.syntax import (
    Function,
    Loop,
    arguments,
    blocks,
    callee,
    calls,
    head,
    is_kernel,
    last_name,
    mentions,
    numbers,
    parameters,
    statements,
    text,
)

ANYTHING = frozenset("*")
ALWAYS_DEFINED = {*vars(builtins), "__file__"}
ONLY_REPORTS = re.compile(r"p?print|\w+_print|debug|info|warn(ing)?|error|basicConfig|set_printoptions")
ONLY_CHECKS = re.compile(r"(\w+_)?assert\w*")
READS_GRADIENTS = (".grad", ".step", ".register_hook", ".register_full_backward_hook")
CALLED_BY_LIBRARIES = re.compile(r"__\w+__|forward|backward|setup_context|test\w*|setUp\w*")


class Slice:
    def __init__(self, tree: ast.Module, needed: Set[int], *, cautious: bool = False) -> None:
        """`needed` has the numbers of nodes whose statements must stay.

        A call whose value is unused is taken to have no effect, unless it is `cautious`. That is for when no
        run could tell that a deletion was wrong.
        """
        self.tree, self.needed, self.cautious = tree, needed, cautious
        everything = [*statements(tree)]
        self.functions: dict[str, list[Function]] = defaultdict(list)
        for function in (each for each in everything if isinstance(each, Function)):
            self.functions[function.name].append(function)
        imports = (each for each in everything if isinstance(each, ast.Import | ast.ImportFrom))
        self.modules = frozenset[str]().union(*map(binds, imports))
        self.other_code = frozenset[str]().union(*map(binds, filter(imports_other_code, everything)))
        self.catches = any(getattr(each, "handlers", None) for each in everything)
        inside = (each for named in self.functions.values() for one in named for each in statements(one))
        self.needs_a_function = any(not needed.isdisjoint(numbers(each)) for each in inside)
        self.observed: dict[Function, set[str]] = defaultdict(set)
        """The parameters whose contents a caller uses afterwards."""
        self.kept: set[ast.stmt] = set()
        self.undefined: set[str] = set()
        self._effects: dict[Function, Names] = {}
        self._called = Counter(text(callee(call)) for each in everything for call in calls(each))
        before = None
        while before != (before := sum(map(len, self.observed.values()))):
            self.follow(tree)

    @property
    def dead(self) -> list[ast.stmt]:
        """The dead statements, except those inside another dead one."""
        holders = [self.tree, *(each for each in statements(self.tree) if each in self.kept)]
        alone = (block for each in holders for block in blocks(each))
        inner = (
            each for block in alone for each in block if len(block) > 1 or not isinstance(each, ast.Pass)
        )
        return [each for each in inner if each not in self.kept]

    def follow(self, node: ast.Module | Function | ast.ClassDef) -> None:
        if isinstance(node, ast.ClassDef):
            self.kept.update(each for each in statements(node, nested=False) if self._is_used_member(each))
        else:
            if (
                isinstance(node, Function)
                and not 0 < mentions(self.tree)[node.name] == self._called[node.name]
            ):
                self.observed[node].update(parameters(node))
            missing = _Scope(self, node).live_before(node.body, set())
            if isinstance(node, Function):
                self.undefined |= (missing & local(node)) - {*parameters(node)}
            else:
                self.undefined |= (missing | captured(node) - local(node)) - ALWAYS_DEFINED
        for each in reversed([*statements(node, nested=False)]):
            if isinstance(each, Function | ast.ClassDef) and each in self.kept:
                self.follow(each)

    def effects(self, function: Function) -> Names:
        """The parameters and outer variables that a call may change."""
        if function not in self._effects:
            self._effects[function] = ANYTHING  # For a recursive call.
            scope = _Scope(self, function)
            touched = scope.with_views(name for each in scope.statements for name in scope.changes(each))
            self._effects[function] = declared(function) | touched & {
                *parameters(function),
                *free(function),
                "*",
            }
        return self._effects[function]

    def _is_used_member(self, statement: ast.stmt) -> bool:
        names, said = binds(statement), mentions(self.tree)
        if not names or not isinstance(statement, Function | ast.Assign | ast.AnnAssign):
            return not isinstance(statement, ast.Pass)
        return not self.needed.isdisjoint(numbers(statement)) or any(
            said[f".{name}"] or CALLED_BY_LIBRARIES.fullmatch(name) for name in names
        )


class _Scope:
    def __init__(self, whole: Slice, node: ast.Module | Function) -> None:
        self._whole, self._node, self._in_kernel = whole, node, is_kernel(node)
        self.statements = [*statements(node, nested=False)]
        self._shared = captured(node) | declared(node)
        """Other code may read these at any time."""
        outer = free(node) | whole.observed[node] if isinstance(node, Function) else ()
        self._watched = self._shared.union(outer, ANYTHING)
        self._after_loop: set[str] = set()

    def live_before(self, block: list[ast.stmt], live: set[str]) -> set[str]:
        """Marks the statements that what is live after a block depends on."""
        for statement in reversed(block):
            simple = isinstance(statement, Function | ast.ClassDef) or not blocks(statement)
            live = self._simple(statement, live) if simple else self._compound(statement, live)
        return live

    def changes(self, statement: ast.stmt) -> Names:
        """The variables whose objects it may change."""
        whole = self._whole
        if not whole.needed.isdisjoint(numbers(statement)):
            return ANYTHING
        if isinstance(statement, ast.Assert | ast.Raise):
            return (
                ANYTHING
                if whole.catches or not whole.needed or "SystemExit" in reads(statement)
                else frozenset()
            )
        found: set[str] = set()
        for node in head(statement):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()) if not mentions(whole.tree)[
                    f".{name}"
                ]:
                    pass
                case ast.Attribute(value, _, ast.Store() | ast.Del()) | ast.Subscript(
                    value, _, ast.Store() | ast.Del()
                ):
                    is_a_setting = viewed(value, False) and not self._viewed(value)
                    found |= ANYTHING if is_a_setting else self._viewed(value)
                case ast.AugAssign(ast.Name(name)) if not self._in_kernel:
                    found.add(name)
                case ast.Call():
                    found |= self._changed_by(
                        node, isinstance(statement, ast.Expr) and statement.value is node
                    )
        return frozenset(found)

    def with_views(self, names: Iterable[str]) -> Names:
        found, waiting = set(), [*names]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self._views.get(name, ())
        return frozenset(found)

    @cached_property
    def _views(self) -> dict[str, set[str]]:
        """For each variable, those that it may be a view of, or hold."""
        views: dict[str, set[str]] = defaultdict(set)
        for statement in self.statements:
            holders = set(binds(statement))
            match statement:
                case ast.Assign(targets):
                    holders.update(*map(self._viewed, targets))
                case ast.Expr(
                    ast.Call(ast.Attribute(holder, "append" | "extend" | "update" | "register_buffer"))
                ):
                    holders |= self._viewed(holder)
            for name in holders:
                views[name] |= self._viewed(
                    getattr(statement, "value", None) or getattr(statement, "iter", None)
                )
        return views

    def _viewed(self, *nodes: ast.AST | None) -> Names:
        found = frozenset[str]().union(*(viewed(each, self._in_kernel) for each in nodes if each))
        return found - self._whole.modules

    def _changed_by(self, call: ast.Call, is_statement: bool) -> Names:
        name, called = last_name(call), callee(call)
        owner = self._viewed(called) if isinstance(called, ast.Attribute) else frozenset()
        given = self._viewed(*call.args, *call.keywords)
        if (functions := self._whole.functions.get(name)) and (owner or isinstance(called, ast.Name)):
            found: set[str] = set()
            for function in functions:
                effects, passed = self._whole.effects(function), None if owner else arguments(function, call)
                found |= effects - {*parameters(function)}
                for each in effects & {*parameters(function)}:
                    found |= owner | given if passed is None else self._viewed(passed.get(each))
            return frozenset(found)
        if (self._whole.needs_a_function or self._whole.cautious) and self._may_run_a_function(call):
            return ANYTHING
        if CHANGES_ITS_OBJECT.fullmatch(name):
            return owner or self._viewed(*call.args[:1]) or self._viewed(*call.keywords) or ANYTHING
        if out := [each for each in call.keywords if each.arg == "out"]:
            return self._viewed(*out)
        is_a_launch = called is not call.func  # Of a kernel from elsewhere.
        if is_a_launch or any(each.arg == "inplace" for each in call.keywords):
            return given
        if not is_statement or ONLY_REPORTS.fullmatch(name):
            return frozenset()
        if ONLY_CHECKS.fullmatch(name) and self._whole.needed and not self._whole.catches:
            return frozenset()
        if name == "backward":
            return (
                ANYTHING if any(mentions(self._whole.tree)[each] for each in READS_GRADIENTS) else frozenset()
            )
        return owner | given if owner else ANYTHING

    def _may_run_a_function(self, call: ast.Call) -> bool:
        """Whether it calls a variable, such as a model, or hands one of the script's functions on."""
        if self._whole.cautious and viewed(callee(call), False) & self._whole.other_code:
            return True
        match callee(call):
            case ast.Name(name) if name not in ALWAYS_DEFINED | self._whole.modules:
                return True
            case ast.Call() | ast.Attribute(ast.Name("self")) | ast.Attribute(_, "apply" | "main"):
                return True
        return any(text(each) in self._whole.functions for each in call.args)

    def _matters(self, changed: Iterable[str], live: Set[str]) -> bool:
        return bool(changed) and not self.with_views(changed).isdisjoint(
            self.with_views(live | self._watched)
        )

    def _simple(self, statement: ast.stmt, live: set[str]) -> set[str]:
        bound = binds(statement)
        if isinstance(statement, ast.Break | ast.Continue):
            live = live | self._after_loop
        elif not (
            bound & (live | self._shared)
            or self._matters(self.changes(statement), live)
            or _always_matters(statement)
        ):
            return live
        self._keep(statement, live)
        aliases = statement.names if isinstance(statement, ast.Import) else []
        adds_a_submodule = any("." in each.name and not each.asname for each in aliases)
        return (live if adds_a_submodule else live - bound) | reads(statement)

    def _compound(self, statement: ast.stmt, live: set[str]) -> set[str]:
        outer, before = self._after_loop, set(live)
        if isinstance(statement, Loop):
            while True:
                self._after_loop = before = before | (
                    reads(statement) if isinstance(statement, ast.While) else set()
                )
                more = set[str]().union(*(self.live_before(each, before) for each in blocks(statement)))
                if (more := more - binds(statement)) <= before:
                    break
                before = before | more
            self._after_loop = outer
        elif isinstance(statement, ast.If | ast.With):
            paths = [statement.body, statement.orelse] if isinstance(statement, ast.If) else [statement.body]
            before = set[str]().union(*(self.live_before(each, live) for each in paths))
        else:  # Any statement of a `try` may be the one that raises.
            for each in statements(statement, nested=False):
                self._keep(each, live | reads(each))
                before |= reads(each)
            before -= set[str]().union(
                *map(binds, statements(statement, nested=False))
            ) - self._bound_outside(statement)
        holds_something = any(each in self._whole.kept for block in blocks(statement) for each in block)
        if not (holds_something or binds(statement) & live or self._matters(self.changes(statement), live)):
            return live
        self._keep(statement, before)
        return (before - binds(statement)) | reads(statement)

    def _bound_outside(self, statement: ast.stmt) -> set[str]:
        inside = {statement, *statements(statement)}
        return set[str]().union(*(binds(each) for each in self.statements if each not in inside))

    def _keep(self, statement: ast.stmt, live: Set[str]) -> None:
        whole = self._whole
        whole.kept.add(statement)
        # A function may write to one argument and return what is then read from it.
        seen = (
            live | reads(statement)
            if len(calls(statement)) > 1 and not isinstance(statement, ast.Expr)
            else live
        )
        for call in calls(statement):
            for function in whole.functions.get(last_name(call), ()):
                passed = arguments(function, call)
                whole.observed[function].update(
                    name
                    for name in whole.effects(function) & {*parameters(function)}
                    if passed is None or self._matters(self._viewed(passed.get(name)), seen)
                )


def _always_matters(statement: ast.stmt) -> bool:
    match statement:
        case ast.ImportFrom(module, names):
            return module == "__future__" or names[0].name == "*"
        case (
            ast.Expr(ast.Yield() | ast.YieldFrom() | ast.Await())
            | ast.Return()
            | ast.Global()
            | ast.Nonlocal()
        ):
            return True
    return False
