"""Compiles programs, many to one graph, and compares each with eager."""

import functools
import linecache
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from unittest import mock

import torch
from torch._subclasses import fake_tensor

from ...targets.inductor.compilation import configured
from ..fuzzer import Failure, Outcome, SpoiledBatchError, without_particulars
from . import reference
from .program import NAMESPACE, Graph, Trial, weights
from .reference import Results, Tolerance

CLOSE = Tolerance(1e-4, 1e-5)
"""Results this close need no second look."""
NEEDS_VALUES = (fake_tensor.DataDependentOutputException, fake_tensor.DynamicOutputShapeException)
SETTINGS = {
    "fx_graph_cache": False,
    "triton.autotune_pointwise": False,
    "test_configs.force_filter_reduction_configs": True,
    "dynamic_scale_rblock": False,
}


def vet(graph: Graph, device: str) -> Graph | None:
    is_valid = reference.rejects_index if graph.stray else reference.is_defined
    trials = tuple(trial for trial in graph.trials if is_valid(graph, trial))
    if device != "cpu" and not graph.stray:
        trials = tuple(trial for trial in trials if _runs_in_eager(graph, trial, device))
    if not trials:
        return None
    try:
        inputs = graph.tensors(trials[0], device)
        with fake_tensor.FakeTensorMode(allow_non_fake_inputs=True) as mode:
            graph.function()(*map(mode.from_tensor, inputs))
    except NEEDS_VALUES:
        return replace(graph, trials=trials, alone=True, needs_values=True)
    except Exception:
        return replace(graph, trials=trials, alone=True)
    return replace(graph, trials=trials, alone=graph.stray, needs_values=False)


def _runs_in_eager(graph: Graph, trial: Trial, device: str) -> bool:
    try:
        reference.call(graph, trial, device)
    except Exception:
        return False
    return True


def run_alone(graph: Graph, device: str) -> Outcome:
    """Compiled as the script will compile it."""
    function = _compiled_alone(replace(graph, trials=()))
    for number, trial in enumerate(graph.trials):
        try:
            with configured(SETTINGS):
                got = reference.call(graph, trial, device, function)
        except Exception as error:
            if not graph.stray or isinstance(error, torch._dynamo.exc.TorchDynamoException):
                return "discarded" if graph.stray or graph.needs_values else _error(error, number)
            if device != "cpu":  # The assert has ruined the context.
                break
            continue
        if graph.stray:
            return Failure("wrong", "accepted", "eager rejects the index, and compiled code takes it", number)
        if failure := _compare(graph, number, got, device):
            return failure
    return "passed"


@functools.lru_cache(maxsize=1)
def _compiled_alone(graph: Graph) -> Any:
    torch._dynamo.reset()
    return torch.compile(graph.function(), **graph.compile_options)


def run_together(graphs: Sequence[Graph], device: str) -> list[Outcome]:
    _compiled_alone.cache_clear()
    outcomes: dict[int, Outcome] = {}
    while batch := {place: graph for place, graph in enumerate(graphs) if place not in outcomes}:
        try:
            with configured(SETTINGS | _fewer_compilations(device)), _less_optimised_cpp():
                outcomes |= _run_batch(batch, device)
        except Exception as error:
            if (place := _blamed(error)) not in batch:
                raise SpoiledBatchError from error
            unsupported = isinstance(error, torch._dynamo.exc.Unsupported | torch._dynamo.exc.UserError)
            outcomes[place] = "discarded" if unsupported else run_alone(graphs[place], device)
            _compiled_alone.cache_clear()
    return [outcomes[place] for place in range(len(graphs))]


def _run_batch(batch: dict[int, Graph], device: str) -> dict[int, Outcome]:
    function = _compiled_together(batch)
    outcomes: dict[int, Outcome] = dict.fromkeys(batch, "passed")
    for number in range(max(len(graph.trials) for graph in batch.values())):
        inputs = [graph.tensors(_trial(graph, number), device) for graph in batch.values()]
        results = function(inputs)
        if ends := [result for graph, result in zip(batch.values(), results, strict=True) if graph.backward]:
            torch.autograd.backward(ends, [weights(each) for each in ends])
        for (place, graph), tensors, result in zip(batch.items(), inputs, results, strict=True):
            if number < len(graph.trials) and outcomes[place] == "passed":
                got = reference.results(graph, tensors, result)
                outcomes[place] = _compare(graph, number, got, device) or "passed"
    return outcomes


def _trial(graph: Graph, number: int) -> Trial:
    return graph.trials[min(number, len(graph.trials) - 1)]


