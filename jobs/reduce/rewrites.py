"""Edits that keep a script's meaning. Each function yields those that apply, the best first."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from oddlane.jobs.reduce import inlining, names
from oddlane.jobs.reduce.syntax import (
    Changes,
    Definition,
    Edit,
    Function,
    Loop,
    arguments,
    assignment,
    blocks,
    calls,
    changed,
    expression,
    head,
    heading,
    is_kernel,
    last_name,
    mentions,
    number,
    parameters,
    replace,
    scopes,
    statements,
    text,
)

ARITHMETIC: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.Gt: operator.gt,
}
LIBRARIES = {"torch", "tl", "nn", "F", "np", "float"}
BUILDS_A_VALUE = re.compile(rf"{names.MAKES_A_NEW_VALUE.pattern}|float|eye|array|[A-Z]\w+")
LONGEST_MERGED_LINE = 100


def rewrites(tree: ast.Module) -> Iterator[Edit]:
    for rewrite in (inlining.functions, _statements, _variables, _constants, _parameters, inlining.objects):
        yield from rewrite(tree)
    yield from _temporaries(tree)
    yield from inlining.plainer_names(tree)


def is_constant(node: ast.AST) -> bool:
    """Short, and the same in any scope."""
    match node:
        case ast.UnaryOp(_, inner) | ast.Call(ast.Name("float"), [inner], []):
            return is_constant(inner)
        case ast.Tuple(items):
            return len(items) <= 4 and all(map(is_constant, items))
        case ast.Attribute(ast.Name("torch" | "tl")):
            return True
    return isinstance(node, ast.Constant) and len(text(node)) <= 20


def unrolled(loop: ast.For, value: ast.expr) -> list[ast.stmt] | None:
    """One turn of a loop. None if it may leave early."""
    leaves = any(isinstance(each, ast.Break | ast.Continue) for each in statements(loop))
    return None if leaves else [assignment(loop.target, value), *loop.body, *loop.orelse]


def _statements(tree: ast.Module) -> Iterator[Edit]:
    for statement in statements(tree):
        if (simpler := _simpler_statement(statement, tree)) is not None:
            yield Edit(("statement", heading(statement)), {statement: simpler}, exact=True)
        if isinstance(statement, Function) and not is_kernel(statement) and not statement.decorator_list:
            given = [each.annotation for each in head(statement) if isinstance(each, ast.arg)]
            if notes := [*filter(None, [*given, statement.returns])]:
                yield Edit(("annotations", statement.name), dict.fromkeys(notes, ()), exact=True)


def _simpler_statement(statement: ast.stmt, tree: ast.Module) -> list[ast.stmt] | None:
    match statement:
        case ast.If(test) if text(test) == "__name__ == '__main__'":
            return statement.body
        case ast.If(ast.Constant(value)):
            return statement.body if value else statement.orelse
        case ast.For(iter=ast.List([only]) | ast.Tuple([only])) if not isinstance(only, ast.Starred):
            return unrolled(statement, only)
        case ast.For(iter=ast.Call(ast.Name("range"), [ast.Constant(1)])):
            return unrolled(statement, ast.Constant(0))
        case ast.Assign([ast.Name(name)], ast.Name(same)) if name == same:
            return []
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values) | ast.List(values)) if len(targets) == len(
            values
        ):
            parts = [assignment(*pair) for pair in zip(targets, values, strict=True)]
            if not any(
                names.binds(part) & names.reads(later)
                for at, part in enumerate(parts)
                for later in parts[at + 1 :]
            ):
                return None if any(isinstance(each, ast.Starred) for each in (*targets, *values)) else parts
        case ast.Import(aliases) | ast.ImportFrom(_, aliases) if "__future__" not in text(statement):
            used = [each for each in aliases if mentions(tree)[names.imported_as(each)]]
            return [changed(statement, names=used)] if 0 < len(used) < len(aliases) else None
    return None


def _constants(tree: ast.Module) -> Iterator[Edit]:
    for statement in statements(tree):
        for node in head(statement):
            if (folded := _folded(node)) is not None:
                yield Edit(("fold", text(node)), {node: folded}, exact=True)


def _folded(node: ast.AST) -> ast.expr | list[ast.expr] | None:
    match node:
        case ast.BinOp(ast.Constant(int(a)), op, ast.Constant(int(b))) if type(op) in ARITHMETIC and b:
            return expression(repr(ARITHMETIC[type(op)](a, b)))
        case ast.Compare(ast.Constant(a), [op], [ast.Constant(b)]) if type(op) in ARITHMETIC and type(
            a
        ) is type(b):
            return None if a is None else ast.Constant(ARITHMETIC[type(op)](a, b))
        case ast.FormattedValue(ast.Constant(int(value) | str(value)), -1, None):
            return ast.Constant(str(value))
        case ast.Call(ast.Attribute(ast.Call() as made, "repeat"), counts) if {*map(text, counts)} == {"1"}:
            return made if len(counts) == 1 else None
        case ast.Starred(ast.Tuple(items), ast.Load()):
            return items
        case ast.BinOp(ast.Constant(int(0)), ast.Add(), kept) | ast.BinOp(
            kept, ast.Add(), ast.Constant(int(0))
        ):
            return kept
        case ast.IfExp(ast.Constant(value), one, other):
            return one if value else other
        case ast.Subscript(ast.Tuple(items) | ast.List(items), ast.Constant(int(at)), ast.Load()):
            return items[at] if at < len(items) and all(map(is_constant, items)) else None
    return None


def _variables(tree: ast.Module) -> Iterator[Edit]:
    """Replaces a variable that only ever holds a constant, or another variable."""
    for scope in scopes(tree):
        for statement in statements(scope, nested=False):
            match statement:
                case ast.Assign([ast.Name(name)], value) if _is_bound_once(scope, name):
                    is_alias = isinstance(value, ast.Name) and _holds_one_value(scope, value.id)
                    if is_constant(value) or (is_alias and not _is_hidden(scope, name, text(value))):
                        changes = {**_copies(value, names.uses(scope, name)), statement: ()}
                        yield Edit(("variable", text(statement)), changes, exact=True)


def _copies(value: ast.expr, places: Iterable[ast.AST]) -> dict[ast.AST, Any]:
    return {each: changed(expression(text(value)), number=number(each)) for each in places}


def _is_bound_once(scope: ast.AST, name: str) -> bool:
    given = isinstance(scope, Function) and name in parameters(scope)
    bound = sum(name in names.binds(each) for each in statements(scope, nested=False))
    return given + bound <= 1 and not any(
        name in names.declared(each) for each in (scope, *statements(scope))
    )


def _holds_one_value(scope: ast.AST, name: str) -> bool:
    loops = (each for each in statements(scope, nested=False) if isinstance(each, Loop))
    repeated = (each for loop in loops for each in (loop, *statements(loop, nested=False)))
    return _is_bound_once(scope, name) and not any(name in names.binds(each) for each in repeated)


def _is_hidden(scope: ast.AST, name: str, other: str) -> bool:
    """Whether a function that reads `name` has a variable of its own called `other`."""
    inner = (each for each in statements(scope) if isinstance(each, Definition))
    return any(name in names.free(each) and other in names.local(each) for each in inner)


def _parameters(tree: ast.Module) -> Iterator[Edit]:
    """Takes out a parameter that is unused, or that always gets the same constant."""
    for function in (each for each in tree.body if isinstance(each, Function)):
        sites = inlining.call_sites(tree, function)
        passed = [given for call in sites if (given := arguments(function, call)) is not None]
        if not 0 < len(passed) == mentions(tree)[function.name]:
            continue
        for parameter in function.args.args:
            name, default = parameter.arg, inlining.defaults(function).get(parameter.arg)
            values = [value for each in passed if (value := each.get(name, default))]
            uses = [*names.uses(function, name)]
            constant = len({*map(text, values)}) == 1 and is_constant(values[0])
            if len(values) < len(passed) or (uses and not (constant and _is_bound_once(function, name))):
                continue
            changes = _copies(values[0], uses) | inlining.without_parameter(function, parameter, sites)
            # A kernel's argument is a tensor, and a constant is not.
            exact = not (uses and is_kernel(function) and not parameter.annotation)
            yield Edit(("parameter", function.name, name, bool(uses)), changes, exact)


def _temporaries(tree: ast.Module) -> Iterator[Edit]:
    """Moves a value to the one place where it is read, if the line stays short enough to read."""
    for scope in scopes(tree):
        own = [each for each in statements(scope, nested=False) if not isinstance(each, Definition)]
        for block in (block for each in (scope, *own) for block in blocks(each)):
            for at, statement in enumerate(block):
                if (edit := _moved(scope, statement, block[at + 1 :])) is not None:
                    yield edit


def _moved(scope: ast.AST, statement: ast.stmt, later: list[ast.stmt]) -> Edit | None:
    match statement:
        case ast.Assign([ast.Name(name)], value) if name not in names.captured(scope) | names.declared(scope):
            reader = next((each for each in later if name in names.reads(each) or mentions(each)[name]), None)
        case _:
            return None
    if reader is None or isinstance(reader, ast.While | ast.AugAssign) or mentions(reader)[name] != 1:
        return None
    places = [each for each in head(reader) if isinstance(each, ast.Name) and text(each) == name]
    places = [each for each in places if isinstance(each.ctx, ast.Load)]
    is_last_use = name in names.binds(reader) or len([*names.uses(scope, name)]) == 2
    if not places or not is_last_use or inlining.may_not_run(places[0], reader):
        return None
    between = later[: later.index(reader)]
    passed = [*between, *map(ast.Expr, inlining.evaluated_before(places[0], reader))]
    if any(name in names.binds(each) for each in between) or not all(
        _commutes(statement, each) for each in passed
    ):
        return None
    changes: Changes = {places[0]: value, statement: ()}
    if len(heading(replace(reader, changes))) > LONGEST_MERGED_LINE:
        return None
    return Edit(("temporary", text(statement)), changes, exact=True)


def _commutes(moved: ast.stmt, other: ast.stmt) -> bool:
    """Whether one statement may move past another. One that only builds a value can go anywhere."""
    variables = names.reads(moved) - LIBRARIES
    from_a_library = (each for each in calls(moved) if _is_a_library_function(each.func))
    if not variables and all(BUILDS_A_VALUE.fullmatch(last_name(each)) for each in from_a_library):
        return True
    if isinstance(other, Definition):
        return other.name not in variables
    return _only_computes(moved) and _only_computes(other) and not names.binds(other) & variables


def _only_computes(statement: ast.stmt) -> bool:
    targets = getattr(statement, "targets", ())
    if not isinstance(statement, ast.Assign | ast.Expr) or not all(isinstance(t, ast.Name) for t in targets):
        return False
    return all(
        not names.CHANGES_ITS_OBJECT.fullmatch(last_name(call))
        and not any(each.arg == "out" for each in call.keywords)
        and (names.MAKES_A_NEW_VALUE.fullmatch(last_name(call)) or _is_a_library_function(call.func))
        for call in calls(statement)
    )


def _is_a_library_function(node: ast.expr) -> bool:
    return text(node).partition(".")[0] in LIBRARIES and "(" not in text(node)
