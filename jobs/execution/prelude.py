"""Python that runs before one run of a test, in the same process, and the trace that it leaves."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from oddlane.jobs.environments.variables import Variables
from oddlane.repro.harness.prelude import CODE, TRACE

LONGEST_TRACE_BYTES = 32 << 20


@dataclass
class Prelude:
    """It is no part of the test, so runs with different preludes share their fork servers."""

    code: str
    trace: bytes = b""
    """What it wrote, once the run is over. It outlasts a crash."""

    @contextmanager
    def writing_in(self, folder: Path) -> Iterator[Variables]:
        path = folder / f"{uuid.uuid4().hex}.trace"
        yield {CODE: self.code, TRACE: str(path)}
        with suppress(OSError):  # Code in the sandbox may have put a link or a pipe in its place.
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                self.trace = file.read(LONGEST_TRACE_BYTES) or b""
            path.unlink()
