"""Catches each launch of a compiled kernel at Triton's launcher, and replays it."""

import functools
import importlib.util
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import torch
from triton.compiler.compiler import CompiledKernel
from triton.runtime.jit import JITFunction

from ...patching import wrap
from ..judge import reason_for
from ..launch import Launch, Outcome, Stray, Trial, hand_over, handlers, most_rounds, one_at_a_time
from ..memory import Buffer, CannotJudgeError
from ..records import CAPTURING
from ..values import ONE, ZERO
from . import device
from .rewrite import NO_STRAY, Entry, Header, word
from .variant import Access, Variant

# A launcher takes the grid, the stream, the function, two kinds of metadata, two hooks, the arguments.
STREAM, FIRST_ARGUMENT = 3, 9
ALIGNMENT = 16
"""The most that Triton assumes of a pointer."""
NOISE_FACTOR = 0x2545F4914F6CDD1D
# The releases that have this module compile in threads themselves.
COMPILES_IN_THREADS = importlib.util.find_spec("triton.runtime._async_compile") is not None

_compilers = ThreadPoolExecutor(4, thread_name_prefix="oddlane")


class WatchedLauncher:
    calls = 0
    """Of them all."""

    def __init__(self, kernel: Any, launcher: Any, early: "Future[Variant] | None") -> None:
        self.kernel = kernel
        self._early = early
        self.launcher = launcher

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "launcher"), name)

    def __call__(self, *call: Any) -> None:
        WatchedLauncher.calls += 1
        if handlers and all(call[:STREAM]):
            with one_at_a_time, device.waiting_allowed():
                hand_over(CompiledLaunch(self, call))
        else:
            self.launcher(*call)

    @functools.cached_property
    def variant(self) -> Variant | str:
        """Or the reason why there is none, so that it is not tried again."""
        try:
            variant = self._early.result() if self._early else Variant(self.kernel)
            variant.load()
        except Exception as error:
            return reason_for(error)
        return variant


