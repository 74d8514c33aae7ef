"""Copies the modules beside a script into it, so that they shrink too and the result stands alone."""

import ast
import tokenize
from contextlib import suppress
from pathlib import Path
from typing import Any

from oddlane.jobs.reduce import names, syntax
from oddlane.jobs.reduce.inlining import names_in, unused
from oddlane.jobs.reduce.syntax import assignment, changed, expression, head, replace, statements, text

MOST_MODULES = 20


def neighbours(tree: ast.Module, folder: Path) -> list[str]:
    """The modules that it imports from a folder."""
    imported = set[str]().union(*map(names.imported, statements(tree)))
    return sorted(each for each in imported if (folder / each).is_dir() or _file(folder, each))


def merged(tree: ast.Module, folder: Path) -> ast.Module:
    """Leaves an import that is inside a function, or whose module is used as an object."""
    known: dict[str, dict[str, str]] = {}
    """For each module that has been copied, what its names have become."""
    left: set[ast.stmt] = set()
    while len(known) < MOST_MODULES and (statement := _first_import(tree, folder, left)):
        left.add(statement)
        with suppress(OSError, SyntaxError, ValueError, KeyError):
            tree = _with_module(tree, statement, folder, known)
    return tree


def _file(folder: Path, module: str) -> Path | None:
    path = folder.joinpath(*module.split("."))
    return next(filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py")), None)


def _module(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module), _, 0):
            return module
    return None


def _first_import(tree: ast.Module, folder: Path, left: set[ast.stmt]) -> ast.stmt | None:
    return next(
        (s for s in tree.body if s not in left and (name := _module(s)) and _file(folder, name)), None
    )


def _with_module(
    tree: ast.Module, statement: Any, folder: Path, known: dict[str, dict[str, str]]
) -> ast.Module:
    """Raises KeyError if the script takes from the module what is not one of its variables."""
    module = str(_module(statement))
    body, own = ([], known[module]) if module in known else _renamed(_read(folder, module), tree, statement)
    changes: dict[ast.AST, Any] = {}
    if isinstance(statement, ast.ImportFrom):
        wanted = {names.imported_as(each): each.name for each in statement.names}
        wanted = {name: name for name in own} if "*" in wanted else wanted
        body += [assignment(name, expression(own[was])) for name, was in wanted.items() if name != own[was]]
    else:
        called = statement.names[0].asname or module
        nodes = (node for each in statements(tree) for node in head(each) if isinstance(node, ast.Attribute))
        changes = {each: ast.Name(own[each.attr], each.ctx) for each in nodes if text(each.value) == called}
    result = replace(tree, {**changes, statement: body})
    if (
        isinstance(statement, ast.Import)
        and syntax.mentions(result)[name := names.imported_as(statement.names[0])]
    ):
        raise KeyError(name)
    known[module] = own
    return result


def _read(folder: Path, module: str) -> ast.Module:
    path = _file(folder, module)
    assert path
    with tokenize.open(path) as file:
        tree = syntax.parse(file.read())
    package = path.parent.relative_to(folder).parts
    changes: dict[ast.AST, Any] = {}
    for each in tree.body:
        match each:
            case ast.If(test) if text(test) == "__name__ == '__main__'":
                changes[each] = each.orelse
            case ast.ImportFrom("__future__"):
                changes[each] = ()
            case ast.ImportFrom(name, _, level) if level:
                absolute = ".".join([*package[: len(package) - level + 1], *filter(None, [name])])
                changes[each] = changed(each, module=absolute, level=0)
    return replace(tree, changes)


def _renamed(
    module: ast.Module, script: ast.Module, statement: ast.stmt
) -> tuple[list[ast.stmt], dict[str, str]]:
    """Gives the module's body in names that the script doesn't use. Both may import the same things."""
    taken = names_in(script) - (names.binds(statement) if isinstance(statement, ast.ImportFrom) else set())
    own: dict[str, str] = {}
    for each in statements(module, nested=False):
        for name in names.binds(each) - own.keys():
            is_import = isinstance(each, ast.Import | ast.ImportFrom)
            own[name] = name if is_import else unused(name, taken, names.local(module))
    changes: dict[ast.AST, Any] = {
        n: changed(n, id=own[n.id]) for name in own for n in names.uses(module, name)
    }
    for each in (each for each in statements(module, nested=False) if isinstance(each, syntax.Definition)):
        changes[each] = changed(each, name=own[each.name])
    return replace(module, changes).body, own
