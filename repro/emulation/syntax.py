"""Python's syntax as Triton's compiler reads it.

The interpreter runs it as Python. There every block is true, so `a and b` drops half of a mask, and a loop's
variable is a plain integer, which has no `.to`.
"""

import ast
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter


def lane_not(value: Any) -> Any:
    return value == 0 if isinstance(value, tl.tensor) else not value


def lane_and(left: Any, right: Callable[[], Any]) -> Any:
    return _flags(left) & _flags(right()) if isinstance(left, tl.tensor) else left and right()


def lane_or(left: Any, right: Callable[[], Any]) -> Any:
    return _flags(left) | _flags(right()) if isinstance(left, tl.tensor) else left or right()


def _flags(value: Any) -> Any:
    if not isinstance(value, tl.tensor):
        return bool(value)
    return value if value.dtype == tl.int1 else value != 0


def lane_extreme(function: Any, *values: Any, **options: Any) -> Any:
    """A call of `min` or `max`, which may be Python's or Triton's own."""
    if (function is min or function is max) and any(isinstance(value, tl.tensor) for value in values):
        return functools.reduce(
            functools.partial(tl.minimum if function is min else tl.maximum, **options), values
        )
    return function(*values, **options)


def loop_values(*bounds: Any, **options: Any) -> Iterator[Any]:
    """`range` and `tl.range`. The variable is as wide as the widest bound."""
    bounds += tuple(options[name] for name in ("arg2", "step") if options.get(name) is not None)
    numbers = [int(each.handle.data.item() if isinstance(each, tl.tensor) else each) for each in bounds]
    wide = any(isinstance(each, tl.tensor) and each.dtype.primitive_bitwidth == 64 for each in bounds)
    dtype = tl.int64 if wide or max(map(abs, numbers)) >= 2**31 else tl.int32
    for number in range(*numbers):
        yield loop_variable(number, dtype, bounds)


def loop_variable(number: int, dtype: Any, bounds: tuple[Any, ...]) -> Any:
    """A check wraps this, to learn from the bounds how large the variable can get."""
    return tl.tensor(interpreter.TensorHandle(np.array([number], dtype.name), dtype), dtype)


HELPERS = {each.__name__: each for each in (lane_not, lane_and, lane_or, lane_extreme, loop_values)}


class AsCompiled(ast.NodeTransformer):
    """Turns those into calls of HELPERS, then hands the kernel to the interpreter's own rewriter."""

    def __init__(self, then: ast.NodeTransformer) -> None:
        self._then = then

    def visit_Module(self, node: ast.Module) -> Any:
        return self._then.visit(self.generic_visit(node))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return _call(lane_not, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        result, *others = node.values
        for other in others:
            when_needed = ast.Lambda(ast.arguments([], [], None, [], [], None, []), other)
            result = _call(lane_and if isinstance(node.op, ast.And) else lane_or, result, when_needed)
        return result

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in ("min", "max") and len(node.args) > 1:
            node.func, node.args = ast.Name(lane_extreme.__name__, ast.Load()), [node.func, *node.args]
        return node

    def visit_For(self, node: ast.For) -> ast.stmt:
        self.generic_visit(node)
        if isinstance(node.iter, ast.Call) and ast.unparse(node.iter.func).rpartition(".")[2] == "range":
            node.iter.func = ast.Name(loop_values.__name__, ast.Load())
        return node


def _call(function: Callable[..., Any], *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function.__name__, ast.Load()), list(arguments), [])
