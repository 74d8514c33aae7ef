"""Reads a figure from a run, and sets the threshold that tells the older end's level from the newer's."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import median, quantiles
from typing import Self

from oddlane.jobs.bisect.output import DIGITS, ROUNDING
from oddlane.jobs.model import Run
from oddlane.repro.meters import KERNEL_FIGURES

RUNS_AT_EACH_END = 20
LEAST_Z = 3.5
"""For the ends to differ, in a Mann-Whitney test. Noise alone gets there once in 2,000 times."""
LEAST_CHANGE = 0.02
"""Of a time, or of peak memory. Two installations of the same code can differ by less in every run."""
UNITS = {
    "time": "s",
    "compile-time": "s",
    "memory": "MiB",
    "registers": "",
    "spills": "",
    "shared-memory": "B",
}
"""Of the figures that oddlane measures itself."""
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
    ends: tuple[tuple[float, ...], ...] = ((), ())
    """Its values at the older end and at the newer."""

    @classmethod
    def named(cls, by: str, older: Sequence[Run], newer: Sequence[Run]) -> Self:
        if by in UNITS:
            figure = cls(by, UNITS[by], is_printed=False)
        else:
            name = by.removeprefix("metric:")
            figure = cls(
                name, next((found[1] for run in (*older, *newer) if (found := _printed(name, run))), "")
            )
        # Only the first runs, which were made in turns. Later ones would move the threshold in mid-search.
        values = (map(figure.of, end[:RUNS_AT_EACH_END]) for end in (older, newer))
        return replace(figure, ends=tuple(tuple(each for each in end if each is not None) for end in values))

    @property
    def is_a_cost(self) -> bool:
        return not self.is_printed or self.unit.lower() in SECONDS | BYTES

    @property
    def is_exact(self) -> bool:
        """The compiler counted it, and it has not varied. So there is no noise to learn."""
        return (
            not self.is_printed and self.name in KERNEL_FIGURES and all(len({*end}) == 1 for end in self.ends)
        )

    @property
    def needs_more_runs(self) -> bool:
        return all(self.ends) and min(map(len, self.ends)) < RUNS_AT_EACH_END and not self.is_exact

    @property
    def threshold(self) -> "Threshold | None":
        """None unless the ends differ by more than their noise."""
        if not all(self.ends):
            return None
        old, new = map(median, self.ends)
        if self.is_exact:
            return Threshold(old, new, old + (new - old) / 4) if old != new else None
        is_rough = self.unit.lower() in SECONDS or not self.is_printed
        if min(map(len, self.ends)) < 2 or math.isclose(
            old, new, rel_tol=LEAST_CHANGE if is_rough else ROUNDING
        ):
            return None
        return Threshold.between(*self.ends)

    @property
    def why_missing(self) -> str:
        if self.is_printed:
            return f"It prints no line such as `{f'{self.name}: 12.5 {self.unit}'.strip()}`."
        if self.name in KERNEL_FIGURES:
            return "It compiles no Triton kernel."
        return "It compiles nothing." if self.name == "compile-time" else "It ends before it can be measured."

    def shown(self, value: float) -> str:
        return shown(value, self.unit)

    def of(self, run: Run) -> float | None:
        if run.outcome != "pass":
            return None
        if not self.is_printed:
            return run.seconds if self.name == "time" else run.figures.get(self.name)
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
        old, new = median(older), median(newer)
        wins = sum((b > a) - (b < a) for a in older for b in newer)
        spread = math.sqrt(len(older) * len(newer) * (len(older) + len(newer) + 1) / 3)
        if abs(wins) < LEAST_Z * spread:
            return None
        # Near the older level where the noise allows, so that it does not fall on the first of two steps.
        gap, noise = abs(new - old), (_deviation(older) + _deviation(newer)) / 2
        return cls(old, new, old + math.copysign(min(max(2 * noise, gap / 4), gap / 2), new - old))

    def is_passed_by(self, value: float) -> bool:
        return value > self.value if self.new > self.old else value < self.value


def shown(value: float, unit: str) -> str:
    return f"{value:{',.0f' if 1000 <= abs(value) < 1e12 else '.4g'}} {unit}".strip()


def _deviation(values: Sequence[float]) -> float:
    """The standard deviation, from the quartiles so that a cold first run does not count."""
    low, _, high = quantiles(values)
    return (high - low) / 1.35


def _printed(name: str, run: Run) -> tuple[float, str] | None:
    """The last line such as `NAME: 1,250.5 ms`."""
    return _last_line(name, run.output if run.printed is None else run.printed)


@lru_cache(maxsize=1024)  # Every step of a search reads every run again.
def _last_line(name: str, text: str) -> tuple[float, str] | None:
    line = rf"^[ \t]*{re.escape(name)}[ \t]*[:=][ \t]*({DIGITS})[ \t]*([^\s\d,;(][^\s,;]*)?(?![\d.]|,\d)"
    found = re.findall(line, re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text), re.MULTILINE | re.IGNORECASE)
    return (float(found[-1][0]), found[-1][1]) if found and math.isfinite(float(found[-1][0])) else None
