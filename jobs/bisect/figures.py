"""Reads a figure from a run, and sets the threshold that tells the older end's level from the newer's."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, quantiles
from typing import Self

from oddlane.jobs.bisect.output import DIGITS, ROUNDING
from oddlane.jobs.model import Run

RUNS_AT_EACH_END = 20
LEAST_Z = 3.5
"""For the ends to differ, in a Mann-Whitney test. Noise alone gets there once in 2,000 times."""
SECONDS = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}
BYTES = {
    f"{prefix}{binary}b": (1024 if binary else 1000) ** power
    for power, prefix in enumerate("kmgt", 1)
    for binary in ("", "i")
} | {"b": 1, "bytes": 1}


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str = ""
    """That of the first run. A run that prints another is converted, if both are times or sizes."""
    is_printed: bool = True

    @classmethod
    def named(cls, by: str, runs: Sequence[Run]) -> Self:
        if by == "time":
            return cls("time", "s", is_printed=False)
        name = by.removeprefix("metric:")
        return cls(name, next((found[1] for run in runs if (found := _printed(name, run))), ""))

    @property
    def is_a_cost(self) -> bool:
        return self.unit.lower() in SECONDS | BYTES

    def of(self, run: Run) -> float | None:
        if run.outcome != "pass" or not self.is_printed:
            return run.seconds if run.outcome == "pass" else None
        if (found := _printed(self.name, run)) is None:
            return None
        value, unit, wanted = found[0], found[1].lower(), self.unit.lower()
        for scale in (SECONDS, BYTES, {wanted: 1}):
            if unit in scale and wanted in scale:
                return value * scale[unit] / scale[wanted]
        return None


@dataclass(frozen=True)
class Threshold:
    old: float
    new: float
    """The medians of the two ends."""
    value: float

    @classmethod
    def between(cls, older: Sequence[float], newer: Sequence[float]) -> Self | None:
        """None unless the ends differ by more than their noise."""
        old, new = median(older), median(newer)
        wins = sum((b > a) - (b < a) for a in older for b in newer)
        spread = math.sqrt(len(older) * len(newer) * (len(older) + len(newer) + 1) / 3)
        if abs(wins) < LEAST_Z * spread or math.isclose(old, new, rel_tol=ROUNDING):
            return None
        # Near the older level where the noise allows, so that it does not fall on the first of two steps.
        gap, noise = abs(new - old), (_deviation(older) + _deviation(newer)) / 2
        return cls(old, new, old + math.copysign(min(max(3 * noise, gap / 4), gap / 2), new - old))

    def is_passed_by(self, value: float) -> bool:
        return value > self.value if self.new > self.old else value < self.value


def _deviation(values: Sequence[float]) -> float:
    """The standard deviation, from the quartiles so that a cold first run does not count."""
    low, _, high = quantiles(values)
    return (high - low) / 1.35


def _printed(name: str, run: Run) -> tuple[float, str] | None:
    """The last line such as `NAME: 1,250.5 ms`."""
    text = run.output if run.printed is None else run.printed
    line = rf"^[ \t]*{re.escape(name)}[ \t]*[:=][ \t]*({DIGITS})[ \t]*([^\s\d,;(][^\s,;]*)?(?![\d.]|,\d)"
    found = re.findall(line, re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text), re.MULTILINE | re.IGNORECASE)
    return (float(found[-1][0]), found[-1][1]) if found and math.isfinite(float(found[-1][0])) else None