def _compiled_together(batch: dict[int, Graph]) -> Callable[..., Any]:
    calls = ", ".join(f"program_{place}(*inputs[{order}])" for order, place in enumerate(batch))
    parts = [graph.source(f"program_{place}") for place, graph in batch.items()]
    source = "\n".join([*parts, f"def batch(inputs):\n    return [{calls}]\n"])
    linecache.cache["batch.py"] = (len(source), None, source.splitlines(keepends=True), "batch.py")
    namespace: dict[str, Any] = dict(NAMESPACE)
    exec(compile(source, "batch.py", "exec"), namespace)
    torch._dynamo.reset()
    dynamic = next(iter(batch.values())).dynamic
    compiled: Callable[..., Any] = torch.compile(namespace["batch"], fullgraph=True, dynamic=dynamic)
    return compiled


def _fewer_compilations(device: str) -> dict[str, object]:
    """On the CPU, each run of loops between two library calls is one more run of the C++ compiler."""
    return (
        {"_post_fusion_custom_pass": _loops_together, "reorder_for_peak_memory": False}
        if device == "cpu"
        else {}
    )


@contextmanager
def _less_optimised_cpp() -> Iterator[None]:
    """Halves the C++ compiler's time. The question is whether Inductor's code is right, not g++'s."""
    builder = sys.modules.get("torch._inductor.cpp_builder")
    if not (build := getattr(builder, "run_compile_cmd", None)):
        yield
        return

    def quickly(command: str, *arguments: Any, **keywords: Any) -> Any:
        # The precompiled header is shared with plain compilations.
        return build(
            command.replace(" -O3 ", " -Og ") if " -shared " in command else command, *arguments, **keywords
        )

    with mock.patch.object(builder, "run_compile_cmd", quickly):
        yield


def _loops_together(nodes: list[Any]) -> list[Any]:
    """Orders nodes in stages, with loops in the even ones and library calls in the odd ones."""
    stage_of_buffer: dict[str, int] = {}
    stages = {}
    for node in nodes:
        earliest = max((stage_of_buffer.get(each.name, 0) for each in node.unmet_dependencies), default=0)
        stages[node] = earliest + (earliest % 2 != node.is_extern())
        stage_of_buffer |= dict.fromkeys(node.get_buffer_names(), stages[node])
    return sorted(nodes, key=stages.__getitem__)


def _blamed(error: BaseException) -> int:
    """The program that was being compiled, from the error's text or from a graph node in its frames."""
    texts = [str(error)]
    cause: BaseException | None = error
    while cause:
        for frame, _ in traceback.walk_tb(cause.__traceback__):
            nodes = [
                each for each in map(frame.f_locals.get, ("n", "node")) if isinstance(each, torch.fx.Node)
            ]
            if frame.f_code.co_name == "run_node":
                texts += [each.meta.get("stack_trace") or "" for each in nodes]
        cause = cause.__cause__ or cause.__context__
    named = re.findall(r"in program_(\d+)", "\n".join(texts))
    return int(named[-1]) if named else -1


def _compare(graph: Graph, number: int, got: Results, device: str) -> Failure | None:
    trial = graph.trials[number]
    want = reference.call(graph, trial, device)
    if not reference.difference(got, want, CLOSE):
        return None
    allowed = reference.tolerance(graph, trial, want)
    found = reference.difference(got, want, allowed)
    if not found or not reference.references_agree(graph, trial, want, allowed):
        return None
    return Failure("wrong", *found, number, allowed)


def _error(error: Exception, trial: int) -> Outcome:
    if isinstance(error, torch.cuda.OutOfMemoryError | OSError):
        return "discarded"
    inner = getattr(error, "inner_exception", error)
    text = str(inner).strip()
    # The C++ compiler's own complaint, or the exception that tracing ran into.
    said = re.search(r"error: (.*)|got \w+\(.(.*)|\n(\w*Error.*)", text)
    line = next(filter(None, said.groups()), "") if said else text.partition("\n")[0]
    name, line = type(inner).__name__, re.sub(r"(/[\w.+-]+){2,}(:\d+)?,? ?", "", line)
    words = without_particulars(line)
    if len(words.split()) < 3:  # A bare assertion is known by where it is.
        frames = traceback.extract_tb((inner.__cause__ or inner.__context__ or inner).__traceback__)
        words = f"{words} {frames[-1].name if frames else ''}".strip()
    # A failed bounds check reads the same, whichever operation made the index.
    in_compiler = isinstance(error, torch._dynamo.exc.TorchDynamoException)
    return Failure("error", f"{name} {words}", f"{name}: {line[:160]}", trial, names_cause=in_compiler)
