"""Renames tables, columns and stored JSON for the new model, and moves the terminal's probes into `tasks`."""

import re
from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Document = dict[str, Any]
RENAMED = {
    "jobs": ("jobs", {"work": "spec", "no_runner": "no_worker", "no_runner_since": "no_worker_since"}),
    "steps": (
        "tasks",
        {
            "name": "build_key",
            "task": "payload",
            "answer": "result",
            "runner": "worker",
            "runner_seconds": "worker_seconds",
        },
    ),
    "runners": ("workers", {"offer": "capabilities"}),
    "duties": ("periodic_tasks", {}),
    "errands": ("triggers", {"errand": "trigger"}),
    "rounds": ("monitor_runs", {"track": "monitor_key", "round": "run"}),
    "baselines": ("baselines", {"track": "monitor_key"}),
    "findings": ("regressions", {"finding": "regression"}),
}
KEYS = {
    "recipe": "variant",
    "recipes": "variants",
    "observations": "runs",
    "round_id": "run_id",
    "surveys": "results",
}
TRIGGERS = {"answer": "command", "review": "push", "survey": "monitor"}
NOTES = {"reverted": "no-undo", "both-branches": "older-branch"}
# Users choose the keys of these.
OPAQUE = {"environment", "figures", "pinned", "versions", "arguments", "unavailable", "posts"}
ROWS_AT_ONCE = 200


def upgrade() -> None:
    _rename_tables()
    metadata = sa.MetaData()
    metadata.reflect(op.get_bind())
    tables = metadata.tables
    _upgrade_tasks(tables["tasks"])
    _rewrite(tables["jobs"].c.spec, _upgraded)
    _rewrite(tables["jobs"].c.result, _upgraded)
    _rewrite(
        tables["triggers"].c.trigger,
        lambda old: _upgraded(old) | {"kind": TRIGGERS.get(old["kind"], old["kind"])},
    )
    _rewrite(tables["monitor_runs"].c.run, lambda old: _upgraded(old, flow="kind"))
    _rewrite(tables["regressions"].c.regression, lambda old: _upgraded(old, flow="found_by"))
    _rewrite(tables["baselines"].c.baseline, _baseline)
    _move_terminal_searches(tables)


def _rename_tables() -> None:
    for old, (new, columns) in RENAMED.items():
        indexes = [each for each in sa.inspect(op.get_bind()).get_indexes(old) if not each["unique"]]
        if new != old:
            op.rename_table(old, new)
        for before, after in columns.items():
            op.alter_column(new, before, new_column_name=after)
        for index in indexes:
            column = columns.get(name := str(index["column_names"][0]), name)
            op.drop_index(str(index["name"]))
            op.create_index(f"ix_{new}_{column}", new, [column])
    with op.batch_alter_table("tasks", table_kwargs={"sqlite_autoincrement": True}) as tasks:
        tasks.drop_constraint("uq_steps_job_id_name")
        tasks.alter_column("build_key", nullable=True)
    op.create_index("ix_tasks_job_id", "tasks", ["job_id"])
    with op.batch_alter_table("regressions") as regressions:
        regressions.drop_constraint("uq_findings_key")
        regressions.create_unique_constraint("uq_regressions_key", ["key"])


def _rewrite(column: sa.Column[Any], change: Callable[[Any], Any]) -> None:
    connection, key = op.get_bind(), sa.tuple_(*column.table.primary_key)
    ids = [*map(tuple, connection.execute(sa.select(*column.table.primary_key)))]
    for start in range(0, len(ids), ROWS_AT_ONCE):
        rows = sa.select(column, *column.table.primary_key).where(key.in_(ids[start : start + ROWS_AT_ONCE]))
        for old, *id_ in connection.execute(rows).all():
            if old is not None and (new := change(old)) != old:
                connection.execute(column.table.update().where(key == tuple(id_)).values({column: new}))


