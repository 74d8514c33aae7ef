"""Builds a short chain of steps around one operation. Each step is run in eager as it is added.

At first two tasks in three belong to a sweep, which tries each operation once, on floats and with a tail.
The rest draw operations in each mode, and favour the calls for which Inductor has the most special cases.
"""

import random
from contextlib import suppress
from dataclasses import replace

import torch

from ..fuzzer import scheduled
from ..task import ODD_INPUTS, PROGRAMS_PER_TASK
from . import decomposed, reference, values
from .calls import Call, UnwritableError
from .operations import BREAKS_TIES_FREELY, NEEDS_DISTINCT_INDICES, Operation, operations, samples
from .preconditions import MOST_RESULT_LANES
from .program import Graph, Step, Trial

# A task's programs share a mode, so that they can share a compilation.
MODES = ("integer", "backward", "float", "integer", "backward", "dynamic", "float")
FLOAT_TYPES = (*[torch.float32] * 5, torch.float16, torch.bfloat16, torch.float64)
INTEGER_TYPES = (
    torch.int8,
    torch.int8,
    torch.uint8,
    torch.uint8,
    torch.bool,
    torch.bool,
    torch.int16,
    torch.int32,
    torch.int64,
)
MOST_RESULTS = 20
ATTEMPTS = 12
DRAWS = 8
SCREENED_CALLS = 12

# These keep the shape, so they can go before any call.
BEFORE = (
    Step("flip", "x = x.flip(-1)"),
    Step("roll", "x = x.roll(1, -1)"),
    Step("add", "x = x + x"),
    Step("neg", "x = -x"),
    Step("cat", "x = torch.cat([x[..., 1:], x[..., :1]], -1)"),
    Step("pad", "x = torch.nn.functional.pad(x, (2, 0))[..., :-2]"),
    Step("expand", "x = x[..., :1].expand(x.shape)"),
)
CONSTANTS = (
    *(Step("constant", f"x = torch.full_like(x, {value})") for value in ("0", "1", "nan", "-inf")),
    Step("arange", "x = torch.arange(x.numel(), device=x.device).reshape(x.shape).remainder(5).to(x.dtype)"),
)
REDUCTIONS = tuple(
    Step(name, f"x = x.{name}({dim})")
    for name in ("sum", "amax", "amin", "argmin", "max", "min", "cumsum")
    for dim in (0, -1)
)
AFTER = (
    *(
        Step("view", f"x = x{view}")
        for view in (".mT", "[..., 1:]", "[..., ::2]", "[-1]", "[..., -1]", ".flatten()")
    ),
    Step("view", "x = x.unfold(-1, 2, 1)"),
    Step("view", "x = x.diagonal()"),
    *(
        Step(name, f"x = x {code}")
        for name, code in [("mul", "* 0"), ("sub", "- x"), ("eq", "== x"), ("gt", "> 1")]
    ),
    Step("widen", "x = x.double()"),
    Step("write", "x[..., ::2] = 1"),
    Step("write", "x[..., 1:].mul_(2)"),
    Step("write", "x.copy_(x.flip(0))"),
    Step("write", "x[1:] = x[:-1].clone()"),
    Step("write", "y = x.clone(); x[0].add_(1); x = x * y"),
    Step("write", "y = x[-1]; x.add_(1); x = x + y"),
    Step("two-uses", "x = x, x.sum(-1), x.amin(0)"),
)
FIXED_STEPS = BEFORE + CONSTANTS + REDUCTIONS + AFTER


