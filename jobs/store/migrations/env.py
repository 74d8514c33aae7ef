"""Alembic's entry point. `Database` hands it a connection that is already in a transaction."""

from alembic import context

from oddlane.jobs.store.database import Base

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True
)
context.run_migrations()
