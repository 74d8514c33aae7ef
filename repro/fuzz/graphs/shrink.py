"""Simpler programs that may fail as this one does. It has one trial."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch

from . import decomposed
from .operations import BREAKS_TIES_FREELY, NEEDS_DISTINCT_INDICES, UNSPECIFIED, family, short_name
from .program import NAMES, Graph, Input, Step, Values

MOST_VALUES = 12
MOST_INNER_CALLS = 10
SMALL_SIZES = (2, 4, 17)
# Where any producer or any consumer shows a fault, these take its place, so that it gets one name.
PLAIN_PRODUCER = Step("add", "x = x + x")
PLAIN_CONSUMER = Step("widen", "x = x.double()")


def shorter(graph: Graph) -> list[Graph]:
    return sorted(_fewer_steps(graph), key=lambda each: len(each.steps))


def simpler_structure(graph: Graph) -> list[Graph]:
    """Each of these needs a compilation, so the boldest come first."""
    fewer = shorter(graph)
    single = [each for each in fewer if len(each.steps) == 1]
    boldest = [*map(_plain_inputs, [*single, graph]), *map(_laid_plainly, single)]
    boldest = [*(small for each in boldest for small in list(_smaller(each))[:1]), *boldest]
    return [*boldest, *fewer, *_plainer(graph), *_stand_ins(graph), *_smaller(graph), *_inner_calls(graph)]


def simpler_values(graph: Graph) -> list[Graph]:
    """These reuse the compiled program."""
    (trial,) = graph.trials
    made = []
    for place, (tensor, values) in enumerate(zip(graph.inputs, trial, strict=True)):
        for simpler in _simpler(tensor, values):
            made.append(replace(graph, trials=((*trial[:place], simpler, *trial[place + 1 :]),)))
    return made


def _simpler(tensor: Input, values: Values) -> Iterator[Values]:
    cycle = values.cycle[: max(tensor.size, 1)]
    if values.odd:
        yield Values(cycle)
    if tensor.fixed:
        return
    if any(map(math.isinf, values.used(tensor.size))):  # A fault that either shows is named for the NaN.
        as_nan = {math.inf: math.nan, -math.inf: math.nan}
        odd = tuple((place, as_nan.get(each, each)) for place, each in values.odd)
        yield Values(tuple(as_nan.get(each, each) for each in cycle), odd)
    if len(cycle) > 1:
        singles = sorted(cycle, key=lambda each: (math.isinf(each), math.isnan(each)))
        yield from (replace(values, cycle=(each,)) for each in (1, *singles))
        yield from (replace(values, cycle=cycle[:place] + cycle[place + 1 :]) for place in range(len(cycle)))
    for place, each in enumerate(cycle):
        if not math.isfinite(each):
            yield replace(values, cycle=(*cycle[:place], 1, *cycle[place + 1 :]))


def _fewer_steps(graph: Graph) -> Iterator[Graph]:
    steps = graph.steps
    for start in range(len(steps)):
        rest = _starting_at(graph, start) if start else graph
        for stop in range(start + 1, len(steps) + 1) if rest else ():
            if rest and stop - start < len(steps) and steps[start].operation:
                yield rest.with_steps(steps[start:stop])
    for place in range(len(steps) - 1):
        yield graph.with_steps(steps[:place] + steps[place + 1 :])


def _starting_at(graph: Graph, start: int) -> Graph | None:
    """With `x` as the earlier steps leave it."""
    (trial,) = graph.trials
    with suppress(Exception):
        x = replace(graph, steps=graph.steps[:start]).function()(*graph.tensors(trial, "cpu")).detach()
        first = Input("x", tuple(x.shape), x.dtype)
        return replace(graph, inputs=(first, *graph.inputs[1:]), trials=((_values_like(x), *trial[1:]),))
    return None


def _values_like(tensor: torch.Tensor) -> Values:
    rounded = (tensor.detach().double() * 64).round() / 64 if tensor.is_floating_point() else tensor
    lanes = rounded.flatten().tolist()
    cycle = tuple(lanes[:MOST_VALUES]) or (0,)
    others = [(place, each) for place, each in enumerate(lanes) if place >= MOST_VALUES and each not in cycle]
    # A lone true among booleans matters as much as a NaN among floats.
    odd = [(place, each) for place, each in others if isinstance(each, bool) or not math.isfinite(each)]
    return Values(cycle, tuple(odd[-2:]))


def _inner_calls(graph: Graph) -> list[Graph]:
    """The calls that a lone operation is made of, so that all which share a faulty one get its name."""
    if len(graph.steps) > 1 or graph.backward or graph.stray:
        return []
    made: dict[object, Graph] = {}
    for call in decomposed.run(graph, graph.trials[0])[1]:
        name = short_name(call.name)
        open_ = any(
            rule.search(call.name) for rule in (UNSPECIFIED, BREAKS_TIES_FREELY, NEEDS_DISTINCT_INDICES)
        )
        plain = call.function.namespace == "aten" and not (call.function.is_view or open_)
        if plain and family(name) != family(graph.steps[0].operation):
            with suppress(TypeError, StopIteration):
                made.setdefault(decomposed.path([call]), replace(_alone(call), dynamic=graph.dynamic))
    return [each for each in made.values() if each.inputs][:MOST_INNER_CALLS]


def _alone(call: decomposed.InnerCall) -> Graph:
    tensors: dict[str, torch.Tensor] = {}
    names = iter(NAMES)

    def written(value: Any) -> str:
        if isinstance(value, torch.Tensor):
            tensors[name := next(names)] = value
            return name
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(written, value))}]"
        return "x.device" if isinstance(value, torch.device) else repr(value)

    arguments = [
        *map(written, call.arguments),
        *(f"{key}={written(each)}" for key, each in call.keywords.items()),
    ]
    step = Step(
        short_name(call.name), f"x = torch.ops.aten.{call.name}({', '.join(arguments)})", tuple(tensors)
    )
    trial = tuple(map(_values_like, tensors.values()))
    floats = any(each.is_floating_point() for each in tensors.values())
    inputs = tuple(
        Input(
            name, tuple(each.shape), each.dtype, fixed=values if floats > each.is_floating_point() else None
        )
        for (name, each), values in zip(tensors.items(), trial, strict=True)
    )
    return Graph(inputs, (step,), (trial,))


def _plain_inputs(graph: Graph) -> Graph:
    return replace(_retyped(_laid_plainly(graph), torch.float32), dynamic=False, backward=False)


def _laid_plainly(graph: Graph) -> Graph:
    return replace(graph, inputs=tuple(replace(each, layout="plain") for each in graph.inputs))


def _retyped(graph: Graph, dtype: torch.dtype) -> Graph:
    old = graph.dtype
    inputs = tuple(
        replace(each, dtype=dtype) if each.dtype == old and not (each.fixed and old == torch.int64) else each
        for each in graph.inputs
    )
    return replace(graph, inputs=inputs)


def _plainer(graph: Graph) -> Iterator[Graph]:
    yield replace(graph, backward=False)
    yield replace(graph, dynamic=False)
    yield _laid_plainly(graph)
    yield _retyped(graph, torch.float32)
    if not graph.dtype.is_floating_point:
        yield _with_infinities_for_extremes(graph)
        yield _retyped(graph, torch.int64)


def _with_infinities_for_extremes(graph: Graph) -> Graph:
    """A fault that the least value of any type shows is named for the infinity."""
    info = torch.iinfo(torch.uint8 if graph.dtype == torch.bool else graph.dtype)
    ends: dict[float, float] = {info.min: -math.inf, info.max: math.inf}
    trial = tuple(
        values
        if tensor.fixed
        else replace(values, cycle=tuple(ends.get(each, each) for each in values.cycle))
        for tensor, values in zip(graph.inputs, graph.trials[0], strict=True)
    )
    return replace(_retyped(graph, torch.float32), trials=(trial,))


def _stand_ins(graph: Graph) -> Iterator[Graph]:
    if len(graph.steps) > 1:
        yield graph.with_steps((*graph.steps[:-1], PLAIN_CONSUMER))
        yield graph.with_steps((PLAIN_PRODUCER, *graph.steps[1:]))


def _smaller(graph: Graph) -> Iterator[Graph]:
    sizes = {size for each in graph.inputs for size in each.shape}
    for new in SMALL_SIZES:
        if max(sizes, default=0) > max(new, 8):
            shapes = [
                tuple(min(size, new) if size > 8 else size for size in each.shape) for each in graph.inputs
            ]
            inputs = (replace(each, shape=shape) for each, shape in zip(graph.inputs, shapes, strict=True))
            yield replace(graph, inputs=tuple(inputs))
