"""An autotuner tries one configuration for each distinct set of block sizes. A GPU's check uses it too."""

import math
import traceback
from typing import Any

from triton.runtime.autotuner import Autotuner

from ..patching import wrap
from . import Observer

NEVER = [math.inf] * 3
TRIED = "_oddlane_tried"


def install(observer: Observer, timed: bool = False) -> None:
    """Unless it is `timed`, the first configuration that the kernel accepts wins."""

    def bench(original: Any, tuner: Any, *args: Any, config: Any, **meta: Any) -> Any:
        # Warps and stages change no address, unless the kernel takes them as arguments.
        options = {name: value for name, value in config.all_kwargs().items() if name in tuner.arg_names}
        sizes = repr(sorted((config.kwargs | options).items()))
        tried = vars(tuner).setdefault(TRIED, set())
        if sizes in tried:
            return NEVER
        observer.doing(f"tuning {tuner.base_fn.__name__} with {config.kwargs}")
        try:
            times = original(tuner, *args, config=config, **meta)
        except Exception as error:
            if not _is_static_assertion(error):
                raise
            tried.add(sizes)
            return NEVER
        finally:
            observer.doing("")
        if times != NEVER:  # Otherwise fewer stages may yet fit the GPU.
            tried.add(sizes)
        return times if timed else [1.0] * 3

    wrap(Autotuner, "_bench", bench)
    wrap(Autotuner, "prune_configs", _begin)
    wrap(Autotuner, "__init__", _keep_nothing_on_disk)


def _begin(prune: Any, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    """Each tuning starts here."""
    vars(tuner).pop(TRIED, None)
    return prune(tuner, *args, **kwargs)


def _keep_nothing_on_disk(construct: Any, tuner: Any, *args: Any, **kwargs: Any) -> None:
    """A plain run must not inherit this choice."""
    construct(tuner, *args, **kwargs)
    tuner.cache_results = False


def _is_static_assertion(error: BaseException) -> bool:
    """The compiler's own is caught by Triton, and the interpreter's is not."""
    while error.__cause__:
        error = error.__cause__
    return traceback.extract_tb(error.__traceback__)[-1].name == "_new_static_assert"
