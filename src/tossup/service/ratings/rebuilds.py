"""Rates the stored history afresh while the service runs.

Each step is a short transaction that adds to a new generation of pages, and the last one switches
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
from tossup.service.ratings.reports import Report
from tossup.service.ratings.results import last_number
from tossup.service.ratings.store import Generation, Ledger, Rebuild, rate, read_ledger, save_ledger

_MATCHES_PER_STEP = 50
_TEXT_PER_STEP = 150_000  # a long transaction would be taken for that of a frozen replica
_PAGES_PER_SWEEP = 2000
_KEEP_OLD_PAGES_S = 30  # a request may have read the generation's number just before the switch


class RatingsStatus(BaseModel):
    """`rebuilt` counts the results that the rebuild under way has been through."""

    results: int
    rebuilding: bool
    rebuilt: int


def ratings_status(tx: Transaction) -> RatingsStatus:
    ledger = read_ledger(tx)
    rated = ledger.rebuild.rated if ledger.rebuild else 0
    return RatingsStatus(
        results=last_number(tx), rebuilding=ledger.asked > ledger.done, rebuilt=rated
    )


def ask_for_rebuild(tx: Transaction) -> int:
    ledger = read_ledger(tx, lock=True)
    ledger.asked += 1
    save_ledger(tx, ledger)
    return ledger.asked


def use_parameters(tx: Transaction, parameters: RatingParameters | None) -> None:
    """With None the stored ones stay. Written out in full, they outlast any change of defaults."""
    ledger = read_ledger(tx, lock=True)
    if parameters is None and ledger.wanted_parameters != "{}":
        return
    if (
        wanted := as_json(as_document(parameters or RatingParameters()))
    ) != ledger.wanted_parameters:
        ledger.wanted_parameters = wanted
        if last_number(tx):
            ledger.asked += 1
        else:
            ledger.current.parameters = wanted
        save_ledger(tx, ledger)


def rebuild_is_due(tx: Transaction) -> bool:
    ledger = read_ledger(tx)
    return ledger.asked > ledger.done and (bool(ledger.rebuild) or ledger.not_before <= tx.now)


def take_step(tx: Transaction) -> None:
    ledger = read_ledger(tx, lock=True)
    if ledger.asked <= ledger.done:
        return
    rebuild = ledger.rebuild = ledger.rebuild or Rebuild(
        number=ledger.current.number + 1,
        parameters=ledger.wanted_parameters,
        covers=ledger.asked,
        last=last_number(tx),
    )
    rows, more = _next_results(tx, rebuild)
    reports = {n: Report.model_validate_json(report) for _, n, voided, report in rows if not voided}
    for report in reports.values():
        rebuild.names = rebuild.names.and_those_of(report)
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
        _switch(tx, ledger, rebuild)
    save_ledger(tx, ledger)


def _next_results(tx: Transaction, rebuild: Rebuild) -> tuple[Sequence[Sequence[Any]], bool]:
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


def _switch(tx: Transaction, ledger: Ledger, rebuild: Rebuild) -> None:
    ledger.current = Generation(number=rebuild.number, parameters=rebuild.parameters)
    if ledger.asked == rebuild.covers:  # nothing changed meanwhile, so voided names are free again
        ledger.names = rebuild.names
    ledger.rebuild, ledger.done, ledger.since = None, rebuild.covers, tx.now
    tx.announce("ratings.rebuilt", [])


def old_pages(tx: Transaction) -> list[tuple[int, str]]:
    ledger = read_ledger(tx)
    oldest_kept = ledger.current.number - (tx.now < ledger.since + _KEEP_OLD_PAGES_S)
    query = select(ratings.c.generation, ratings.c.name).where(ratings.c.generation < oldest_kept)
    return [
        (row[0], row[1])
        for row in tx.rows(query.order_by(ratings.c.generation).limit(_PAGES_PER_SWEEP))
    ]


def sweep_pages(tx: Transaction, pages: list[tuple[int, str]]) -> None:
    generation = pages[0][0]
    named = tx.among(ratings.c.name, (name for _, name in pages))
    tx.run(delete(ratings).where(ratings.c.generation == generation, named))
