"""Launches kernels and compares what they leave in memory, or only compiles them."""

import functools
import importlib.util
import itertools
import os
import re
import subprocess
import sys
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError

from ..child import output_so_far
from ..fuzzer import Failure, Item, Outcome, SpoiledBatchError, last_words, without_particulars
from . import reference
from .blocks import SIGNIFICANT_BITS
from .generate import KERNELS_PER_BATCH
from .program import PARAMETERS, Kernel, Trial
from .script import GPUS, IMPORTS, TOLERANCE, aligned, jitted, parameter_types, script, torch_type

LANES_SHOWN = 6
NO_DEBUGGING_AIDS = {"TRITON_DISABLE_LINE_INFO": "1", "TRITON_STORE_BINARY_ONLY": "1"}
DIAGNOSTIC = re.compile(r"error\s*: (?!Failures have been detected)(.*)")
DELIBERATE = re.compile(r"NotImplementedError|unsupported", re.IGNORECASE)
FAILED_PASS = re.compile(r"Pipeline failed while executing \[`(\w+)`")
_compiler_takes: dict[str, bool] = {}
"""By the signature of the interpreter's error, since asking takes a new process."""


def run(kernels: Sequence[Kernel], target: str) -> list[Outcome]:
    try:
        with mock.patch.dict(os.environ, NO_DEBUGGING_AIDS if len(kernels) > 1 else {}):
            return _compile(kernels, target) if target in GPUS else _launch(kernels, target)
    except Exception as error:
        if len(kernels) > 1:
            raise SpoiledBatchError from error
        return [_of_compiler(error)]


def _of_interpreter(error: Exception, kernel: Kernel, trial: int) -> Outcome:
    """A finding if the compiler takes the kernel, unless the interpreter says that it lacks something."""
    cause: BaseException = error
    while cause.__cause__:
        cause = cause.__cause__
    line = f"{type(cause).__name__}: {cause}".partition("\n")[0]
    if isinstance(cause, OSError | MemoryError) or DELIBERATE.search(line):
        return "discarded"
    words = without_particulars(line.replace("'", " "))  # The quotes hold the interpreter's own names.
    if len(words.split()) < 3:
        words += f" {traceback.extract_tb(cause.__traceback__)[-1].name}"
    failure = Failure("error", words, line[:160], trial, names_cause=True)
    if words not in _compiler_takes:
        file = _written(script(kernel, failure, "ptx"))
        variables = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
        _compiler_takes[words] = subprocess.run([sys.executable, file], env=variables).returncode == 0
    return failure if _compiler_takes[words] else "discarded"


def _of_compiler(error: Exception) -> Outcome:
    """A kernel that the compiler refuses in good order may be one that this release does not allow."""
    if isinstance(error, CompilationError | triton.OutOfResources | OSError):
        return "discarded"
    if "out of memory" in str(error):
        return "discarded"
    if "CUDA" in str(error):
        return Failure("wrong", "device error", str(error).splitlines()[0][:160])
    output = f"{error}\n{output_so_far()}"
    if said := DIAGNOSTIC.search(output):
        if DELIBERATE.search(said[1]):
            return "discarded"
        # Quotes in MLIR's diagnostics hold the name of the operation.
        return Failure(
            "error", without_particulars(said[1].replace("'", " ")), said[1][:160], names_cause=True
        )
    failed_pass = FAILED_PASS.search(output)
    line = f"{failed_pass[1]} failed" if failed_pass else str(error).strip().partition("\n")[0]
    return last_words(output) or Failure("error", without_particulars(line), line[:160])


@functools.lru_cache(maxsize=1)
def _function(kernels: tuple[Kernel, ...]) -> Any:
    """One kernel as it is, or several as the branches of one, which take a bit of `active` each.

    A batch has every parameter of each kernel, used or not: Triton runs a C compiler for each new signature.
    """
    helpers = {name: text for kernel in kernels for name, text in kernel.helpers().items()}
    parts = [IMPORTS, *(f"@triton.jit\n{text}" for text in helpers.values())]
    if len(kernels) == 1:
        parts.append(jitted(kernels[0]))
    else:
        parts += [f"@triton.jit\n{each.source(f'kernel{place}')}" for place, each in enumerate(kernels)]
        own = [[f"{name}{place}" for name in each.parameters] for place, each in enumerate(kernels)]
        names = [*(f"{name}{place}" for place in range(KERNELS_PER_BATCH) for name in PARAMETERS), "active"]
        varying = [name for name in names if name.startswith(("k", "active"))]
        parts.append(f"@triton.jit(do_not_specialize={varying})\ndef kernel({', '.join(names)}):")
        for place, arguments in enumerate(own):
            parts.append(f"    if active & {1 << place}:\n        kernel{place}({', '.join(arguments)})")
    file = _written("\n".join(parts) + "\n")
    spec = importlib.util.spec_from_file_location(file.stem, file)
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.kernel


