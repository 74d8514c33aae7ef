"""`oddlane check` inside one process of the user's program: judges each launch, and notes the result."""

import functools
import os
import platform
from collections import defaultdict
from collections.abc import Hashable
from types import FrameType

import torch
import triton

from . import torch_reads
from .control import fault_in_instrumentation
from .findings import Facts, findings, read_by, unwritten_output
from .gpu import device
from .judge import judge, reason_for
from .launch import KIND_OF, Launch
from .provenance import generated_from, outdated_copy_of
from .records import Records
from .repeats import Repeats
from .sites import Site
from .unwritten import Allocators, allocation_of, unwritten_in_view

# Inductor reaches from one view into another on purpose, and picks its index type and barriers by the sizes.
NOT_FOR_GENERATED = frozenset(["outside", "unfenced", "index-overflow", "unwritten-output"])


class Session:
    def __init__(self, records: Records) -> None:
        self._records = records
        kinds = frozenset(records.kinds)
        self._checks = kinds | {cause for cause, kind in KIND_OF.items() if kind in kinds}
        self._controlled: set[type[Launch]] = set()
        self._not_looked_for = functools.cache(records.not_looked_for)
        self._test: str | None = None
        self._told: dict[str, dict[str, set[Site]]] = defaultdict(lambda: defaultdict(set))
        """By kernel and kind, during the current test."""
        self._repeats = Repeats()
        if kinds & {"uninitialized-read", "unwritten-output"}:
            self._follow_unwritten_memory()

    def _follow_unwritten_memory(self) -> None:
        def too_large(limit: int) -> None:
            self._not_looked_for(f"unwritten memory in allocations of over {limit / 2**20:g} MiB")

        device_type = "cpu" if self._records.interpreted else "cuda"
        Allocators(device_type, self._records.memory_limit, device.may_fill, too_large).install()
        torch_reads.install()

    def check(self, launch: Launch) -> None:
        test = os.environ.get("PYTEST_CURRENT_TEST")
        if test != self._test:  # Each test is told of its own findings.
            self._test, self._repeats = test, Repeats()
            self._told.clear()
        key = launch.key_before()
        if repeat := self._repeats.skippable(key):
            launch.run_plain()
            self._records.count_skipped()
            if repeat.fills_outputs:
                launch.forget_outputs()
            else:
                with device.waiting_allowed():
                    self._watch_outputs(launch)
        else:
            with device.waiting_allowed():
                self._judge(launch, key)

    def _judge(self, launch: Launch, key: Hashable | None) -> None:
        try:
            checks = self._checks - NOT_FOR_GENERATED if generated_from(launch.kernel) else self._checks
            launch.prepare(self._records.memory_limit, checks)
        except Exception as error:  # Whatever went wrong, the program must go on.
            self._records.count_launch()
            self._records.unchecked(launch.kernel, reason_for(error))
            launch.run_plain()
            return
        self._run_control(launch)
        try:
            first_run = launch.run_first()
            if key is None and self._repeats.skippable(key := launch.key_after()):
                self._records.count_skipped()
                self._watch_outputs(launch)
                return
            verdict = judge(launch, first_run, known=self._told[launch.kernel])
        except Exception as error:  # The program may well catch it, and end as if all were well.
            first_line = str(error).strip().partition("\n")[0][:200]
            self._records.count_launch()
            self._records.unchecked(
                launch.kernel, f"it raised an error ({type(error).__name__}: {first_line})"
            )
            raise
        self._records.count_launch()
        if file := outdated_copy_of(launch.kernel):
            verdict.doubts.append(f"Inductor's cache holds another version than {file} has; empty that cache")
        for site, finding in findings(launch, verdict):
            self._tell(site, finding)
        for reason in verdict.doubts[:1]:
            self._records.unchecked(launch.kernel, reason)
        for what in launch.not_looked_for:
            self._not_looked_for(what)
        fills_outputs = self._watch_outputs(launch)
        if key is not None and not (verdict.doubts or verdict.guarded):
            self._repeats.remember(key, first_run.depends_on_values, fills_outputs)

    def _tell(self, site: Site, finding: Facts) -> None:
        told = self._told[finding["kernel"]][finding["kind"]]
        if site not in told:
            told.add(site)
            self._records.finding(finding)

    def _watch_outputs(self, launch: Launch) -> bool:
        """Watches the outputs that are partly unwritten. Returns whether their storages are all written."""
        whole = True
        for output in launch.outputs():
            holes = unwritten_in_view(output.tensor)
            if allocation := allocation_of(output.tensor):
                whole = False
                if (
                    holes is not None
                    and "unwritten-output" in self._checks
                    and not generated_from(launch.kernel)
                ):
                    finding = unwritten_output(launch, output, holes, allocation)
                    torch_reads.watch(allocation, functools.partial(self._tell_read, finding))
        torch_reads.update_mode()
        return whole

    def _tell_read(self, finding: Facts, reader: FrameType) -> None:
        self._tell(Site(finding["file"], finding["line"], finding["line"], "store"), read_by(finding, reader))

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
        if fault := fault_in_instrumentation(launch):
            self._records.problem(fault)
