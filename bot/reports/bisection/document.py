"""The JSON of `oddlane bisect`. Its names are public, so they are spelt out here."""

from typing import Any

from oddlane.bot.reports.bisection.notes import check_sentence, sentence
from oddlane.bot.reports.bisection.pages import TerminalPage
from oddlane.bot.reports.bisection.report import ir_difference, is_emulated
from oddlane.jobs.bisect.result import Change, Culprit, Note, Result, Sample

NAMED = ("commit", "subject", "pull_request")
RANKED = ("why", "weight", "reasons")


def document(result: Result, *, builds: int, runs: int, replay: str) -> dict[str, Any]:
    return {
        "verdict": result.verdict,
        "builds": builds,
        "runs": runs,
        "changes": [_change(change) for change in result.changes],
        "ends": [_sample(end) for end in result.ends],
        "notes": [_note(note) for note in result.notes],
        "emulated": is_emulated(result),
        "replay": replay,
    }


def _change(change: Change) -> dict[str, Any]:
    return {
        "direction": change.direction,
        "target": change.target,
        "confidence": change.confidence,
        "path": [step.model_dump(include={"project", "level", "before", "after"}) for step in change.path],
        "culprit": change.culprit and _culprit(change.culprit),
        "candidates": list(change.candidates),
        "suspects": [each.model_dump(mode="json", include={*NAMED, *RANKED}) for each in change.suspects],
        "hunks": [each.model_dump(include={"path", "line", "text"}) for each in change.hunks],
        "before": _sample(change.before),
        "after": _sample(change.after),
        "measurement": change.measurement and change.measurement.model_dump(mode="json"),
        "ir_difference": ir_difference(change),
        "notes": [_note(note) for note in change.notes],
    }


def _culprit(culprit: Culprit) -> dict[str, Any]:
    checks = [{"kind": each.kind, "text": check_sentence(TerminalPage(), each)} for each in culprit.checks]
    return {**culprit.model_dump(include={*NAMED, "project", "evidence"}), "checks": checks}


def _sample(sample: Sample) -> dict[str, Any]:
    return {
        "revision": sample.revision,
        "runs": sample.runs,
        "passes": sample.passes,
        "failures": sample.failures,
        "detail": sample.example.detail,
        "figures": sample.example.figures,
        "environment": sample.environment,
        "companions": list(sample.companions),
    }


def _note(note: Note) -> dict[str, str]:
    return {"kind": note.kind, "text": sentence(TerminalPage(), note)}