def generate(seed: int, number: int, only: tuple[str, ...]) -> Graph | None:
    rng = random.Random(f"{seed} {number}")
    places = [place for place, each in enumerate(operations()) if not only or each.name in only]
    task, offset = divmod(number, PROGRAMS_PER_TASK)
    sweep_tasks = -(-len(places) // PROGRAMS_PER_TASK)
    swept = min(task - task // 3, sweep_tasks)
    if task % 3 < 2 and swept < sweep_tasks:
        return _for_the_sweep(rng, scheduled(places, seed, swept * PROGRAMS_PER_TASK + offset))
    mode = MODES[(task - swept) % len(MODES)]
    place, graph = _drawn(rng, places, mode)
    if graph is None:
        return None
    graph = replace(graph, dynamic=mode == "dynamic")
    at_the_ends = values.index_trials(rng, graph)
    if at_the_ends and rng.random() < 0.3:
        strays = tuple(trial for trial in at_the_ends if reference.rejects_index(graph, trial))
        if strays:
            return replace(graph, trials=strays, stray=True)
    graph = _with_indices(graph, place, at_the_ends)
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):
        graph = _extended(rng, graph, sweeping=False) or graph
    return _differentiated(graph) if mode == "backward" else graph


def _for_the_sweep(rng: random.Random, place: int) -> Graph | None:
    """The first program that takes the operation to a NaN, an infinity and a tail, else the nearest."""
    best, most = None, -1
    for _ in range(DRAWS):
        if (graph := _core(rng, place, "float", sweeping=True)) is None:
            continue
        graph = _with_indices(graph, place, values.index_trials(rng, graph))
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            graph = _extended(rng, graph, sweeping=True) or graph
        defined = [trial for trial in graph.trials if reference.is_defined(graph, trial)]
        reached = len(graph.odd_values(*defined)) + graph.has_tail
        if defined and reached > most:
            best, most = graph, reached
        if most == len(ODD_INPUTS):
            break
    return best


def _with_indices(graph: Graph, place: int, at_the_ends: tuple[Trial, ...]) -> Graph:
    distinct = NEEDS_DISTINCT_INDICES.search(operations()[place].path)
    return graph if distinct else replace(graph, trials=graph.trials + at_the_ends[:4])


def _drawn(rng: random.Random, places: list[int], mode: str) -> tuple[int, Graph | None]:
    """A call with few options, or one that Inductor leaves to a library, is mostly drawn again."""
    places = [place for place in places if _suits(operations()[place], mode)] or places
    for _ in range(DRAWS):
        place = rng.choice(places)
        if graph := _core(rng, place, mode):
            calls = decomposed.run(graph, graph.trials[0])[1]
            library = any(call.goes_to_a_library for call in calls)
            if rng.random() < (1 + graph.steps[0].options) / (30 if library else 4):
                return place, graph if library else _screened(rng, graph, place, mode)
    return place, graph


def _suits(operation: Operation, mode: str) -> bool:
    if mode == "integer":
        return any(map(operation.supports, INTEGER_TYPES))
    return mode != "backward" or bool(operation.info.supports_autograd)


def _screened(rng: random.Random, first: Graph, place: int, mode: str) -> Graph:
    """Of several calls to one operation, one that its decompositions get wrong in eager, else the first."""
    paths = set()
    graph: Graph | None = first
    for _ in range(SCREENED_CALLS if first.steps[0].options else 0):
        if graph:
            whole = _differentiated(graph) if mode == "backward" else graph
            calls = decomposed.run(whole, whole.trials[0])[1]
            if any(call.decomposed for call in calls) and (path := decomposed.path(calls)) not in paths:
                paths.add(path)
                if decomposed.differs(whole):
                    return graph
        graph = _core(rng, place, mode, small=True)
    return first


def _core(
    rng: random.Random, place: int, mode: str, sweeping: bool = False, small: bool = False
) -> Graph | None:
    operation = operations()[place]
    floats, integers = (
        [each for each in types if operation.supports(each)] for types in (FLOAT_TYPES, INTEGER_TYPES)
    )
    types = (integers or floats) if mode == "integer" else (floats or integers)
    for attempt in range(ATTEMPTS if types else 0):
        dtype = rng.choice(types)
        resize = attempt < ATTEMPTS - 3 and (sweeping or (not small and rng.random() < 0.8))
        bold = not sweeping and attempt < 4 and (small or rng.random() < 0.5)
        if graph := _with_call(rng, None, place, dtype, resize, bold):
            return graph
    return None


def _with_call(
    rng: random.Random, graph: Graph | None, place: int, dtype: torch.dtype, resize: bool, bold: bool
) -> Graph | None:
    operation = operations()[place]
    carrier = torch.float32 if dtype.is_floating_point else torch.int16
    carrier = carrier if operation.supports(carrier) else dtype
    calls = samples(place, carrier)
    if resize:  # An empty tensor has no tail.
        calls = [call for call in calls if not isinstance(call[0][0], torch.Tensor) or call[0][0].numel() > 1]
    if not calls:
        return None
    inputs, steps = (graph.inputs, graph.steps) if graph else ((), ())
    call = Call(rng, dtype, len(inputs), _result(graph) if graph else None, bold)
    with suppress(UnwritableError):
        arguments, keywords = rng.choice(calls)
        step = call.step(operation, (operation.in_order(arguments), keywords), carrier, resize)
        longer = Graph((*inputs, *call.inputs), (*steps, step), dynamic=bool(graph and graph.dynamic))
        longer = replace(longer, trials=values.trials(rng, longer))
        if _result(longer) is not None and any(
            reference.is_defined(longer, each) for each in longer.trials[:2]
        ):
            return longer
    return None


def _extended(rng: random.Random, graph: Graph, sweeping: bool) -> Graph | None:
    roll = rng.random()
    if roll < 0.2 and not graph.inputs[0].fixed:
        longer = replace(graph, steps=(rng.choice(BEFORE if sweeping else BEFORE + CONSTANTS), *graph.steps))
        return longer if _result(longer) is not None else None
    if isinstance(result := _result(graph), tuple | list):
        pick = Step("", f"x = x[{rng.randrange(len(result))}]")
        graph = replace(graph, steps=(*graph.steps, pick))
        result = _result(graph)
    if not isinstance(result, torch.Tensor) or result.is_complex():
        return None
    if roll < 0.75:
        longer = replace(graph, steps=(*graph.steps, rng.choice(REDUCTIONS if roll < 0.5 else AFTER)))
        return longer if _result(longer) is not None else None
    fusing = [place for place, each in enumerate(operations()) if each.fuses and each.supports(result.dtype)]
    return _with_call(rng, graph, rng.choice(fusing), result.dtype, False, bold=True) if fusing else None


def _result(graph: Graph) -> object:
    """What eager gives for one of the two plainest trials, or None."""
    for trial in graph.trials[:2]:
        with suppress(Exception):
            result = graph.function()(*graph.tensors(trial, "cpu"))
            parts = result if isinstance(result, tuple | list) else [result]
            fits = all(isinstance(each, torch.Tensor) and each.numel() <= MOST_RESULT_LANES for each in parts)
            return result if fits and 0 < len(parts) <= MOST_RESULTS else None
    return None


def _differentiated(graph: Graph) -> Graph:
    if any(BREAKS_TIES_FREELY.search(step.operation) for step in graph.steps):
        return graph
    longer = replace(graph, backward=True)
    if isinstance(_result(graph), tuple | list):
        longer = replace(longer, steps=(*graph.steps, Step("", "x = x[0]")))
    return longer if any(reference.is_defined(longer, trial) for trial in graph.trials[:2]) else graph
