"""What `oddlane fuzz` prints."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from oddlane.bot.reports.text import count
from oddlane.jobs.fuzz.result import Finding, FuzzReport, Tally
from oddlane.repro.fuzz.task import ODD_INPUTS


def document(result: FuzzReport, out: Path) -> dict[str, Any]:
    return {
        "seed": result.seed,
        "programs": result.programs,
        "discarded": result.discarded,
        "seconds": round(result.seconds, 1),
        "interrupted": result.interrupted,
        "versions": result.versions,
        "targets": {target: _tally_document(tally) for target, tally in result.tallies.items()},
        "findings": [
            {
                "id": each.cause.id,
                "target": each.target,
                "summary": each.summary,
                "file": str(out / each.file_name),
                "hits": each.hits,
                "known": each.known,
                "signature": each.cause.signature,
                "features": each.cause.features,
            }
            for each in result.findings
        ],
    }


def _tally_document(tally: Tally) -> dict[str, Any]:
    counts = {name: value for name, value in vars(tally).items() if name not in ("operations", "tried")}
    return counts | {
        "operations": len(tally.operations),
        "tried_with": {kind: tried for kind in ODD_INPUTS if (tried := tally.count_tried(kind))},
        "untried": [name for name in tally.operations if name not in tally.tried],
    }


def starting(result: FuzzReport) -> str:
    versions = " and ".join(f"{name} {version}" for name, version in result.versions.items())
    return f"Fuzzing {', '.join(result.tallies)} on {versions}, with --seed {result.seed}"


def progress(result: FuzzReport) -> str:
    waiting = sum(tally.unexamined for tally in result.tallies.values())
    shrinking = f", {count(waiting, 'failure')} to shrink" if waiting else ""
    return f"{count(result.programs, 'program')}, {count(len(result.findings), 'finding')}{shrinking}"


def found(finding: Finding) -> str:
    return f"{'known' if finding.known else 'new  '}  {finding.cause.id}: {finding.summary}"


def terminal(result: FuzzReport, out: Path) -> Iterator[str]:
    for finding in result.findings:
        yield f"{found(finding)} ({count(finding.hits, 'hit')})"
    if result.findings:
        yield ""
    for target, tally in result.tallies.items():
        yield f"{target}: {_tally_text(tally)}"
    stopped = "Interrupted. " if result.interrupted else ""
    known = len(result.findings) - len(result.new)
    news = count(len(result.new), "new finding") if result.new else "Nothing new"
    scripts = f" The scripts are in {out}." if result.findings else ""
    yield (
        f"{stopped}{news}{f' and {known} known' if known else ''} in {count(result.programs, 'program')} "
        f"with --seed {result.seed}.{scripts}"
    )


def _tally_text(tally: Tally) -> str:
    if tally.unable and not tally.programs:
        return f"could not run: {tally.unable}"
    parts = {
        count(tally.programs, "program"): True,
        f"{tally.count_tried()} of {len(tally.operations)} operations tried": tally.operations,
        f"{tally.discarded:,} discarded": tally.discarded,
        f"{tally.avoided:,} passed over for a known cause": tally.avoided,
        f"{count(len(tally.unconfirmed), 'failure')} not confirmed alone": tally.unconfirmed,
        "some lost to errors in the fuzzer, which --json shows": tally.errors,
        f"{count(tally.unexamined, 'failure')} not yet examined": tally.unexamined,
        f"stopped early: {tally.unable}": tally.unable,
    }
    return ", ".join(text for text, shown in parts.items() if shown)
