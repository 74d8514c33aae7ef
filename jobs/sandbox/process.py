"""Starts a program within limits, and leaves nothing of it behind.

Every build and every test goes through a `Launcher`. This one is unconfined, for the command line; the
sandbox is another with the same methods. The whole tree of processes ends when the program does, at a limit,
on `cancel`, and when oddlane dies in any way.
"""

import marshal
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Literal, Self

import psutil

from oddlane import repro
from oddlane.jobs.errors import UnableError
from oddlane.jobs.sandbox.disk import DiskLimit
from oddlane.jobs.sandbox.private_view import PrivateView

SUPERVISOR = Path(repro.__file__).parent / "harness" / "supervisor.py"
KEPT_OUTPUT_BYTES = 64 * 1024
WATCH_SECONDS = 0.1

Limit = Literal["time", "memory", "processes", "output", "disk"]
Stream = int | IO[bytes] | None


class CancelledError(BaseException):
    """The launcher was cancelled. As with Ctrl-C, `except Exception` does not catch it."""


@dataclass(frozen=True)
class Limits:
    """For the program and all that it starts, together. None is no limit, or the sandbox's own."""

    seconds: float | None = None
    memory_bytes: int | None = None
    """Resident memory. The address space is never limited: CUDA reserves terabytes."""
    processes: int | None = None
    output_bytes: int | None = None
    disk_bytes: int | None = None
    """In the folders that it may write to."""


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str | Path]
    folder: Path
    """Where it starts. The sandbox shows it read-only, unless it is under `writes`."""
    variables: Mapping[str, str | None] = field(default_factory=dict)
    """Changes to the launcher's environment variables. None removes one."""
    reads: Sequence[Path] = ()
    """What it needs beside the system's folders. Name a Python's executable to get its whole environment."""
    writes: Sequence[Path] = ()
    home: Path | None = None
    """What the sandbox shows as its home folder, writable. With none, that is empty and in memory."""
    gpu: bool = False
    network: bool = False
    """For builds. In the sandbox this reaches only the hosts that the settings list: none by default."""
    limits: Limits = field(default_factory=Limits)
    view: PrivateView | None = None


@dataclass(frozen=True)
class ProcessResult:
    status: int
    """The exit status, or minus the signal that killed it. 127 if the program was not found."""
    seconds: float
    exceeded: Limit | None = None
    """The limit at which it was killed."""
    output: str = ""
    """From `run`: the end of what it wrote to both streams."""
    refused_hosts: tuple[str, ...] = ()
    """The hosts that it asked the sandbox's proxy for, and that the settings don't list."""
    unreachable_hosts: tuple[str, ...] = ()
    """The allowed hosts that the proxy could not connect to."""

    @property
    def timed_out(self) -> bool:
        return self.exceeded == "time"


