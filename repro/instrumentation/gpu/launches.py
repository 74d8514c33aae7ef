"""Catches each launch of a compiled kernel at Triton's launcher, and replays it."""

import functools
import importlib.util
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch
from triton.compiler.compiler import CompiledKernel
from triton.runtime.jit import JITFunction

from ...patching import wrap
from ..judge import reason_for
from ..launch import (
    Conflict,
    Launch,
    Outcome,
    Output,
    Program,
    Stray,
    Suspect,
    Trial,
    hand_over,
    handlers,
    most_rounds,
)
from ..marks import MARK_OF
from ..memory import Buffer, CannotJudgeError, leaves
from ..overflow import Offset
from ..records import CAPTURING
from ..values import ONE, ZERO
from . import device
from .keys import Keys
from .shadows import Shadows
from .table import NOTHING, Entry, Header, word
from .variant import Access, Variant

# A launcher takes the grid, the stream, the function, two kinds of metadata, two hooks, the arguments.
STREAM, FIRST_ARGUMENT = 3, 9
NOISE_FACTOR = 0x2545F4914F6CDD1D
# The releases that have this module compile in threads themselves.
COMPILES_IN_THREADS = importlib.util.find_spec("triton.runtime._async_compile") is not None

_compilers = ThreadPoolExecutor(4, thread_name_prefix="oddlane")


class WatchedLauncher:
    calls = 0
    """The number of calls of all launchers."""

    def __init__(self, kernel: Any, launcher: Any, early: "Future[Variant] | None") -> None:
        self.kernel = kernel
        self._early = early
        self.launcher = launcher

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "launcher"), name)

    def __call__(self, *call: Any) -> None:
        WatchedLauncher.calls += 1
        if handlers and all(call[:STREAM]):
            hand_over(CompiledLaunch(self, call))
        else:
            self.launcher(*call)

    @functools.cached_property
    def variant(self) -> Variant | str:
        """Returns the guarded variant, or the reason why there is none, so that it is not tried again."""
        try:
            variant = self._early.result() if self._early else Variant(self.kernel)
            variant.load()
        except Exception as error:
            return reason_for(error)
        return variant

    @functools.cached_property
    def keys(self) -> Keys | None:
        variant = self.variant
        return None if isinstance(variant, str) else Keys(variant, self.kernel.src.signature)


