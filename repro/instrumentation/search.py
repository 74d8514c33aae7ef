"""Replays a launch with poison in suspect lanes, until it knows which loads change what is written."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import torch

from .compare import changed, elements, identical, same
from .launch import Cause, Launch, Outcome, Trial
from .marks import MARK_OF
from .memory import Buffer
from .sites import Site
from .values import MOST_MATCHING, ONE, POISONS, Poison, matching


@dataclass(frozen=True)
class Change:
    poison: Poison
    effect: Literal["value", "stray-write", "endless-loop"]
    buffer: Buffer | None = None
    cell: int = 0
    """The first that changed."""
    clean: object = None
    poisoned: object = None
    sites: frozenset[Site] = frozenset()


class Search:
    def __init__(self, launch: Launch, first_run: Outcome, cause: Cause) -> None:
        self._launch = launch
        self._cause = cause
        self._clean_run = launch.replay(Trial())
        self._clean = launch.memory.results()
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
            yield Trial(poison, frozenset(sites), self._cause)
        # One poison in two loads cancels in `a - b` or `a < b`. These halves split every pair, both ways.
        for bit in range((len(sites) - 1).bit_length() if sites else 0):
            for side in (0, 1):
                half = frozenset(site for at, site in enumerate(sites) if at >> bit & 1 == side)
                yield Trial(ONE, half, self._cause)

    def _narrowed(self, change: Change) -> Change:
        for site in sorted(change.sites):
            if fewer := change.sites - {site}:
                change = self._try(Trial(change.poison, fewer, self._cause)) or change
        return change

    def _try(self, trial: Trial) -> Change | None:
        change = self._effect(trial)
        return change and replace(change, sites=trial.sites or frozenset())

    def _effect(self, trial: Trial) -> Change | None:
        outcome = self._launch.replay(trial)
        self.failures += outcome.failed
        self.successes += not outcome.failed
        if outcome.endless:  # A large poison may only make a loop long.
            return Change(trial.poison, "endless-loop") if trial.poison is ONE else None
        if outcome.failed:
            return None
        if moved := self._moved(trial):
            return self._confirmed(trial, moved)
        if any(site.writes and site not in self._clean_run.strays for site in outcome.strays):
            return Change(trial.poison, "stray-write")
        return None

    def _confirmed(self, trial: Trial, moved: dict[Buffer, torch.Tensor]) -> Change | None:
        """Keeps only the changes that follow the poison every time. Atomics and races cause some too."""
        for _ in range(self._launch.confirmations):
            self._launch.replay(Trial())
            restless = self._moved(None)
            self.unsteady |= bool(restless)
            self._launch.replay(trial)
            again = self._moved(trial)
            moved = {buffer: where & again[buffer] for buffer, where in moved.items() if buffer in again}
            for buffer in moved.keys() & restless.keys():
                moved[buffer] &= ~restless[buffer]
            if not (moved := {buffer: where for buffer, where in moved.items() if where.any()}):
                return None
        buffer, where = next(iter(moved.items()))
        cell = int(where.view(torch.uint8).argmax())
        values = (elements(buffer, raw)[cell].item() for raw in self._clean_and_now(buffer))
        return Change(trial.poison, "value", buffer, cell, *values)

    def _moved(self, trial: Trial | None) -> dict[Buffer, torch.Tensor]:
        moved = {}
        for buffer in self._launch.memory.stand_ins:
            expected, now = self._clean_and_now(buffer)
            if not identical(buffer, now, expected):
                where = changed(buffer, now, expected, roughly=self._launch.has_atomics)
                if trial and self._cause in MARK_OF:
                    where &= ~self._written_back(buffer, trial.poison)
                if where.any():
                    moved[buffer] = where
        return moved

    def _written_back(self, buffer: Buffer, poison: Poison) -> torch.Tensor:
        """Marked cells that were loaded and stored again as they were, which changes nothing."""
        clean, now = (elements(buffer, raw) for raw in self._clean_and_now(buffer))
        marks = self._launch.marks.of(buffer)
        if marks is None or len(marks) != len(now):
            return torch.zeros_like(now, dtype=torch.bool)
        before = elements(buffer, self._launch.memory.before[buffer])
        unpoisoned = torch.zeros_like(before) if self._cause == "unwritten" else before
        poisoned = torch.full_like(now, poison.real if now.is_floating_point() else poison.bits(now.dtype))
        marked = marks.to(now.device) == MARK_OF[self._cause]
        return marked & same(clean, unpoisoned) & same(now, poisoned)

    def _clean_and_now(self, buffer: Buffer) -> tuple[torch.Tensor, torch.Tensor]:
        memory = self._launch.memory
        # A poisoned run may write to a storage that the first run left alone.
        return self._clean.get(buffer, memory.before[buffer]), memory.stand_ins[buffer]


def _without(sites: list[Site], guilty: Collection[Site]) -> list[Site]:
    return [site for site in sites if site not in guilty]
