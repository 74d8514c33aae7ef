"""Our end of one process in the harness's tree of forks. `repro.harness` draws the tree."""

import json
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from pydantic import ValidationError

from oddlane.jobs.data import Data
from oddlane.jobs.sandbox.private_view import PrivateView
from oddlane.jobs.sandbox.process import (
    KEPT_OUTPUT_BYTES,
    WATCH_SECONDS,
    CancelledError,
    Launch,
    Launcher,
    Limit,
    Limits,
    Process,
    ProcessResult,
)

LONGEST_REPLY_BYTES = 32 << 20
EXIT_SECONDS = 10
SETUP_SECONDS = 600
"""The least time for the harness's own steps: a tight limit on the test must not fail the import of torch."""


class Reply(Data):
    value: Any = None
    unsupported: str | None = None
    traceback: str | None = None


class StepError(Exception):
    """A step of the harness failed: it refused, it raised, or its process ended."""

    def __init__(self, cause: Reply | ProcessResult) -> None:
        self.cause = cause


class Fork:
    def __init__(
        self,
        line: socket.socket,
        status: socket.socket | None,
        output: int,
        root: Process,
        launcher: Launcher,
        limits: Limits,
    ) -> None:
        self._line = line
        self._status = status
        """A socket to its supervisor, which kills it on close and reports its status. None for `root`."""
        self._output = output
        self._root = root
        self._launcher = launcher
        self._limits = limits
        self._test_seconds = limits.seconds or SETUP_SECONDS
        self._setup_seconds = max(self._test_seconds, SETUP_SECONDS)
        self._turn = threading.RLock()
        self._printed = b""
        self._printed_bytes = 0
        self._started = time.monotonic()
        self._ended: ProcessResult | None = None
        self._closed = False

    @classmethod
    def launch(cls, launcher: Launcher, launch: Launch, limits: Limits) -> Self:
        """Starts the first process of a tree. Its last argument is the descriptor that it serves."""
        ours, theirs = socket.socketpair()
        with theirs:
            root = launcher.start(
                replace(launch, argv=[*launch.argv, str(theirs.fileno())]),
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
            )
        assert root.stdout
        return cls(ours, None, os.dup(root.stdout.fileno()), root, launcher, limits)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        """Whether it still runs. It sends nothing between steps, so a readable socket has been closed."""
        with self._turn:
            return not (self._closed or self._ended or _readable([self._line.fileno()], 0))

    def fork(self, view: PrivateView | None = None) -> "Fork":
        (line, their_line), (status, their_status) = socket.socketpair(), socket.socketpair()
        output, their_output = os.pipe()
        child = Fork(line, status, output, self._root, self._launcher, self._limits)
        try:
            with their_line, their_status, os.fdopen(their_output, "wb"):
                passed = [their_line.fileno(), their_status.fileno(), their_output]
                self._exchange({"step": "fork"}, self._setup_seconds, passed)
            if view:
                child.ask("enter_view", mounts=view.mounts())
        except BaseException:
            child.close()
            raise
        return child

    def ask(self, step: str, /, *, is_test: bool = False, **arguments: object) -> Any:
        """Calls a method of `repro.harness.steps.Steps`. Past the time limit, the process is killed."""
        seconds = self._test_seconds if is_test else self._setup_seconds
        reply = self._exchange({"step": step, "arguments": arguments}, seconds)
        if reply.unsupported is not None or reply.traceback is not None:
            raise StepError(reply)
        return reply.value

    def become(self, step: str, /, **arguments: object) -> ProcessResult:
        """Calls a step that ends the process instead of replying."""
        self._send({"step": step, "arguments": arguments})
        return self._await_end(self._test_seconds)

    def finish(self) -> ProcessResult:
        """Lets it end by itself."""
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        return self._await_end(self._test_seconds)

    def take_output(self) -> str:
        """The end of what it has printed since the last call."""
        while _readable([self._output], 0) and self._read_output():
            if self._printed_bytes > LONGEST_REPLY_BYTES:
                break
        printed, self._printed, self._printed_bytes = self._printed, b"", 0
        return printed.decode(errors="replace")

    def close(self) -> None:
        """Kills it and all that it started, and waits until they are gone."""
        if self._closed:
            return
        self._closed = True
        if self._status:
            self._kill()
            _readable([self._status.fileno()], EXIT_SECONDS)
            self._status.close()
        else:
            self._root.close()
        self._line.close()
        os.close(self._output)

    def _exchange(self, request: dict[str, object], seconds: float, passed: Sequence[int] = ()) -> Reply:
        with self._turn:
            self._send(request, passed)
            deadline, message = time.monotonic() + seconds, bytearray()
            while not message.endswith(b"\n"):
                if exceeded := self._await(self._line_or_end(), deadline):
                    raise StepError(self._end(exceeded))
                chunk = _receive(self._line, KEPT_OUTPUT_BYTES)
                if not chunk:
                    raise StepError(self._await_end(EXIT_SECONDS))
                message += chunk
                if len(message) > LONGEST_REPLY_BYTES:
                    raise StepError(self._end("output"))
            try:
                return Reply.model_validate(json.loads(message.decode(errors="replace")))
            except (ValidationError, ValueError):
                self._kill()
                raise StepError(self._end(None)) from None

    def _send(self, request: dict[str, object], passed: Sequence[int] = ()) -> None:
        if self._ended:
            raise StepError(self._ended)
        message = json.dumps(request, default=str).encode() + b"\n"
        # If it has died, waiting for its reply finds out how.
        with suppress(OSError):
            sent = socket.send_fds(self._line, [message], passed) if passed else 0
            self._line.sendall(message[sent:])

    def _line_or_end(self) -> list[int]:
        return [self._line.fileno(), *([self._status.fileno()] if self._status else [])]

    def _await(self, wanted: list[int], deadline: float) -> Limit | None:
        """Waits for something to read, collecting output meanwhile. Gives the limit, if one comes first."""
        output = [self._output]
        while True:
            ready = _readable([*wanted, *output], WATCH_SECONDS)
            if self._launcher.cancelled.is_set():
                raise CancelledError
            if self._output in ready and not self._read_output():
                output = []
            if self._limits.output_bytes is not None and self._printed_bytes > self._limits.output_bytes:
                return "output"
            if ready - {self._output}:
                return None
            if time.monotonic() > deadline:
                return "time"

    def _read_output(self) -> bool:
        chunk = os.read(self._output, KEPT_OUTPUT_BYTES)
        self._printed = (self._printed + chunk)[-KEPT_OUTPUT_BYTES:]
        self._printed_bytes += len(chunk)
        return bool(chunk)

    def _await_end(self, seconds: float) -> ProcessResult:
        if self._ended:
            return self._ended
        ending = self._status or self._line
        return self._end(self._await([ending.fileno()], time.monotonic() + seconds))

    def _end(self, exceeded: Limit | None) -> ProcessResult:
        if exceeded:
            self._kill()
        status = self._exit_status()
        if status is None:
            # Its supervisor went too: the whole tree was killed, at the root's limits or from outside.
            status = -signal.SIGKILL
            time.sleep(WATCH_SECONDS)
            exceeded = None if self._root.running else self._root.wait().exceeded
            if exceeded == "time":  # The root's time limit does not mean that this fork hung.
                exceeded = None
        self._ended = ProcessResult(status, time.monotonic() - self._started, exceeded, self.take_output())
        return self._ended

    def _exit_status(self) -> int | None:
        if not self._status:
            return self._root.wait().status
        _readable([self._status.fileno()], EXIT_SECONDS)
        with suppress(ValueError):
            return int(_receive(self._status, 16))
        return None

    def _kill(self) -> None:
        if not self._status:
            self._root.kill()
            return
        with suppress(OSError):
            self._status.shutdown(socket.SHUT_WR)


def _readable(descriptors: list[int], seconds: float) -> set[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return {descriptor for descriptor, _ in poll.poll(seconds * 1000)}


def _receive(line: socket.socket, size: int) -> bytes:
    try:
        return line.recv(size, socket.MSG_DONTWAIT)
    except (BlockingIOError, ConnectionError):
        return b""
