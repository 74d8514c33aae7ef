"""From a failing program to a finding: match it to a known cause, or shrink, name and confirm it."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .child import DiedError, RaisedError
from .events import Failed
from .fuzzer import Failure, Outcome
from .judge import COMPILE_SECONDS, REFERENCE_SECONDS, Judge
from .task import Cause

MOST_SHRINKS = 60
SCRIPT_SECONDS = 5 * COMPILE_SECONDS
LONGEST_NAME = 70


class Triage:
    def __init__(self, target: str, judge: Judge, folder: Path) -> None:
        self._target = target
        self._judge = judge
        self._fuzzer = judge.fuzzer
        self._folder = folder

    def follow_up(self, program: Any, failure: Failure, known: Sequence[Cause]) -> Failed:
        """Gives the known cause that explains it, or a new one with its script."""
        program = self._fuzzer.narrowed(program, failure)
        while cause := self._match(program, failure, known):
            # A second fault may hide behind the known one.
            rest = self._judge.vet(self._fuzzer.without(program, cause.features))
            outcome = rest and self._judge.outcomes([rest])[0]
            if not isinstance(outcome, Failure):
                return Failed(cause, failure.summary)
            program, failure = rest, outcome
        if failure.kind == "wrong" and not _alike(self._judge.outcomes([program])[0], failure):
            # Another program of its batch did it harm, as with a stray write.
            return Failed(self._cause(program, failure), failure.summary, confirmed=False)
        program, failure = self._shrink(program, failure, known)
        if cause := self._match(program, failure, known):
            return Failed(cause, failure.summary)
        script = self._fuzzer.script(program, failure)
        return Failed(self._cause(program, failure), failure.summary, script, self._confirms(script, failure))

    def _match(self, program: Any, failure: Failure, known: Sequence[Cause]) -> Cause | None:
        features = frozenset(self._fuzzer.features(program))
        return next((cause for cause in known if cause.explains(failure.signature, features)), None)

    def _shrink(self, program: Any, failure: Failure, known: Sequence[Cause]) -> tuple[Any, Failure]:
        if failure.kind == "hang":  # Each try would cost the whole time limit.
            return program, failure
        tried = {repr(program)}  # By their text, since a NaN equals nothing.
        for shrinker, width in self._fuzzer.shrinkers(failure):
            for _ in range(MOST_SHRINKS):
                try:
                    simpler = self._judge.child.call(REFERENCE_SECONDS, shrinker, program)
                except (DiedError, RaisedError):
                    break
                # A program that can't be compiled takes its whole batch with it.
                found = self._first_alike(simpler, failure, width if failure.kind == "wrong" else 1, tried)
                if not found:
                    break
                program, failure = found
                if self._match(program, failure, known):
                    return program, failure
        return program, failure

    def _first_alike(
        self, candidates: list[Any], failure: Failure, width: int, tried: set[str]
    ) -> tuple[Any, Failure] | None:
        while candidates:
            batch: list[Any] = []
            while candidates and len(batch) < width:
                if repr(candidate := candidates.pop(0)) not in tried:
                    tried.add(repr(candidate))
                    batch += filter(None, [self._judge.vet(candidate)])
            for candidate, outcome in zip(batch, self._judge.outcomes(batch), strict=True):
                if alike := _alike(outcome, failure):
                    return candidate, alike
        return None

    def _cause(self, program: Any, failure: Failure) -> Cause:
        features = () if failure.names_cause else tuple(self._fuzzer.features(program))
        words = [*features, *([] if failure.signature == "wrong" and features else [failure.signature])]
        name = re.sub(r"[^a-z0-9]+", "-", " ".join(words).lower())[:LONGEST_NAME].strip("-")
        return Cause(f"{self._target}/{name}", failure.signature, features)

    def _confirms(self, script: str, failure: Failure) -> bool:
        """Whether the script fails in the same way in a new Python, with empty compile caches."""
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as folder:
            Path(folder, "finding.py").write_text(script, encoding="utf-8")
            caches = {"TRITON_CACHE_DIR": f"{folder}/triton", "TORCHINDUCTOR_CACHE_DIR": f"{folder}/inductor"}
            try:
                ended = subprocess.run(
                    [sys.executable, "finding.py"],
                    cwd=folder,
                    env=os.environ | caches,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    text=True,
                    errors="replace",
                    timeout=SCRIPT_SECONDS,
                )
            except subprocess.TimeoutExpired:
                return failure.kind == "hang"
        return self._fuzzer.shows(failure, ended)


def _alike(outcome: Outcome, failure: Failure) -> Failure | None:
    return outcome if isinstance(outcome, Failure) and outcome.signature == failure.signature else None
