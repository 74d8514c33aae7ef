"""A script as a syntax tree that is never changed in place, so that what is known of a node can be cached."""

import ast
import copy
import itertools
import re
import subprocess
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from ruff.__main__ import find_ruff_bin

LINE_LENGTH = 110
STATEMENT_SIZE = 8
"""What a line adds to a script's size, counted in names and constants."""
SILENCING = re.compile(r"#\s*oddlane:\s*ignore.*")

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Loop = ast.For | ast.While
Changes = Mapping[Any, ast.AST | Sequence[ast.AST]]
"""What replaces each node. An empty list deletes it."""
Node = TypeVar("Node", bound=ast.AST)

cached = lru_cache(maxsize=1 << 15)
_numbers = itertools.count()


@dataclass(frozen=True)
class Edit:
    key: Hashable
    """An edit that was refused is not tried again under the same key."""
    changes: Changes
    exact: bool = False
    """It keeps the meaning of what the failure depends on."""

    def applied_to(self, tree: ast.Module) -> ast.Module:
        whole = self.changes.get(tree)
        return whole if isinstance(whole, ast.Module) else replace(tree, self.changes)


def number(node: ast.AST) -> int:
    """Identifies a node, and every later version of it."""
    return int(vars(node).setdefault("number", next(_numbers)))


def changed(node: Node, **fields: Any) -> Node:
    number(node)
    vars(new := copy.copy(node)).update(fields)
    return new


def parse(script: str) -> ast.Module:
    """Of the comments, it keeps only those that silence a finding."""
    tree, lines = ast.parse(script), script.split("\n")
    for statement in (each for each in statements(tree) if not blocks(each)):
        own = "\n".join(lines[statement.lineno - 1 : statement.end_lineno])
        vars(statement)["comment"] = "".join(SILENCING.findall(own)[:1])
    shown = (call for each in tree.body for call in calls(each) if last_name(call) == "displayhook")
    return replace(tree, {each: each.args[0] for each in shown if each.args})  # As a notebook's cell had it.


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def assignment(target: ast.expr | str, value: ast.expr) -> ast.stmt:
    target = ast.Name(target, ast.Store()) if isinstance(target, str) else target
    return ast.Assign([target], value, lineno=0)


def replace(node: Node, changes: Changes) -> Node:
    """Makes the changes below a node, and inside what they put in. Untouched statements are shared."""
    if isinstance(node, ast.stmt) and within(node).isdisjoint(changes):
        return node
    fields: dict[str, Any] = {}
    for name, old in ast.iter_fields(node):
        if isinstance(old, ast.AST):
            fields[name] = next(iter(_replaced(old, changes)), None)
        elif isinstance(old, list):
            new = [each for item in old for each in _replaced(item, changes)]
            needs_pass = name == "body" and not new and not isinstance(node, ast.Module)
            fields[name] = [ast.Pass()] if needs_pass else new
    different = {name: new for name, new in fields.items() if new != getattr(node, name)}
    return changed(node, **different) if different else node


def _replaced(item: Any, changes: Changes) -> list[Any]:
    if not isinstance(item, ast.AST):
        return [item]
    new = changes.get(item, item)
    return [replace(each, changes) for each in ([new] if isinstance(new, ast.AST) else new)]


def blocks(node: ast.AST) -> list[list[ast.stmt]]:
    parts = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    found = (getattr(part, name, None) for part in parts for name in ("body", "orelse", "finalbody"))
    return [block for block in found if block and isinstance(block, list)]


def statements(node: ast.AST, *, nested: bool = True) -> Iterator[ast.stmt]:
    """All below a node, in order. Without `nested`, only those of its own scope."""
    for block in blocks(node):
        for statement in block:
            yield statement
            if nested or not isinstance(statement, Definition):
                yield from statements(statement, nested=nested)


def scopes(tree: ast.Module) -> list[ast.Module | Function]:
    return [tree, *(each for each in statements(tree) if isinstance(each, Function))]


@cached
def head(node: ast.AST) -> tuple[ast.AST, ...]:
    """A statement's nodes, without those of the statements in its blocks. Parents come first."""
    parts = [part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.stmt)]
    return (node, *(each for part in parts for each in _outside_blocks(part)))


def _outside_blocks(part: ast.AST) -> Iterable[ast.AST]:
    return head(part) if blocks(part) else ast.walk(part)


@cached
def within(node: ast.AST) -> frozenset[ast.AST]:
    return frozenset(head(node)).union(*(within(each) for block in blocks(node) for each in block))


