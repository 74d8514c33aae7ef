"""The same programs under `oddlane check`, as a second judge of the Triton kernels that Inductor generates.

The worker is started as a checked program is. With no GPU, that runs the kernels in the interpreter.
"""

import itertools
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from subprocess import CompletedProcess

from ...instrumentation.records import RECORDS, Records
from ..fuzzer import Failure, Outcome
from . import Graphs, script
from .program import Graph


class CheckedGraphs(Graphs):
    def __init__(self) -> None:
        records = Records.from_variables()
        assert records
        self._records = Path(records.folder, RECORDS)
        self._runs = itertools.count()

    def batches(self, programs: Sequence[Graph]) -> list[list[int]]:
        """In a shared kernel, a finding could be any program's."""
        return [[place] for place in range(len(programs))]

    def run(self, programs: Sequence[Graph]) -> list[Outcome]:
        (graph,) = programs
        # The check tells each of pytest's tests of its own findings, and a plain program only once.
        os.environ["PYTEST_CURRENT_TEST"] = f"program {next(self._runs)}"
        self._take_findings()
        for number, trial in enumerate(graph.trials):
            (outcome,) = super().run([replace(graph, trials=(trial,))])
            if kinds := self._take_findings():
                return [
                    Failure("unsafe", kinds[0], f"{kinds[0]} in a kernel that Inductor generated", number)
                ]
            if isinstance(outcome, Failure) and outcome.kind == "wrong":
                return [replace(outcome, trial=number)]
            if outcome != "passed":  # An error may be the interpreter's. A real one shows on `inductor`.
                return ["discarded"]
        return ["passed"]

    def script(self, program: Graph, failure: Failure) -> str:
        return script.script(program, failure, "cuda", " Run it with `oddlane check`.")

    def shows(self, failure: Failure, ended: CompletedProcess[str]) -> bool:
        kinds = self._take_findings()
        return failure.signature in kinds if failure.kind == "unsafe" else super().shows(failure, ended)

    def _take_findings(self) -> list[str]:
        """The kinds of finding that any process has recorded since the last call."""
        lines = self._records.read_text().splitlines() if self._records.exists() else []
        self._records.write_text("")
        return sorted(record["kind"] for record in map(json.loads, lines) if record["record"] == "finding")
