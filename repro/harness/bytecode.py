"""Caches the bytecode of an overlay's changed files by their content, so that overlays share it."""

import _imp
import hashlib
import marshal
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any


class KeepingBytecode:
    """A finder for the submodules of the packages under test."""

    def __init__(self, modules: list[str], folder: Path) -> None:
        self._prefixes = tuple(f"{module}." for module in modules)
        self._folder = folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(self._prefixes) else None
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path, self._folder)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, folder: Path) -> None:
        super().__init__(name, path)
        self._folder = folder

    def source_to_code(self, data: Any, path: Any, *rest: Any, **options: Any) -> Any:  # type: ignore[override]
        """Called only where the layer has no bytecode of its own."""
        kept = self._folder / hashlib.sha256(data).hexdigest()
        with suppress(FileNotFoundError):
            code = marshal.loads(kept.read_bytes())
            # As Python does for a .pyc file that has moved.
            _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
            return code
        code = super().source_to_code(data, path, *rest, **options)
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            draft = kept.with_suffix(f".{os.getpid()}")
            draft.write_bytes(marshal.dumps(code))
            draft.replace(kept)
        return code
