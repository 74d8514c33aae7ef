"""The prelude of each run: puts a candidate in the subject's place. It is imported for each, so it is small.

To the executor every run is then of one script, so all share their fork servers, in the sandbox too.
"""

import base64
import itertools
import json
import os
import signal
import sys
import tempfile
import zlib
from contextlib import suppress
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
        after_import("torch", _run_eagerly)
    if check:
        _check(check)
    if capture:
        from .capture import Recorder

        Recorder(**capture)


def answer(data: object) -> None:
    """Tells oddlane something. A later answer replaces an earlier one."""
    Path(os.environ[prelude.TRACE]).write_text(json.dumps(data))


def _run_eagerly() -> None:
    """Turns `torch.compile` off. New memory gets junk, or two reads of it could agree here by chance."""
    torch, junk = sys.modules["torch"], itertools.cycle(range(11, 100))

    def uncompiled(_: object, model: Any = None, **options: Any) -> Any:
        return (lambda function: function) if model is None else model

    def filled(original: Any, *args: Any, **named: Any) -> Any:
        tensor = original(*args, **named)
        with suppress(RuntimeError):  # Not every type can be filled.
            tensor.detach().fill_(next(junk))
        return tensor

    wrap(torch, "compile", uncompiled)
    for owner, name in ((torch, "empty"), (torch, "empty_like"), (torch.Tensor, "new_empty")):
        wrap(owner, name, filled)


def _check(fields: dict[str, Any]) -> None:
    """Does in this fork what `oddlane check` does in a fresh process, at a tenth of the cost."""
    from ..instrumentation import records, start

    findings: dict[str, str] = {}
    doubts: list[object] = []

    def tell(*_: object) -> None:
        answer({"findings": findings, "saw_all": not doubts})

    def found(_: object, __: object, finding: dict[str, Any]) -> None:
        if not finding["silence"]:
            findings.setdefault(finding["kind"], finding["kernel"])
            tell()

    def doubted(*said: object) -> None:
        doubts.append(said)
        tell()

    told = records.Records
    for method, instead in (
        (told.finding, found),
        (told.count_launch, tell),
        (told.unchecked, doubted),
        (told.problem, doubted),
    ):
        wrap(told, method.__name__, instead)
    os.environ[records.VARIABLE] = json.dumps({"folder": tempfile.mkdtemp(), **fields})
    start.start()
