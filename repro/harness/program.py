"""Does what `python SCRIPT` or `python -m MODULE` does, with the revision under test first on the path.

A fork calls `run`. A fresh process runs this module, with the program as its arguments.
"""

import atexit
import gc
import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from .. import emulation
from ..meters.reading import measured
from . import layers, prelude, printing


def run(arguments: list[str], paths: list[str]) -> NoReturn:
    is_module = arguments[0] == "-m"
    sys.argv = arguments[1:] if is_module else arguments
    own = Path.cwd() if is_module else Path(arguments[0]).resolve().parent
    sys.path.insert(0, str(own))
    # A program among the revision's own files keeps its neighbours.
    if any(Path(path).resolve() in own.parents for path in paths):
        paths = [str(own), *paths]
    layers.put_first(paths)
    emulation.install_if_asked()
    try:
        prelude.run_if_asked()
        if is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            with measured(), printing.copied_if_it_passes():
                runpy.run_path(sys.argv[0], run_name="__main__")
    except Exception as error:
        print(traceback_from_the_test(error), end="", file=sys.stderr)
        sys.exit(1)
    sys.exit(0)


@contextmanager
def without_teardown() -> Iterator[None]:
    """Ends the process after the program's own threads and exit handlers.

    Tearing down the modules that a fork has inherited takes several times as long as a small script.
    """
    status: int | None = None

    def end() -> None:
        if status is not None:
            gc.collect()
            for stream in (sys.stdout, sys.stderr):
                with suppress(Exception):
                    stream.flush()
            os._exit(status)

    atexit.register(end)  # The program's handlers are registered later, and so run earlier.
    try:
        yield
    except SystemExit as stop:
        status = stop.code % 256 if isinstance(stop.code, int) else int(stop.code is not None)
        raise


def traceback_from_the_test(error: Exception) -> str:
    """Without the harness's frames that led to it."""
    frames = error.__traceback__
    while frames and frames.tb_next and _is_ours(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _is_ours(file: str) -> bool:
    return Path(file).parent == Path(__file__).parent or file in (runpy.__file__, "<frozen runpy>")


if __name__ == "__main__":
    del sys.path[0]  # `python -m` put the working folder there.
    run(sys.argv[1:], layers.told()[0])
