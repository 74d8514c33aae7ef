"""Adds the fuzzer's findings, each comment's thread, and what keeps the pages quick."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "fuzz_findings",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("project", "name")),
        sa.Column("found", sa.JSON, nullable=False),
    )
    op.add_column("posts", sa.Column("remote_thread", sa.Integer))
    op.create_index("ix_posts_problem", "posts", ["problem"])
    op.add_column("affected_cases", sa.Column("access", sa.String, nullable=False, server_default=""))
    op.execute(
        "UPDATE affected_cases SET access = triggers.access "
        "FROM triggers WHERE triggers.job_id = affected_cases.job_id"
    )
    for name in ("job_id", "culprit"):
        op.create_index(f"ix_affected_cases_{name}", "affected_cases", [name])
