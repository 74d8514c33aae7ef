"""Starts the meter that was asked for, and sends its figures."""

import os
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from .. import emulation
from . import KERNEL_FIGURES, VARIABLE, Figures, as_a_shell_would, compile_time, kernels, memory, send

NEEDS_VALUES = 99


@contextmanager
def measured() -> Iterator[None]:
    """Surrounds a program, and sends the figure that VARIABLE names once it has ended."""
    figure = os.environ.get(VARIABLE, "")
    needs_no_values = figure in ("compile-time", *KERNEL_FIGURES) and emulation.is_compiling()
    with _first_without_interpreting() if needs_no_values else nullcontext():
        read, process = _start(figure), os.getpid()
        try:
            yield
        finally:
            if read and os.getpid() == process:
                send(read())


def _start(figure: str) -> Callable[[], Figures] | None:
    if figure in KERNEL_FIGURES:
        return kernels.start(figure)
    if figure == "compile-time":
        return compile_time.start()
    return memory.peak if figure == "memory" else None


@contextmanager
def _first_without_interpreting() -> Iterator[None]:
    """Runs the program in a fork whose launches are only compiled, and again if it needs their values.

    The interpreter takes minutes over a kernel of real size.
    """
    if child := os.fork():
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != NEEDS_VALUES:
            os._exit(as_a_shell_would(status))
        yield
        return
    os.environ |= {emulation.ONLY_COMPILE: "1", "TRITON_CACHE_DIR": tempfile.mkdtemp()}
    try:
        yield
    except (Exception, SystemExit) as error:
        modules = (
            str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_tb(error.__traceback__)
        )
        in_triton = any(name.partition(".")[0] == "triton" for name in modules)
        if in_triton or (isinstance(error, SystemExit) and not error.code):
            raise
        os._exit(NEEDS_VALUES)