def _written(source: str) -> Path:
    """Triton reads a kernel's source from its file."""
    file = Path(os.environ["TRITON_CACHE_DIR"], f"kernels_{hash(source) % 2**64}.py")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(source)
    return file


def _untried(kernels: Sequence[Kernel]) -> tuple[Kernel, ...]:
    return tuple(replace(kernel, trials=()) for kernel in kernels)


def _for_each_parameter(kernels: Sequence[Kernel], own: Sequence[Sequence[Item]], active: Item) -> list[Item]:
    """Lays out each kernel's values, one for each of `PARAMETERS`, as `_function` takes them."""
    if len(kernels) == 1:
        return list(kernels[0].arguments(*own[0]).values())
    return [*itertools.chain(*own, *[own[0]] * (KERNELS_PER_BATCH - len(kernels))), active]


def _compile(kernels: Sequence[Kernel], target: str) -> list[Outcome]:
    function = _function(_untried(kernels))
    types = _for_each_parameter(kernels, [*map(parameter_types, kernels)], "i32")
    hinted = _for_each_parameter(kernels, [*map(aligned, kernels)], False)
    attributes = {(place,): [["tt.divisibility", 16]] for place, each in enumerate(hinted) if each}
    source = ASTSource(function, dict(zip(function.arg_names, types, strict=True)), attrs=attributes)
    options = {"num_warps": kernels[0].options.num_warps, "num_stages": kernels[0].options.num_stages}
    triton.compile(source, GPUTarget(*GPUS[target]), options)
    return ["passed"] * len(kernels)


def _launch(kernels: Sequence[Kernel], target: str) -> list[Outcome]:
    import torch

    device = "cpu" if target == "interpreter" else "cuda"
    if hasattr(triton, "set_allocator"):
        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device=device))
    function, options = _function(_untried(kernels)), kernels[0].options
    outcomes: list[Outcome] = ["passed"] * len(kernels)
    for number in range(max(len(kernel.trials) for kernel in kernels)):
        active = [
            place
            for place, each in enumerate(kernels)
            if number < len(each.trials) and outcomes[place] == "passed"
        ]
        if not active:
            break
        arguments = [
            _arguments(each, each.trials[min(number, len(each.trials) - 1)], device) for each in kernels
        ]
        flat = _for_each_parameter(kernels, arguments, sum(1 << place for place in active))
        try:
            function[(options.programs,)](*flat, num_warps=options.num_warps, num_stages=options.num_stages)
        except Exception as error:
            if target != "interpreter":
                raise
            return [_of_interpreter(error, kernels[0], number)]
        for place in active:
            outcomes[place] = _compare(kernels[place], number, arguments[place][:3]) or "passed"
    return outcomes


def _arguments(kernel: Kernel, trial: Trial, device: str) -> list[Any]:
    import torch

    buffers = reference.inputs(kernel, trial)
    tensors = [
        torch.from_numpy(each.data).to(getattr(torch, torch_type(each.dtype))).to(device) for each in buffers
    ]
    return [*tensors, kernel.n, trial.k, trial.flag]


def _compare(kernel: Kernel, number: int, tensors: list[Any]) -> Failure | None:
    import torch

    wanted = reference.expected(kernel, kernel.trials[number])
    for name, tensor, want in zip(reference.BUFFERS, tensors, wanted, strict=True):
        floats = want.dtype in SIGNIFICANT_BITS
        got = tensor.cpu().to(torch.float64 if floats else torch.int64).numpy()
        wrong = np.flatnonzero((got != want.data) & want.known)
        if floats:
            wrong = wrong[~np.isclose(got[wrong], want.data[wrong], TOLERANCE, TOLERANCE, equal_nan=True)]
        if len(wrong):
            stored = want.data.astype(bool) if want.dtype == "int1" else want.data
            lanes = {int(lane): stored[lane].item() for lane in wrong[:LANES_SHOWN]}
            where = f"lane {wrong[0]}" if name == "out" else f"{name}[{wrong[0]}]"
            if name == "out" and wrong[0] >= kernel.lanes_stored:
                where += ", past the end of what it stores"
            summary = f"{where}: got {got[wrong[0]].item():.10g}, want {want.data[wrong[0]].item():.10g}"
            return Failure("wrong", "wrong", summary, number, (name, lanes))
    return None
