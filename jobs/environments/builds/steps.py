"""Runs the steps of one build, and decides whether a failure is the commit's or the machine's."""

import os
import re
import shlex
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from oddlane.jobs.environments.builds.compilers import CompilerCache
from oddlane.jobs.environments.builds.downloads import failed_download
from oddlane.jobs.errors import FULL_DISK, UnableError
from oddlane.jobs.history.git import LOCATION_VARIABLES
from oddlane.jobs.sandbox.process import Launch, Launcher, Limits, ProcessResult

MACHINE_TROUBLE = (
    (FULL_DISK, "the disk is full. Make room, or run `oddlane cache prune`"),
    (
        re.compile(
            r"(Killed|Terminated) signal terminated program|unable to execute command: Killed"
            r"|terminated with signal 9|\] (Killed|Terminated|Error 137)$|^Killed$|<Signals\.SIGKILL"
            r"|virtual memory exhausted|Cannot allocate memory|out of memory allocating",
            re.MULTILINE,
        ),
        "a part of it was killed, or memory ran out. Fewer compile jobs at once may help",
    ),
)
COMPILER_ERROR = re.compile(r":\d+: (fatal )?error")
STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGXFSZ)
NEARLY_NO_BYTES = 8 * 2**20

PROGRESS = re.compile(rb"\[(\d+)/([1-9]\d*)\]|\[ *(\d+)%\]")
"""Ninja's `[12/340]`, and the `[ 45%]` of CMake's makefiles."""
PROGRESS_SECONDS = 1.0
PROGRESS_STEP = 5


class BrokenCommitError(Exception):
    """The build ran to its end, and failed. This is remembered."""


class UnfinishedBuildError(Exception):
    """The build ran out of time, or a download failed. A search skips the commit; nothing is remembered."""


@dataclass(frozen=True)
class BuildSteps:
    launcher: Launcher
    label: str
    log: Path
    limit_seconds: float
    doing: Callable[[str], None]

    python: Path
    checkout: Path
    prefix: Path
    scratch: Path
    home: Path
    revision: str
    compilers: CompilerCache
    borrowed: Sequence[Path]
    """The folders where the checkout's git objects are."""

    started: float = field(default_factory=time.monotonic)

    def run(
        self,
        argv: Sequence[str | Path],
        *,
        folder: str = ".",
        programs: Sequence[Path] = (),
        reads: Sequence[Path] = (),
        variables: Mapping[str, str | None] = {},
    ) -> None:
        """Runs one step in a folder of the checkout. The error that it raises says what is to be cached."""
        path = [*programs, *self.compilers.programs, os.environ.get("PATH", os.defpath)]
        launch = Launch(
            argv,
            self.checkout / folder,
            variables={
                "ODDLANE_PREFIX": str(self.prefix),
                "ODDLANE_REVISION": self.revision,
                "PATH": os.pathsep.join(map(str, path)),
                **dict.fromkeys(LOCATION_VARIABLES),
                **self.compilers.variables,
                **variables,
            },
            reads=(self.python, *self.borrowed, *self.compilers.reads, *reads),
            writes=(self.checkout, self.prefix, self.scratch, *self.compilers.writes),
            home=self.home,
            network=True,
            limits=Limits(seconds=self.limit_seconds - (time.monotonic() - self.started)),
        )
        command = shlex.join(map(str, argv))
        with self.log.open("a") as log:
            print("$", command, file=log)
        with self._showing_progress():
            ended = self.launcher.run(launch, self.log)
        if ended.status == 0 and not ended.exceeded:
            return
        if ended.timed_out:
            raise UnfinishedBuildError("it was stopped at the time limit (`build_minutes`)")
        trouble = self._machine_trouble(ended)
        if not trouble and (download := failed_download(ended, command, self.log, self.launcher.confined)):
            if COMPILER_ERROR.search(ended.output):  # The download may have had nothing to do with it.
                raise UnfinishedBuildError(
                    f"{download.message}. A compiler failed too{_main_error(ended.output)}"
                )
            if not download.outage:
                raise UnfinishedBuildError(download.message)
            trouble = download.message
        if trouble:
            raise UnableError(f"The build of {self.label} did not finish: {trouble}. Its log is {self.log}")
        raise BrokenCommitError(f"it ended with status {ended.status}{_main_error(ended.output)}")

    def _machine_trouble(self, ended: ProcessResult) -> str | None:
        if ended.exceeded:
            return f"it exceeded its limit on {ended.exceeded}"
        for stop in STOP_SIGNALS:
            # A shell reports a killed child as 128 and the signal.
            if ended.status in (-stop, 128 + stop):
                return f"it was killed by {stop.name}"
        if shutil.disk_usage(self.log.parent).free < NEARLY_NO_BYTES:
            return MACHINE_TROUBLE[0][1]
        return next((words for pattern, words in MACHINE_TROUBLE if pattern.search(ended.output)), None)

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            shown = None
            while not done.wait(PROGRESS_SECONDS):
                percent = _percent_done(self.log)
                if percent is not None and percent // PROGRESS_STEP != shown:
                    shown = percent // PROGRESS_STEP
                    self.doing(f"Building {self.label}: {percent}%")

        watcher = threading.Thread(target=watch, name="oddlane-build-progress", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def _percent_done(log: Path) -> int | None:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 16384))
        found = PROGRESS.findall(file.read())
    if not found:
        return None
    done, total, percent = found[-1]
    return int(percent) if percent else 100 * int(done) // int(total)


def _main_error(output: str) -> str:
    """Picks the compiler's first error, which says more than make's `Error 1`, or else the last line."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    from_compiler = [line for line in lines if COMPILER_ERROR.search(line)]
    return "".join(f" ({line[:300]})" for line in from_compiler[:1] or lines[-1:])
