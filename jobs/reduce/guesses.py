"""Edits that change what a script computes. Only runs can tell whether the fault survives one."""

import ast
from collections.abc import Iterator, Set
from contextlib import suppress
from typing import Any

from oddlane.jobs.reduce import names
from oddlane.jobs.reduce.rewrites import is_constant, unrolled
from oddlane.jobs.reduce.syntax import (
    Definition,
    Edit,
    assignment,
    blocks,
    calls,
    changed,
    expression,
    head,
    heading,
    is_kernel,
    last_name,
    number,
    numbers,
    statements,
    text,
    within,
)
from oddlane.jobs.reduce.tracing import Trace

SIZES = (1, 2, 4, 16, 64, 256, 1024, 4096)
TOLERANCES = ("atol", "rtol", "equal_nan")
"""These arguments are never removed, or rounding could pass for the fault."""
SELDOM_MATTERS = ("contiguous", "detach", "cpu", "eval")
GIVES_A_SIZE = ("len", "numel", "size", "stride", "shape", "cdiv", "next_power_of_2")
ADDRESSES_MEMORY = ("load", "store", "arange", "program_id")


class Guesses:
    def __init__(self, tree: ast.Module, trace: Trace, failing: Set[int]) -> None:
        self._tree, self._trace = tree, trace
        everything = [*statements(tree)]
        self._in_kernels = {each for kernel in filter(is_kernel, everything) for each in statements(kernel)}
        accesses = (
            call for each in self._in_kernels for call in calls(each) if last_name(call) in ("load", "store")
        )
        self._addresses = {_leftmost(each.args[0]) for each in accesses if each.args}
        self._at_the_top = {*statements(tree, nested=False)}
        self._failing = {each for each in everything if not failing.isdisjoint(numbers(each))}
        self._statements = [each for each in everything if not isinstance(each, ast.Import | ast.ImportFrom)]
        # Alone, the script must still choose the interpreter. A message must keep its words and its values.
        self._statements = [each for each in self._statements if "TRITON_INTERPRET" not in heading(each)]
        messages = (
            each for statement in everything for each in head(statement) if isinstance(each, ast.JoinedStr)
        )
        self._untouched = set[ast.AST]().union(*map(within, messages))

    def likely(self) -> Iterator[Edit]:
        """Yields the edits that nearly always work: settings become values, and a loop its last iteration."""
        for statement in self._statements:
            if (body := self._as_it_ran(statement)) is not None:
                yield Edit(("as it ran", heading(statement)), {statement: body})
        for statement, node in self._expressions():
            is_setting = isinstance(node, ast.Attribute | ast.IfExp) and last_name(node) not in GIVES_A_SIZE
            is_test = isinstance(statement, ast.If) and node is statement.test and not self._guards(statement)
            if is_setting or is_test:
                yield from self._as_a_constant(node)
            match node:
                case ast.Call(ast.Attribute(owner, name), given, []) if name in SELDOM_MATTERS or (
                    name == "to" and [*map(text, given)] == ["'cpu'"]
                ):
                    yield Edit(("needless", text(node)), {node: owner})
                case ast.keyword("device", value) if text(value) == "'cpu'":
                    yield Edit(("needless", heading(statement)), {node: ()})

    def sizes(self) -> Iterator[Edit]:
        """Yields edits that replace a computed size by its value, and the grid by one program."""
        for _, node in self._expressions():
            if last_name(node.value if isinstance(node, ast.Subscript) else node) in GIVES_A_SIZE:
                yield from self._as_a_constant(node)
        every_call = [call for each in self._statements for call in calls(each)]
        if places := [each for each in every_call if last_name(each) == "program_id"]:
            grids = [each.func.slice for each in every_call if isinstance(each.func, ast.Subscript)]
            changes = {each: expression("0") for each in places} | {
                each: expression("(1,)") for each in grids
            }
            yield Edit(("one program", *map(text, grids)), changes)

    def cuts(self, *, bold: bool) -> Iterator[Edit]:
        """Deletions and simplifications, in no order. A `bold` one may change the shape of a value."""
        for statement in self._statements:
            for kind, shorter in self._shorter_statements(statement):
                yield Edit((kind, heading(statement)), {statement: shorter})
        for statement, node in self._expressions():
            for fewer in _without_one_item(node):
                yield Edit(("fewer", text(node), text(fewer)), {node: fewer})
            if isinstance(statement, ast.Expr) and node is statement.value:  # Its value is of no use.
                if statement in self._in_kernels and last_name(node) == "store":
                    yield Edit(
                        ("zero", number(node)), dict.fromkeys(getattr(node, "args", ())[1:2], ast.Constant(0))
                    )
                continue
            if isinstance(statement, ast.Assert) and node is statement.test:  # The check must check.
                continue
            for part in (*self._parts(node, statement, bold), *self._source(node, statement)):
                yield Edit(("part", number(node), number(part)), {node: part})
            yield from self._values(node, statement)

    def shapes(self) -> Iterator[Edit]:
        """Makes one dimension smaller, in every place where its size is written."""
        nodes = [node for each in self._statements for node in head(each) if node not in self._untouched]
        written = {n: n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is int}
        dimensions = {each for value in self._trace.values() for each in value.shape or ()}
        ranges = (each for node in nodes if last_name(node) in ("arange", "range") for each in within(node))
        dimensions |= {written[each] for each in ranges if each in written}
        lengths = {len(each.elts) for each in nodes if isinstance(each, ast.List)}
        for old in sorted(dimensions & {*written.values(), *lengths}, reverse=True):
            places = [node for node in written if written[node] == old]
            for new in (each for each in SIZES if each < old):
                changes: dict[ast.AST, ast.AST] = {n: changed(n, value=new) for n in places}
                for node in nodes:
                    changes |= _resized(node, old, new)
                yield Edit(("shape", min(map(number, places), default=old), new), changes)

    def _expressions(self) -> Iterator[tuple[ast.stmt, ast.AST]]:
        for statement in self._statements:
            if not isinstance(statement, Definition):
                for node in head(statement)[1:]:
                    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
                    if isinstance(node, ast.expr | ast.keyword) and is_read and node not in self._untouched:
                        yield statement, node

    def _as_a_constant(self, node: ast.AST) -> Iterator[Edit]:
        value = self._trace.get(number(node))
        if value and not value.varies and not is_constant(node):
            for form in filter(is_constant, _parsed(value.forms)):
                yield Edit(("constant", text(node)), {node: form})

    def _values(self, node: ast.AST, statement: ast.stmt) -> Iterator[Edit]:
        """Replaces an expression by the value that it had, or by a simpler one."""
        if (value := self._trace.get(number(node))) and (statement in self._at_the_top or not value.shape):
            for form in _parsed(value.forms):
                if not isinstance(node, ast.Name):
                    yield Edit(("value", text(node), text(form)), {node: form})
                elif node.id in names.reads(statement):
                    changes = {statement: [assignment(node.id, form), statement]}
                    yield Edit(("value", node.id, text(form)), changes)

    def _pointers(self, node: ast.AST) -> Set[str]:
        return names.viewed(node, True) & self._addresses

    def _guards(self, statement: ast.If) -> bool:
        """Whether it is the check that fails."""
        return any(isinstance(each, ast.Raise) or "exit(" in heading(each) for each in statement.body)

    def _as_it_ran(self, statement: ast.stmt) -> list[ast.stmt] | None:
        match statement:
            case ast.For(target) if (value := self._trace.get(number(target))) and value.shape is None:
                holds_the_failure = not self._failing.isdisjoint(within(statement))
                return unrolled(statement, _parsed(value.forms)[0]) if holds_the_failure else None
            case ast.With(items) if not any(each.optional_vars for each in items):
                return statement.body
            case ast.Try():
                return [*statement.body, *statement.orelse, *statement.finalbody]
        return None

    def _shorter_statements(self, statement: ast.stmt) -> Iterator[tuple[str, list[ast.stmt]]]:
        if self._failing.isdisjoint(within(statement)) and not isinstance(statement, Definition | ast.Return):
            yield "delete", []
        match statement:
            case ast.If() if not self._guards(statement):
                yield from ((f"branch {at}", each) for at, each in enumerate(blocks(statement)))
            case ast.While():
                yield "one turn", statement.body
            case ast.For(iter=ast.Call() as counting) if last_name(counting).endswith("range"):
                first = counting.args[0] if len(counting.args) > 1 else ast.Constant(0)
                yield from (("one turn", turn) for turn in [unrolled(statement, first)] if turn)
            case ast.FunctionDef(decorator_list=decorators):
                for each in (each for each in decorators if last_name(each) not in ("jit", "compile")):
                    yield text(each), [changed(statement, decorator_list=_without(decorators, each))]

    def _source(self, node: ast.AST, statement: ast.stmt) -> list[ast.AST]:
        """The value that a row of operations starts from, so that all of them can go at once."""
        row = [node]
        while statement not in self._in_kernels and (
            part := next(self._parts(row[-1], statement, False), None)
        ):
            row.append(part)
        return row[2:][-1:]

    def _parts(self, node: ast.AST, statement: ast.stmt, bold: bool) -> Iterator[ast.AST]:
        """The operands that might replace an expression."""
        in_kernel, value = statement in self._in_kernels, self._trace.get(number(node))
        for operand in _operands(node):
            inner = self._trace.get(number(operand))
            if in_kernel:
                fits = last_name(node) not in ADDRESSES_MEMORY and text(operand) != "tl"
                fits &= self._pointers(operand) == self._pointers(node)
                fits &= not is_constant(operand) or is_constant(node) or text(operand) == "0"
            elif value and inner and not last_name(node).endswith(("_like", "clone")):  # Two would be one.
                same = (value.shape, value.dtype) == (inner.shape, inner.dtype)
                fits = same or (bold and None not in (value.shape, inner.shape))
            else:
                fits = False
            yield from [operand] * (fits and not isinstance(operand, ast.Starred))


