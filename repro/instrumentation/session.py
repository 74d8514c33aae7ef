"""`oddlane check` inside one process of the user's program: judges each launch, and notes the result."""

import platform
from collections import defaultdict

import torch
import triton

from .control import fault_in_probes
from .findings import arguments, findings
from .judge import judge, reason_for
from .launch import Launch
from .provenance import outdated_copy_of
from .records import Records, current_tests
from .sites import Site, frames, module_of

TIMING_LOOPS = ("_bench", "bench", "do_bench", "do_bench_cudagraph")


class Session:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._controlled: set[type[Launch]] = set()
        self._tests: list[str] = []
        self._told: dict[tuple[str, str], set[Site]] = defaultdict(set)
        """By kernel and kind, during the current test."""
        self._timed: object = None
        """The launch that a timing loop is repeating, if it was judged safe to run."""

    def check(self, launch: Launch) -> None:
        timed = (launch.compilation, launch.grid, arguments(launch)) if _in_timing_loop() else None
        if timed and launch.compilation and timed == self._timed:
            launch.run_plain()
            return
        self._records.count_launch()
        if (tests := current_tests()) != self._tests:
            self._tests = tests
            self._told.clear()
        strayed = self._judge(launch)
        self._timed = None if strayed else timed

    def _judge(self, launch: Launch) -> bool:
        try:
            launch.prepare(self._records.memory_limit)
            launch.work_on_copies()
        except Exception as error:  # Whatever went wrong, the program must go on.
            self._records.unchecked(launch.kernel, reason_for(error))
            launch.run_plain()
            return False
        self._run_control(launch)
        try:
            verdict = judge(launch, known=self._told[launch.kernel, "undefined-lane"])
        except Exception as error:  # The program may well catch it, and end as if all were well.
            first_line = str(error).strip().partition("\n")[0][:200]
            self._records.unchecked(
                launch.kernel, f"it raised an error ({type(error).__name__}: {first_line})"
            )
            raise
        if file := outdated_copy_of(launch.kernel):
            verdict.doubts.append(f"Inductor's cache holds another version than {file} has; empty that cache")
        for site, finding in findings(launch, verdict):
            told = self._told[launch.kernel, finding["kind"]]
            if site not in told:
                told.add(site)
                self._records.finding(finding)
        for reason in verdict.doubts[:1]:
            self._records.unchecked(launch.kernel, reason)
        return bool(verdict.strays)

    def _run_control(self, launch: Launch) -> None:
        if type(launch) in self._controlled:
            return
        self._controlled.add(type(launch))
        kind = launch.device.type
        facts = {
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "triton": triton.__version__,
            "device": kind if kind == "cpu" else getattr(torch, kind).get_device_name(launch.device),
            "target": "interpreter" if kind == "cpu" else "cuda",
        }
        self._records.write(
            "environment", facts=facts, files={"torch": torch.__file__, "triton": triton.__file__}
        )
        if fault := fault_in_probes(launch):
            self._records.problem(fault)


def _in_timing_loop() -> bool:
    """An autotuner or `do_bench` repeats one launch hundreds of times. Judging it once is enough."""
    timers = (frame for frame in frames() if frame.f_code.co_name in TIMING_LOOPS)
    return any(module_of(frame).startswith(("triton.", "torch.")) for frame in timers)
