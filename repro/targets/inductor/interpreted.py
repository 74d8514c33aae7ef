"""Runs the Triton code that Inductor generates on a machine with no GPU.

Inductor is told that Triton is its CPU back end, and the kernels go to Triton's interpreter. The question is
whether Inductor's code is right, so wherever the interpreter falls short of compiled Triton we make up for
it here: it has no driver and no libdevice, ignores asserts, reads `not`, `and` and `or` on a block as Python
would, and calls a reduction's body once for each element. The `interpreter` target has none of this help.
"""

import dataclasses
import functools
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import numpy as np
import torch
import torch.utils._triton
import triton
from torch._inductor.runtime import triton_helpers
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from triton.runtime import interpreter

from ...emulation import syntax
from ...emulation.caller import has_gpu
from ...emulation.driver import Driver
from ...emulation.libdevice import Libdevice
from ..base import UnsupportedError
from . import blocks


@functools.cache
def install() -> None:
    """From now on Inductor's setting `cpu_backend = "triton"` works. TRITON_INTERPRET must be set."""
    if not has_gpu():
        triton.runtime.driver.set_active(Driver())
    torch.utils._triton.triton_hash_with_backend = lambda: triton.__version__
    triton_helpers.set_driver_to_cpu = lambda: None
    triton_helpers.libdevice = Libdevice()
    # The interpreter copies its own globals into each kernel that it rewrites.
    vars(interpreter).update(syntax.HELPERS)
    CachingAutotuner.run = _as_compiled()(CachingAutotuner.run)


@contextmanager
def _as_compiled() -> Iterator[None]:
    """Around each launch of one of Inductor's kernels. Any other kernel gets the interpreter as it is."""
    builder, rewriter = interpreter.interpreter_builder, interpreter.FunctionRewriter
    asserts_on = dataclasses.replace(builder.options, debug=True, sanitize_overflow=False)
    with (
        mock.patch.object(builder, "options", asserts_on),
        mock.patch.object(rewriter, "ast_transformer", syntax.AsCompiled(rewriter.ast_transformer)),
        mock.patch.object(interpreter.ReduceOps, "generic_reduce", blocks.reduce),
        mock.patch.object(interpreter.ScanOps, "generic_scan", blocks.scan),
        np.errstate(all="ignore"),
    ):
        try:
            yield
        except interpreter.InterpreterError as error:
            raise _meaning(error) from error


def _meaning(error: BaseException) -> Exception:
    """A failed assert is the kernel's own doing. Anything else says nothing about Inductor."""
    while error.__cause__:
        error = error.__cause__
    if traceback.extract_tb(error.__traceback__)[-1].name == "create_assert":
        return RuntimeError(f"device-side assert triggered: {error}")
    return UnsupportedError(f"Triton's interpreter can't run what Inductor generated: {error!r}")
