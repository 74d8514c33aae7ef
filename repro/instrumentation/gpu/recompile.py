"""Compiles another source in a kernel's place, and finds the result again in the next run.

Triton's cache alone would not. Its key holds the version of ptxas and its folder comes from a variable, and
Inductor changes both, at a moment that depends on what it has cached and on how soon its workers start. So a
note in the kernel's own cache folder says where the result is, whichever ptxas assembled it.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import triton
from triton.compiler.compiler import CompiledKernel, make_backend


def recompile(kernel: Any, source: Any, **changed_options: Any) -> Any:
    options = _options(kernel) | changed_options
    note = _note(kernel, source, options)
    if note:
        with suppress(OSError, ValueError):  # No note yet, half of one, or its files have been deleted.
            return CompiledKernel(source, *json.loads(note.read_text()))
    compiled = triton.compile(source, kernel.metadata.target, options)
    if note:
        with suppress(OSError):  # A cache may be read-only.
            note.parent.mkdir(exist_ok=True)
            note.write_text(json.dumps([compiled.metadata_group, compiled.hash]))
    return compiled


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _note(kernel: Any, source: Any, options: dict[str, Any]) -> Path | None:
    if not hasattr(kernel, "metadata_group"):  # Before Triton 3.5 a kernel does not say where its files are.
        return None
    from triton.runtime.cache import triton_key

    # The first covers the target and the variables that steer the compiler, the second the linked libraries.
    settings = repr(options | {"hash": None}), make_backend(options["target"]).parse_options(options).hash()
    cache = Path(next(iter(kernel.metadata_group.values()))).parents[1]
    return cache / "oddlane" / f"{digest(triton_key(), source.hash(), *settings)}.json"


def _options(kernel: Any) -> dict[str, Any]:
    """Extracts the compiler's options from a kernel's metadata, where tuples have become lists."""
    options = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in kernel.metadata._asdict().items()
    }
    return options | {"extern_libs": dict(options.get("extern_libs") or ()), "ir_override": None}
