"""Checks what a bot's machines share: the database, Redis and the artefact store."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import fsspec
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import make_url

from oddlane.bot.doctor.check import Check, FixableError, writable_part
from oddlane.bot.reports import doctor as wording
from oddlane.bot.service import open_broker
from oddlane.bot.settings.model import Settings
from oddlane.jobs.errors import UnableError
from oddlane.jobs.store.database import MIGRATIONS, Database


def checks(settings: Settings) -> Iterator[Check]:
    yield Check("database", partial(_database, settings.database_url), needed=True)
    if settings.variables.broker_url:
        yield Check("redis", partial(_redis, settings), needed=True)
    if store := settings.file.runner.artefacts:
        yield Check("artefacts", partial(_artefacts, store), needed=True)


def _database(url: str) -> str:
    if url.startswith("sqlite:///") and not (file := Path(make_url(url).database or "")).exists():
        writable_part(file.parent)
        return wording.NO_DATABASE_YET.format(file)
    with closing(Database(url, migrate=False)) as database, database.reading() as session:
        stored = MigrationContext.configure(session.connection()).get_current_revision()
    newest, *older = (script.revision for script in ScriptDirectory(str(MIGRATIONS)).walk_revisions())
    if stored not in (newest, *older, None):
        raise FixableError(wording.NEWER_FORMAT.format(stored, newest), wording.UPGRADE)
    return wording.database(str(database.engine.url), stored, newest)


def _redis(settings: Settings) -> str:
    with closing(open_broker(settings)) as broker:
        broker.verify()
    return wording.REDIS_ANSWERS


def _artefacts(store: str) -> str:
    if "://" not in store:
        writable_part(Path(store))
        return wording.CAN_BE_WRITTEN.format(store)
    try:
        files, root = fsspec.url_to_fs(store)
        # The bucket, since a prefix in it doesn't exist until it holds something.
        files.ls(root.partition("/")[0] or root)
    except Exception as error:  # Each of fsspec's back ends has errors of its own.
        raise UnableError(f"{store}: {error}") from None
    return wording.CAN_BE_READ.format(store)
