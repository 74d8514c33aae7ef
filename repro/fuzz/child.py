"""Calls a fuzzer's methods in a forked process, which stays warm until it crashes, hangs or grows old."""

import gc
import os
import pickle
import shutil
import signal
import traceback
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from .fuzzer import Fuzzer, SpoiledBatchError

GROWTH_LIMIT_BYTES = 400 * 2**20
"""Compilers keep what they have compiled. A child that has grown this much since it warmed up is replaced."""
CALLS_TO_WARM_UP = 30


class DiedError(Exception):
    def __init__(self, how: str, output: str) -> None:
        super().__init__(how)
        self.how = how
        """A signal's name, or `hang`."""
        self.output = output


class RaisedError(Exception):
    """The method raised. The message is its traceback."""


class Child:
    def __init__(self, fuzzer: Fuzzer[Any], folder: Path) -> None:
        self._fuzzer = fuzzer
        self._folder = folder
        self.errors: list[str] = []
        """The tracebacks of our own mistakes. Each costs one program, and is passed on to the user."""
        self._pid = 0
        self._calls = 0
        self._warm_size = 0

    def call(self, seconds: float, function: Any, *arguments: Any) -> Any:
        """`function` is the name of a method of the fuzzer, or a module's function."""
        if not self._pid:
            self._start()
        self._pipe.send_bytes(pickle.dumps((function, arguments)))
        if not self._await_reply(seconds):
            self.stop()
            raise DiedError("hang", "")
        try:
            result, raised, spent = pickle.loads(self._pipe.recv_bytes())
        except (EOFError, ConnectionError):
            output = (self._folder / "output").read_text(errors="replace")
            status = self.stop()
            how = signal.Signals(os.WTERMSIG(status)).name if os.WIFSIGNALED(status) else "exit"
            raise DiedError(how, output) from None
        self._calls += 1
        if self._calls == CALLS_TO_WARM_UP:
            self._warm_size = self._resident_bytes()
        if spent:
            self.stop()
        if raised:
            self.errors += [raised] * (SpoiledBatchError.__name__ not in raised)
            raise RaisedError(raised)
        return result

    def retire_if_grown(self) -> None:
        if self._pid and self._warm_size and self._resident_bytes() > self._warm_size + GROWTH_LIMIT_BYTES:
            self.stop()

    def stop(self) -> int:
        os.killpg(self._pid, signal.SIGKILL)
        _, status = os.waitpid(self._pid, 0)
        self._pipe.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._pid = self._calls = self._warm_size = 0
        return status

    def _await_reply(self, seconds: float) -> bool:
        """A busy machine is no hang, so time spent waiting for a core is not counted, up to a point."""
        waited_before = self._seconds_waiting_for_a_core()
        for elapsed in range(1, int(20 * seconds)):
            if self._pipe.poll(1):
                return True
            if self._has_subprocess():
                elapsed //= 10
            if elapsed - (self._seconds_waiting_for_a_core() - waited_before) > seconds:
                break
        return False

    def _seconds_waiting_for_a_core(self) -> float:
        statistics = Path(f"/proc/{self._pid}/schedstat")
        return int(statistics.read_text().split()[1]) / 1e9 if statistics.exists() else 0

    def _has_subprocess(self) -> bool:
        children = Path(f"/proc/{self._pid}/task/{self._pid}/children")
        return children.exists() and bool(children.read_text())

    def _resident_bytes(self) -> int:
        return int(Path(f"/proc/{self._pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def _start(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._pipe, theirs = Pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                self._pipe.close()
                self._serve(theirs)
            finally:
                os._exit(1)
        os.setpgid(self._pid, self._pid)
        theirs.close()

    def _serve(self, pipe: Connection) -> NoReturn:
        output = os.open(self._folder / "output", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.environ["TRITON_CACHE_DIR"] = str(self._folder / "triton")
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(self._folder / "inductor")
        # A compiler makes many objects and few cycles, and a sweep of the parent's would copy its pages.
        gc.freeze()
        gc.set_threshold(100_000)
        while True:
            function, arguments = pickle.loads(pipe.recv_bytes())
            os.ftruncate(output, 0)
            result, raised = None, ""
            try:
                result = (getattr(self._fuzzer, function) if isinstance(function, str) else function)(
                    *arguments
                )
            except Exception:
                raised = traceback.format_exc()
            pipe.send_bytes(pickle.dumps((result, raised, self._fuzzer.spent)))


def output_so_far() -> str:
    """In a child: what this call has printed, native code included."""
    return Path("/proc/self/fd/2").read_text(errors="replace")
