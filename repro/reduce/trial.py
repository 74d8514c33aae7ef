"""The prelude of each run: puts a candidate in the subject's place. It is imported for each, so it is small.

To the executor every run is then of one script, so all share their fork servers, in the sandbox too.
"""

import base64
import json
import os
import signal
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

from ..harness import prelude
from ..patching import after_import, wrap


def start(
    packed: str,
    seconds: float,
    eager: bool = False,
    check: dict[str, Any] | None = None,
    capture: dict[str, Any] | None = None,
) -> None:
    """`check` has the fields of the instrumentation's `Records`, and `capture` those of a `Recorder`."""
    del os.environ[prelude.CODE]  # It may be too long to pass on to a compiler.
    answer(None)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    subject, script = Path(sys.argv[0]), zlib.decompress(base64.b64decode(packed))
    candidate = Path(tempfile.mkdtemp(), subject.name)
    candidate.write_bytes(script)
    sys.argv[0] = str(candidate)
    if b"__file__" in script:
        for neighbour in {*subject.parent.iterdir()} - {subject}:
            candidate.with_name(neighbour.name).symlink_to(neighbour)
    if eager:
        after_import("torch", lambda: wrap(sys.modules["torch"], "compile", _uncompiled))
    if check:
        _stop_at_a_finding(check)
    if capture:
        from .capture import Recorder

        Recorder(**capture)


def answer(data: object) -> None:
    """Tells oddlane something. A later answer replaces an earlier one."""
    Path(os.environ[prelude.TRACE]).write_text(json.dumps(data))


def _uncompiled(_: object, model: Any = None, **options: Any) -> Any:
    return (lambda function: function) if model is None else model


def _stop_at_a_finding(fields: dict[str, Any]) -> None:
    """Does in this fork what `oddlane check` does in a fresh process, at a tenth of the cost.

    The answer is the finding, or empty if all launches were checked, or else None.
    """
    from ..instrumentation import records, start

    doubts: list[object] = []

    def found(_: object, __: object, finding: dict[str, Any]) -> None:
        if not finding["silence"]:
            answer(f"{finding['kind']} in {finding['kernel']}")
            os._exit(1)

    def launched(*_: object) -> None:
        answer(None if doubts else "")

    def doubted(*said: object) -> None:
        doubts.append(said)
        answer(None)

    told = records.Records
    for method, instead in (
        (told.finding, found),
        (told.count_launch, launched),
        (told.unchecked, doubted),
        (told.problem, doubted),
    ):
        wrap(told, method.__name__, instead)
    os.environ[records.VARIABLE] = json.dumps({"folder": tempfile.mkdtemp(), **fields})
    start.start()
