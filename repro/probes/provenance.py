"""From a kernel that `torch.compile` launched, back to the user's own code.

Inductor's caches mean that its code generator may not run at all, so this reads what is there in any case:
the comments in the generated file that is launching the kernel, and the frames above it.
"""

import ast
import linecache
import re
from collections.abc import Iterator
from types import FrameType
from typing import Any

from .sites import Site, frames, locate, module_of

SOURCE_NODES = re.compile(r"Source Nodes: \[(.*?)\], Original ATen: \[(.*?)\]")
COPIED_FROM = re.compile(r"# Original path: (.*):\d+\n(\w+) = async_compile\.triton\('(\w+)'")
GENERATED = ("torch._inductor.runtime.compile_tasks.", "torch._inductor.codecache.")
NOT_THE_MODEL = ("torch", "contextlib", "None")


def generated_from(kernel: str) -> dict[str, Any] | None:
    """In the shape of `jobs.check.result.Generated`. None for a kernel that a person wrote."""
    caller = _generated_caller()
    if caller is None or _copied_from(caller, kernel):
        return None
    above = linecache.getlines(caller.f_code.co_filename)[: caller.f_lineno]
    names, calls = (SOURCE_NODES.findall("".join(above)) or [("", kernel)])[-1]
    facts: dict[str, Any] = {"operations": f"{names} ({calls})" if names else calls}
    for frame in frames(caller):
        code = frame.f_code
        if module_of(frame).partition(".")[0] not in NOT_THE_MODEL and not code.co_filename.startswith("<"):
            return facts | {"function": code.co_name, "file": code.co_filename, "line": frame.f_lineno}
    return facts


def original_site(site: Site, kernel: str) -> Site:
    """Inductor copies a hand-written kernel into a file of its own. This finds the line that was copied."""
    caller = _generated_caller()
    if caller and not site.lines:
        _recall_source(site.file, caller, kernel)
    file = _copied_from(caller, kernel) if caller else None
    if file is None:
        return site
    function, offset = next(
        (
            (name, site.line - first)
            for name, first, last in _functions(site.file)
            if first <= site.line <= last
        ),
        ("", 0),
    )
    for name, first, _ in _functions(file):
        found = locate(file, first + offset, site.operation)
        if name == function and "".join(found.lines).split() == "".join(site.lines).split():
            return found
    return site


def _recall_source(file: str, caller: FrameType, kernel: str) -> None:
    """The file that a cached kernel was compiled from may be gone, but its caller quotes all of it."""
    for node in ast.walk(ast.parse("".join(linecache.getlines(caller.f_code.co_filename)))):
        match node:
            case ast.Call(ast.Attribute(attr="triton"), [ast.Constant(name), ast.Constant(str(text)), *_]):
                if name == kernel:
                    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)


def _functions(file: str) -> Iterator[tuple[str, int, int]]:
    for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
        if isinstance(node, ast.FunctionDef):
            yield node.name, node.lineno, node.end_lineno or node.lineno


def _copied_from(caller: FrameType, kernel: str) -> str | None:
    copies = COPIED_FROM.findall("".join(linecache.getlines(caller.f_code.co_filename)))
    return next((file for file, *names in copies if kernel in names), None)


def _generated_caller() -> FrameType | None:
    return next(filter(_is_generated, frames()), None)


def _is_generated(frame: FrameType) -> bool:
    return module_of(frame).startswith(GENERATED)