def _upgrade_tasks(tasks: sa.Table) -> None:
    connection = op.get_bind()
    for job in connection.scalars(sa.select(tasks.c.job_id).distinct()).all():
        rows = connection.execute(sa.select(tasks).filter_by(job_id=job)).all()
        sizes = _sizes(row.payload["order"] for row in rows if row.payload["kind"] == "probe")
        for row in rows:
            payload = _upgraded(row.payload)
            if payload["kind"] == "probe":
                payload = _probe(payload["order"], sizes)
            elif payload["kind"] == "catalogue":
                payload["repeat"], payload["position"] = map(int, row.build_key.split()[:2])
            connection.execute(
                tasks.update()
                .filter_by(id=row.id)
                .values(
                    build_key=row.build_key if row.queue == "build" else None,
                    payload=payload,
                    result=row.result and _result(_upgraded(row.result), payload),
                )
            )


def _move_terminal_searches(tables: Mapping[str, sa.Table]) -> None:
    connection, probes = op.get_bind(), tables["probes"]
    for search in connection.execute(sa.select(tables["searches"])).all():
        counters = dict.fromkeys(("attempt", "errors", "lease_until"), 0) | {"created": search.started}
        job = (
            tables["jobs"]
            .insert()
            .values(
                key=search.unfinished_key or f"finished search {search.id} of format 0004",
                kind="bisection",
                state="terminal",
                spec={},
                pins={},
                problem="",
                refused=False,
                priority=0,
                calls=0,
                calls_served=0,
                **counters,
            )
        )
        job_id = connection.scalar(job.returning(tables["jobs"].c.id))
        stored = sa.select(probes.c.record).filter_by(search_id=search.id).order_by(probes.c.id)
        records = [*map(_upgraded, connection.scalars(stored))]
        sizes = _sizes(record["order"] for record in records)
        for record in records:
            task = (
                tables["tasks"]
                .insert()
                .values(
                    job_id=job_id,
                    payload=_probe(record["order"], sizes),
                    result=record["result"],
                    state="done",
                    queue="cpu",
                    builds=[],
                    doing="",
                    secret="",
                    losses=0,
                    **counters,
                )
            )
            connection.execute(task)
    op.drop_table("probes")
    op.drop_table("searches")


def _sizes(orders: Iterable[Document]) -> dict[str, int]:
    """The length of each stage's line of revisions, whose last one was always probed."""
    return {each["stage"]: each["position"] + 1 for each in sorted(orders, key=itemgetter("position"))}


def _probe(order: Document, sizes: dict[str, int]) -> Document:
    size = sizes[order["stage"]]
    return {**order["probe"], "place": [order["position"], size] if size > 1 else None}


def _result(answer: Document, payload: Document) -> Any:
    match answer.pop("kind"):
        case "built":
            return answer
        case "unusable" if "runs" in payload:
            runs = [{"outcome": "unsupported", "detail": answer["reason"]}] * payload["runs"]
            return {"runs": runs, "built": answer["built"]}
        case "unusable":
            return {"reason": answer["reason"]}
    return answer.get("report") or answer["result"]


def _baseline(old: Document) -> Document:
    """A baseline now lists where each case passed."""
    known = [
        each | {"passed": [each["at"]] if each["at"] and each["result"]["outcome"] == "pass" else []}
        for each in old["known"]
    ]
    return old | {"known": known}


def _upgraded(value: Any, **own_keys: str) -> Any:
    if isinstance(value, list):
        return [*map(_upgraded, value)]
    if not isinstance(value, dict):
        return value
    keys = KEYS | own_keys
    new = {keys.get(key, key): each if key in OPAQUE else _upgraded(each) for key, each in value.items()}
    if isinstance(new.get("subject"), dict):
        new["test"] = new.pop("subject")
    if "observations" in value or "example" in value:
        new.pop("source", None)
    if new.keys() == {"kind", "detail"}:
        new["kind"] = NOTES.get(new["kind"], new["kind"])
    if new.get("kind") == "check" and "variant" in new and "argv" in new:
        new["test"] = {"kind": "check", "argv": new.pop("argv"), "source": new.pop("source")}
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
