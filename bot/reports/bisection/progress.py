"""What a person sees while a search runs."""

import math
from statistics import median

from oddlane.bot.reports.bisection.naming import how_it_ran, short
from oddlane.bot.reports.text import count, printable, shorten
from oddlane.jobs.bisect.figures import Figure
from oddlane.jobs.model import Probe, ProbeResult, Variant, figure_of

GIST_CHARACTERS = 110


def revision(variant: Variant) -> str:
    first = variant.sources[0]
    names = " with ".join(f"{source.project} {short(source.revision)}" for source in variant.sources)
    return f"{names} ({how_it_ran(variant)})" if first.kind in ("overlay", "patch") else names


def probed(probe: Probe, result: ProbeResult) -> str:
    runs, start = result.runs, f"{revision(probe.variant)}: "
    if failures := [each for each in runs if each.outcome == "fail"]:
        return f"{start}fails {len(failures)} of {len(runs)}. {_gist(failures[0].detail)}"
    if not (passes := [each for each in runs if each.outcome == "pass"]):
        return f"{start}can't tell. {_gist(runs[0].detail)}"
    # Where a figure or the output is compared, an exit status of 0 does not mean that all is well.
    if by := figure_of(probe.test):
        figure = Figure.named(by, passes, ())
        if not (values := figure.ends[0]):
            return f"{start}can't tell. {_gist(figure.why_missing)}"
        return start + _gist(f"{figure.name} {figure.shown(median(values))}")
    if printed := (passes[0].printed or "").strip():
        said = _gist(printed) if len(printed) <= GIST_CHARACTERS else count(printed.count("\n") + 1, "line")
        return f"{start}exits 0 in {len(passes)} of {len(runs)}, and prints {said}"
    return f"{start}passes {len(passes)} of {len(runs)}"


def patching(wheel: str) -> str:
    return f"Trying each commit's Python diff alone on the {short(wheel)} wheel"


def _gist(text: str) -> str:
    return shorten(" ".join(printable(text).split()), GIST_CHARACTERS)


def builds_for(revisions: int) -> int:
    """The two ends, one for each halving, and the bad end with the suspect undone."""
    return 3 + math.ceil(math.log2(revisions - 1))


def builds_ahead(revisions: int, seconds_each: float | None) -> str:
    builds = builds_for(revisions)
    text = f"The search needs about {count(builds, 'build')}, for {count(revisions - 1, 'commit')}"
    if seconds_each is None:
        return f"{text}. None has been timed yet."
    return f"{text}: roughly {duration(builds * seconds_each)}, at {duration(seconds_each)} each."


def duration(seconds: float) -> str:
    for unit, length in (("hour", 3600), ("minute", 60)):
        if seconds >= 1.5 * length:
            return count(round(seconds / length), unit)
    return count(math.ceil(seconds), "second")
