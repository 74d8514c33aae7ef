"""One guarded run in the interpreter: its bounds tests, its poison, and what it saw."""

import math
from typing import Any

import numpy as np
import torch

from ..launch import Outcome, Stray, Trial
from ..memory import Memory
from ..sites import Site
from ..values import INTEGER_OF_SIZE, MOST_MATCHING, ZERO, Poison

FLOATS = {
    "fp64": torch.float64,
    "fp32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
    "fp8e4nv": torch.float8_e4m3fn,
    "fp8e5": torch.float8_e5m2,
}


class Run:
    """One guarded run. While it is current, the wrapped methods consult it."""

    current: "Run | None" = None

    def __init__(self, memory: Memory, trial: Trial, most_steps: float = math.inf) -> None:
        self.memory = memory
        self.trial = trial
        self.most_steps = most_steps
        self.steps = 0
        self.outcome = Outcome()

    def __enter__(self) -> "Run":
        Run.current = self
        return self

    def __exit__(self, *_: object) -> None:
        Run.current = None

    @property
    def is_replay(self) -> bool:
        return self.most_steps < math.inf

    def step(self) -> None:
        self.steps += 1
        if self.steps > self.most_steps:
            self.outcome.endless = True
            raise TimeoutError

    def guard(self, site: Site, pointers: Any, active: Any) -> Any:
        """The active lanes that are in bounds. The others are noted."""
        self.step()
        addresses = pointers.data
        origins = getattr(pointers, "origins", ())
        lane = lane_type(pointers)
        allowed = np.zeros(addresses.shape, dtype=bool)
        for buffer in origins or self.memory.reachable:
            lanes = active & (addresses - np.uint64(buffer.start) < buffer.span(lane))
            if site.writes and lanes.any():
                self.memory.note_write(buffer, addresses[lanes] - np.uint64(buffer.start), lane.itemsize)
            allowed |= lanes
        if (stray := active & ~allowed).any():
            self.outcome.note_stray(site, Stray(int(addresses[stray].min()), origins))
        return allowed

    def fill(self, site: Site, lanes: Any, active: Any, dtype: torch.dtype) -> Any:
        """What a load without `other` gives."""
        if active.all():
            return lanes
        self.outcome.undefined[site] = dtype
        poison = self.trial.at(site)
        return lanes if poison is ZERO else np.where(active, lanes, self._poisoned(poison, lanes, dtype))

    def _poisoned(self, poison: Poison, lanes: Any, dtype: torch.dtype) -> Any:
        if poison.is_noise(dtype):
            bits = np.random.default_rng(self.steps).integers(2**63, size=lanes.shape)
        else:
            bits = np.full(lanes.shape, poison.bits(dtype))
        return bits.astype(f"i{lanes.itemsize}").view(lanes.dtype)

    def note_equality(self, *sides: Any) -> None:
        """A side with one value in all its lanes is a poison worth trying."""
        compared = self.outcome.compared
        if self.outcome.undefined and len(compared) < MOST_MATCHING:
            for side in sides:
                value = side.data.flat[0].item()
                if value and value not in compared and (side.data == value).all():
                    compared.append(value)


def lane_type(pointers: Any) -> torch.dtype:
    lane = pointers.dtype.scalar.element_ty
    size = 8 if lane.is_ptr() else max(lane.primitive_bitwidth // 8, 1)
    return FLOATS.get(lane.name, INTEGER_OF_SIZE[size])
