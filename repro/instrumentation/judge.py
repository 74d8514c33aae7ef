"""Judges a launch: replays it to learn which of its first run's observations are faults."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import torch

from .launch import KIND_OF, Cause, Launch, Outcome, Stray
from .memory import Buffer, CannotJudgeError
from .races import Race, races
from .search import Change, Search
from .sites import Site


@dataclass
class Verdict:
    first_run: Outcome
    strays: dict[Site, Buffer] = field(default_factory=dict)
    """The tensor that was overrun."""
    guilty: dict[tuple[Site, Cause], Change | None] = field(default_factory=dict)
    """Suspect lanes that change what is written. An atomic on an unwritten cell needs no replay."""
    races: dict[Site, Race] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    """Why some of it could not be judged."""
    guarded: bool = False
    """The program must get the results of a guarded run."""


def judge(launch: Launch, first_run: Outcome, known: Mapping[str, Collection[Site]]) -> Verdict:
    """Judges a launch, and gives the program its results without stray writes. It skips `known` lines."""
    verdict = Verdict(first_run)
    _sort_strays(launch, verdict)
    # An unwritten cell holds the canary, which as an index could point anywhere.
    verdict.guarded |= bool(first_run.suspects["unwritten"]) and not verdict.doubts
    if first_run.depends_on_values and not verdict.doubts:
        try:
            launch.memory.require_copies()
            _replay(launch, verdict, known)
        except (CannotJudgeError, torch.cuda.OutOfMemoryError) as error:
            verdict.doubts.append(reason_for(error))
    launch.memory.stand_ins.clear()
    launch.finish(verdict.guarded)
    return verdict


def _sort_strays(launch: Launch, verdict: Verdict) -> None:
    strays = verdict.first_run.strays
    for site, stray in strays.items():
        if buffer := _overrun(launch, stray):
            verdict.strays[site] = buffer
    if len(verdict.strays) < len(strays):
        verdict.doubts.append("it follows a pointer into memory that is not a known tensor's")
        verdict.strays.clear()  # Guards that switch off good lanes may cause any other stray.
    # A silenced out-of-bounds read is intended, so it is carried out.
    verdict.guarded = any(site.writes or not site.silence for site in verdict.strays)


def _overrun(launch: Launch, stray: Stray) -> Buffer | None:
    if stray.origins:
        return min(stray.origins, key=lambda buffer: buffer.distance(stray.address))
    return launch.memory.overrun(stray.address)


def _replay(launch: Launch, verdict: Verdict, known: Mapping[str, Collection[Site]]) -> None:
    first_run = verdict.first_run
    verdict.races = races(launch, first_run.conflicts)
    # A load that comes too early finds its cell unwritten. The race is the fault.
    racing = {site for race in verdict.races.values() for site in race.conflict.sites}
    for cause, kind in KIND_OF.items():
        suspects = set(first_run.suspects[cause] if cause in launch.checks else ()) - set(known.get(kind, ()))
        suspects -= racing if cause == "unwritten" else set()
        verdict.guilty |= {(site, cause): None for site in suspects if site.writes}
        if loads := sorted(site for site in suspects if not site.writes):
            search = Search(launch, first_run, cause)
            verdict.guilty |= {(site, cause): change for site, change in search.blame(loads).items()}
            if search.unsteady and not verdict.races:
                verdict.doubts.append("its results differ from run to run even with no poison")
            if search.failures and not search.successes:
                verdict.doubts.append("the interpreter raised an error under every poison")


def reason_for(error: Exception) -> str:
    if isinstance(error, CannotJudgeError):
        return str(error)
    if isinstance(error, torch.cuda.OutOfMemoryError):
        return "the device had no room for copies of what it writes"
    return f"it could not be guarded ({type(error).__name__}: {str(error)[:200]})"
