"""The findings that a project already has, kept in a file that it commits."""

import json
from collections.abc import Sequence
from pathlib import Path

from oddlane.jobs.check.result import CheckResult, KnownFinding
from oddlane.jobs.errors import UsageError
from oddlane.jobs.files import replace_text

SCHEMA = 1


def read_baseline(path: Path) -> tuple[KnownFinding, ...]:
    """What `check --json` prints is a baseline too."""
    try:
        document = json.loads(path.read_bytes())
        if document["schema"] != SCHEMA:
            raise UsageError(
                f"The baseline {path} has schema {document['schema']}; this oddlane reads {SCHEMA}."
            )
        entries = [*document["findings"], *document.get("known", ())]
        return tuple(KnownFinding.model_validate(entry, extra="ignore") for entry in entries)
    except OSError as error:
        cause = f"The baseline {path} can't be read: {error.strerror}"
    except json.JSONDecodeError as error:
        cause = f"The baseline {path} is not JSON: {error}"
    except (ValueError, LookupError, TypeError):
        cause = f"{path} is not the baseline of a check"
    raise UsageError(f"{cause}. `oddlane check --save-baseline` makes one.")


def write_baseline(result: CheckResult, path: Path, earlier: Sequence[KnownFinding] = ()) -> int:
    """Gives the number of findings. Those of the `earlier` ones that this run could have missed are kept."""
    entries = [finding.as_known() for finding in (*result.findings, *result.known)]
    found = {entry.fingerprint for entry in entries}
    entries += [entry for entry in earlier if entry.fingerprint not in found and _missed(entry, result)]
    entries.sort(key=lambda entry: (entry.file, entry.fingerprint))
    document = {"schema": SCHEMA, "findings": [entry.model_dump() for entry in entries]}
    replace_text(path, json.dumps(document, indent=2) + "\n")
    return len(entries)


def _missed(entry: KnownFinding, result: CheckResult) -> bool:
    unchecked = any(each.kernel == entry.kernel for each in result.unchecked)
    return unchecked or not result.completed or entry.kind not in result.kinds
