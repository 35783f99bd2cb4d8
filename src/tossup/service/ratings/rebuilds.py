"""Rates the stored history afresh while the service runs.

Each step is a short transaction that adds to a new generation of records, and the last one switches
to it. So any replica may take the next step, and a restart loses nothing.
"""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import delete, select, tuple_

from tossup.rating.engine.parameters import RatingParameters, as_document
from tossup.service.db.schema import ratings, results
from tossup.service.db.transaction import Transaction, as_json
from tossup.service.ratings.reports import ResultReport
from tossup.service.ratings.results import last_number
from tossup.service.ratings.store import (
    RatingsGeneration,
    RatingsMeta,
    RebuildState,
    rate,
    read_meta,
    save_meta,
)

_MATCHES_PER_STEP = 50
_TEXT_PER_STEP = 150_000  # a long transaction would be taken for that of a frozen replica
_DELETED_AT_ONCE = 2000
_KEEP_OLD_GENERATION_S = (
    30  # a request may have read the generation's number just before the switch
)


class RatingsStatus(BaseModel):
    """`rebuilt` counts the results that the rebuild under way has been through."""

    results: int
    rebuilding: bool
    rebuilt: int


def ratings_status(tx: Transaction) -> RatingsStatus:
    meta = read_meta(tx)
    rated = meta.rebuild.rated if meta.rebuild else 0
    return RatingsStatus(results=last_number(tx), rebuilding=meta.rebuilding, rebuilt=rated)


def request_rebuild(tx: Transaction) -> int:
    meta = read_meta(tx, lock=True)
    meta.requested_version += 1
    save_meta(tx, meta)
    return meta.requested_version


def use_parameters(tx: Transaction, parameters: RatingParameters | None) -> None:
    """With None the stored ones stay. Written out in full, they outlast any change of defaults."""
    meta = read_meta(tx, lock=True)
    if parameters is None and meta.requested_parameters != "{}":
        return
    if (
        wanted := as_json(as_document(parameters or RatingParameters()))
    ) != meta.requested_parameters:
        meta.requested_parameters = wanted
        if last_number(tx):
            meta.requested_version += 1
        else:
            meta.current.parameters = wanted
        save_meta(tx, meta)


def rebuild_is_due(tx: Transaction) -> bool:
    meta = read_meta(tx)
    return meta.rebuilding and (bool(meta.rebuild) or meta.not_before <= tx.now)


def rebuild_step(tx: Transaction) -> None:
    meta = read_meta(tx, lock=True)
    if not meta.rebuilding:
        return
    rebuild = meta.rebuild = meta.rebuild or RebuildState(
        number=meta.current.number + 1,
        parameters=meta.requested_parameters,
        version=meta.requested_version,
        last=last_number(tx),
    )
    rows, more = _next_results(tx, rebuild)
    reports = {
        n: ResultReport.model_validate_json(report) for _, n, voided, report in rows if not voided
    }
    for report in reports.values():
        rebuild.names = rebuild.names.including(report)
    changes = rate(tx, rebuild, [report.as_history() for report in reports.values()])
    tx.update(
        results, ("number", "changes"), list(zip(reports, map(as_json, changes), strict=True))
    )

    rebuild.rated += len(rows)
    if rebuild.after:
        rebuild.after = (rows[-1][0], rows[-1][1]) if more else None
    elif more:
        rebuild.last = rows[-1][1]
    else:
        _switch(tx, meta, rebuild)
    save_meta(tx, meta)


def _next_results(tx: Transaction, rebuild: RebuildState) -> tuple[Sequence[Sequence[Any]], bool]:
    """Also gives whether more may follow."""
    order = results.c.played_ms, results.c.number
    query = select(*order, results.c.voided, results.c.document).limit(_MATCHES_PER_STEP)
    if rebuild.after:
        later = tuple_(*order) > rebuild.after
        # Adding 0 keeps the planner from walking the whole table by number.
        rows = tx.rows(query.where(later, results.c.number + 0 <= rebuild.last).order_by(*order))
    else:
        rows = tx.rows(query.where(results.c.number > rebuild.last).order_by(results.c.number))
    sizes = list(itertools.accumulate(len(row[-1]) for row in rows))
    taken = rows[: bisect.bisect(sizes, _TEXT_PER_STEP) + 1]
    return taken, len(taken) < len(rows) or len(rows) == _MATCHES_PER_STEP


def _switch(tx: Transaction, meta: RatingsMeta, rebuild: RebuildState) -> None:
    meta.current = RatingsGeneration(number=rebuild.number, parameters=rebuild.parameters)
    if (
        meta.requested_version == rebuild.version
    ):  # nothing changed meanwhile, so voided names are free again
        meta.names = rebuild.names
    meta.rebuild, meta.built_version, meta.switched_at = None, rebuild.version, tx.now
    tx.emit("ratings.rebuilt", [])


def stale_records(tx: Transaction) -> list[tuple[int, str]]:
    meta = read_meta(tx)
    oldest_kept = meta.current.number - (tx.now < meta.switched_at + _KEEP_OLD_GENERATION_S)
    query = select(ratings.c.generation, ratings.c.name).where(ratings.c.generation < oldest_kept)
    return [
        (row[0], row[1])
        for row in tx.rows(query.order_by(ratings.c.generation).limit(_DELETED_AT_ONCE))
    ]


def delete_records(tx: Transaction, records: list[tuple[int, str]]) -> None:
    generation = records[0][0]
    named = tx.among(ratings.c.name, (name for _, name in records))
    tx.run(delete(ratings).where(ratings.c.generation == generation, named))
