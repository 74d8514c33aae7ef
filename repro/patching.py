"""Changing Triton's and torch's modules from outside. This imports neither, so it is cheap at start-up."""

import functools
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def wrap(owner: Any, name: str, wrapper: Callable[..., Any], *, optional: bool = False) -> None:
    """From now on `owner.name(...)` calls `wrapper(original, ...)`. Some releases lack an optional name."""
    if optional and not hasattr(owner, name):
        return
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


def after_import(module: str, action: Callable[[], None]) -> None:
    """Acts once the module has been imported, or now if it has been. Actions run in the order given.

    The program imports torch and Triton when it likes, after setting whatever variables it likes.
    """
    if module in sys.modules:
        action()
        return
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    _FINDER.actions.setdefault(module, []).append(action)


class _AfterImport:
    """A finder for `sys.meta_path` that finds nothing itself."""

    def __init__(self) -> None:
        self.actions: dict[str, list[Callable[[], None]]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.actions:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            spec.loader = _ActingLoader(spec.loader, self.actions[name])  # type: ignore[assignment]
        return spec


class _ActingLoader:
    def __init__(self, loader: Any, actions: list[Callable[[], None]]) -> None:
        self._loader = loader
        self._actions = actions

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        while self._actions:
            self._actions.pop(0)()


_FINDER = _AfterImport()