class CompiledLaunch(Launch):
    repeatable = False

    def __init__(self, watched: WatchedLauncher, call: Sequence[Any]) -> None:
        values = call[FIRST_ARGUMENT:]
        names = list(map(str, watched.kernel.src.signature))
        if len(names) != len(values):
            names = [f"argument {number}" for number in range(len(values))]
        super().__init__(watched.kernel.name, list(zip(names, values, strict=True)), tuple(call[:STREAM]))
        self.compilation = watched.kernel.hash
        self._watched = watched
        self._call = call
        self._rounds: int | None = None

    def run_plain(self) -> None:
        self._watched.launcher(*self._call)

    def prepare(self, memory_limit: float) -> None:
        super().prepare(memory_limit)
        if device.is_capturing():
            raise CannotJudgeError(CAPTURING)
        variant = self._watched.variant
        if isinstance(variant, str):
            raise CannotJudgeError(variant)
        if variant.pointer_count != len(self.memory.buffers):
            raise CannotJudgeError("one of its pointers is not a tensor, so its size is unknown")
        self._variant = variant
        self.has_atomics = any(access.site.operation == "atomic" for access in variant.accesses)
        self.unguarded_loads = variant.unguarded_loads
        self.wait()  # Another stream may still be writing to these storages.
        self._ranges = [self._origins(access) or self.memory.reachable for access in variant.accesses]
        for access, buffers in zip(variant.accesses, self._ranges, strict=True):
            for buffer in buffers if access.site.writes else ():
                self.memory.keep(buffer)
        self.memory.require_copies()

    def work_on_copies(self) -> None:
        memory, accesses = self.memory, self._variant.accesses
        storages = sorted(set(memory.buffers), key=lambda buffer: buffer.start)
        if (
            all(access.origins for access in accesses)  # An address in a table would lead to the original.
            and all(one.end <= other.start for one, other in pairwise(storages))
            and not any(buffer.tensor.is_cpu or buffer.start % ALIGNMENT for buffer in memory.before)
        ):
            replayed = any(access.poisoned for access in accesses)
            memory.stand_ins = memory.copy() if replayed else dict(memory.before)

    def run_guarded(self, trial: Trial) -> Outcome:
        compiled = self._variant.compiled
        table = torch.tensor(self._table(trial), dtype=torch.int64, device=self.device)
        arguments = _replace_tensors(self._call[FIRST_ARGUMENT:], iter([table, *self._pointers()[1:]]))
        self.wait()
        leading = (*self._call[: STREAM + 1], compiled.function, compiled.packed_metadata)
        compiled.run(*leading, None, None, None, *arguments)
        self.wait()
        return self._outcome(table.tolist())

    def jit(self, function: Callable[..., None]) -> Any:
        return JITFunction(function)

    @functools.cached_property
    def device(self) -> torch.device:
        devices = [buffer.tensor.device for buffer in self.memory.buffers]
        return next((device for device in devices if device.type != "cpu"), torch.device("cuda"))

    def wait(self) -> None:
        getattr(torch, self.device.type).synchronize(self.device)

    def _origins(self, access: Access) -> tuple[Buffer, ...]:
        return tuple(self.memory.buffers[position] for position in access.origins)

    def _pointers(self) -> list[int]:
        return [buffer.tensor.data_ptr() + self.memory.shift(buffer) for buffer in self.memory.buffers]

    def _table(self, trial: Trial) -> list[int]:
        table = [0] * word(len(self._ranges), 0)
        table[Header.FIRST_POINTER] = self._pointers()[0]
        table[Header.MUTE] = int(self._rounds is not None)
        table[Header.MOST_ROUNDS] = self._most_rounds
        for number, (access, buffers) in enumerate(zip(self._variant.accesses, self._ranges, strict=True)):
            spans = [
                (buffer.start + self.memory.shift(buffer), buffer.span(access.dtype)) for buffer in buffers
            ]
            ranges = [part for span in spans for part in span]
            if len(access.origins) != 1:
                table += ranges
                ranges = [len(table) - len(ranges), len(table)]
            poison = trial.at(access.site)
            if access.steers_loop and poison is not ONE:
                poison = ZERO
            table[word(number, Entry.STRAY)] = NO_STRAY
            table[word(number, Entry.START)], table[word(number, Entry.SPAN)] = ranges
            table[word(number, Entry.POISON)] = poison.bits(access.dtype)
            table[word(number, Entry.NOISE)] = NOISE_FACTOR if poison.is_noise(access.dtype) else 0
        return table

    @property
    def _most_rounds(self) -> int:
        return NO_STRAY if self._rounds is None else most_rounds(self._rounds)

    def _outcome(self, table: list[int]) -> Outcome:
        variant = self._variant
        outcome = Outcome(endless=table[Header.ROUNDS] > self._most_rounds)
        if self._rounds is None:
            self._rounds = table[Header.ROUNDS]
        for number, access in enumerate(variant.accesses):
            if (address := table[word(number, Entry.STRAY)]) != NO_STRAY:
                outcome.note_stray(access.site, self._stray(address, self._origins(access)))
            if access.poisoned:
                outcome.undefined[access.site] = access.dtype
        if variant.compares:
            scalars = [value for _, value in self.memory.arguments if isinstance(value, int | float)]
            outcome.compared = [*variant.compared_constants, *scalars]
        return outcome

    def _stray(self, address: int, origins: tuple[Buffer, ...]) -> Stray:
        """Where it would be in the program's own memory."""
        shift = self.memory.shift
        nearest = min(origins, key=lambda buffer: buffer.distance(address - shift(buffer)), default=None)
        return Stray(address - shift(nearest), (nearest,)) if nearest else Stray(address, ())


def _replace_tensors(value: Any, replacements: Iterator[Any]) -> Any:
    if isinstance(value, tuple):
        return tuple(_replace_tensors(member, replacements) for member in value)
    return next(replacements) if hasattr(value, "data_ptr") else value


def variant_ahead(kernel: Any) -> "Future[Variant] | None":
    """Loading waits for a C compiler to build the launcher, and Inductor loads long before it launches."""
    return _compilers.submit(Variant, kernel) if handlers and COMPILES_IN_THREADS else None


def _watch(load: Callable[[Any], None], kernel: Any) -> None:
    fields = vars(kernel)
    if kernel.module is not None or "is_guarded_variant" in fields:
        load(kernel)
        return
    early = variant_ahead(kernel)
    load(kernel)
    name = "_run" if "_run" in fields else "run"
    fields[name] = WatchedLauncher(kernel, fields[name], early)


@functools.cache
def install() -> None:
    device.install()
    wrap(CompiledKernel, "_init_handles", _watch)
