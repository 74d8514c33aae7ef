"""Triton's interpreter, which runs a kernel with numpy on the CPU."""

import importlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .base import Target, UnsupportedError

REFUSAL = re.compile(r"not supported in interpreter|^Unsupported data type")
NUMPY_TOO_NEW = "only 0-dimensional arrays can be converted to Python scalars"


class Interpreter(Target):
    preload = ("triton", "triton.language", "triton.runtime.interpreter")

    def prepare(self) -> None:
        os.environ["TRITON_INTERPRET"] = "1"

    def warm_for_programs(self) -> bool:
        for module in self.preload:
            importlib.import_module(module)
        return True

    def control(self) -> None:
        from .control_kernel import launch

        launch(self)

    @contextmanager
    def running(self, parameters: Mapping[str, Any]) -> Iterator[None]:
        import torch

        # numpy has no such type, so the interpreter would do its arithmetic on the raw bits.
        self.require(
            not any(value is torch.bfloat16 for value in parameters.values()),
            "the interpreter has no bfloat16 arithmetic",
        )
        try:
            yield
        except Exception as error:
            cause = error.__cause__ or error  # The interpreter wraps whatever a kernel raises.
            if isinstance(cause, NotImplementedError | ValueError) and REFUSAL.search(str(cause)):
                raise UnsupportedError(f"this release's interpreter refuses it: {cause}") from None
            if isinstance(cause, TypeError) and NUMPY_TOO_NEW in str(cause):
                raise UnsupportedError("this release's interpreter needs numpy<2.4 for its loops") from None
            raise
