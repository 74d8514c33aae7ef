"""Adds what the pages filter by: who may see each job, and each regression's cases, state and times."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

from oddlane.jobs.data import digest

revision = "0006"
down_revision = "0005"

Document = dict[str, Any]
STATES = {"passes": "fixed"} | {how: how for how in ("fixed", "reverted", "dropped", "duplicate")}


def upgrade() -> None:
    op.add_column("triggers", sa.Column("access", sa.String, nullable=False, server_default=""))
    op.create_index("ix_triggers_access", "triggers", ["access"])
    key = ["project", "series", "target", "hardware", "origin", "audience", "label", "job_id"]
    with op.batch_alter_table("matrix_columns") as columns:
        columns.drop_constraint("pk_matrix_columns")
        columns.create_primary_key("pk_matrix_columns", key)
    parent = sa.ForeignKey("regressions.id", ondelete="CASCADE")
    op.create_table(
        "affected_cases",
        sa.Column("regression_id", sa.Integer, parent, primary_key=True),
        *(sa.Column(name, sa.String, primary_key=True) for name in ("case", "target", "hardware")),
        sa.Column("job_id", sa.Integer, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("project", "state", "revision", "words")),
        sa.Column("culprit", sa.String),
        sa.Column("seen", sa.Double, nullable=False),
        sa.Column("ended", sa.Double),
    )
    op.create_index("ix_affected_cases_case", "affected_cases", ["case"])
    metadata = sa.MetaData()
    metadata.reflect(op.get_bind())
    _fill_access(metadata.tables["triggers"], metadata.tables["jobs"])
    _fill_cases(*(metadata.tables[name] for name in ("regressions", "jobs", "affected_cases")))


def _fill_access(triggers: sa.Table, jobs: sa.Table) -> None:
    connection = op.get_bind()
    stored = sa.select(jobs.c.id, jobs.c.spec, triggers.c.trigger).join_from(jobs, triggers)
    for job_id, spec, trigger in connection.execute(stored).all():
        projects = _projects(spec)
        origins = {
            digest(*(each.get(part) or "" for part in ("name", "clone", "web", "index"))) for each in projects
        }
        name = projects[0]["name"] if projects else ""
        access = json.dumps([trigger.get("repository", "").lower(), name, sorted(origins)])
        connection.execute(triggers.update().filter_by(job_id=job_id).values(access=access))


def _projects(spec: Document) -> list[Document]:
    if request := spec.get("request"):
        held = [wheel["project"] for wheel in request["held"]]
        return [request["project"], *request["pinned"].values(), *held]
    variants = spec.get("variants") or [spec["variant"]]
    return [source["project"] for variant in variants for source in variant["sources"]]


def _fill_cases(regressions: sa.Table, jobs: sa.Table, cases: sa.Table) -> None:
    """The times were not stored. The search's start and the row's last change are the closest to them."""
    connection = op.get_bind()
    for number in connection.scalars(sa.select(regressions.c.id)).all():
        row = connection.execute(sa.select(regressions).filter_by(id=number)).one()
        stored = row.regression
        seen = connection.scalar(sa.select(jobs.c.created).filter_by(id=stored["job_id"]))
        change: Document = next(iter(stored["result"]["changes"]), {})
        culprit, project = change.get("culprit") or {}, stored["request"]["project"]["name"]
        ends = [step[side] for step in change.get("path", ()) for side in ("before", "after")]
        pull_request = culprit.get("pull_request") and f"#{culprit['pull_request']}"
        words = [project, *ends, culprit.get("commit"), culprit.get("subject"), pull_request]
        endings = [each["ending"] for each in stored["affected"] if each["ending"]]
        state = next((STATES[each["how"]] for each in endings if each["how"] in STATES), "withdrawn")
        for each in stored["affected"]:
            each.update(seen=seen, revision=stored["request"]["bad"]["revision"])
            each["ending"] = each["ending"] and each["ending"] | {"time": row.changed}
            result = each["difference"]["after"]
            key = {"case": result["case"], "target": result["target"], "hardware": each["hardware"]}
            values = cases.insert().values(
                regression_id=number,
                job_id=stored["job_id"],
                project=project,
                state="open" if row.open else state,
                revision=each["revision"],
                words=" ".join(filter(None, [*key.values(), *words])).lower().replace("\0", ""),
                culprit=culprit.get("commit"),
                seen=seen,
                ended=each["ending"] and row.changed,
                **key,
            )
            connection.execute(values)
        connection.execute(regressions.update().filter_by(id=number).values(regression=stored))
