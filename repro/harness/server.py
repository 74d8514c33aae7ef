"""Answers each line of JSON on a socket with another, until the socket closes. Run with its descriptor."""

import faulthandler
import gc
import json
import os
import socket
import sys
from contextlib import suppress
from typing import Any

from ..targets.base import UnsupportedError
from . import supervisor
from .program import traceback_from_the_test
from .steps import Steps


def serve(line: socket.socket) -> None:
    steps = Steps()
    supervisors: list[int] = []
    while received := _receive(line):
        request, descriptors = received
        if request["step"] != "fork":
            _send(line, _attempt(steps, request))
        elif child := _fork(line, *descriptors):
            supervisors = [pid for pid in (*supervisors, child) if os.waitpid(pid, os.WNOHANG)[0] == 0]
            _send(line, {})
        else:
            line, supervisors = socket.socket(fileno=descriptors[0]), []
            line.set_inheritable(False)
    steps.finish()


def _attempt(steps: Steps, request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": getattr(steps, request["step"])(**request["arguments"])}
    except UnsupportedError as error:
        return {"unsupported": str(error)}
    except Exception as error:
        return {"traceback": traceback_from_the_test(error)}


def _fork(parent_line: socket.socket, line: int, status: int, output: int) -> int:
    """Starts a supervisor and a server under it. Returns 0 in that server, and the supervisor's pid here."""
    gc.freeze()  # Else the fork's first collection copies every page that torch's objects lie on.
    if child := os.fork():
        for descriptor in (line, status, output):
            os.close(descriptor)
        return child
    parent_line.close()
    supervisor.adopt_orphans()
    if server := os.fork():
        try:
            with suppress(PermissionError, ProcessLookupError):
                os.setpgid(server, server)
            for descriptor in (line, output):
                os.close(descriptor)
            os.write(status, b"%d" % supervisor.outlast(status, server))
        finally:
            os._exit(0)
    os.setpgid(0, 0)
    os.dup2(output, sys.stdout.fileno())
    os.dup2(output, sys.stderr.fileno())
    for descriptor in (status, output):
        os.close(descriptor)
    return 0


def _receive(line: socket.socket) -> tuple[dict[str, Any], list[int]] | None:
    message, descriptors = b"", []
    while not message.endswith(b"\n"):
        chunk, passed, _, _ = socket.recv_fds(line, 1 << 16, 3)
        if not chunk:
            return None
        message += chunk
        descriptors += passed
    return json.loads(message), descriptors


def _send(line: socket.socket, reply: dict[str, Any]) -> None:
    line.sendall(json.dumps(reply).encode() + b"\n")


if __name__ == "__main__":
    faulthandler.enable()
    del sys.path[0]  # `python -m` put the working folder there.
    os.set_inheritable(int(sys.argv[1]), False)
    serve(socket.socket(fileno=int(sys.argv[1])))
