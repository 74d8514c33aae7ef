"""Inlines a function that is called once, and a class that has one instance."""

import ast
import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any, cast

from oddlane.jobs.reduce import names
from oddlane.jobs.reduce.syntax import (
    Edit,
    Function,
    arguments,
    assignment,
    callee,
    calls,
    changed,
    expression,
    head,
    is_kernel,
    last_name,
    mentions,
    number,
    parameters,
    replace,
    scopes,
    statements,
    text,
    within,
)

NOT_INLINED = (ast.Yield, ast.YieldFrom, ast.Await, ast.Global, ast.Nonlocal, ast.FunctionDef, ast.ClassDef)
DEFERRED = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.IfExp, ast.BoolOp)
DOTTED_NAME = re.compile(r"[\w.]+")
KEEPS_THE_MODULE = ("eval", "train", "to", "cuda", "cpu")


def call_sites(tree: ast.Module, function: Function) -> list[ast.Call]:
    return [call for each in statements(tree) for call in calls(each) if text(callee(call)) == function.name]


def may_not_run(node: ast.AST, statement: ast.stmt) -> bool:
    """Whether a part of a statement may run later than it, or many times, or never."""
    return any(isinstance(each, DEFERRED) and node in within(each) for each in head(statement))


def evaluated_before(place: ast.AST, node: ast.AST) -> Iterator[ast.expr]:
    """The parts of a statement that are worked out before one place in it, other than plain names."""
    for part in [node.value] if isinstance(node, ast.Assign) else ast.iter_child_nodes(node):
        if place in within(part):
            yield from evaluated_before(place, part)
            return
        inner = part.value if isinstance(part, ast.keyword) else part
        if isinstance(inner, ast.expr) and not DOTTED_NAME.fullmatch(text(inner)):
            yield inner


def defaults(function: Function) -> dict[str, ast.expr]:
    given = function.args
    positional = zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)
    named = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    return {parameter.arg: value for parameter, value in (*positional, *named) if value}


def without_parameter(function: Function, parameter: ast.arg, sites: list[ast.Call]) -> dict[ast.AST, Any]:
    signature, at = function.args, len(function.args.posonlyargs) + function.args.args.index(parameter)
    from_the_end = len(signature.posonlyargs) + len(signature.args) - at
    kept = [each for back, each in enumerate(reversed(signature.defaults), 1) if back != from_the_end]
    others = [each for each in signature.args if each is not parameter]
    changes: dict[ast.AST, Any] = {signature: changed(signature, args=others, defaults=kept[::-1])}
    for call in sites:
        keywords = [each for each in call.keywords if each.arg != parameter.arg]
        changes[call] = changed(call, args=call.args[:at] + call.args[at + 1 :], keywords=keywords)
    return changes


def functions(tree: ast.Module) -> Iterator[Edit]:
    candidates = {each.name: each for each in tree.body if isinstance(each, Function) and _can_inline(each)}
    for scope in scopes(tree):
        for statement in statements(scope, nested=False):
            for call in calls(statement):
                function = candidates.get(call.func.id) if isinstance(call.func, ast.Name) else None
                if not function or function is scope or mentions(tree)[function.name] != 1:
                    continue
                if changes := _inlined(function, call, statement, scope):
                    # Its body goes before the whole statement.
                    exact = not any(evaluated_before(call, statement))
                    yield Edit(("function", function.name), changes, exact)


def _can_inline(function: Function) -> bool:
    returns = [each for each in statements(function) if isinstance(each, ast.Return)]
    plain = isinstance(function, ast.FunctionDef) and len(function.decorator_list) == is_kernel(function)
    inner = within(function) - {function}
    return (
        plain and returns in ([], function.body[-1:]) and not any(isinstance(n, NOT_INLINED) for n in inner)
    )


def _inlined(function: Function, call: ast.Call, site: ast.stmt, scope: ast.AST) -> dict[ast.AST, Any] | None:
    passed = arguments(function, call)
    hidden = not isinstance(scope, ast.Module) and names.free(function) & names.local(scope)
    if passed is None or may_not_run(call, site) or hidden or isinstance(site, ast.While | Function):
        return None
    if (given := defaults(function) | passed).keys() != {*parameters(function)}:
        return None
    before, body = _opened(function, given, names_in(scope))
    result = body.pop().value if isinstance(body[-1], ast.Return) else None  # type: ignore[attr-defined]
    if result is None and isinstance(site, ast.Expr) and site.value is call:
        return {function: (), site: [*before, *body]}
    return {function: (), site: [*before, *body, site], call: result or ast.Constant(None)}


def _opened(
    function: Function, given: dict[str, ast.expr], taken: set[str]
) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """Gives the assignments to a function's parameters, and its body, in names that are not taken."""
    renames: dict[ast.AST, ast.AST] = {}
    before = []
    rebound = set[str]().union(*map(names.binds, statements(function)))
    taken = taken | names.free(function)
    for name in [*given, *sorted(names.local(function) - given.keys())]:
        if isinstance(value := given.get(name), ast.Name) and name not in rebound:
            new = value.id
        else:
            taken.add(new := unused(name, taken, names.local(function)))
            before += [assignment(new, value)] if value else []
        renames |= {each: changed(each, id=new) for each in names.uses(function, name) if new != name}
    return before, [replace(each, renames) for each in function.body]


def names_in(scope: ast.AST) -> set[str]:
    return {*names.local(scope), *names.captured(scope)}.union(
        *map(names.reads, statements(scope, nested=False))
    )


