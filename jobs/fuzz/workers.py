"""Warm processes of `repro.fuzz.worker`, in the environment under test."""

import dataclasses
import json
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Annotated

from pydantic import Field, TypeAdapter, ValidationError

from oddlane.jobs.check.kinds import kinds_looked_for
from oddlane.jobs.check.program import DEFAULT_MEMORY_LIMIT, check_variables
from oddlane.jobs.check.target import choose_target
from oddlane.jobs.environments.environment import Environment
from oddlane.jobs.environments.staging import STAGED
from oddlane.jobs.environments.variables import Variables, compile_caches
from oddlane.jobs.errors import UnableError
from oddlane.jobs.execution.workspace import DETERMINISTIC, Access, Workspace
from oddlane.jobs.sandbox.process import CancelledError, Process
from oddlane.repro.fuzz.events import Done, Event, Unable
from oddlane.repro.fuzz.task import Task
from oddlane.repro.instrumentation.records import Records

EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])
LONGEST_EVENT_BYTES = 2**18
LAST_WORDS_BYTES = 1000


class Workers:
    """Any thread may ask. A worker is started when no idle one has the target."""

    def __init__(self, environment: Environment, workspace: Workspace) -> None:
        self._environment = environment
        self._workspace = workspace
        self._idle: dict[str, list[tuple[Process, IO[bytes]]]] = defaultdict(list)
        self._started: list[Process] = []
        self._stack = ExitStack()
        self._starting = threading.Lock()
        self._stopped = False

    def carry_out(self, target: str, task: Task) -> Iterator[Event]:
        """The task's events. Raises UnableError if the target can't run, or a new worker dies."""
        try:
            (process, log), has_worked = self._idle[target].pop(), True
        except IndexError:
            (process, log), has_worked = self._start(target), False
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(dataclasses.asdict(task)).encode() + b"\n")
            process.stdin.flush()
        # A pull request's code runs in the worker, so what it says is bounded and checked.
        with suppress(ValidationError):
            while event := EVENT.validate_json(process.stdout.readline(LONGEST_EVENT_BYTES)):
                if isinstance(event, Unable):
                    raise UnableError(event.reason)
                if isinstance(event, Done):
                    self._idle[target].append((process, log))
                    return
                yield event
        process.kill()
        ended = process.wait()
        if self._stopped:
            raise CancelledError
        if has_worked:  # As at the sandbox's time limit. It costs the rest of this task.
            return
        log.seek(max(log.seek(0, os.SEEK_END) - LAST_WORDS_BYTES, 0))
        last_words = log.read(LAST_WORDS_BYTES).decode(errors="replace").strip().splitlines()[-1:]
        how = f"passed its limit of {ended.exceeded}" if ended.exceeded else "died"
        raise UnableError(" ".join([f"its worker {how}.", *last_words]))

    def stop(self) -> None:
        """Kills the workers. From now on `carry_out` raises CancelledError."""
        with self._starting:
            self._stopped = True
        for process in self._started:
            process.kill()

    def close(self) -> None:
        self._stack.close()

    def _start(self, target: str) -> tuple[Process, IO[bytes]]:
        environment, workspace = self._environment, self._workspace
        with self._starting:
            if self._stopped:
                raise CancelledError
            folder = self._stack.enter_context(workspace.folder())
            log = self._stack.enter_context(tempfile.TemporaryFile(dir=workspace.scratch))  # noqa: SIM115
            argv: list[str | Path] = [environment.python, "-m", f"{STAGED}.fuzz.worker", target, folder]
            variables = worker_variables(workspace, environment, target, folder)
            launch = workspace.launch(argv, folder, environment, Access(writes=(folder,)), variables)
            # The workspace's time limit is for one run of a test. A worker lasts as long as its campaign.
            launch = dataclasses.replace(launch, limits=dataclasses.replace(launch.limits, seconds=None))
            process = self._stack.enter_context(workspace.launcher.start(launch, stderr=log))
            self._started.append(process)
        return process, log


def worker_variables(workspace: Workspace, environment: Environment, target: str, folder: Path) -> Variables:
    variables: Variables = {
        **DETERMINISTIC,
        **workspace.variables(environment),
        **compile_caches(folder),
        # So that all workers share Inductor's precompiled header, which takes long to make.
        **({} if workspace.launcher.confined else {"TMPDIR": os.environ.get("TMPDIR")}),
        # Spares each new process a trial compilation for each instruction set.
        "TORCHINDUCTOR_VEC_ISA_OK": "1",
        # Inductor's index arithmetic in one batch overflows the default of 1,000 entries.
        "SYMPY_CACHE_SIZE": "20000",
        "TRITON_INTERPRET": "1" if target == "interpreter" else None,
    }
    if target == "check":
        interpreted = choose_target(None, environment.packages) == "interpreter"
        records = Records(str(folder), DEFAULT_MEMORY_LIMIT, interpreted, kinds_looked_for((), large=False))
        variables |= check_variables(environment, workspace.staged, records, not workspace.launcher.confined)
    return variables
