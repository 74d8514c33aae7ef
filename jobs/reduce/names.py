"""Which names a statement reads and binds, and which objects it may change."""

import ast
import re
import sys
from collections.abc import Iterator

from oddlane.jobs.reduce.syntax import (
    Definition,
    Function,
    cached,
    head,
    last_name,
    parameters,
    statements,
)

Names = frozenset[str]

COMMON_LIBRARIES = {*sys.stdlib_module_names, "torch", "triton", "numpy"}
CHANGES_ITS_OBJECT = re.compile(r"[a-z]\w*[^_]_|pop\w*|setdefault|next|send|read\w*|store|atomic_\w+")
MAKES_A_NEW_VALUE = re.compile(
    r".*_like|new_.*|empty|zeros|ones|full|rand.*|arange|linspace|tensor|clone|load|item|tolist|numel|size"
    r"|stride|len|int|bool|range|cdiv|next_power_of_2|program_id|num_programs|cat|stack|sum|mean|shape|dtype"
    r"|device"
)


@cached
def local_to_expressions(statement: ast.stmt) -> Names:
    """The variables of its comprehensions and lambdas."""
    found = set()
    for node in head(statement):
        if isinstance(node, ast.comprehension):
            found |= {each.id for each in ast.walk(node.target) if isinstance(each, ast.Name)}
        elif isinstance(node, ast.Lambda):
            found |= {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    return frozenset(found)


@cached
def reads(statement: ast.stmt) -> Names:
    updates = isinstance(statement, ast.AugAssign)
    names = (each for each in head(statement) if isinstance(each, ast.Name))
    found = frozenset(each.id for each in names if updates or not isinstance(each.ctx, ast.Store))
    return found - local_to_expressions(statement)


@cached
def binds(statement: ast.stmt) -> Names:
    found = {statement.name} if isinstance(statement, Definition) else set()
    for node in head(statement):
        match node:
            case ast.Name(name, ast.Store()) | ast.ExceptHandler(_, str(name)) | ast.MatchAs(_, str(name)):
                found.add(name)
            case ast.alias():
                found.add(imported_as(node))
    return frozenset(found) - local_to_expressions(statement)


def imported_as(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def imported(statement: ast.stmt) -> Names:
    """The top-level modules that it imports."""
    aliases = statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else []
    return frozenset((getattr(statement, "module", None) or each.name).partition(".")[0] for each in aliases)


def imports_other_code(statement: ast.stmt) -> bool:
    return not imported(statement) <= COMMON_LIBRARIES


@cached
def declared(scope: ast.AST) -> Names:
    """The names that a scope declares `global` or `nonlocal`."""
    own = statements(scope, nested=False)
    return frozenset(
        name for each in own if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names
    )


@cached
def local(scope: ast.AST) -> Names:
    given = parameters(scope) if isinstance(scope, Function) else ()
    return frozenset(given).union(*map(binds, statements(scope, nested=False))) - declared(scope)


@cached
def captured(scope: ast.AST) -> Names:
    """What the functions and classes that are defined in a scope take from outside themselves."""
    inner = (each for each in statements(scope, nested=False) if isinstance(each, Definition))
    return frozenset().union(*(free(each) - {each.name} for each in inner))


@cached
def free(definition: Definition) -> Names:
    read = declared(definition).union(*map(reads, statements(definition, nested=False)))
    if isinstance(definition, ast.ClassDef):  # Its methods can't see its names.
        return (read - local(definition)) | captured(definition)
    return (read | captured(definition)) - local(definition)


def uses(scope: ast.AST, name: str) -> Iterator[ast.Name]:
    """Every place where a scope's variable is read or bound, in the functions inside it too."""
    for statement in statements(scope, nested=False):
        if name not in local_to_expressions(statement):
            yield from (each for each in head(statement) if isinstance(each, ast.Name) and each.id == name)
        if isinstance(statement, Definition) and name in free(statement):
            yield from uses(statement, name)


@cached
def viewed(node: ast.AST, in_kernel: bool) -> Names:
    """The variables whose memory a value may share. In a kernel, a sum may be a pointer."""
    match node:
        case ast.Name(name):
            return frozenset([name])
        case ast.Call() | ast.Attribute() if MAKES_A_NEW_VALUE.fullmatch(last_name(node)):
            return frozenset()
        case ast.Subscript(value):
            return viewed(value, in_kernel)
        case ast.BinOp(op=operator) if not (in_kernel and isinstance(operator, ast.Add | ast.Sub)):
            return frozenset()
        case ast.Compare() | ast.UnaryOp() | ast.JoinedStr():
            return frozenset()
    return frozenset().union(*(viewed(each, in_kernel) for each in ast.iter_child_nodes(node)))
