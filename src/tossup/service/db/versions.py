"""Brings a database up to this release's schema, in one transaction."""

from pathlib import Path

from sqlalchemy import inspect, text

from tossup.core.errors import InputError
from tossup.service.db import schema
from tossup.service.db.database import Database
from tossup.service.db.transaction import Transaction


def stored_version(tx: Transaction) -> str | None:
    if not inspect(tx.connection).has_table(schema.VERSION_TABLE):
        return None
    return tx.connection.scalar(text(f"SELECT version_num FROM {schema.VERSION_TABLE}"))  # type: ignore[no-any-return]


def migrate(db: Database) -> None:
    if db.read(stored_version) != schema.VERSION:
        db.write(upgrade, db.name, schema.VERSION)


def upgrade(tx: Transaction, name: str, target: str) -> None:
    tx.lift_timeouts()
    from alembic import command
    from alembic.config import Config

    tx.lock("schema")
    version = stored_version(tx)
    if version is not None:
        check_known(version, name)
    elif taken := set(inspect(tx.connection).get_table_names()) & set(schema.metadata.tables):
        raise InputError(
            f"{name} belongs to something else, as it has a table called {min(taken)}; "
            "give Tossup a database of its own"
        )
    config = Config(attributes={"connection": tx.connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    command.upgrade(config, target)


def check_known(version: str, name: str) -> None:
    if not version.isdecimal() or int(version) > int(schema.VERSION):
        raise InputError(
            f"{name} has schema {version}, from a later release; this one knows {schema.VERSION}"
        )
