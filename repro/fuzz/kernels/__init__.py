"""Triton kernels, with numpy as the reference.

A kernel is a tree (`program`) of `rules`, grown around one operation (`generate`). Its source runs first on
a numpy version of the language (`blocks`, `language`, `reference`), which refuses whatever is undefined or
would round. What is left has one right result, and `run` compares Triton's with it.
"""

import functools
import math
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import triton.language as tl

from ...targets.cuda import hash_triton_once
from ..fuzzer import Failure, Fuzzer, Outcome
from . import generate, libdevice, reference, run, script, shrink
from .program import Kernel, Node, Trial
from .rules import RULES, Rule

TYPE_FEATURES = {
    "float16": ["half"],
    "bfloat16": ["half", "bfloat16"],
    "float64": ["float64"],
    "int8": ["narrow"],
    "int16": ["narrow"],
    "uint8": ["narrow"],
    "uint32": ["unsigned"],
    "int64": ["int64"],
}
INCIDENTAL = frozenset({"", "add", "index", "counter"})
"""These only carry a value to where it is used."""
FAMILIES = {
    **dict.fromkeys(("nested-loop", "tuple-loop", "pointer-loop"), "loop"),
    **dict.fromkeys(("store-beside", "store-before"), "store"),
    **dict.fromkeys(("topk", "bitonic_merge"), "sort"),
    "gather-rows": "gather",
    "min": "max",
    "argmin": "argmax",
    "minimum": "maximum",
    "atomic_min": "atomic_max",
}
"""Rules that come to the same thing for the compiler."""
BACKENDS = {"cuda": "cuda", "ptx": "cuda", "amdgcn": "hip"}
OPTIONS = re.compile(r"\b(flatten|num_stages|loop_unroll_factor|reverse|descending|propagate_nan)=")


class Kernels(Fuzzer[Kernel]):
    def __init__(self, target: str) -> None:
        self.target = target

    def warm(self) -> None:
        warnings.simplefilter("ignore")
        if self.target not in script.GPUS:
            import torch  # noqa: F401
        if self.target != "interpreter":
            hash_triton_once()

    @functools.cached_property
    def _rules(self) -> list[Rule]:
        """Those that this release and back end have. The interpreter has no libdevice."""
        backend = BACKENDS.get(self.target)
        rules = [
            rule
            for rule in RULES
            if all(hasattr(tl, name) for name in re.findall(r"\btl\.(\w+)\(", rule.template))
            and rule.backend in ("", backend)
        ]
        return [*rules, *(libdevice.rules(backend) if backend else ())]

    def operations(self) -> list[str]:
        return sorted({rule.name for rule in self._rules})

    def control(self) -> Kernel:
        both = tuple(generate.leaf("F", ("N",), choice) for choice in (0, 2))
        root = Node("add", "({0} + {1})", (), "F", ("N",), both)
        return Kernel(root, (1, 64, 1), trials=(Trial(generate.FLOATS, (0,), 0),))

    def generate(self, seed: int, number: int, only: tuple[str, ...]) -> Kernel | None:
        return generate.generate(seed, number, self._rules, only, self.target == "interpreter")

    def vet(self, program: Kernel) -> Kernel | None:
        return reference.vet(program, 1 if self.target in script.GPUS else len(program.trials))

    def batches(self, programs: Sequence[Kernel]) -> list[list[int]]:
        size = 1 if self.target == "interpreter" else generate.KERNELS_PER_BATCH
        batches: list[list[int]] = []
        for place, program in enumerate(programs):
            if not batches or len(batches[-1]) == size or programs[place - 1].options != program.options:
                batches.append([])
            batches[-1].append(place)
        return batches

    def run(self, programs: Sequence[Kernel]) -> list[Outcome]:
        try:
            return run.run(programs, self.target)
        finally:
            if self.target == "cuda":
                self._check_device()

    def _check_device(self) -> None:
        import torch

        self.spent = True
        with suppress(RuntimeError):
            torch.cuda.synchronize()
            self.spent = False

    def shrinkers(self, failure: Failure) -> list[tuple[Callable[[Kernel], list[Kernel]], int]]:
        return [(shrink.simpler, 1), *[(shrink.simpler_values, 1)] * (self.target not in script.GPUS)]

    def narrowed(self, program: Kernel, failure: Failure) -> Kernel:
        return replace(program, trials=(program.trials[failure.trial],))

    def features(self, program: Kernel) -> list[str]:
        nodes = list(program.root.walk())
        operations = {FAMILIES.get(node.operation, node.operation) for node in nodes}
        options = {name for node in nodes for name in OPTIONS.findall(node.chosen())}
        names = sorted(operations - INCIDENTAL or operations - {""}) or ["plain-load"]
        odd = not all(math.isfinite(value) for trial in program.trials for value in trial.floats)
        types = [each for dtype in program.buffer_types[:2] for each in TYPE_FEATURES.get(dtype, [])]
        return [*names, *sorted(options), *types, *["nonfinite"] * odd]

    def coverage(self, program: Kernel) -> list[str]:
        return [node.operation for node in program.root.walk() if node.operation]

    def without(self, program: Kernel, features: Sequence[str]) -> Kernel | None:
        return shrink.without(
            program, [*features, *(rule for rule in FAMILIES if FAMILIES[rule] in features)]
        )

    def script(self, program: Kernel, failure: Failure) -> str:
        return script.script(program, failure, self.target)
