"""Opens the service's database, for the commands that work on it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tossup.cli.output import tell

if TYPE_CHECKING:
    from tossup.service.store.database import Database


def address_of(db: str | None, settings: str | None) -> str:
    from tossup.service.settings import database_address

    return database_address(settings, db)


def open_database(db: str | None, settings: str | None, *, create: bool = False) -> Database:
    from tossup.service.store.database import Database
    from tossup.service.store.migrating import migrate, stored_version

    database = Database(address_of(db, settings), create=create)
    if database.read(stored_version) is None:
        tell(f"Making a new database in {database.name}.")
    migrate(database)
    return database