def unused(name: str, taken: set[str], avoided: Iterable[str] = ()) -> str:
    numbered = (f"{name}_{at}" for at in range(2, 1000) if f"{name}_{at}" not in avoided)
    return next(each for each in (name, *numbered) if each not in taken)


def plainer_names(tree: ast.Module) -> Iterator[Edit]:
    """Turns `out_2` back into `out` once that name is free."""
    for scope in scopes(tree):
        own = (each for each in statements(scope, nested=False) if not isinstance(each, ast.Assign))
        others = {*(parameters(scope) if isinstance(scope, Function) else ())}.union(*map(names.binds, own))
        for name in sorted(names.local(scope) - others):
            plain, _, suffix = name.rpartition("_")
            readers = (
                each for each in scopes(tree)[1:] if each in within(scope) and name in names.free(each)
            )
            if plain and suffix.isdigit() and not any(plain in names_in(each) for each in (scope, *readers)):
                renames = {each: changed(each, id=plain) for each in names.uses(scope, name)}
                yield Edit(("name", name), renames, exact=True)


def objects(tree: ast.Module) -> Iterator[Edit]:
    """Turns the attributes of an object at the top level into variables, and its methods into functions."""
    classes = {each.name: each for each in tree.body if isinstance(each, ast.ClassDef)}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call() as call):
                kind = classes.get(text((call := _construction(call)).func))
                if not kind or mentions(tree)[kind.name] != 1:
                    continue
                if opened := _without_class(kind, name, call, names_in(tree)):
                    new = replace(tree, {kind: (), statement: opened})
                    if result := _without_object(new, name, kind):
                        # A module also has a mode and a device, which this forgets.
                        yield Edit(("object", kind.name), {tree: result}, exact=not kind.bases)


def _construction(call: ast.Call) -> ast.Call:
    match call.func:
        case ast.Attribute(ast.Call() as inner, name) if name in KEEPS_THE_MODULE:
            return _construction(inner)
    return call


def _without_class(kind: ast.ClassDef, name: str, call: ast.Call, taken: set[str]) -> list[ast.stmt] | None:
    """Gives its methods as functions called `name.method`, and then what its constructor does."""
    methods = {each.name: each for each in kind.body if isinstance(each, Function)}
    start = methods.pop("__init__", None) or _constructor_of_a_dataclass(kind)
    passed = arguments(start, changed(call, args=[expression(name), *call.args]))
    if passed is None or (given := defaults(start) | passed).keys() != {*parameters(start)}:
        return None
    opened: list[ast.stmt] = []
    for method in methods.values():
        plain = all(text(each) == "property" for each in method.decorator_list)
        if not plain or not method.args.args or name in names.local(method):
            return None
        own, *others = method.args.args
        renamed = replace(method, {each: changed(each, id=name) for each in names.uses(method, own.arg)})
        signature = changed(method.args, args=others)
        opened.append(changed(renamed, name=f"{name}.{method.name}", args=signature, decorator_list=[]))
    for field in (each for each in kind.body if isinstance(each, ast.Assign)):
        opened += ast.parse(f"{name}.{text(field)}").body
    before, body = _opened(start, given, taken)
    return [*opened, *before, *(each for each in body if not text(each).startswith("super("))]


def _constructor_of_a_dataclass(kind: ast.ClassDef) -> Function:
    fields = {text(each.target): each.value for each in kind.body if isinstance(each, ast.AnnAssign)}
    signature = ", ".join(f"{name}={text(value) if value else None}" for name, value in fields.items())
    body = "".join(f" self.{name} = {name}\n" for name in fields)
    return cast(Function, ast.parse(f"def __init__(self, {signature}):\n{body} pass").body[0])


def _without_object(tree: ast.Module, name: str, kind: ast.ClassDef) -> ast.Module | None:
    """Replaces `name.x` by a variable, and the object itself by its `forward`. None if it is still needed."""
    uses, taken = {*names.uses(tree, name)}, set[str]().union(*map(names_in, scopes(tree)))
    properties = {each.name for each in kind.body if isinstance(each, Function) and each.decorator_list}
    at_the_top = set[ast.AST]().union(*map(head, statements(tree, nested=False)))

    @functools.cache
    def variable(attribute: str) -> str:
        taken.add(new := unused(attribute.strip("_"), taken))
        return new

    changes: dict[ast.AST, Any] = {}
    for node in (each for statement in statements(tree) for each in head(statement)):
        match node:
            case ast.FunctionDef() if node.name.startswith(f"{name}."):
                changes[node] = changed(node, name=variable(node.name.partition(".")[2]))
            case ast.Expr(ast.Call(ast.Attribute(owner, method))) if (
                owner in uses and method in KEEPS_THE_MODULE
            ):
                changes[node] = ()
            case ast.Expr(ast.Call(ast.Attribute(owner, "register_buffer"), [ast.Constant(str(key)), value])):
                changes |= {node: assignment(variable(key), value)} if owner in uses else {}
            case ast.Attribute(owner, "training", ast.Load()) if owner in uses:
                changes[node] = ast.Constant(not mentions(tree)[".eval"])
            case ast.Attribute(owner, key, ast.Load()) if owner in uses:
                changes[node] = changed(
                    expression(variable(key) + "()" * (key in properties)), number=number(node)
                )
            case ast.Attribute(owner, key, ast.Store()) if owner in uses and node in at_the_top:
                changes[node] = ast.Name(variable(key), ast.Store())
            case ast.Call(called, given):
                for each in uses & {called, *given[: last_name(node) == "compile"]}:
                    changes[each] = expression(variable("forward"))
    result = replace(tree, changes)
    return None if any(names.uses(result, name)) else result