class CompiledLaunch(Launch):
    confirmations = 16

    def __init__(self, watched: WatchedLauncher, call: Sequence[Any]) -> None:
        self.kernel, self.grid = watched.kernel.name, tuple(call[:STREAM])
        self._watched = watched
        self._call = call
        self._rounds: int | None = None

    @functools.cached_property
    def arguments(self) -> Sequence[tuple[str, Any]]:  # type: ignore[override]
        values = self._call[FIRST_ARGUMENT:]
        names = list(map(str, self._watched.kernel.src.signature))
        if len(names) != len(values):
            names = [f"argument {number}" for number in range(len(values))]
        return list(zip(names, values, strict=True))

    def run_plain(self) -> None:
        self._watched.launcher(*self._call)

    def key_before(self) -> Hashable | None:
        keys = None if device.anyone_captures() else self._watched.keys
        return keys and keys.of(self.grid, self._call[FIRST_ARGUMENT:])

    def outputs(self) -> list[Output]:
        variant: Any = self._watched.variant
        tensors = [leaf for each in self.arguments for leaf in leaves(*each) if hasattr(leaf[1], "data_ptr")]
        return [Output(tensors[at][0], tensors[at][1], site) for at, site in variant.stores.items()]

    def forget_outputs(self) -> None:
        if keys := self._watched.keys:
            keys.forget_outputs(self._call[FIRST_ARGUMENT:])

    def prepare(self, memory_limit: float, checks: Collection[str] = ()) -> None:
        super().prepare(memory_limit, checks)
        if device.is_capturing():
            raise CannotJudgeError(CAPTURING)
        variant = self._watched.variant
        if isinstance(variant, str):
            raise CannotJudgeError(variant)
        if variant.pointer_count != len(self.memory.buffers):
            raise CannotJudgeError("one of its pointers is not a tensor, so its size is unknown")
        for buffer in self.memory.buffers:  # Triton refuses these itself, but never sees a replay's pointers.
            if buffer.tensor.is_cpu and buffer.start and not buffer.tensor.is_pinned():
                raise CannotJudgeError(f"{buffer.name} is on the CPU, where a GPU can't reach it")
        self._variant = variant
        self.has_atomics = any(access.site.operation == "atomic" for access in variant.accesses)
        self.unguarded_loads = variant.unguarded_loads
        if "unfenced" in checks:
            self.not_looked_for.add("races within one program, which only the interpreter sees")
        self._wait()  # Another stream may still be writing to these storages.
        self._ranges = [self._origins(access) or self.memory.reachable for access in variant.accesses]
        self._shadows = Shadows(self, variant, self._ranges)
        self._shadows.open_locks()
        if checks:
            self._make_stand_ins()
        self._shadows.reset(contended=True)

    def _make_stand_ins(self) -> None:
        for access, buffers in zip(self._variant.accesses, self._ranges, strict=True):
            for buffer in buffers if access.site.writes else ():
                if self.memory.overlaps_another(buffer):
                    raise CannotJudgeError(
                        "it writes to memory that two storages share, so it can't be replayed"
                    )
                self.memory.keep(buffer, self.device)
        self.memory.require_copies()
        self.memory.rewind()

    def run_first(self) -> Outcome:
        """Writes to the stand-ins, and leaves tags. A second run then meets the tags of other programs."""
        outcome = self._outcome(self._run(Trial()))
        if self._shadows.contended:
            self.memory.rewind()
            outcome.conflicts = self._shadows.conflicts(self._run(Trial(), comparing=True))
            stores = [each for each in outcome.conflicts if each.sites[1].operation == "store"]
            for programs in dict.fromkeys(each.programs for each in stores):
                outcome.conflicts += self._conflicts_between(programs)
        if self.follows_offsets:
            uses = zip(self._variant.accesses, self._variant.indices, strict=True)
            outcome.offsets = {
                Offset(access.site, buffer, index)
                for access, index in uses
                for buffer in self._origins(access)
            }
        return outcome

    def _conflicts_between(self, programs: Sequence[Program]) -> list[Conflict]:
        """Finds where two programs conflict when run alone. In a whole run, a third may be the cause."""
        self._shadows.reset(contended=True)
        for comparing in (False, True):
            self.memory.rewind()
            tables = [self._run(Trial(), program, comparing) for program in programs]
        return [conflict for table in tables for conflict in self._shadows.conflicts(table)]

    def run_guarded(self, trial: Trial) -> Outcome:
        self._shadows.reset()
        if not trial.programs:
            return self._outcome(self._run(trial))
        outcomes = [self._outcome(self._run(trial, program)) for program in trial.programs]
        return Outcome(endless=any(outcome.endless for outcome in outcomes))

    def finish(self, guarded: bool) -> None:
        if guarded:
            self.run_guarded(Trial())
        else:
            self.run_plain()

    def jit(self, function: Callable[..., None]) -> Any:
        return JITFunction(function)

    @functools.cached_property
    def device(self) -> torch.device:
        devices = [buffer.tensor.device for buffer in self.memory.buffers]
        return next((device for device in devices if device.type != "cpu"), torch.device("cuda"))

    def _wait(self) -> None:
        """Waits for the whole device, since the launch's stream need not be the one on which torch copies."""
        getattr(torch, self.device.type).synchronize(self.device)

    def _origins(self, access: Access) -> tuple[Buffer, ...]:
        return tuple(self.memory.buffers[position] for position in access.origins)

    def _run(self, trial: Trial, only: Program | None = None, comparing: bool = False) -> list[int]:
        """Runs the variant, and returns the table as the run left it."""
        words = self._table(trial)
        words[Header.COMPARING] = int(comparing)
        words[Header.PROGRAM_X : Header.GRID_Z + 1] = [*(only or (0, 0, 0)), *self.grid]
        table = torch.tensor(words, dtype=torch.int64, device=self.device)
        others = [buffer.tensor.data_ptr() for buffer in self.memory.buffers[1:]]
        arguments = _replace_tensors(self._call[FIRST_ARGUMENT:], iter([table, *others]))
        compiled = self._variant.compiled
        leading = (*((1, 1, 1) if only else self.grid), self._call[STREAM], compiled.function)
        self._wait()
        compiled.run(*leading, compiled.packed_metadata, None, None, None, *arguments)
        self._wait()
        return list(table.tolist())

    def _table(self, trial: Trial) -> list[int]:
        table = [0] * word(len(self._ranges), 0)
        table[Header.FIRST_POINTER] = self.memory.buffers[0].tensor.data_ptr()
        table[Header.MUTE] = int(self._rounds is not None)
        table[Header.MOST_ROUNDS] = self._most_rounds
        for number, (access, buffers) in enumerate(zip(self._variant.accesses, self._ranges, strict=True)):
            dtype, ranges = access.dtype, []
            for buffer in buffers:
                ranges += [buffer.start, buffer.span(dtype), self.memory.shift(buffer) // dtype.itemsize]
            if len(access.origins) != 1:
                table += ranges
                ranges = [len(table) - len(ranges), len(table), 0]
            poison = trial.at(access.site, trial.cause)
            if access.steers_loop and poison is not ONE:
                poison = None
            idle = poison if poison and trial.cause == "undefined" else ZERO
            entry = dict.fromkeys([Entry.STRAY, Entry.OUTSIDE, Entry.UNWRITTEN, Entry.CONFLICT], NOTHING)
            entry[Entry.START], entry[Entry.SPAN], entry[Entry.SHIFT] = ranges
            entry[Entry.POISON] = idle.bits(dtype)
            entry[Entry.NOISE] = NOISE_FACTOR if idle.is_noise(dtype) else 0
            entry[Entry.SHADOW] = self._shadows.address(number)
            entry[Entry.MARK] = MARK_OF.get(trial.cause, NOTHING) if poison else NOTHING
            entry[Entry.MARK_POISON] = poison.bits(dtype) if poison else 0
            for field, value in entry.items():
                table[word(number, field)] = value
        return table

    @property
    def _most_rounds(self) -> int:
        return NOTHING if self._rounds is None else most_rounds(self._rounds)

    def _outcome(self, table: list[int]) -> Outcome:
        variant = self._variant
        outcome = Outcome(endless=table[Header.ROUNDS] > self._most_rounds)
        if self._rounds is None:
            self._rounds = table[Header.ROUNDS]
        for number, access in enumerate(variant.accesses):
            if (address := table[word(number, Entry.STRAY)]) != NOTHING:
                outcome.note_stray(access.site, Stray(address, self._origins(access), access.lanes))
            if access.poisoned:
                outcome.suspects["undefined"][access.site] = Suspect(access.dtype)
        self._shadows.note_suspects(table, outcome)
        if variant.compares:
            scalars = [value for _, value in self.memory.arguments if isinstance(value, int | float)]
            outcome.compared = [*variant.compared_constants, *scalars]
        return outcome


def _replace_tensors(value: Any, replacements: Iterator[Any]) -> Any:
    if isinstance(value, tuple):
        return tuple(_replace_tensors(member, replacements) for member in value)
    return next(replacements) if hasattr(value, "data_ptr") else value


def variant_ahead(kernel: Any) -> "Future[Variant] | None":
    """Prepares the variant early: loading waits for a C compiler, and Inductor loads before it launches."""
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
