"""Makes the interpreter take the kernels and arguments that the compiler takes."""

import dataclasses
import operator
from types import SimpleNamespace
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from ..patching import wrap
from . import Observer, syntax


def _argument(convert: Any, value: Any) -> Any:
    if not isinstance(value, bool | float):
        return convert(value)
    dtype, stored = (tl.int1, np.bool_) if isinstance(value, bool) else (tl.float32, np.float32)
    return tl.tensor(interpreter.TensorHandle(np.array([value], stored), dtype), dtype)


def _any_grid(construct: Any, executor: Any, function: Any, names: Any, grid: Any, *rest: Any) -> None:
    """A list will do, and a callback computes with the launch's numbers as Python does."""

    def sizes(arguments: dict[str, Any]) -> tuple[int, ...]:
        numbers = {
            name: value.handle.data.item()
            for name, value in arguments.items()
            if isinstance(value, tl.tensor) and not value.dtype.is_ptr()
        }
        return tuple(map(operator.index, grid(arguments | numbers)))

    construct(executor, function, names, sizes if callable(grid) else tuple(grid), *rest)


def _index_of_a_scalar(patch: Any, tensor: Any, *scope: Any) -> None:
    """Older interpreters call `int` on an array of one element, which numpy 2.4 refuses."""
    patch(tensor, *scope)
    tensor.__index__ = lambda value: int(value.handle.data.item())


def _whole_language(patch: Any, function: Any) -> Any:
    """The interpreter patches only the modules that the kernel's file imports."""
    return patch(SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))


def _call_helper(helper: Any, *args: Any, **kwargs: Any) -> Any:
    """The launch has patched the language. The interpreter would do so again, at a millisecond a call."""
    return helper.rewrite()(*args, **kwargs)


def _copied(broadcast: Any, *args: Any) -> Any:
    """The interpreter's atomics read their operands as if they were contiguous, and a broadcast is not."""
    handle = broadcast(*args)
    handle.data = np.ascontiguousarray(handle.data)
    return handle


def install(observer: Observer) -> None:
    # The interpreter copies its own globals into each kernel that it rewrites.
    vars(interpreter).update(syntax.HELPERS)
    rewriter, builder = interpreter.FunctionRewriter, interpreter.interpreter_builder
    rewriter.ast_transformer = syntax.AsCompiled(rewriter.ast_transformer)
    # It repeats each integer operation in 64 bits, for an assertion that is switched off.
    builder.options = dataclasses.replace(builder.options, sanitize_overflow=False)
    wrap(interpreter, "_implicit_cvt", _argument)
    wrap(interpreter, "_patch_lang_tensor", _index_of_a_scalar)
    wrap(interpreter, "_patch_lang", _whole_language)
    wrap(interpreter.InterpreterBuilder, "create_broadcast", _copied)
    wrap(interpreter.GridExecutor, "__init__", _any_grid)
    interpreter.InterpretedFunction.__call__ = _call_helper
