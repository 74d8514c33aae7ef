"""From a kernel that `torch.compile` launched, back to the user's own code.

Inductor's caches mean that its code generator may not run at all, so this reads what is there in any case:
the comments in the generated file that is launching the kernel, and the frames above it.
"""

import ast
import functools
import linecache
import re
from collections.abc import Iterator
from types import FrameType
from typing import Any

from .sites import Site, frames, functions_in, locate, module_of, text_of

SOURCE_NODES = re.compile(r"Source Nodes: \[(.*?)\], Original ATen: \[(.*?)\]")
COPIED_FROM = re.compile(r"# Original path: (.*):\d+\n(\w+) = async_compile\.triton\('(\w+)'")
GENERATED = ("torch._inductor.runtime.compile_tasks.", "torch._inductor.codecache.")
NOT_THE_MODEL = ("torch", "contextlib", "None")


def generated_from(kernel: str) -> dict[str, Any] | None:
    """Returns a kernel's origin, as `jobs.check.result.Generated`. None if a person wrote it."""
    caller = _generated_caller()
    if caller is None or _copied_from(caller.f_code.co_filename, kernel):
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
    file = _copied_from(caller.f_code.co_filename, kernel) if caller else None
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
    """Recovers a cached kernel's source from its caller, which quotes it, since its file may be gone."""
    for text in _quoted(caller.f_code.co_filename, kernel)[:1]:
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)


def outdated_copy_of(kernel: str) -> str | None:
    """The file of a hand-written kernel that was edited after Inductor cached it. Under `triton_op`, torch
    can go on running the old one."""
    caller = _generated_caller()
    return _outdated(caller.f_code.co_filename, kernel) if caller else None


@functools.cache
def _outdated(generated: str, kernel: str) -> str | None:
    file = _copied_from(generated, kernel)
    if file is None:
        return None
    now = _bodies(text_of(file))
    copied = {body for text in _quoted(generated, kernel) for body in _bodies(text)}
    names = {name for name, _ in now}
    return file if any(name in names for name, _ in copied - now) else None


def _bodies(text: str) -> set[tuple[str, str]]:
    """Each function's name and code, however it is indented."""
    functions = functions_in(text)
    return {(each.name, "".join("".join(map(ast.unparse, each.body)).split())) for each in functions}


def _quoted(generated: str, kernel: str) -> list[str]:
    texts = []
    for node in ast.walk(ast.parse(text_of(generated))):
        match node:
            case ast.Call(ast.Attribute(attr="triton"), [ast.Constant(name), ast.Constant(str(text)), *_]):
                texts += [text] if name == kernel else []
    return texts


def _functions(file: str) -> Iterator[tuple[str, int, int]]:
    for node in ast.walk(ast.parse(text_of(file))):
        if isinstance(node, ast.FunctionDef):
            yield node.name, node.lineno, node.end_lineno or node.lineno


def _copied_from(generated: str, kernel: str) -> str | None:
    copies = COPIED_FROM.findall(text_of(generated))
    return next((file for file, *names in copies if kernel in names), None)


def _generated_caller() -> FrameType | None:
    return next(filter(_is_generated, frames()), None)


def _is_generated(frame: FrameType) -> bool:
    return module_of(frame).startswith(GENERATED)
