"""Exports the history and the ticket log, with the columns that every command reads.

A log is spooled to a temporary file before any of it is sent: a CSV header needs every column, and
a database that fails halfway must give an error, not a shorter table.
"""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import IO, Any, TypeAlias

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Select, func, select, tuple_

from tossup.service.common.config import StoredExperiment, all_experiments
from tossup.service.common.ids import iso
from tossup.service.db.database import Database
from tossup.service.db.schema import results, tickets
from tossup.service.db.transaction import Transaction
from tossup.service.errors import RefusalError
from tossup.service.ratings.reports import ResultReport
from tossup.service.tickets.store import StoredTicket, parse_tickets, query_tickets
from tossup.storage.outputs import guarded_text
from tossup.storage.tables.headers import MAX_COLUMNS

# Each log has these columns in this order, and then whatever others its rows have.
HISTORY_COLUMNS = (
    *("match_id", "started_at", "playlist", "mode", "map", "region", "team", "side", "role"),
    *("player", "party", "skill", "ping", "waited_s", "experiment", "arm", "duration_s"),
    *("played_s", "rank", "team_score", "hero", "kills", "deaths", "assists", "quit"),
)
TICKET_COLUMNS = (
    *("ticket", "queued_at", "ended_at", "status", "cause", "match_id", "experiment", "arm"),
    *("id", "skill", "party", "playlist", "waited_s", "games_played", "can_host", "latency"),
    *("roles", "avoid"),
)
_PAGE = 500

Rows: TypeAlias = list[dict[str, Any]]

_CHUNK_BYTES = 256 << 10


def history_pages(db: Database, since_ms: int, until_ms: int) -> Iterator[Rows]:
    order = results.c.played_ms, results.c.number
    query = select(*order, results.c.document).where(results.c.voided == 0)
    after = (since_ms, 0)
    while page := db.read(Transaction.rows, _page(query, order, after, until_ms)):
        yield [
            row
            for *_, report in page
            for row in ResultReport.model_validate_json(report).full_rows()
        ]
        after = page[-1][0], page[-1][1]


def ticket_pages(db: Database, since_ms: int, until_ms: int, status: str | None) -> Iterator[Rows]:
    order, after = (tickets.c.queued_ms, tickets.c.id), (since_ms, "")
    query = query_tickets(tickets.c.status == status) if status else query_tickets()
    experiments = db.read(all_experiments)
    while found := parse_tickets(db.read(Transaction.rows, _page(query, order, after, until_ms))):
        page = list(found.values())
        yield [row for ticket in page for row in ticket_rows(ticket, db.clock(), experiments)]
        after = page[-1].queued_ms, page[-1].id


def _page(
    query: Select[*tuple[Any, ...]],
    order: Sequence[ColumnElement[Any]],
    after: tuple[Any, ...],
    until_ms: int,
) -> Select[*tuple[Any, ...]]:
    return query.where(tuple_(*order) > after, order[0] < until_ms).order_by(*order).limit(_PAGE)


def ticket_rows(
    ticket: StoredTicket, now: float, experiments: Sequence[StoredExperiment] = ()
) -> Rows:
    entries = ticket.entries()
    head: dict[str, Any] = {
        "ticket": ticket.id,
        "queued_at": iso(ticket.queued_ms / 1000),
        "ended_at": iso(ticket.ended_at),
        "status": ticket.status,
        "cause": ticket.cause,
        "match_id": ticket.match_id,
        "party": ticket.id if len(entries) > 1 else None,
        "playlist": list(ticket.playlists),
        "waited_s": round(max(0, (ticket.ended_at or now) - ticket.waiting_since), 3),
    }
    for one in experiments:
        if one.plan.a.name in ticket.playlists and (arm := one.arm_at(ticket.queued_ms / 1000)):
            head |= {"experiment": one.plan.name, "arm": arm}
    rows = []
    for entry in entries:
        row = {**head, **entry}
        row |= {f"ping_{region}": ping for region, ping in row.pop("pings", {}).items()}
        row |= {
            k: v for k, v in row.pop("attributes", {}).items() if k not in (*TICKET_COLUMNS, *row)
        }
        rows.append({key: value for key, value in row.items() if value is not None})
    return rows


def last_played(tx: Transaction) -> float:
    return (tx.value(select(func.max(results.c.played_ms))) or 0) / 1000


def spool(pages: Iterable[Rows], columns: Sequence[str], form: str) -> Iterator[bytes]:
    others: set[str] = set()
    with ExitStack() as unless_sent:
        try:
            file = unless_sent.enter_context(tempfile.TemporaryFile())
            for rows in pages:
                file.write(b"".join(to_json(row) + b"\n" for row in rows))
                others.update(*rows if form == "csv" else ())
                if len(others) > MAX_COLUMNS:
                    detail = f"these rows have over {MAX_COLUMNS:,} columns; take format=jsonl"
                    raise RefusalError("invalid", detail)
            file.seek(0)
        except OSError as error:
            raise RefusalError(
                "unavailable", f"cannot gather the table: {error.strerror}"
            ) from None
        unless_sent.pop_all()
    return _chunks(file, [*columns, *sorted(others - set(columns))] if form == "csv" else None)


def _chunks(file: IO[bytes], columns: Sequence[str] | None) -> Iterator[bytes]:
    with file:
        if columns:
            yield _as_csv([columns])
        while lines := file.readlines(_CHUNK_BYTES):
            if columns:
                yield _as_csv(map(from_json(line).get, columns) for line in lines)
            else:
                yield b"".join(lines)


def _as_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_cell, row) for row in rows)
    return text.getvalue().encode()


def _as_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = ";".join(value)
    if isinstance(value, str):
        return guarded_text(value)
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return value