class Process:
    """A launched program. Leaving its `with` block kills what still runs. Any thread may stop it or wait."""

    def __init__(
        self,
        supervisor: "subprocess.Popen[bytes]",
        channel: socket.socket,
        launch: Launch,
        cancelled: threading.Event,
        conclude: Callable[[ProcessResult], ProcessResult] | None,
    ) -> None:
        self.stdin, self.stdout, self.stderr = supervisor.stdin, supervisor.stdout, supervisor.stderr
        self.limits = limits = launch.limits
        self._disk = None if limits.disk_bytes is None else DiskLimit(launch.writes, limits.disk_bytes)
        self._supervisor = supervisor
        self._channel = channel
        self._cancelled = cancelled
        self._conclude = conclude
        self._started = time.monotonic()
        self._exceeded: Limit | None = None
        self._ended: ProcessResult | UnableError = UnableError(
            "The supervisor of a program was killed from outside."
        )
        self._over = threading.Event()
        threading.Thread(target=self._watch, name="oddlane-process", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def running(self) -> bool:
        return not self._over.is_set()

    def wait(self) -> ProcessResult:
        """Returns once the whole tree is gone. Raises CancelledError if the launcher was cancelled."""
        self._over.wait()
        if self._cancelled.is_set():
            raise CancelledError
        if isinstance(self._ended, UnableError):
            raise self._ended
        return self._ended

    def kill(self, exceeded: Limit | None = None) -> None:
        self._exceeded = self._exceeded or exceeded
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """Kills it, waits, and closes the pipes."""
        self.kill()
        self._over.wait()
        for pipe in (self.stdin, self.stdout, self.stderr):
            if pipe:
                with suppress(BrokenPipeError):
                    pipe.close()

    def _watch(self) -> None:
        try:
            if status := self._await_status():
                ended = ProcessResult(int(status), time.monotonic() - self._started, self._exceeded)
                self._ended = self._conclude(ended) if self._conclude else ended
        except UnableError as error:
            self._ended = error
        finally:
            self._channel.close()
            self._supervisor.wait()
            self._over.set()

    def _await_status(self) -> bytes:
        self._channel.settimeout(WATCH_SECONDS)
        while True:
            try:
                return self._channel.recv(16)
            except ConnectionError:
                return b""
            except TimeoutError:
                if (limit := self._exceeded_limit()) or self._cancelled.is_set():
                    self.kill(limit)

    def _exceeded_limit(self) -> Limit | None:
        limits = self.limits
        if limits.seconds is not None and time.monotonic() - self._started > limits.seconds:
            return "time"
        if limits.processes is None and limits.memory_bytes is None and self._disk is None:
            return None
        tree = psutil.Process(self._supervisor.pid).children(recursive=True)
        if limits.processes is not None and len(tree) > limits.processes:
            return "processes"
        if limits.memory_bytes is not None and _uses_more_than(tree, limits.memory_bytes):
            return "memory"
        if self._disk and self._disk.is_exceeded_by(tree):
            return "disk"
        return None


def _uses_more_than(tree: list[psutil.Process], limit: int) -> bool:
    """Whether the tree's memory is over the limit. RSS counts shared pages twice, so slower PSS confirms."""
    return _memory(tree, exact=False) > limit and _memory(tree, exact=True) > limit


def _memory(tree: list[psutil.Process], exact: bool) -> int:
    total = 0
    for process in tree:
        with suppress(psutil.NoSuchProcess):
            try:
                total += process.memory_full_info().pss if exact else process.memory_info().rss
            except psutil.AccessDenied:
                total += process.memory_info().rss
    return total


class Launcher:
    """Runs programs as the user would. In a `with` block, Ctrl-C also ends what other threads started."""

    confined = False

    def __init__(self) -> None:
        self.cancelled = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def cancel(self) -> None:
        """Kills all that this launcher started. From now on `run`, `start` and `wait` raise."""
        self.cancelled.set()

    @contextmanager
    def cancelling_after(self, seconds: float | None) -> Iterator[None]:
        timer = threading.Timer(
            threading.TIMEOUT_MAX if seconds is None else min(seconds, threading.TIMEOUT_MAX), self.cancel
        )
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError

    @property
    def variables(self) -> Mapping[str, str]:
        """The environment variables that its programs get, before a launch's own changes."""
        return os.environ

    def unconfined(self) -> "Launcher":
        """Gives a plain launcher for oddlane's own tools, which is cancelled together with this one."""
        plain = Launcher()
        plain.cancelled = self.cancelled
        return plain

    def run(self, launch: Launch, log: Path | None = None) -> ProcessResult:
        """Runs it to the end, with no input. All its output is appended to `log` as it comes."""
        with ExitStack() as stack:
            file = stack.enter_context(log.open("ab", buffering=0)) if log else None
            process = stack.enter_context(
                self.start(launch, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)
            )
            output, too_much = _drain(process, file)
            try:
                ended = process.wait()
            except UnableError as error:
                raise UnableError(f"{error} {output[-1000:].decode(errors='replace')}".strip()) from error
        exceeded = "output" if too_much else ended.exceeded
        return replace(ended, exceeded=exceeded, output=output.decode(errors="replace"))

    def start(
        self,
        launch: Launch,
        *,
        stdin: Stream = subprocess.PIPE,
        stdout: Stream = subprocess.PIPE,
        stderr: Stream = subprocess.PIPE,
        pass_fds: Sequence[int] = (),
    ) -> Process:
        """Starts it, with streams as for Popen: binary, and buffered. The caller bounds what it reads."""
        # Only a shell corrects PWD. `make` would take ours, and work in the user's folder.
        variables = with_changes(self.variables, {"PWD": str(launch.folder.absolute()), **launch.variables})
        return self._spawn(launch, variables, (stdin, stdout, stderr), pass_fds)

    def _spawn(
        self,
        launch: Launch,
        variables: dict[str, str],
        streams: tuple[Stream, Stream, Stream],
        pass_fds: Sequence[int],
        conclude: Callable[[ProcessResult], ProcessResult] | None = None,
    ) -> Process:
        self.raise_if_cancelled()
        stdin, stdout, stderr = streams
        mounts = launch.view.mounts() if launch.view else []
        request = marshal.dumps(([str(word) for word in launch.argv], variables, list(pass_fds), mounts))
        ours, theirs = socket.socketpair()
        with theirs:
            supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", SUPERVISOR, str(theirs.fileno())],
                cwd=launch.folder,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=(theirs.fileno(), *pass_fds),
                # A signal to oddlane's process group must not kill it, since it then has to end the program.
                start_new_session=True,
            )
        ours.sendall(request)
        return Process(supervisor, ours, launch, self.cancelled, conclude)


def with_changes(variables: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**variables, **changes}.items() if value is not None}


def _drain(process: Process, log: IO[bytes] | None) -> tuple[bytes, bool]:
    """Reads the output up to the limit. Returns its end, and whether the limit was exceeded."""
    assert process.stdout
    limit = process.limits.output_bytes
    kept, total = b"", 0
    while chunk := os.read(process.stdout.fileno(), KEPT_OUTPUT_BYTES):
        kept = (kept + chunk)[-KEPT_OUTPUT_BYTES:]
        total += len(chunk)
        if log:
            log.write(chunk)
        if limit is not None and total > limit:
            process.kill("output")
            return kept, True
    return kept, False
