"""A load, store, atomic or product in someone's source, and the comment that silences it."""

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

Operation = Literal["load", "store", "atomic", "product"]
Bounds = Literal["none", "mask", "boundary_check", "block pointer"]
"""What keeps an access in bounds. "block pointer" is one without a `boundary_check`."""

OURS = __name__.rpartition(".instrumentation")[0] + "."
"""How the names of oddlane's own modules start."""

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
        return self.operation in ("store", "atomic")

    @property
    def lines(self) -> list[str]:
        return linecache.getlines(self.file)[self.line - 1 : self.last_line]

    @functools.cached_property
    def call(self) -> "Call | None":
        """Finds its call in the source. None if that can't be read, or uses another name for the access."""
        calls = [call for call in _calls(self.file) if call.start[0] == self.line]
        return next((call for call in calls if call.operation == self.operation), None)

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
class Call:
    operation: str
    name: str
    bounds: Bounds
    discarded: bool
    """Its result is not used."""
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
def _calls(file: str) -> list[Call]:
    calls = {}
    for function in functions_in(text_of(file)):  # The innermost call wins.
        nodes = list(ast.walk(function))
        statements = {node.value for node in nodes if isinstance(node, ast.Expr)}
        blocks = {
            ast.unparse(node.targets[0])
            for node in nodes
            if isinstance(node, ast.Assign) and _makes_block_pointer(node.value)
        }
        for node in nodes:
            if isinstance(node, ast.Call):
                name, start = _name(node), (node.lineno, node.col_offset)
                end = (node.end_lineno or node.lineno, node.end_col_offset or 0)
                operation = {"atomic_load": "load"}.get(name, name.partition("_")[0])
                calls[node] = Call(
                    operation,
                    name,
                    _bounds(node, blocks),
                    node in statements,
                    start,
                    end,
                    function.col_offset,
                )
    return list(calls.values())


def _name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _makes_block_pointer(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and _name(node) in ("make_block_ptr", "advance")


def _bounds(call: ast.Call, block_pointers: set[str]) -> Bounds:
    keywords = {keyword.arg for keyword in call.keywords}
    if "boundary_check" in keywords:
        return "boundary_check"
    if "mask" in keywords or len(call.args) > {"load": 1, "atomic_cas": 5}.get(_name(call), 2):
        return "mask"
    pointer = call.args[0] if call.args else call
    if _makes_block_pointer(pointer) or (isinstance(pointer, ast.Name) and pointer.id in block_pointers):
        return "block pointer"
    return "none"