def _leftmost(node: ast.expr) -> str:
    return _leftmost(node.left) if isinstance(node, ast.BinOp) else text(node)


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
            return [left, right]
        case ast.UnaryOp(_, inner) | ast.Subscript(inner):
            return [inner]
        case ast.BoolOp(_, values):
            return values
        case ast.Call(ast.Attribute(owner), given):
            return [owner, *given]
        case ast.Call(_, given):
            return given
    return []


def _without_one_item(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.List(items) | ast.Tuple(items) if len(items) > 1 and not all(map(is_constant, items)):
            yield from (changed(node, elts=_without(items, each)) for each in items)
        case ast.Dict(keys, values):
            for at in range(len(keys)):
                yield changed(node, keys=keys[:at] + keys[at + 1 :], values=values[:at] + values[at + 1 :])
        case ast.Call(_, given, keywords):
            for each in (each for each in keywords if each.arg not in TOLERANCES):
                yield changed(node, keywords=_without(keywords, each))
            if any(each.arg == "other" for each in keywords):
                yield changed(node, args=given[:1], keywords=[])
            if last_name(node) == "Sequential":
                yield from (changed(node, args=_without(given, each)) for each in given)


def _resized(node: ast.AST, old: int, new: int) -> dict[ast.AST, ast.AST]:
    """Resizes what depends on a dimension: a list of its length, an index into it, or a repeat count."""
    match node:
        case ast.List(items) if len(items) == old:
            return {node: changed(node, elts=items[:new])}
        case ast.Call(ast.Attribute(_, "repeat"), [*_, ast.Constant(count) as last]) if count == old / 2:
            return {last: ast.Constant(max(1, new // 2))}
        case ast.Subscript(_, index, ast.Store()):
            places = (each for each in getattr(index, "elts", [index]) if isinstance(each, ast.Constant))
            return {each: ast.Constant(new - 1) for each in places if each.value in range(new, old)}
    return {}


def _without(items: list[Any], item: Any) -> list[Any]:
    return [each for each in items if each is not item]


def _parsed(forms: tuple[str, ...]) -> list[ast.expr]:
    with suppress(SyntaxError, ValueError):
        return [*map(expression, forms)]
    return []
