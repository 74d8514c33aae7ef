"""A compiled kernel's Triton IR as text: getting it, reading its locations, and compiling an edited copy."""

import copy
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from triton._C.libtriton import ir
from triton.compiler.compiler import make_backend

from ..memory import CannotJudgeError
from .recompile import digest, recompile

LOCATION = re.compile(r'"(?P<file>[^"]*)":(?P<line>\d+):(?P<column>\d+)|(?P<alias>#loc\d*)')
OP = re.compile(r"\s*(?:(?P<result>%\S+) = )?(?P<name>[a-z_]+\.[\w.]+)")
ALIAS = re.compile(r"^(#loc\d*) = (.*)$", re.MULTILINE)


def of(kernel: Any) -> str:
    """Triton's cache key leaves out file names, so a cached kernel may name the files of another copy of its
    source. Such a one is compiled afresh."""
    if "ttir" not in kernel.asm:
        raise CannotJudgeError("it was not compiled through Triton IR")
    text: str = kernel.asm["ttir"]
    function = getattr(getattr(kernel.src, "fn", None), "fn", None)
    if function is None:  # Inductor's, back from another process. Its file is named after its content.
        return text
    file = function.__code__.co_filename
    named = {_unescape(found["file"]) for found in LOCATION.finditer(text) if found["file"]}
    imported = _imported_files()
    # The control kernel is in a new folder in each check, and nobody reads its lines.
    if (file in named and named <= {file, *imported}) or Path(file).parent == Path(__file__).parents[1]:
        return text
    stale = {Path(name).name for name in named}
    namesakes = sorted(name for name in imported if Path(name).name in stale)
    source = copy.copy(kernel.src)
    source.hash = lambda: digest(kernel.hash, file, *namesakes)
    return str(recompile(kernel, source).asm["ttir"])


def lines_of(text: str, names: Collection[str]) -> list[str]:
    """Finds the lines that hold one of these ops."""
    return [line for line in text.splitlines() if (op := OP.match(line)) and op["name"] in names]


def places(text: str, lines: Iterable[str]) -> Iterator[tuple[str, int, int]]:
    """The file, line and column of each op. For an inlined helper, that is the helper's own line."""
    aliases = dict(ALIAS.findall(text))
    for line in lines:
        found = LOCATION.search(line)
        while found and found["alias"]:
            found = LOCATION.search(aliases[found["alias"]])
        if not found:
            raise CannotJudgeError("it was compiled without line numbers")
        yield _unescape(found["file"]), int(found["line"]), int(found["column"])


def context_for(kernel: Any) -> Any:
    context = ir.context()
    ir.load_dialects(context)
    make_backend(kernel.metadata.target).load_dialects(context)
    return context


def parse(text: str, context: Any) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".ttir") as file:
        file.write(text)
        file.flush()
        module = ir.parse_mlir_module(file.name, context)
    module.context = context
    return module


def compile_like(kernel: Any, text: str, **options: Any) -> Any:
    """Compiles TTIR with the kernel's signature, so that both share one launcher. It is cached by text."""
    source = copy.copy(kernel.src)
    source.hash = lambda: digest(text)
    source.make_ir = lambda *arguments: parse(text, context=arguments[-1])
    return recompile(kernel, source, **options)


def _imported_files() -> set[str]:
    # Any ordinary access would make a lazy module load.
    modules = (module for module in sys.modules.copy().values() if issubclass(type(module), ModuleType))
    return {str(object.__getattribute__(module, "__dict__").get("__file__")) for module in modules}


def _unescape(string: str) -> str:
    """Decodes an MLIR string, where a byte that isn't plain ASCII is a backslash and two hex digits."""
    return re.sub(rb"\\([0-9A-F]{2})", lambda byte: bytes([int(byte[1], 16)]), string.encode()).decode()
