"""Lists the compiled models that launch their kernels from C++, where no hook can follow."""

import functools
from collections.abc import Callable
from typing import Any

from ..patching import wrap
from .records import Records

REASON = "it launches its kernels from C++, where they can't be seen"


def hook_cpp_wrapper(records: Records) -> None:
    from torch._inductor.codecache import CppWrapperCodeCache

    def load(load_entry: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return functools.partial(_listed, records, "a cpp_wrapper model", load_entry(*args, **kwargs))

    wrap(CppWrapperCodeCache, "load_pybinding", load)


def hook_aot_inductor(records: Records) -> None:
    from torch.export.pt2_archive._package import AOTICompiledModel

    wrap(AOTICompiledModel, "__call__", functools.partial(_listed, records, "an AOTInductor model"))


def _listed(records: Records, name: str, run: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    records.unchecked(name, REASON)
    return run(*args, **kwargs)
