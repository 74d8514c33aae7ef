"""The bubblewrap sandbox, in which the bot runs every build and every test.

A program sees the system's folders and the paths that its `Launch` names, and nothing else: an empty home, a
few harmless variables, its own processes, and no network. docs/security.md has the whole list.
"""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO

from oddlane.jobs.errors import UnableError
from oddlane.jobs.sandbox.mounts import HOME, View
from oddlane.jobs.sandbox.process import (
    Launch,
    Launcher,
    Limits,
    Process,
    ProcessResult,
    Stream,
    with_changes,
)
from oddlane.jobs.sandbox.proxy import Proxy

ISOLATION = (
    *("--unshare-all", "--unshare-user", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--hostname", "localhost"),
)
GPU_CHOICE = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK")
INHERITED = ("PATH", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "TZ", "CUDA_HOME", *GPU_CHOICE)
# The number of processes is polled. RLIMIT_NPROC, which counts threads, stops a fork bomb between polls.
THREADS_PER_PROCESS = 16
SIGNAL_BASE = 128


@dataclass(frozen=True)
class Policy:
    """What the worker's owner allows."""

    view: View = field(default_factory=View)
    limits: Limits = field(default_factory=Limits)
    """Ceilings: a launch may ask for less, never for more."""
    variables: Mapping[str, str] = field(default_factory=dict)
    build_hosts: tuple[str, ...] = ()
    gpu: bool = False
    """Whether a launch that asks for the GPU gets it."""


class Sandbox(Launcher):
    confined = True

    def __init__(self, policy: Policy | None = None) -> None:
        super().__init__()
        self.policy = policy or Policy()

    @property
    def variables(self) -> Mapping[str, str]:
        return {
            "PATH": os.defpath,
            **_inherited(),
            "HOME": str(HOME),
            "USER": "oddlane",
            **self.policy.variables,
        }

    def verify(self) -> None:
        """Raises UnableError, with bubblewrap's own words, unless a program can run in the sandbox."""
        with tempfile.TemporaryDirectory() as empty:
            ended = self.run(Launch(["true"], Path(empty)))
        if ended.status != 0:
            raise _cannot_start(ended.output)

    def start(
        self,
        launch: Launch,
        *,
        stdin: Stream = subprocess.PIPE,
        stdout: Stream = subprocess.PIPE,
        stderr: Stream = subprocess.PIPE,
        pass_fds: Sequence[int] = (),
    ) -> Process:
        limits = _tighter(launch.limits, self.policy.limits)
        launch = replace(launch, limits=limits, gpu=launch.gpu and self.policy.gpu)
        with ExitStack() as stack:
            report = stack.enter_context(tempfile.TemporaryFile())
            descriptors = [*pass_fds, report.fileno()]
            proxy = None
            # Even with no hosts allowed, so that the error can name those that the build asked for.
            if launch.network:
                proxy = stack.enter_context(Proxy(self.policy.build_hosts))
                descriptors.append(proxy.inner_end)
                reads = [*launch.reads, proxy.PYTHON]
                launch = replace(launch, argv=proxy.command(launch.argv), reads=reads)
            launch = replace(launch, argv=self._command(launch, report.fileno()))
            held = stack.pop_all()
        try:
            conclude = partial(_conclude, held, report, proxy)
            # bubblewrap itself gets no other variables, since the program can read its /proc/1/environ.
            return self._spawn(launch, _inherited(), (stdin, stdout, stderr), descriptors, conclude)
        except BaseException:
            held.close()
            raise

    def _command(self, launch: Launch, report: int) -> list[str | Path]:
        bubblewrap = shutil.which("bwrap")
        if bubblewrap is None:
            raise _cannot_start("bwrap is not on PATH. Install the bubblewrap package.")
        variables = with_changes(self.variables, launch.variables)
        processes = launch.limits.processes
        return [
            *(bubblewrap, *ISOLATION, "--json-status-fd", str(report)),
            *self.policy.view.mounts(launch),
            *("--chdir", launch.folder.absolute(), "--clearenv"),
            *(word for name, value in variables.items() for word in ("--setenv", name, value)),
            *("--", shutil.which("prlimit", path=os.defpath) or "prlimit", "--core=0"),
            *([f"--nproc={processes * THREADS_PER_PROCESS}"] if processes else []),
            *("--", *launch.argv),
        ]


def _inherited() -> dict[str, str]:
    return {name: os.environ[name] for name in INHERITED if name in os.environ}


def _tighter(asked: Limits, ceilings: Limits) -> Limits:
    pairs = zip(astuple(asked), astuple(ceilings), strict=True)
    return Limits(*(min((limit for limit in pair if limit is not None), default=None) for pair in pairs))


def _conclude(held: ExitStack, report: IO[bytes], proxy: Proxy | None, ended: ProcessResult) -> ProcessResult:
    """Raises if bubblewrap itself failed. Else converts its status 128+N to -N, as `Launcher` reports it."""
    with held:
        report.seek(0)
        program_ran = b'"exit-code"' in report.read()
    if ended.status >= 0 and not program_ran:
        raise _cannot_start("")
    if proxy:
        ended = replace(ended, refused_hosts=tuple(proxy.refused), unreachable_hosts=tuple(proxy.unreachable))
    if ended.status - SIGNAL_BASE in signal.valid_signals():
        return replace(ended, status=SIGNAL_BASE - ended.status)
    return ended


def _cannot_start(reason: str) -> UnableError:
    return UnableError(f"The sandbox can't start, so nothing was run. {reason}".strip())
