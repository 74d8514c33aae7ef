"""Programs for `torch.compile`, with eager as the reference.

A program is a short chain of steps (`program`) around one of OpInfo's operations (`operations`, `calls`,
`generate`). It is compiled once and run on many trials (`values`, `run`). A difference counts only where
the references agree among themselves (`reference`).
"""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import torch

from ...harness.machine import accelerator
from ...targets.inductor.forking import import_compiler_if_harmless, in_a_fork
from ..fuzzer import Failure, Fuzzer, Outcome
from . import generate, run, script, shrink
from .operations import family, operations
from .program import Graph, Input, Step, Values

TYPE_FEATURES = {
    torch.float16: ["half"],
    torch.bfloat16: ["half"],
    torch.float64: ["float64"],
    torch.bool: ["integer", "bool"],
    **{dtype: ["integer", "narrow"] for dtype in (torch.int8, torch.uint8, torch.int16, torch.int32)},
    torch.int64: ["integer"],
}


class Graphs(Fuzzer[Graph]):
    def warm(self) -> None:
        warnings.simplefilter("ignore")
        self.device = in_a_fork(accelerator) or "cpu"
        if self.device != "cpu":
            import_compiler_if_harmless(self.device)
            return
        # A process's first compilation probes the C++ compiler and builds Inductor's patterns.
        run.run_alone(self.control(), self.device)

    def operations(self) -> list[str]:
        return sorted({each.name for each in operations()})

    def control(self) -> Graph:
        return Graph((Input("x", (32,), torch.float32),), (shrink.PLAIN_PRODUCER,), ((Values((1.0, 2.0)),),))

    def generate(self, seed: int, number: int, only: tuple[str, ...]) -> Graph | None:
        return generate.generate(seed, number, only)

    def vet(self, program: Graph) -> Graph | None:
        try:
            return run.vet(program, self.device)
        finally:
            self._check_device()

    def batches(self, programs: Sequence[Graph]) -> list[list[int]]:
        batches: dict[object, list[int]] = {}
        for place, program in enumerate(programs):
            batches.setdefault(place if program.alone else f"dynamic={program.dynamic}", []).append(place)
        return list(batches.values())

    def run(self, programs: Sequence[Graph]) -> list[Outcome]:
        try:
            if len(programs) > 1:
                return run.run_together(programs, self.device)
            outcome = run.run_alone(programs[0], self.device)
            # An index that was let through may have written anywhere.
            self.spent |= programs[0].stray and isinstance(outcome, Failure)
            return [outcome]
        finally:
            self._check_device()

    def _check_device(self) -> None:
        spent, self.spent = self.spent, True
        with suppress(RuntimeError):
            torch.ones(1, device=self.device).item()
            self.spent = spent

    def shrinkers(self, failure: Failure) -> list[tuple[Callable[[Graph], list[Graph]], int]]:
        if failure.names_cause:  # Its message names it, and each try needs a compilation of its own.
            return [(shrink.shorter, 1)]
        # On the CPU nearly all of the cost is in starting the C++ compiler.
        return [(shrink.simpler_structure, 10 if self.device == "cpu" else 1), (shrink.simpler_values, 1)]

    def narrowed(self, program: Graph, failure: Failure) -> Graph:
        return replace(program, trials=(program.trials[failure.trial],))

    def features(self, program: Graph) -> list[str]:
        names = sorted({family(step.operation) for step in program.steps} - {""})
        if program.stray:
            return [*names, "stray-index"]
        modes = ["gradient"] * program.backward + ["dynamic"] * program.dynamic
        return [*names, *modes, *TYPE_FEATURES.get(program.dtype, []), *program.odd_values(*program.trials)]

    def coverage(self, program: Graph) -> list[str]:
        calls = [step.operation for step in program.steps if _is_a_call(step)]
        # Only the first call is sure to meet the inputs.
        constant = any(step in generate.CONSTANTS for step in program.steps)
        kinds = ([] if constant else program.odd_values(*program.trials)) + ["tail"] * program.has_tail
        return calls + [f"{name} {kind}" for name in calls[:1] for kind in kinds]

    def script(self, program: Graph, failure: Failure) -> str:
        return script.script(program, failure, self.device)


def _is_a_call(step: Step) -> bool:
    return bool(step.operation) and step not in generate.FIXED_STEPS
