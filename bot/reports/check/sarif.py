"""A check's findings as SARIF 2.1.0, which code scanning and editors read."""

from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from oddlane.bot.reports.check.summary import problems, scope, summary, unchecked_line
from oddlane.bot.reports.check.wording import ADVICE, TITLES, advice, detail, labelled_facts
from oddlane.jobs.check.result import CheckResult, Finding

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def sarif(result: CheckResult) -> dict[str, Any]:
    rules = [
        {
            "id": kind,
            "shortDescription": _text(title),
            "fullDescription": _text(title),
            "help": _text(ADVICE[kind]),
        }
        for kind, title in TITLES.items()
    ]
    errors = problems(result) + ([] if result.judged else [summary(result)])
    notes = [("error", line) for line in errors]
    notes += [("warning", f"Unchecked: {unchecked_line(entry)}") for entry in result.unchecked]
    # Code scanning ignores `suppressions`, and would make an alert of a silenced result.
    notes += [("note", f"Silenced: {each.file}:{each.line}: {each.silence}") for each in result.silenced]
    notes += [("note", line) for line in scope(result)]
    results = [_result(finding) for finding in result.findings]
    if result.known:  # If they were left out, their alerts would be closed as fixed.
        results = [each | {"baselineState": "new"} for each in results]
        results += [
            _result(each) | {"baselineState": "unchanged", "level": "warning"} for each in result.known
        ]
    invocation = {
        "executionSuccessful": result.completed,
        "toolExecutionNotifications": [{"level": level, "message": _text(line)} for level, line in notes],
    }
    run = {
        "tool": {"driver": {"name": "oddlane", "version": version("oddlane"), "rules": rules}},
        "invocations": [invocation],
        "results": results,
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    notes = [f"{label}: {text}" for label, text in labelled_facts(finding).items()]
    own = _place(finding.file, finding.line, snippet={"text": finding.source})
    own["logicalLocations"] = [{"name": finding.kernel, "kind": "function"}]
    # A generated file is in no repository, so such a finding is shown at the model's line.
    model = finding.generated if finding.generated and finding.generated.file else None
    related = [own] if model else []
    related += [_place(each.file, each.line) | {"message": _text(each.role)} for each in finding.related]
    return {
        "ruleId": finding.kind,
        "level": "error",
        "message": _text("\n".join([f"In {finding.kernel}: {detail(finding)}", *notes, advice(finding)])),
        "locations": [_place(model.file, model.line) if model else own],
        "relatedLocations": [place | {"id": at} for at, place in enumerate(related, 1)],
        # Code scanning reads only the second.
        "partialFingerprints": dict.fromkeys(("oddlane/v1", "primaryLocationLineHash"), finding.fingerprint),
    }


def _place(file: str, line: int, **region: Any) -> dict[str, Any]:
    uri = Path(file).as_uri() if Path(file).is_absolute() else quote(file)
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": max(line, 1), **region},
        }
    }


def _text(text: str) -> dict[str, str]:
    """Makes a SARIF message. Braces are doubled, or they would be placeholders."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}
