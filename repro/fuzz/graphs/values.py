"""The sets of inputs that one compiled program is tried on. All are small numbers that every type holds."""

import math
import random
from dataclasses import replace

import torch

from .operations import PICKS_ANY_EQUAL_LANE
from .program import Graph, Input, Trial, Values

FLOATS = (0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, 0.5, -0.5, 1.5, -2.5, 4.0, 6.0)
FRACTIONS = (0.25, 0.5, 0.75, 0.125, 0.875, 0.375, 0.625)
INTEGERS = (0, 1, -1, 2, -2, 3, -3, 4, 5, -5, 7)
COUNTS = (1, 2, 3, 4, 5, 6, 7)
MANY = tuple(range(1, 54))


def trials(rng: random.Random, graph: Graph) -> tuple[Trial, ...]:
    """The plainest come first, so that a fault is put down to a NaN only if it needs one."""
    plain = tuple(each.fixed or _ordinary(rng, each, FLOATS, INTEGERS) for each in graph.inputs)
    # Within the domain of nearly every function, and never a zero divisor.
    tame = tuple(each.fixed or _ordinary(rng, each, FRACTIONS, COUNTS) for each in graph.inputs)
    made = [tame, plain]
    data = [place for place, each in enumerate(graph.inputs) if not each.fixed]
    if 0 in data and graph.inputs[0].dtype != torch.bool and PICKS_ANY_EQUAL_LANE.search(graph.source("f")):
        made.append(_changed(tame, 0, _ordinary(rng, graph.inputs[0], MANY, MANY)))
    floats = [place for place in data if graph.inputs[place].dtype.is_floating_point]
    for value in (math.nan, math.inf, -math.inf) if floats else ():
        for place in floats[:3]:
            lane = rng.choice([0, -1, -1, -2, rng.randrange(graph.inputs[place].size + 1)])
            base = rng.choice([plain, tame])
            made.append(_changed(base, place, replace(base[place], odd=((lane, value),))))
        made.append(_changed(plain, floats[0], Values((value,))))
    for base in (tame, plain):
        made.append(
            tuple(_extreme(rng, each, values) for each, values in zip(graph.inputs, base, strict=True))
        )
    for value in _extremes(graph.inputs[0].dtype)[:2] if 0 in data and 0 not in floats else ():
        made.append(_changed(tame, 0, Values((value,))))
    return tuple(dict.fromkeys(made))


def index_trials(rng: random.Random, graph: Graph) -> tuple[Trial, ...]:
    """One lane of an index is at or just past either end. Eager says which of them are valid."""
    sizes = sorted({size for each in graph.inputs for size in (*each.shape, each.size) if size})
    ends = sorted({end for size in sizes for end in (-1, size - 1, size, -size, -size - 1)})
    base, made = graph.trials[0], []
    for place, each in enumerate(graph.inputs):
        if each.fixed and each.dtype == torch.int64 and each.size:
            made += [
                _changed(base, place, replace(each.fixed, odd=((rng.choice([0, -1]), end),))) for end in ends
            ]
    return tuple(rng.sample(made, min(len(made), 12)))


def _changed(trial: Trial, place: int, values: Values) -> Trial:
    return (*trial[:place], values, *trial[place + 1 :])


def _ordinary(rng: random.Random, tensor: Input, floats: tuple[float, ...], whole: tuple[int, ...]) -> Values:
    if tensor.dtype == torch.bool:
        return Values(tuple(rng.random() < 0.5 for _ in range(7)))
    pool = floats if tensor.dtype.is_floating_point else whole
    return Values(
        tuple(each if tensor.dtype.is_signed else abs(each) for each in rng.sample(pool, len(pool)))
    )


def _extreme(rng: random.Random, tensor: Input, values: Values) -> Values:
    if tensor.fixed:
        return values
    mixed = [*values.cycle[:5], *_extremes(tensor.dtype)]
    return Values(tuple(rng.sample(mixed, len(mixed))))


def _extremes(dtype: torch.dtype) -> tuple[float, ...]:
    if dtype == torch.bool:
        return (True, False)
    if dtype.is_floating_point:
        return (math.nan, math.inf, -math.inf, -0.0, 200.0, -200.0)
    # Overflow in 32 or 64 bits is undefined in C++, so those stay far from their ends.
    info = torch.iinfo(dtype if dtype.itemsize <= 2 else torch.int16)
    return (info.max, info.min, info.max - 1, info.min + 1)
