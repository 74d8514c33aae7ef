"""What eager gives for a program, and whether a compiler is bound to give the same."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils._pytree import tree_flatten

from .operations import PICKS_ANY_EQUAL_LANE
from .preconditions import HALVES, Preconditions
from .program import NAMESPACE, Graph, Trial, weights

ABOUT_AN_INDEX = re.compile(
    r"out of (bounds|range|DATA bounds)|Class values|invalid (max )?index", re.IGNORECASE
)
Results = dict[str, torch.Tensor]


def results(graph: Graph, inputs: Sequence[torch.Tensor], result: Any) -> Results:
    """All that a call leaves behind, by name. Gradients must have been worked out."""
    parts = tree_flatten(result)[0]
    named = {"" if len(parts) == 1 else f"result {place}": each for place, each in enumerate(parts)}
    for spec, tensor in zip(graph.inputs, inputs, strict=True):
        if not graph.backward:
            named[f"input {spec.name} afterwards"] = tensor
        elif tensor.grad is not None:
            named[f"gradient of {spec.name}"] = tensor.grad
    return {name: each.detach().cpu() for name, each in named.items()}


def call(graph: Graph, trial: Trial, device: str, function: Callable[..., Any] | None = None) -> Results:
    inputs = graph.tensors(trial, device)
    result = (function or graph.function())(*inputs)
    if graph.backward:
        result.backward(weights(result))
    return results(graph, inputs, result)


def is_defined(graph: Graph, trial: Trial) -> bool:
    state = torch.get_rng_state()
    try:
        with Preconditions():
            call(graph, trial, "cpu")
        call(graph, trial, "cpu")  # Under a mode, some operations skip the checks of their arguments.
    except Exception:
        return False
    return bool(torch.equal(state, torch.get_rng_state()))


def rejects_index(graph: Graph, trial: Trial) -> bool:
    try:
        call(graph, trial, "cpu")
    except (IndexError, RuntimeError) as error:
        return bool(ABOUT_AN_INDEX.search(str(error)))
    return False


@dataclass(frozen=True)
class Tolerance:
    relative: float
    absolute: float
    infinity_is_nan: bool = False
    """Two equal formulas, such as a * (b - c) and a * b - a * c, can differ so once an input is infinite."""


def tolerance(graph: Graph, trial: Trial, want: Results) -> Tolerance:
    """Far wider than rounding: a small lane may be the difference of two large ones."""
    inputs = graph.tensors(trial, "cpu")
    infinite = any(each.isinf().any() for each in inputs)
    with Preconditions() as seen:
        graph.function()(*inputs)
    relative = 0.05 if seen.halves else 0.001
    floats = [
        each for name, each in want.items() if each.is_floating_point() and not name.startswith("input")
    ]
    largest = max([1.0, *(_largest(each) for each in floats)])
    largest_input = max(_largest(each) * bool(floats) for each in graph.tensors(trial, "cpu"))
    absolute = float(f"{relative * max(largest, largest_input / 10):.1g}")
    return Tolerance(relative, absolute, infinity_is_nan=infinite and seen.combines_lanes)


def _largest(tensor: torch.Tensor) -> float:
    return float(tensor.detach().double().nan_to_num(0, 0, 0).abs().max()) if tensor.numel() else 0.0


def difference(got: Results, want: Results, allowed: Tolerance, types: bool = True) -> tuple[str, str] | None:
    """The kind of the first difference, and the difference in words."""
    for name, wanted in want.items():
        where = f"{name}, " if name else ""
        if (given := got.get(name)) is None:  # No gradient is as good as a zero one.
            given = torch.zeros_like(wanted)
        if given.shape != wanted.shape:
            return "shape", f"{where}shape: got {list(given.shape)}, want {list(wanted.shape)}"
        if types and given.dtype != wanted.dtype:
            return "dtype", f"{where}type: got {given.dtype}, want {wanted.dtype}"
        given = given.to(wanted.dtype) if given.is_complex() else given
        if wanted.is_complex():
            agree = torch.isclose(given, wanted, allowed.relative, allowed.absolute) | ~wanted.isfinite()
        elif wanted.is_floating_point():
            agree = torch.isclose(given.double(), wanted.double(), allowed.relative, allowed.absolute, True)
            agree |= ~given.isfinite() & ~wanted.isfinite() & allowed.infinity_is_nan
        else:
            agree = given == wanted
        if not agree.all():
            lane = int((~agree).flatten().nonzero()[0])
            one, other = (_shown(each.flatten()[lane].item()) for each in (given, wanted))
            return "wrong", f"{where}lane {lane}: got {one}, want {other}"
    return None


def _shown(value: Any) -> Any:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def references_agree(graph: Graph, trial: Trial, want: Results, allowed: Tolerance) -> bool:
    """Whether eager gives the same on the CPU, in float64, and with other layouts, rounding or ties."""

    def changed(**fields: Any) -> Graph:
        return replace(graph, inputs=tuple(replace(each, **fields) for each in graph.inputs))

    wide = tuple(
        replace(each, dtype=torch.float64) if each.dtype.is_floating_point else each for each in graph.inputs
    )
    others: list[tuple[Graph, Any]] = [(graph, None), (replace(graph, inputs=wide), None)]
    # Eager's vector loops need plain tensors, and its scalar loops can answer otherwise.
    others += [(changed(layout=layout), None) for layout in ("plain", "stepped")]
    others += [(graph, _rounding_otherwise(graph, way, allowed)) for way in range(5)]
    if PICKS_ANY_EQUAL_LANE.search(graph.source("f")):
        others += [(replace(graph, inputs=wide), _ties_otherwise(graph, sign)) for sign in (1, -1)]
    strict = replace(allowed, relative=allowed.relative / 4, absolute=allowed.absolute / 4)
    for variant, function in others:
        try:
            other = call(variant, trial, "cpu", function)
        except Exception:  # Such as an operation that takes only one type or layout.
            continue
        if difference(other, want, strict, types=False):
            return False
    # Under a mode, as under a compiler's, autograd avoids the formulas that branch on values.
    with suppress(Exception):
        with Preconditions():
            other = call(graph, trial, "cpu")
        return not difference(other, want, strict, types=False)
    return True


def _ties_otherwise(graph: Graph, sign: int) -> Callable[..., Any]:
    """The program on an input that rises, or falls, just enough that no two finite lanes are equal."""

    def function(x: torch.Tensor, *others: torch.Tensor) -> Any:
        x.data += sign * 1e-10 * torch.arange(x.numel(), dtype=x.dtype).reshape(x.shape)
        return graph.function()(x, *others)

    return function


def _rounding_otherwise(graph: Graph, way: int, allowed: Tolerance) -> Callable[..., Any]:
    """The program, with each inexact temporary moved a little and the signs of its zeros and NaNs flipped."""
    generator = torch.Generator().manual_seed(0)

    def disturb(tensor: torch.Tensor) -> None:
        finite = tensor.double().nan_to_num(0, 0, 0)
        if ((finite * 64).frac() != 0).any() or (finite.abs() > 1 / torch.finfo(tensor.dtype).eps).any():
            direction = (-1) ** way * (
                torch.randn(tensor.shape, generator=generator).sign() if way > 1 else 1
            )
            error = (2 if tensor.dtype in HALVES else 16) * torch.finfo(tensor.dtype).eps * direction
            # What should have cancelled to zero may not have.
            tensor.copy_(tensor * (1 + error) + (finite.abs() < 1e-6) * error * (way > 1))
        if way % 2:
            tensor.copy_(torch.where((tensor == 0) | tensor.isnan(), -tensor, tensor))
        if way > 1 and allowed.infinity_is_nan:  # A later step must not make more of what is allowed here.
            tensor.masked_fill_(~tensor.isfinite(), (torch.inf, torch.nan, -torch.inf)[way - 2])

    def function(*inputs: torch.Tensor) -> Any:
        names = dict(zip((each.name for each in graph.inputs), inputs, strict=True))
        for step in graph.steps[:-1]:
            exec(step.code, NAMESPACE, names)
            for each in tree_flatten(names["x"])[0]:
                if each.is_floating_point() and 0 not in each.stride():
                    disturb(each.data)
        exec(graph.steps[-1].code, NAMESPACE, names)
        return names["x"]

    return function