@cached
def numbers(statement: ast.stmt) -> frozenset[int]:
    return frozenset(number(each) for each in head(statement) if isinstance(each, ast.stmt | ast.expr))


@cached
def calls(statement: ast.stmt) -> tuple[ast.Call, ...]:
    return tuple(each for each in head(statement) if isinstance(each, ast.Call))


@cached
def size(node: ast.AST) -> int:
    own = sum(isinstance(each, ast.expr | ast.arg | ast.keyword | ast.alias) for each in head(node))
    inner = sum(size(each) for block in blocks(node) for each in block)
    return own + inner + STATEMENT_SIZE * isinstance(node, ast.stmt)


@cached
def mentions(node: ast.AST) -> Counter[str]:
    """How often each name is read, and each `.attribute` or `keyword=`. Strings are there in quotes."""
    found: Counter[str] = Counter()
    for each in head(node):
        match each:
            case ast.Name(name, ast.Load()):
                found[name] += 1
            case ast.Attribute(_, name, ast.Load()) | ast.keyword(str(name)):
                found[f".{name}"] += 1
            case ast.Constant(str(words)):
                found[repr(words)] += 1
    for each in itertools.chain(*blocks(node)):
        found.update(mentions(each))
    return found


@cached
def text(node: ast.AST) -> str:
    return ast.unparse(node)


def heading(statement: ast.stmt) -> str:
    return text(statement).partition("\n")[0]


def callee(call: ast.Call) -> ast.expr:
    """What is called, or for a launch the kernel."""
    return call.func.value if isinstance(call.func, ast.Subscript) else call.func


def last_name(node: ast.AST) -> str:
    """`store` for `tl.store`, and for a call of it."""
    node = callee(node) if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def is_kernel(node: ast.AST) -> bool:
    return any(last_name(each) in ("jit", "JITFunction") for each in getattr(node, "decorator_list", ()))


def parameters(function: Function) -> list[str]:
    return [each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)]


def arguments(function: Function, call: ast.Call) -> dict[str, ast.expr] | None:
    """What a call passes to each parameter, without defaults. None if a `*` hides that."""
    if any(isinstance(each, ast.Starred) for each in call.args) or any(not k.arg for k in call.keywords):
        return None
    if function.args.vararg or function.args.kwarg:
        return None
    positional = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
    named = {str(each.arg): each.value for each in call.keywords}
    return dict(zip(positional, call.args, strict=False)) | named


def render(tree: ast.Module) -> str:
    # `ast.unparse` would write `kernel[1,](x)` and `a, b = (1, 2)`.
    called = (call.func for each in statements(tree) for call in calls(each))
    usual: dict[ast.AST, ast.AST] = {
        each.slice: ast.Name(text(each.slice)) for each in called if isinstance(each, ast.Subscript)
    }
    for each in statements(tree):
        match each:
            case ast.Assign([ast.Tuple()], ast.Tuple([_, _, *_]) as row) | ast.Return(
                ast.Tuple([_, _, *_]) as row
            ):
                usual[row] = ast.Name(text(row)[1:-1])
    script = formatted(ast.unparse(replace(tree, usual)))
    lines = script.split("\n")
    for statement, written in zip(statements(tree), statements(ast.parse(script)), strict=True):
        if comment := vars(statement).get("comment"):
            lines[written.lineno - 1] += f"  {comment}"
    return "\n".join(lines)


def formatted(script: str) -> str:
    settings = (f"--line-length={LINE_LENGTH}", "--config=format.skip-magic-trailing-comma=true")
    command = [find_ruff_bin(), "format", "--isolated", "--no-cache", *settings, "-"]
    # In a session of its own, so that Ctrl-C reaches only oddlane.
    done = subprocess.run(command, input=script.encode(), capture_output=True, start_new_session=True)
    return done.stdout.decode() if done.returncode == 0 else f"{script}\n"


def count_lines(script: str) -> int:
    return sum(bool(line.strip()) for line in script.split("\n"))


def statements_at(tree: ast.Module, script: str, line: str) -> list[ast.stmt]:
    """The statements that have a line with this text. `script` is the tree, rendered."""
    rows = {at for at, each in enumerate(script.split("\n"), 1) if each.strip() == line}
    found = []
    for statement, written in zip(statements(tree), statements(ast.parse(script)), strict=True):
        if rows & {getattr(each, "lineno", 0) for each in head(written)}:
            found.append(statement)
    return found
