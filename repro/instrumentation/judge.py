"""Replays a launch until it knows which loads' undefined lanes change what is written."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import torch

from .compare import changed, elements, identical
from .launch import Launch, Outcome, Stray, Trial
from .memory import Buffer, CannotJudgeError
from .sites import Site
from .values import MOST_MATCHING, ONE, POISONS, Poison, matching

CONFIRMATIONS = 16
"""On a GPU, an element must hold still in this many clean runs and move in as many poisoned ones."""


@dataclass(frozen=True)
class Change:
    poison: Poison
    effect: Literal["value", "stray-write", "endless-loop"]
    buffer: Buffer | None = None
    position: int = 0
    """Of the first element that changed, from the start of the storage."""
    clean: object = None
    poisoned: object = None
    sites: frozenset[Site] = frozenset()


@dataclass
class Verdict:
    first_run: Outcome
    strays: dict[Site, tuple[Buffer, int]] = field(default_factory=dict)
    """The tensor that was overrun, and the address."""
    undefined: dict[Site, Change] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    """Why some of it could not be judged."""


def judge(launch: Launch, known: Collection[Site] = ()) -> Verdict:
    """Also leaves memory as the launch should, but for stray writes. `known` loads are not tried."""
    memory = launch.memory
    verdict = Verdict(launch.run_guarded(Trial()))
    stands = _sort_strays(launch, verdict)
    suspects = sorted(set(verdict.first_run.undefined) - set(known))
    if suspects and not verdict.doubts:
        _search(launch, verdict, suspects)
    if memory.stand_ins:  # So the program has had nothing of this launch yet.
        memory.stand_ins.clear()
        if stands:
            launch.run_guarded(Trial())
        else:
            launch.run_plain()
    elif not stands and not memory.too_large:
        memory.restore()
        launch.wait()
        launch.run_plain()
    return verdict


def _sort_strays(launch: Launch, verdict: Verdict) -> bool:
    """Whether a guarded run's results are the ones that the program gets."""
    strays = verdict.first_run.strays
    for site, stray in strays.items():
        if buffer := _overrun(launch, stray):
            verdict.strays[site] = buffer, stray.address
    if len(verdict.strays) < len(strays):
        verdict.doubts.append("it follows a pointer into memory that is not a known tensor's")
        verdict.strays.clear()  # Guards that switch off good lanes may cause any other stray.
        return False
    if not strays:
        return launch.repeatable
    # Whoever silences a stray read wants it to happen.
    return any(site.writes or not site.silence for site in strays)


def _overrun(launch: Launch, stray: Stray) -> Buffer | None:
    if stray.origins:
        return min(stray.origins, key=lambda buffer: buffer.distance(stray.address))
    return launch.memory.overrun(stray.address)


def _search(launch: Launch, verdict: Verdict, suspects: list[Site]) -> None:
    try:
        launch.memory.require_copies()
        search = _Search(launch, verdict.first_run)
        try:
            verdict.undefined = search.blame(suspects)
        finally:
            launch.memory.restore(search.clean)
            launch.wait()
    except (CannotJudgeError, torch.cuda.OutOfMemoryError) as error:
        verdict.doubts.append(reason_for(error))
        return
    if search.unsteady:
        verdict.doubts.append("its results differ from run to run even with no poison")
    if search.failures and not search.successes:
        verdict.doubts.append("the interpreter raised an error under every poison")


def reason_for(error: Exception) -> str:
    if isinstance(error, CannotJudgeError):
        return str(error)
    if isinstance(error, torch.cuda.OutOfMemoryError):
        return "the device had no room for copies of what it writes"
    return f"it could not be guarded ({type(error).__name__}: {str(error)[:200]})"


