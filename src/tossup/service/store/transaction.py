"""One transaction, with the few kinds of statement that differ between the two databases.

Many rows travel as one JSON value, both ways. That is one round trip to PostgreSQL. And SQLite's
driver gives up the interpreter at every row, which a busy thread is slow to give back.
"""

import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Connection, Executable, Select, Table, func, literal, select
from sqlalchemy.dialects import postgresql

from tossup.service.store.schema import events

Row: TypeAlias = Mapping[str, Any]

_POSTGRES_TYPES = {str: "text", int: "int8", float: "float8"}
_AMONG = {  # on PostgreSQL, or not
    True: "= ANY(ARRAY(SELECT json_array_elements_text(%s::json)))",
    False: "IN (SELECT value FROM json_each(?))",
}


class RetryError(Exception):
    """Another transaction got in between, so this one starts again."""


def as_json(value: Any) -> str:
    return to_json(value).decode()


def lock_number(name: str) -> int:
    return zlib.crc32(f"tossup {name}".encode())


class Transaction:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.on_postgres = connection.dialect.name == "postgresql"
        self.now = time.time()
        self._news: list[tuple[str, float, str, str | None, str | None]] = []

    def run(self, statement: Executable) -> int:
        """The number of rows changed."""
        return int(self.connection.execute(statement).rowcount)

    def value(self, query: Select[*tuple[Any, ...]]) -> Any:
        return self.connection.execute(query).scalar()

    def rows(self, query: Select[*tuple[Any, ...]]) -> Sequence[Sequence[Any]]:
        if self.on_postgres:
            return self.connection.execute(query).all()
        gathered = func.json_group_array(func.json_array(*query.subquery().c))
        found: list[list[Any]] = from_json(self.value(select(gathered)))
        return found

    def column(self, query: Select[*tuple[Any, ...]]) -> list[Any]:
        return [row[0] for row in self.rows(query)]

    def among(self, column: ColumnElement[str], texts: Iterable[str]) -> ColumnElement[bool]:
        given = literal(as_json(list(texts)))
        if self.on_postgres:
            each = select(func.json_array_elements_text(given.cast(postgresql.JSON)))
            return column == func.any(func.array(each.scalar_subquery()))
        return column.in_(select(func.json_each(given).table_valued("value").c.value))

    def find(
        self, table: Table, names: tuple[str, ...], keys: Iterable[str]
    ) -> Sequence[Sequence[Any]]:
        """The rows whose first column is among the keys. Its SQL is built only once."""
        found = self.connection.exec_driver_sql(
            _find(table, names, self.on_postgres), (as_json(list(keys)),)
        )
        return found.all() if self.on_postgres else from_json(found.scalar_one())

    def insert(self, table: Table, rows: Sequence[Row], *, replace: bool = False) -> None:
        """Every row has the same keys, in the same order."""
        if rows:
            sql = _insert(table, tuple(rows[0]), replace, self.on_postgres)
            self._in_bulk(sql, [[*row.values()] for row in rows])

    def append(self, table: Table, names: tuple[str, ...], rows: Sequence[Sequence[Any]]) -> None:
        """The same for rows that are tuples, which are quicker to make."""
        if rows:
            self._in_bulk(_insert(table, names, False, self.on_postgres), rows)

    def update(self, table: Table, rows: Sequence[Row]) -> None:
        """The first key of each row says which row to change."""
        if rows:
            sql = _update(table, tuple(rows[0]), self.on_postgres)
            self._in_bulk(sql, [[*row.values()] for row in rows])

    def remove(self, table: Table, keys: Iterable[str]) -> None:
        """By primary key."""
        (key,) = table.primary_key.columns.keys()
        self._in_bulk(
            f"DELETE FROM {table.name} WHERE {key} {_AMONG[self.on_postgres]}", list(keys)
        )

    def lock(self, name: str) -> None:
        """Wait to be the only transaction with this lock. On SQLite a writer is alone anyway."""
        if self.on_postgres:
            self.connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({lock_number(name)})")

    def take_time(self) -> None:
        """Lift the limits that otherwise end a transaction whose client seems frozen."""
        if self.on_postgres:
            for limit in ("idle_in_transaction_session_timeout", "statement_timeout"):
                self.connection.exec_driver_sql(f"SET LOCAL {limit} = 0")

    def announce(
        self,
        kind: str,
        tickets: Sequence[str],
        match_id: str | None = None,
        reason: str | None = None,
    ) -> None:
        self._news.append((kind, self.now, as_json(tickets), match_id, reason))

    def commit(self) -> None:
        if self._news:
            # The lock lasts until the commit, so events appear in order and without a gap.
            self.lock("events")
            last = self.connection.exec_driver_sql("SELECT max(number) FROM events").scalar() or 0
            rows = [(number, *event) for number, event in enumerate(self._news, last + 1)]
            self.append(events, ("number", "type", "at", "tickets", "match_id", "reason"), rows)
        self.connection.exec_driver_sql("COMMIT")

    def _in_bulk(self, sql: str, rows: Sequence[Any]) -> None:
        self.connection.exec_driver_sql(sql, (as_json(rows),))


@cache
def _find(table: Table, names: tuple[str, ...], on_postgres: bool) -> str:
    columns = ", ".join(names)
    gathered = columns if on_postgres else f"json_group_array(json_array({columns}))"
    return f"SELECT {gathered} FROM {table.name} WHERE {names[0]} {_AMONG[on_postgres]}"


def _given(table: Table, names: tuple[str, ...], on_postgres: bool) -> str:
    if on_postgres:
        kinds = (_POSTGRES_TYPES[table.c[name].type.python_type] for name in names)
        cells = [f"(value->>{at})::{kind}" for at, kind in enumerate(kinds)]
    else:
        cells = [f"json_extract(value, '$[{at}]')" for at in range(len(names))]
    named = ", ".join(f"{cell} AS {name}" for cell, name in zip(cells, names, strict=True))
    source = "jsonb_array_elements(%s::jsonb)" if on_postgres else "json_each(?)"
    return f"SELECT {named} FROM {source} WHERE true"


@cache
def _insert(table: Table, names: tuple[str, ...], replace: bool, on_postgres: bool) -> str:
    sql = f"INSERT INTO {table.name} ({', '.join(names)}) {_given(table, names, on_postgres)}"
    if replace:
        key = [column.name for column in table.primary_key]
        changes = ", ".join(f"{name} = excluded.{name}" for name in names if name not in key)
        sql += f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"
    return sql


@cache
def _update(table: Table, names: tuple[str, ...], on_postgres: bool) -> str:
    key, *others = names
    changes = ", ".join(f"{name} = given.{name}" for name in others)
    return (
        f"UPDATE {table.name} SET {changes} FROM ({_given(table, names, on_postgres)}) AS given "
        f"WHERE {table.name}.{key} = given.{key}"
    )
