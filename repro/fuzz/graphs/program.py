"""A program for `torch.compile`, as data and as source text."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import torch

NAMESPACE = {"torch": torch, "nan": math.nan, "inf": math.inf}
# Where a layout has gaps, they hold a value that no input has, so that a stray read shows.
LAYOUTS = {
    "plain": "{}",
    "transposed": "{}.mT.contiguous().mT",
    "padded": "torch.nn.functional.pad({}, (1, 2), value=77)[..., 1:-2]",
    "stepped": "torch.nn.functional.pad({}[..., None], (0, 1), value=77)[..., 0]",
    "channels-last": "{}.contiguous(memory_format=torch.channels_last)",
}
NAMES = "xabcdeghijklmnopqrstuvw"
VECTOR_LANES = 8


@dataclass(frozen=True)
class Values:
    cycle: tuple[float, ...]
    """Repeated to fill the tensor."""
    odd: tuple[tuple[int, float], ...] = ()
    """Single lanes, by position, that hold something else. A position wraps around."""

    def at(self, size: int) -> dict[int, float]:
        return {place % size: value for place, value in self.odd if size}

    def used(self, size: int) -> list[float]:
        odd = self.at(size)
        return [*odd.values(), *self.cycle[: size * (len(odd) < size)]]


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int, ...]
    dtype: torch.dtype
    layout: str = "plain"
    fixed: Values | None = None
    """The values that OpInfo gave, where they mean something: indices, a mask, sorted edges."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def tensor(self, values: Values, device: str) -> torch.Tensor:
        cycle = torch.tensor(values.cycle, dtype=self.dtype)
        lanes = cycle.repeat(self.size // len(cycle) + 1)[: self.size].clone()
        for place, value in values.at(self.size).items():
            lanes[place] = value
        placed = lanes.reshape(self.shape).to(device)
        return (
            placed
            if self.layout == "plain"
            else eval(LAYOUTS[self.layout].format("x"), NAMESPACE, {"x": placed})
        )


@dataclass(frozen=True)
class Step:
    operation: str
    code: str
    """One line that takes `x`, and perhaps other inputs, to a new `x`."""
    inputs: tuple[str, ...] = ()
    options: int = 0
    """How many of the call's arguments are no tensors."""


Trial = tuple[Values, ...]
"""One for each input."""


@dataclass(frozen=True)
class Graph:
    inputs: tuple[Input, ...]
    steps: tuple[Step, ...]
    trials: tuple[Trial, ...] = ()
    backward: bool = False
    dynamic: bool = False
    stray: bool = False
    """Each trial has an index that eager rejects."""
    alone: bool = False
    """It would spoil a batch."""
    needs_values: bool = False
    """A shape or a branch depends on values, so the graph would break unless that is forbidden."""

    @property
    def compile_options(self) -> dict[str, bool]:
        return {"dynamic": self.dynamic} | ({"fullgraph": True} if self.needs_values else {})

    @property
    def dtype(self) -> torch.dtype:
        """The type of its data, as opposed to its masks and indices."""
        return next((each for each in self.inputs if not each.fixed), self.inputs[0]).dtype

    @property
    def has_tail(self) -> bool:
        return any(size > VECTOR_LANES and size % VECTOR_LANES for each in self.inputs for size in each.shape)

    def odd_values(self, *trials: Trial) -> list[str]:
        """Which of `nan` and `inf` these trials put in its inputs."""
        used = [
            value
            for trial in trials
            for tensor, values in zip(self.inputs, trial, strict=True)
            for value in values.used(tensor.size)
        ]
        return ["nan"] * any(map(math.isnan, used)) + ["inf"] * any(map(math.isinf, used))

    def source(self, name: str) -> str:
        lines = [line for step in self.steps for line in step.code.split("; ")]
        head = f"def {name}({', '.join(each.name for each in self.inputs)}):"
        return "\n    ".join([head, *lines, "return x"])

    def function(self) -> Any:
        namespace = dict(NAMESPACE)
        exec(_compiled(self.source("f")), namespace)
        return namespace["f"]

    def tensors(self, trial: Trial, device: str) -> list[torch.Tensor]:
        made = [each.tensor(values, device) for each, values in zip(self.inputs, trial, strict=True)]
        return (
            [each.detach().requires_grad_(each.is_floating_point()) for each in made]
            if self.backward
            else made
        )

    def with_steps(self, steps: tuple[Step, ...]) -> "Graph":
        """Drops the inputs that these steps don't use."""
        used = {"x"}.union(*(step.inputs for step in steps))
        kept = [place for place, each in enumerate(self.inputs) if each.name in used]
        trials = tuple(tuple(trial[place] for place in kept) for trial in self.trials)
        return replace(self, steps=steps, inputs=tuple(self.inputs[place] for place in kept), trials=trials)


@functools.lru_cache(maxsize=64)
def _compiled(source: str) -> Any:
    return compile(source, "program", "exec")


def weights(result: torch.Tensor) -> torch.Tensor:
    """The gradient that flows into a result. All ones would cancel in a softmax."""
    return (torch.arange(result.numel()) % 3 + 1).reshape(result.shape).to(result)
