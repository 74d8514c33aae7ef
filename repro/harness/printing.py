"""Keeps what a script prints to standard output apart from warnings and logs.

Both streams share one pipe, since their order matters in a failure. So a script that passes ends with one
more line: the mark, then a copy of its standard output as JSON.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MARK = "\n\x1eoddlane-printed "
MOST_BYTES = 48 * 1024
"""Of JSON. The line must fit in the end of the output that oddlane keeps."""


@contextmanager
def copied_if_it_passes() -> Iterator[None]:
    stream, write, process = sys.stdout, sys.stdout.write, os.getpid()
    copy = ""

    def write_and_copy(text: str) -> int:
        nonlocal copy
        written = write(text)
        if len(copy) <= MOST_BYTES:
            copy += text
        return written

    def send() -> None:
        if len(line := json.dumps(copy)) <= MOST_BYTES and os.getpid() == process:
            with suppress(OSError, ValueError):  # The script has closed it.
                write(f"{MARK}{line}\n")
                stream.flush()

    stream.write = write_and_copy  # type: ignore[method-assign]
    try:
        yield
    except SystemExit as stop:
        if stop.code in (None, 0):
            send()
        raise
    send()


def split(output: str) -> tuple[str, str | None]:
    """Gives the output without the copy, and the copy. None if there is none, or it was too long."""
    before, mark, rest = output.rpartition(MARK)
    line, _, after = rest.partition("\n")
    with suppress(ValueError, RecursionError):
        if mark and isinstance(copy := json.loads(line), str):
            return before + after, copy.encode(errors="replace").decode()
    return output, None
