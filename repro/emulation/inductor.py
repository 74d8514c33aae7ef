"""Makes `torch.compile` generate Triton code, as it does for a GPU."""

from typing import Any

from torch._inductor import config
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

from ..patching import wrap
from ..targets.inductor import interpreted
from . import Observer


def install(observer: Observer) -> None:
    def run(original: Any, *args: Any, **kwargs: Any) -> Any:
        observer.emulated("inductor")
        return original(*args, **kwargs)

    interpreted.install()
    wrap(CachingAutotuner, "run", run)
    config.cpu_backend = "triton"
    config.compile_threads = 1  # An interpreted kernel can't come back from a compile worker.
