"""The stored JSON follows the new model: variants, tests and runs, and probes without stages."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Document = dict[str, Any]
COLUMNS = {
    "jobs": ("id", "work", "result"),
    "steps": ("id", "task", "answer"),
    "probes": ("id", "record"),
    "errands": ("job_id", "errand"),
    "rounds": ("id", "round"),
    "findings": ("id", "finding"),
}
KEYS = {"recipe": "variant", "recipes": "variants", "observations": "runs"}
NOTES = {"reverted": "no-undo", "both-branches": "older-branch"}
# Users choose the keys of these.
OPAQUE = {"environment", "figures", "pinned", "versions", "arguments", "unavailable", "posts"}
ROWS_AT_ONCE = 200


def upgrade() -> None:
    _place_the_probes()
    for name, (key, *columns) in COLUMNS.items():
        for column in columns:
            _rewrite(name, key, column, _upgraded)
    _rewrite("probes", "id", "record", lambda record: [record["order"]["probe"], record["result"]])


def _rewrite(name: str, key: str, column: str, change: Callable[[Any], Any]) -> None:
    table, connection = sa.table(name, sa.column(key), sa.column(column, sa.JSON)), op.get_bind()
    ids = connection.scalars(sa.select(table.c[key])).all()
    for start in range(0, len(ids), ROWS_AT_ONCE):
        rows = sa.select(table).where(table.c[key].in_(ids[start : start + ROWS_AT_ONCE]))
        for id_, old in connection.execute(rows).all():
            if old is not None and (new := change(old)) != old:
                connection.execute(table.update().where(table.c[key] == id_).values({column: new}))


def _place_the_probes() -> None:
    """A stage was one line of revisions, whose last one was always probed."""
    steps = sa.table(
        "steps", sa.column("id"), sa.column("job_id"), sa.column("name"), sa.column("task", sa.JSON)
    )
    connection, probes = op.get_bind(), steps.c.name.like("probe %")
    for job in connection.scalars(sa.select(steps.c.job_id).where(probes).distinct()).all():
        rows = connection.execute(
            sa.select(steps.c.id, steps.c.task).where(probes, steps.c.job_id == job)
        ).all()
        sizes: dict[str, int] = defaultdict(int)
        for order in (task["order"] for _, task in rows):
            sizes[order["stage"]] = max(sizes[order["stage"]], order["position"] + 1)
        for id_, order in ((id_, task["order"]) for id_, task in rows):
            size = sizes[order["stage"]]
            probe = order["probe"] | {"place": [order["position"], size] if size > 1 else None}
            connection.execute(
                steps.update().where(steps.c.id == id_).values(task={"kind": "probe", "probe": probe})
            )


def _upgraded(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_upgraded, value)]
    if not isinstance(value, dict):
        return value
    new = {KEYS.get(key, key): each if key in OPAQUE else _upgraded(each) for key, each in value.items()}
    if isinstance(new.get("subject"), dict):
        new["test"] = new.pop("subject")
    if "observations" in value or "example" in value:
        new.pop("source", None)
    if new.keys() == {"kind", "detail"}:
        new["kind"] = NOTES.get(new["kind"], new["kind"])
    if new.get("kind") == "patch":
        commit = new.pop("commit")
        start, end = (commit, f"{commit}^") if new.pop("reverse") else (f"{commit}^", commit)
        new["diffs"] = [{"start": start, "end": end}]
    if "subjects" in new:
        new["suspects"] = [_candidate(*each) for each in new.pop("subjects").items()]
    if "rewound" in new:
        del new["rewound"]
        new["reverts"] = [{"commit": each, "by": new["at"]["revision"]} for each in new.pop("reverted")]
    return new


def _candidate(commit: str, subject: str) -> Document:
    number = re.search(r"\(#(\d+)\)\s*$", subject)
    return {
        "commit": commit,
        "subject": subject,
        "pull_request": number and int(number[1]),
        "why": "first-failure",
    }
