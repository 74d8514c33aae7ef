"""`torch.compile` against eager.

With a GPU there is one back end: Inductor's Triton code, compiled. Without one there are two, both on the
CPU: `triton`, which is the Triton code run by the interpreter (see `interpreted`), and `c++`.

A case hands over a plain function and its inputs, which it makes on the CPU. The function returns a dict of
named results, so that many operations share one compilation and a failure still says which went wrong.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from ...harness.machine import accelerator
from ..base import Target
from ..cuda import settled
from .compilation import SETTINGS, THROUGH_TRITONS_LAUNCHER, Compilation, configured
from .forking import import_compiler_if_harmless, import_cpu_compiler, in_a_fork
from .results import Results, expect_results, over_all

INTERPRETED, CPP = "triton", "c++"
# What a bounds check says, as opposed to an illegal address or a compiler's own error.
ABOUT_AN_INDEX = re.compile("out of (bounds|range)|device-side assert|class values", re.IGNORECASE)

Function = Callable[..., Results]
Fault = Mapping[str, str] | None
"""For wrong twins: regular expressions, and what replaces each in the Triton code that Inductor generates."""


class Inductor(Target):
    shares_process = True

    def prepare(self) -> None:
        # Triton must know before it is imported whether to interpret.
        self.device = self.options.get("device") or in_a_fork(accelerator) or "cpu"
        if self.device == "cpu":
            os.environ["TRITON_INTERPRET"] = "1"
        else:
            os.environ.pop("TRITON_INTERPRET", None)

    def warm(self) -> None:
        # Some releases start a pool of workers as they are imported, so `preload` would be too early.
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        if self.device != "cpu":
            import_compiler_if_harmless(self.device)
            return
        # A process's first compilation probes the C++ compiler and builds Inductor's patterns.
        for backend in self.backends():
            self.backend = backend
            with suppress(Exception), self.running({}):  # The control proper will say what is wrong.
                self.control()

    def warm_for_programs(self) -> bool:
        if self.device == "cpu":
            import_cpu_compiler()
        return self.device == "cpu"

    def backends(self) -> tuple[str, ...]:
        return (INTERPRETED, CPP) if self.device == "cpu" else ("",)

    def control(self) -> None:
        import torch

        self.expect_as_eager(lambda x, y: {"sum": x + y}, torch.arange(32.0), torch.ones(32))
        if self.backend == INTERPRETED:
            assert any("@triton.jit" in code for code in self.recorded.ir), "Inductor wrote no Triton code"

    @contextmanager
    def running(self, parameters: Mapping[str, Any]) -> Iterator[None]:
        settings = dict[str, object](SETTINGS)
        if self.backend == INTERPRETED:
            from .interpreted import install

            install()
            # On a CPU a cat would be a copy for each piece, and not the masked loads that a GPU gets.
            settings |= {"cpu_backend": "triton", "force_pointwise_cat": True}
        with configured(settings), settled(self):
            yield

    # What a case calls. docs/catalogue.md describes it.

    def expect_as_eager(
        self, function: Function, *inputs: Any, fault: Fault = None, **tolerance: float
    ) -> None:
        """Fail unless each result of the compiled function is what eager gives."""
        got = Compilation(self, function, fault)(*self._placed(*inputs))
        expect_results(got, function(*self._placed(*inputs)), "", **tolerance)

    def expect_each_as_eager(
        self, function: Function, inputs: Mapping[str, Any], *, fault: Fault = None, **tolerance: float
    ) -> None:
        """The same for a function of one tensor and several named tensors, all in one graph."""
        self.expect_as_eager(over_all(function, list(inputs)), *inputs.values(), fault=fault, **tolerance)

    def expect_as_eager_under_poison(
        self, function: Function, *inputs: Any, fault: Fault = None, **tolerance: float
    ) -> None:
        """The same, and also whatever the lanes hold that a masked load without `other` leaves undefined."""
        if self.backend == CPP:
            self.expect_as_eager(function, *inputs, fault=fault, **tolerance)
            return
        from ...instrumentation.poison import lane_poison
        from ...instrumentation.values import POISONS

        want = function(*self._placed(*inputs))
        compiled = Compilation(self, function, fault)
        poisoned = {}
        with configured(THROUGH_TRITONS_LAUNCHER):
            for name in POISONS:
                when = f"with undefined lanes set to {name}, "
                with lane_poison(name) as hooked, _no_assert_may_fail(when):
                    poisoned[when] = compiled(*self._placed(*inputs))
                self.require(hooked.launches, "lane poison saw none of the launches")
            plain = compiled(*self._placed(*inputs))
        self.record(answer="undefined lanes, unused" if hooked.loads else "no undefined lanes")
        for when, got in {"": plain, **poisoned}.items():
            expect_results(got, want, when, **tolerance)

    def expect_rejected(
        self, function: Function, *inputs: Any, valid: Any, stray: Any, fault: Fault = None
    ) -> None:
        """Fail unless the compiled function takes `valid` as its last input and refuses `stray`."""
        # Eager answers on the CPU, where a refusal is only an exception.
        refused, _ = _refusal(function, *self._placed(*inputs, stray, device="cpu"))
        self.require(refused, "eager accepts this index")
        compiled = Compilation(self, function, fault)
        got, want = (run(*self._placed(*inputs, valid)) for run in (compiled, function))
        expect_results(got, want, "with a valid index, ", rtol=1e-5, atol=1e-6)

        self.spent = self.device != "cpu"  # A device-side assert ruins the context for good.
        refused, answer = _refusal(compiled, *self._placed(*inputs, stray))
        assert refused, f"eager rejects the index, but compiled it gave {answer}"
        assert ABOUT_AN_INDEX.search(answer), f"the index was not rejected, but caused this: {answer}"

    def rows_with_nan(self) -> dict[str, Any]:
        """Tables of each float type, in the shapes for which Inductor writes different reductions."""
        import torch

        dtypes = (torch.float32, torch.float16, torch.bfloat16, torch.float64)
        tables = {str(dtype).removeprefix("torch."): _rows_with_nan(37).to(dtype) for dtype in dtypes}
        return tables | {
            "short rows": _rows_with_nan(5),
            "long rows": _rows_with_nan(2501),
            "strided rows": _rows_with_nan(37).T.contiguous().T,
        }

    def _placed(self, *inputs: Any, device: str | None = None) -> list[Any]:
        """Fresh copies on the device, since the function may write to them."""
        return [
            value.to(device or self.device, copy=True) if hasattr(value, "to") else value for value in inputs
        ]


def _rows_with_nan(columns: int) -> Any:
    """The NaN is first, in the middle, in the last vector's tail, last, everywhere, and nowhere."""
    import torch

    rows = torch.randn(6, columns)
    for row, place in enumerate([0, columns // 2, columns - 2, columns - 1, slice(None)]):
        rows[row, place] = torch.nan
    return rows


def _refusal(function: Function, *inputs: Any) -> tuple[bool, str]:
    """Whether the function refuses, and what it says or gives. Reading the results waits for a GPU."""
    try:
        return False, str({name: result.tolist() for name, result in function(*inputs).items()})
    except (IndexError, RuntimeError) as error:
        return True, str(error)


@contextmanager
def _no_assert_may_fail(when: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "device-side assert" not in str(error):
            raise
        raise AssertionError(f"{when}a bounds check rejected valid indices") from error
