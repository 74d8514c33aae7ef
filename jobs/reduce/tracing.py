"""Runs a script once with its expressions wrapped, to learn their values."""

import ast
from collections.abc import Iterator
from typing import Any

from oddlane.jobs.data import Data
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.reduce.syntax import Definition, changed, expression, is_kernel, number, text

RECORDER = "_oddlane_tracing"
TRACED = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.Compare, ast.IfExp, ast.UnaryOp)
UNTRACED_FIELDS = ("annotation", "returns", "pattern", "decorator_list", "bases")


class Value(Data):
    forms: tuple[str, ...]
    """Python for a number or a short list, or for tensors that might stand in for a tensor."""
    varies: bool = False
    shape: tuple[int, ...] | None = None
    dtype: str | None = None


Trace = dict[int, Value]
"""The last value of each expression, and of each loop's target, by the node's number."""


def traced(tree: ast.Module) -> str:
    future = [each for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "__future__"]
    recorder = ast.parse(f"from {STAGED}.reduce import tracing as {RECORDER}").body
    return ast.unparse(
        ast.Module([*future, *recorder, *_wrapped([each for each in tree.body if each not in future])], [])
    )


def _wrapped(node: Any, is_called: bool = False) -> Any:
    if isinstance(node, list):
        return [*map(_wrapped, node)]
    if not isinstance(node, ast.AST) or is_kernel(node):
        return node
    new = changed(node, **dict(_fields(node)))
    if isinstance(node, ast.For) and isinstance(new, ast.For):
        new.body = [ast.Expr(_seen(node.target, expression(text(node.target)))), *new.body]
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return _seen(node, new) if isinstance(node, TRACED) and is_read and not is_called else new


def _fields(node: ast.AST) -> Iterator[tuple[str, Any]]:
    for name, value in ast.iter_fields(node):
        if name not in UNTRACED_FIELDS and (name == "body" or not isinstance(node, Definition)):
            yield name, _wrapped(value, is_called=name == "func")


def _seen(node: ast.AST, value: Any) -> ast.Call:
    return ast.Call(expression(f"{RECORDER}.seen"), [ast.Constant(number(node)), value], [])
