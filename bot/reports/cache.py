"""What `oddlane cache` prints."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.filesize import decimal
from rich.table import Column, Table
from rich.text import Text

from oddlane.bot.reports.text import count, printable
from oddlane.jobs.environments.pruning import Pruned, Usage, total_bytes

ROWS_OF_A_KIND = 20
"""One search leaves dozens of overlays, which would bury the rest."""


def listing(root: Path, found: list[Usage], limit: int) -> RenderableType:
    if not found:
        return Text(f"The cache at {root} is empty. Its limit is {decimal(limit)}.")
    total = total_bytes(found)
    summary = f"{count(len(found), 'entry', 'entries')} in {root}: {decimal(total)} of {decimal(limit)}."
    if sum(usage.bytes for usage in found) > total:
        summary += " Files that entries share count once."
    return Group(_table(found), Text(summary))


def pruning(pruned: Pruned, limit: int | None, *, dry_run: bool) -> RenderableType:
    left = total_bytes(pruned.kept)
    if pruned.removed:
        verb = "Would remove" if dry_run else "Removed"
        summary = (
            f"{verb} {count(len(pruned.removed), 'entry', 'entries')}, freeing {decimal(pruned.freed_bytes)}."
        )
    else:
        summary = "Nothing to remove."
    summary += f" That leaves {decimal(left)}"
    if limit is None:
        summary += "."
    elif left > limit:
        summary += ", which is in use."
    elif pruned.removed:
        summary += "."
    else:
        summary += f", within the limit of {decimal(limit)}. To free more, give --to SIZE or --all."
    return Group(*([_table(pruned.removed)] if pruned.removed else []), Text(summary))


def listing_document(root: Path, found: list[Usage], limit: int) -> dict[str, Any]:
    return {
        "path": str(root),
        "bytes": total_bytes(found),
        "limit_bytes": limit,
        "entries": [_entry_document(usage) for usage in found],
    }


def pruning_document(root: Path, pruned: Pruned, limit: int, *, dry_run: bool) -> dict[str, Any]:
    removed = [_entry_document(usage) for usage in pruned.removed]
    done = {"dry_run": dry_run, "freed_bytes": pruned.freed_bytes, "removed": removed}
    return listing_document(root, pruned.kept, limit) | done


def _entry_document(usage: Usage) -> dict[str, Any]:
    return {
        "kind": usage.kind,
        "label": usage.label,
        "path": str(usage.folder),
        "bytes": usage.bytes,
        "last_used": datetime.fromtimestamp(usage.last_used, UTC).isoformat(timespec="seconds"),
        "in_use": usage.in_use,
        "failed": usage.failed,
        "unfinished": usage.unfinished,
    }


def _table(found: list[Usage]) -> Table:
    size, used = Column("size", justify="right", no_wrap=True), Column("last used", no_wrap=True)
    table = Table("kind", Column("what", overflow="fold"), size, used, "", box=None, pad_edge=False)
    for kind in sorted({usage.kind for usage in found}):
        group = sorted((usage for usage in found if usage.kind == kind), key=lambda usage: -usage.last_used)
        for usage in group[:ROWS_OF_A_KIND]:
            when = f"{datetime.fromtimestamp(usage.last_used):%Y-%m-%d %H:%M}"
            table.add_row(kind, Text(printable(usage.label)), decimal(usage.bytes), when, _state(usage))
        if rest := group[ROWS_OF_A_KIND:]:
            table.add_row(kind, f"and {len(rest)} more (see --json)", decimal(total_bytes(rest)))
    return table


def _state(usage: Usage) -> str:
    states = {"failed": usage.failed, "unfinished": usage.unfinished, "in use": usage.in_use}
    return ", ".join(state for state, holds in states.items() if holds)
