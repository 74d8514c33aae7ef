"""One guarded run in the interpreter: its bounds tests, its poison, and what it saw."""

import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..launch import Cause, Launch, Outcome, Stray, Suspect, Trial
from ..marks import MARK_OF, UNWRITTEN
from ..memory import Buffer
from ..overflow import Offset
from ..sites import Site
from ..values import INTEGER_OF_SIZE, MOST_MATCHING, ZERO, Poison
from .shadow import History, Shadow

FLOATS = {
    "fp64": torch.float64,
    "fp32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
    "fp8e4nv": torch.float8_e4m3fn,
    "fp8e5": torch.float8_e5m2,
}


@dataclass
class Part:
    """The lanes of one access that fall in one storage whose cells are followed."""

    shadow: Shadow
    lanes: Any
    """Their positions in the flattened block."""
    cells: Any


@dataclass
class Guarded:
    """An access as it is really made."""

    site: Site
    dtype: torch.dtype
    addresses: Any
    allowed: Any
    parts: list[Part]


class Run:
    """One guarded run. While it is current, the wrapped methods consult it."""

    current: "Run | None" = None

    def __init__(self, launch: Launch, trial: Trial, most_steps: float = math.inf) -> None:
        self.launch = launch
        self.memory = launch.memory
        self.trial = trial
        self.most_steps = most_steps
        self.is_replay = most_steps < math.inf
        self.follows_offsets = launch.follows_offsets
        self.steps = 0
        self.outcome = Outcome()
        self.history = History()
        self.has_atomics = False
        self.stores: dict[Buffer, Site] = {}
        self.digest = 0
        """Of every access: its line, and its lanes' places in their storages."""
        self._finds_conflicts = "race" in launch.checks and not self.is_replay
        self._finds_unfenced = "unfenced" in launch.checks and (
            not self.is_replay or trial.cause == "unfenced"
        )
        self._shadows: dict[Buffer, Shadow | None] = {}
        self._contents: dict[Buffer, Any] = {}

    def __enter__(self) -> "Run":
        Run.current = self
        return self

    def __exit__(self, *_: object) -> None:
        Run.current = None

    def step(self) -> None:
        self.steps += 1
        if self.steps > self.most_steps:
            self.outcome.endless = True
            raise TimeoutError

    def guard(self, site: Site, pointers: Any, active: Any) -> Guarded:
        """Switches off the active lanes that are out of bounds, and sends a replay to the stand-ins."""
        self.step()
        self.history.add(site)
        origins, dtype = getattr(pointers, "origins", ()), lane_type(pointers)
        access = Guarded(site, dtype, pointers.data, np.zeros(pointers.data.shape, dtype=bool), [])
        for buffer in origins or self.memory.reachable:
            offsets = pointers.data - np.uint64(buffer.start)
            inside = active & (offsets < buffer.span(dtype)) & ~access.allowed
            if site.operation == "store" and origins:
                self.stores[buffer] = min(self.stores.get(buffer, site), site)
            if inside.any():
                self._admit(access, buffer, inside, offsets[inside])
                if self.follows_offsets and (index := getattr(pointers, "index", None)):
                    self.outcome.offsets.add(Offset(site, buffer, index))
        if (stray := active & ~access.allowed).any():
            lowest = int(pointers.data[stray].min())
            self.outcome.note_stray(site, Stray(lowest, origins, stray.size))
            foreign = not origins and self.memory.overrun(lowest) is None
            # A silenced out-of-bounds read is intended, so it is carried out.
            if not self.is_replay and (foreign or (not site.writes and site.silence)):
                access.allowed = active
            if origins and (index := getattr(pointers, "index", None)):
                self.outcome.offsets.add(Offset(site, origins[0], index))
        return access

    def _admit(self, access: Guarded, buffer: Buffer, inside: Any, offsets: Any) -> None:
        shadow = self._shadow(buffer)
        if access.site.writes:
            self.memory.keep(buffer, self.launch.device)
            if self.is_replay and buffer not in self.memory.stand_ins:
                self.memory.require_copies()
                self.memory.rewind_one(buffer)
        access.allowed |= inside
        if shift := self.memory.shift(buffer):
            access.addresses = np.where(inside, access.addresses + np.uint64(shift % 2**64), access.addresses)
        self.digest = zlib.crc32(offsets, self.digest ^ access.site.line)
        if shadow and access.dtype.itemsize == buffer.unit:
            access.parts.append(Part(shadow, np.flatnonzero(inside), offsets.view(np.int64) // buffer.unit))
        elif access.site.writes:  # Through a pointer of another width, so its cells are not the tensor's.
            self._shadows[buffer] = None

    def _shadow(self, buffer: Buffer) -> Shadow | None:
        if buffer not in self._shadows:
            marks = self.launch.marks.of(buffer)
            wanted = marks is not None or self._finds_conflicts or self._finds_unfenced
            own = None if marks is None else marks.numpy().copy()
            followed = wanted and self.launch.marks.can_follow(buffer)
            self._shadows[buffer] = Shadow(buffer, own, self.history) if followed else None
        return self._shadows[buffer]

    def contents(self, part: Part) -> Any:
        """The words of the memory that this run works on."""
        buffer = part.shadow.buffer
        if buffer not in self._contents:
            raw = self.memory.stand_ins.get(buffer, buffer.raw).numpy()
            self._contents[buffer] = raw[: buffer.cells * buffer.unit].view(f"i{buffer.unit}")
        return self._contents[buffer]

    def loaded(self, access: Guarded, values: Any) -> Any:
        """Returns a load's values, with this trial's poison in its suspect lanes."""
        for part in access.parts:
            shadow = part.shadow
            if self._finds_conflicts:
                shadow.load_or_update("load", part.cells)
            if shadow.marks is not None and (marks := shadow.marks[part.cells]).any():
                values = self._suspect(access, part, "unwritten", marks == MARK_OF["unwritten"], values)
                values = self._suspect(access, part, "outside", marks == MARK_OF["outside"], values)
            if self._finds_unfenced and (
                unfenced := shadow.unfenced(part.cells, part.lanes, access.addresses.ravel())
            ):
                values = self._suspect(access, part, "unfenced", unfenced[0], values, store=unfenced[1])
        return values

    def stored(self, part: Part, earlier: Any) -> None:
        if part.shadow.marks is not None:
            part.shadow.marks[part.cells] = 0
        if self._finds_conflicts or self._finds_unfenced:
            part.shadow.store(part.cells, part.lanes, self.contents(part)[part.cells] != earlier)

    def before_atomic(self, access: Guarded) -> None:
        call = access.site.call
        self.has_atomics = True
        if not (call and call.discarded):
            self.history.acquire()
        self.history.release()
        self.history.barrier()
        for part in access.parts:
            shadow = part.shadow
            if self._finds_conflicts:
                shadow.load_or_update("atomic", part.cells)
            if shadow.marks is not None:
                unwritten = part.cells[shadow.marks[part.cells] == UNWRITTEN]
                self.contents(part)[unwritten] = 0  # A lock that held the canary would never open.
                if len(unwritten) and not (call and call.discarded and call.name == "atomic_xchg"):
                    suspect = Suspect(access.dtype, shadow.buffer, int(unwritten[0]))
                    self.outcome.suspects["unwritten"].setdefault(access.site, suspect)
                shadow.marks[part.cells] = 0

    def _suspect(
        self, access: Guarded, part: Part, cause: Cause, flags: Any, values: Any, store: Site | None = None
    ) -> Any:
        if not flags.any():
            return values
        suspect = Suspect(access.dtype, part.shadow.buffer, int(part.cells[flags][0]), store)
        self.outcome.suspects[cause].setdefault(access.site, suspect)
        poison = self.trial.at(access.site, cause) or (ZERO if cause == "unwritten" else None)
        if poison is None:
            return values
        values = values.copy()
        values.flat[part.lanes[flags]] = np.array(poison.bits(access.dtype), f"i{values.itemsize}").view(
            values.dtype
        )
        return values

    def fill(self, site: Site, lanes: Any, active: Any, dtype: torch.dtype) -> Any:
        """What a load without `other` gives."""
        if active.all():
            return lanes
        self.outcome.suspects["undefined"].setdefault(site, Suspect(dtype))
        poison = self.trial.at(site, "undefined") or ZERO
        return lanes if poison is ZERO else np.where(active, lanes, self._poisoned(poison, lanes, dtype))

    def _poisoned(self, poison: Poison, lanes: Any, dtype: torch.dtype) -> Any:
        if poison.is_noise(dtype):
            bits = np.random.default_rng(self.steps).integers(2**63, size=lanes.shape)
        else:
            bits = np.full(lanes.shape, poison.bits(dtype))
        return bits.astype(f"i{lanes.itemsize}").view(lanes.dtype)

    def note_equality(self, *sides: Any) -> None:
        """Notes a constant that is tested for equality, since it is a poison worth trying."""
        compared = self.outcome.compared
        if len(compared) < MOST_MATCHING and any(self.outcome.suspects.values()):
            for side in sides:
                value = side.data.flat[0].item()
                if value and value not in compared and (side.data == value).all():
                    compared.append(value)


def lane_type(pointers: Any) -> torch.dtype:
    lane = pointers.dtype.scalar.element_ty
    size = 8 if lane.is_ptr() else max(lane.primitive_bitwidth // 8, 1)
    return FLOATS.get(lane.name, INTEGER_OF_SIZE[size])
