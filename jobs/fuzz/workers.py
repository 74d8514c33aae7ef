"""Warm processes of `repro.fuzz.worker`, in the environment under test."""

import dataclasses
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.environments.variables import Variables, compile_caches, variables_for
from oddlane.jobs.errors import UnableError
from oddlane.jobs.execution.workspace import DETERMINISTIC, Workspace
from oddlane.jobs.sandbox.process import Launch, Process
from oddlane.repro.fuzz.task import Task

Event = dict[str, Any]


class Workers:
    """Any thread may ask. A worker is started when no idle one has the target."""

    def __init__(self, environment: Environment, workspace: Workspace) -> None:
        self._environment = environment
        self._workspace = workspace
        self._idle: dict[str, list[tuple[Process, Path]]] = defaultdict(list)
        self._started: list[Process] = []

    def carry_out(self, target: str, task: Task) -> Iterator[Event]:
        """The task's events. Raises UnableError if the target can't run, or its worker dies."""
        try:
            process, log = self._idle[target].pop()
        except IndexError:
            process, log = self._start(target)
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(dataclasses.asdict(task)).encode() + b"\n")
            process.stdin.flush()
        for line in process.stdout:
            if not line.endswith(b"\n"):
                break
            event = json.loads(line)
            if event["event"] == "unable":
                raise UnableError(event["reason"])
            if event["event"] == "done":
                self._idle[target].append((process, log))
                return
            yield event
        status = process.wait().status
        last_words = log.read_text(errors="replace").strip().splitlines()[-1:]
        raise UnableError(" ".join([f"its worker ended with status {status}.", *last_words]))

    def close(self) -> None:
        for process in self._started:
            process.close()

    def _start(self, target: str) -> tuple[Process, Path]:
        environment, folder = self._environment, Path(tempfile.mkdtemp(dir=self._workspace.scratch))
        variables = worker_variables(environment, target, self._workspace.staged, folder)
        launch = Launch(
            [environment.python, "-m", f"{STAGED}.fuzz.worker", target, folder], folder, variables
        )
        with (folder / "log").open("wb") as log:
            process = self._workspace.launcher.start(launch, stderr=log)
        self._started.append(process)
        return process, folder / "log"


def worker_variables(environment: Environment, target: str, staged: Path, folder: Path) -> Variables:
    return {
        **DETERMINISTIC,
        **variables_for(environment, staged, confined=False),
        **compile_caches(folder),
        # So that all workers share Inductor's precompiled header, which takes long to make.
        "TMPDIR": os.environ.get("TMPDIR"),
        # Spares each new process a trial compilation for each instruction set.
        "TORCHINDUCTOR_VEC_ISA_OK": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "TRITON_INTERPRET": "1" if target == "interpreter" else None,
    }
