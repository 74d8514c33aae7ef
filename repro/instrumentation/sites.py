"""A load, store or atomic in someone's source, and the comment that silences it."""

import ast
import functools
import linecache
import re
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Literal

Operation = Literal["load", "store", "atomic"]

SILENCE = re.compile(r"#\s*oddlane\s*:\s*ignore\b[\s:,-]*(.*)", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Site:
    file: str
    line: int
    """Where the call starts, if it is spread over several lines."""
    last_line: int
    operation: Operation

    @property
    def writes(self) -> bool:
        return self.operation != "load"

    @property
    def lines(self) -> list[str]:
        return linecache.getlines(self.file)[self.line - 1 : self.last_line]

    @property
    def silence(self) -> str | None:
        """The reason after `# oddlane: ignore`, on the call or alone above it. None without that comment."""
        above = linecache.getline(self.file, self.line - 1)
        matches = [*map(SILENCE.search, self.lines), SILENCE.match(above.strip())]
        return next((match[1].strip() for match in matches if match), None)


def frames(start: FrameType | None = None) -> Iterator[FrameType]:
    """The call stack, from the caller or `start` outwards."""
    return (frame for frame, _ in traceback.walk_stack(start or sys._getframe(1)))


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


@functools.cache
def locate(file: str, line: int, operation: Operation, column: int | None = None) -> Site:
    """The call at a position. The interpreter gives the call's first line; most releases of the compiler
    give a line and a column somewhere in its last argument."""
    calls = [call for call in _calls(file) if call.operation == operation and call.holds(line, column)]
    if column is None:
        calls = [call for call in calls if call.start[0] == line] or calls
    if not calls:
        return Site(file, line, line, operation)
    innermost = max(calls, key=lambda call: call.start)
    return Site(file, innermost.start[0], innermost.end[0], operation)


@dataclass(frozen=True)
class _Call:
    operation: str
    start: tuple[int, int]
    end: tuple[int, int]
    indent: int
    """Of the function around it. Triton dedents that before it counts columns."""

    def holds(self, line: int, column: int | None) -> bool:
        if column is None:
            return self.start[0] <= line <= self.end[0]
        return self.start <= (line, column + self.indent) <= self.end


def text_of(file: str) -> str:
    return "".join(linecache.getlines(file))


def functions_in(text: str) -> list[ast.FunctionDef]:
    """Outer ones come first."""
    try:
        return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    except SyntaxError:  # A notebook's cell, or a file that was edited meanwhile.
        return []


@functools.cache
def _calls(file: str) -> list[_Call]:
    calls = {}
    for function in functions_in(text_of(file)):  # The innermost has the last word.
        for node in ast.walk(function):
            if isinstance(node, ast.Call):
                name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
                end = (node.end_lineno or node.lineno, node.end_col_offset or 0)
                operation = {"atomic_load": "load"}.get(name, name.partition("_")[0])
                calls[node] = _Call(operation, (node.lineno, node.col_offset), end, function.col_offset)
    return list(calls.values())