class _Search:
    def __init__(self, launch: Launch, first_run: Outcome) -> None:
        self._launch = launch
        self._first_run = first_run
        self.clean = launch.memory.copy()
        self.unsteady = False
        self.failures = self.successes = 0
        matches = dict.fromkeys(matching(number) for number in first_run.compared if number)
        extra = [poison for poison in matches if poison not in POISONS.values()]
        self._poisons = [*POISONS.values(), *extra[:MOST_MATCHING]]

    def blame(self, suspects: list[Site]) -> dict[Site, Change]:
        guilty: dict[Site, Change] = {}
        change = self._screen(suspects)
        if change and len(suspects) > 1:
            guilty = {site: alone for site in suspects if (alone := self._screen([site]))}
            change = self._screen(_without(suspects, guilty)) if guilty else change
        # What is left needs several loads at once, as a product of two integer blocks does.
        while change:
            change = self._narrowed(change)
            guilty |= dict.fromkeys(change.sites, change)
            change = self._screen(_without(suspects, guilty))
        return guilty

    def _screen(self, sites: list[Site]) -> Change | None:
        return next(filter(None, map(self._try, self._trials(sites))), None)

    def _trials(self, sites: list[Site]) -> Iterator[Trial]:
        for poison in self._poisons if sites else ():
            yield Trial(poison, frozenset(sites))
        # One poison in two loads cancels in `a - b` or `a < b`. These halves part every pair, both ways.
        for bit in range((len(sites) - 1).bit_length() if sites else 0):
            for side in (0, 1):
                yield Trial(ONE, frozenset(site for at, site in enumerate(sites) if at >> bit & 1 == side))

    def _narrowed(self, change: Change) -> Change:
        for site in sorted(change.sites):
            if fewer := change.sites - {site}:
                change = self._try(Trial(change.poison, fewer)) or change
        return change

    def _try(self, trial: Trial) -> Change | None:
        change = self._effect(trial)
        return change and replace(change, sites=trial.sites or frozenset())

    def _effect(self, trial: Trial) -> Change | None:
        outcome = self._run(trial)
        self.failures += outcome.failed
        self.successes += not outcome.failed
        if outcome.endless:  # A large poison may only make a loop long.
            return Change(trial.poison, "endless-loop") if trial.poison is ONE else None
        if outcome.failed:
            return None
        if moved := self._moved():
            return self._confirmed(trial, moved)
        if any(site.writes and site not in self._first_run.strays for site in outcome.strays):
            return Change(trial.poison, "stray-write")
        return None

    def _confirmed(self, trial: Trial, moved: dict[Buffer, torch.Tensor]) -> Change | None:
        """Atomics and races change results too. Only what follows the poison every time is its doing."""
        for _ in range(0 if self._launch.repeatable else CONFIRMATIONS):
            self._run(Trial())
            restless = self._moved()
            self.unsteady |= bool(restless)
            self._run(trial)
            again = self._moved()
            moved = {buffer: where & again[buffer] for buffer, where in moved.items() if buffer in again}
            for buffer in moved.keys() & restless.keys():
                moved[buffer] &= ~restless[buffer]
            if not (moved := {buffer: where for buffer, where in moved.items() if where.any()}):
                return None
        buffer, where = next(iter(moved.items()))
        position = int(where.view(torch.uint8).argmax())
        values = (elements(buffer, raw)[position].item() for raw in self._clean_and_now(buffer))
        return Change(trial.poison, "value", buffer, position, *values)

    def _run(self, trial: Trial) -> Outcome:
        self._launch.memory.restore()
        return self._launch.run_guarded(trial)

    def _moved(self) -> dict[Buffer, torch.Tensor]:
        moved = {}
        for buffer in self._launch.memory.before:
            expected, now = self._clean_and_now(buffer)
            if not identical(buffer, now, expected):
                where = changed(buffer, now, expected, roughly=self._launch.has_atomics)
                if where.any():
                    moved[buffer] = where
        return moved

    def _clean_and_now(self, buffer: Buffer) -> tuple[torch.Tensor, torch.Tensor]:
        memory = self._launch.memory
        # A poisoned run may write to a storage that the first run left alone.
        clean = self.clean.get(buffer, memory.before[buffer])
        return clean, memory.left_by_launch(buffer, elsewhere=clean)


def _without(sites: list[Site], guilty: Collection[Site]) -> list[Site]:
    return [site for site in sites if site not in guilty]
