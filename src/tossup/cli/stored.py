"""Opens the service's database, for the commands that work on it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tossup.service.store.database import Database


def address_of(db: str | None, settings: str | None) -> str:
    from tossup.service.settings import database_address

    return database_address(settings, db)


def open_database(db: str | None, settings: str | None, *, create: bool = False) -> Database:
    from tossup.service.store.database import Database
    from tossup.service.store.migrating import migrate

    database = Database(address_of(db, settings), create=create)
    migrate(database)
    return database
