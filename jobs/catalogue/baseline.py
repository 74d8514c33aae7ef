"""A run kept in a file, to hold later runs against. Users commit it, so it holds nothing that varies."""

import json
from pathlib import Path

from oddlane.jobs.catalogue.report import Report
from oddlane.jobs.errors import UsageError
from oddlane.jobs.files import replace_text

VERSION = 1
VARYING = {"seconds", "output", "detail", "failing_call"}
LIMIT_MB = 20
LIMIT_BYTES = LIMIT_MB * 2**20


def write_baseline(report: Report, path: Path) -> None:
    kept = report.model_dump(mode="json", exclude={"results": {"__all__": VARYING}}, exclude_defaults=True)
    kept.pop("unavailable", None)
    text = json.dumps({"schema": VERSION, **kept}, indent=2) + "\n"
    if len(text) > LIMIT_BYTES:
        raise UsageError(f"{path} was not written: a baseline may hold {LIMIT_MB} MB. Select fewer cases.")
    replace_text(path, text)


def read_baseline(path: Path) -> Report:
    try:
        with path.open("rb") as file:
            content = file.read(LIMIT_BYTES + 1)
        if len(content) > LIMIT_BYTES:
            raise ValueError(f"it is over the limit of {LIMIT_MB} MB")
        document = json.loads(content)
        if not isinstance(document, dict) or "schema" not in document:
            raise ValueError("it has no `schema`")
        if document["schema"] != VERSION:
            raise UsageError(
                f"The baseline {path} has schema {document['schema']}; this oddlane reads {VERSION}."
            )
        # What `run --json` prints is a baseline too, and a later oddlane may have added fields.
        return Report.model_validate(document, extra="ignore")
    except OSError as error:
        raise UsageError(
            f"The baseline {path} can't be read: {error.strerror}. --save-baseline makes one."
        ) from None
    except (ValueError, RecursionError) as error:
        cause = " ".join(str(error).splitlines()[:3])
        raise UsageError(f"{path} is not a baseline: {cause}. --save-baseline makes one.") from None
