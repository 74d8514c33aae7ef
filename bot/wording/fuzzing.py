"""What the fuzzer found, for a comment or a page."""

from collections.abc import Sequence

from oddlane.bot.reports.markdown import block, code, folded, prose
from oddlane.bot.reports.text import count
from oddlane.bot.state.monitors import TriedFinding
from oddlane.bot.wording.jobs import revision
from oddlane.jobs.queue.specs import Found, FuzzJob, FuzzResult

SCRIPT_CHARACTERS = 4000
SCRIPTS_SHOWN = 10
"""As many as fit in a comment. The job's page has them all."""
ON_EARLIER = {"pass": "passes on", "fail": "fails on"}


def programs(spec: FuzzJob, result: FuzzResult) -> str:
    made = ", ".join(f"{number:,} for {code(target)}" for target, number in result.programs.items())
    return f"{count(sum(result.programs.values()), 'program')} ran{made and f': {made}'}. Seed {spec.seed}."


def findings(found: Sequence[Found]) -> list[str]:
    parts = []
    for place, each in enumerate(found):
        where = f"{code(each.finding.cause.id)} on {code(each.where.hardware or each.where.queue)}"
        parts.append(f"**{where}**: {code(each.finding.summary)}")
        parts += [script(each)] if place < SCRIPTS_SHOWN else []
    return parts


def script(found: Found) -> str:
    return folded("Its script", block(found.finding.script, "python", SCRIPT_CHARACTERS))


def earlier(project: str, tried: TriedFinding) -> str:
    """How a finding fared on earlier revisions."""
    by_verb: dict[str, list[str]] = {}
    for each in tried.earlier:
        verb = ON_EARLIER.get(each.result.outcome if each.result else "", "could not be run on")
        by_verb.setdefault(verb, []).append(revision(each.at.revision))
    said = "; it ".join(f"{verb} {prose(project)} {', '.join(names)}" for verb, names in by_verb.items())
    return f"It {said}." if said else "There was no earlier revision to try it on."
