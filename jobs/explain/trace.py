"""What the compilers did in one run, from the events that `repro.explain` wrote.

The test can write there too, and names end up in a workaround that someone will paste. So only plain names
and values are kept.
"""

import difflib
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from pydantic import TypeAdapter, ValidationError

from oddlane.repro.targets.ir import normalise

Value = bool | int | float | str | None
EVENT: TypeAdapter[tuple[str, str, Value | dict[str, Value]]] = TypeAdapter(
    tuple[str, str, Value | dict[str, Value]]
)
PLAIN = re.compile(r"[\w.,:' -]{0,200}", re.ASCII)
DOTTED_NAME = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)
LLVM_NOISE = re.compile(r",? !\w+ !\d+|^!.*|(?<=%)\d+\b", re.MULTILINE)
INTEGER_CONSTANT = re.compile(r"%(c-?\d+_i\d+)(?:_\d+)?")
"""MLIR names it by its value. Without the sign, `normalise` leaves that name alone."""
SHOWN_LINES, SHOWN_COLUMNS, COMPARED_LINES = 120, 300, 5000
DEEPEST_LAYOUT = 4


@dataclass
class Trace:
    used: dict[str, dict[str, Value]] = field(default_factory=lambda: defaultdict(dict))
    """By kind of event, such as `lowering`: the names in the order of first use, each with its value."""
    options: dict[str, Value] = field(default_factory=dict)
    """By their full names."""
    ir: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By stage, in the compilers' order: the result of each compilation."""
    finished: Counter[str] = field(default_factory=Counter)
    """By step: a graph's compilation, one of Triton's stages, or a pass."""
    errors: int = 0
    stopped: tuple[str, ...] = ()
    """If the last compilation crashed or raised: the steps that were under way, outermost first."""

    @classmethod
    def read(cls, written: bytes) -> Self:
        trace, under_way, so_far = cls(), list[str](), ""
        for line in written.splitlines():
            try:
                kind, name, value = EVENT.validate_json(line)
            except ValidationError:
                continue
            if not PLAIN.fullmatch(name):
                continue
            if kind in ("enter", "leave", "raise"):
                trace._follow(kind, name, under_way)
            elif kind == "ir":
                trace.ir[name].append(str(value))
                so_far = ""
            elif kind == "ir-so-far":
                so_far = str(value)
            else:
                trace._note(kind, name, value)
        if under_way:  # It crashed.
            trace.stopped, trace.errors = tuple(under_way), trace.errors + 1
        if so_far and trace.stopped_stage:
            trace.ir[trace.stopped_stage].append(so_far)
        return trace

    @property
    def stopped_stage(self) -> str:
        """The stage of Triton's in which it stopped, if any."""
        return next((step for step in self.stopped if step != "graph" and ":" not in step), "")

    @property
    def stopped_pass(self) -> str:
        return next((step.partition(":")[2] for step in reversed(self.stopped) if ":" in step), "")

    @property
    def compiled_kernels(self) -> bool:
        return bool(self.finished["ttgir"] or self.stopped_stage)

    def reached(self, stage: str) -> bool:
        return bool(self.finished[stage]) or stage in self.stopped

    def _follow(self, kind: str, step: str, under_way: list[str]) -> None:
        if kind == "enter":
            under_way.append(step)
            self.stopped = ()
            return
        if kind == "leave":
            self.finished[step] += 1
            self.stopped = ()
        elif not self.stopped:  # The outer steps raise the same error again.
            self.stopped, self.errors = tuple(under_way), self.errors + 1
        with suppress(ValueError):
            under_way.remove(step)

    def _note(self, kind: str, name: str, value: Value | dict[str, Value]) -> None:
        if isinstance(value, dict):
            for option, setting in value.items():
                if DOTTED_NAME.fullmatch(f"{name}.{option}") and _is_plain(setting):
                    self.options.setdefault(f"{name}.{option}", setting)
        elif (not name or DOTTED_NAME.fullmatch(name)) and _is_plain(value):
            self.used[kind].setdefault(name, value)


def ir_difference(failing: Trace, passing: Trace, switch: str) -> str:
    """Diffs the IR at the first stage where the runs differ, among the stages that both reached."""
    for stage, before in failing.ir.items():
        for pair in zip(before, passing.ir.get(stage, ()), strict=False):
            old, new = (_comparable(stage, text) for text in pair)
            # One new layout renames the others on every line, so they are shown only if nothing else differs.
            if stage == "ttgir" and _without_layouts(old) != _without_layouts(new):
                old, new, stage = _without_layouts(old), _without_layouts(new), "ttgir without layouts"
            if old != new:
                return _diff(old, new, f"{stage}, failing", f"{stage}, with the switch for {switch}")
    return ""


def _diff(old: str, new: str, old_name: str, new_name: str) -> str:
    before, after = (text.splitlines()[:COMPARED_LINES] for text in (old, new))
    lines = [
        line[:SHOWN_COLUMNS]
        for line in difflib.unified_diff(before, after, old_name, new_name, n=2, lineterm="")
    ]
    rest = [f"... and {len(lines) - SHOWN_LINES} more lines"] * (len(lines) > SHOWN_LINES)
    return "\n".join([*lines[:SHOWN_LINES], *rest])


def _comparable(stage: str, text: str) -> str:
    return normalise(LLVM_NOISE.sub("", text) if stage == "llir" else INTEGER_CONSTANT.sub(r"\1", text))


def _without_layouts(ttgir: str) -> str:
    ttgir = re.sub(r"(?m)^#.*\n", "", ttgir)
    for _ in range(DEEPEST_LAYOUT):
        ttgir = re.sub(r"(#[\w.]+)<\{[^{}]*\}>", r"\1", ttgir)
    return re.sub(r", #[\w.]+", "", ttgir)


def _is_plain(value: Value) -> bool:
    return bool(PLAIN.fullmatch(str(value))) and str(value) not in ("nan", "inf", "-inf")
