"""Tickets as their callers see them, with what they wait for and for how much longer."""

import bisect
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tossup.protocol import MatchState, TicketState
from tossup.service.common.config import Rules
from tossup.service.db.schema import queue
from tossup.service.db.transaction import Transaction
from tossup.service.errors import RefusalError
from tossup.service.matches.store import load_matches
from tossup.service.tickets.store import StoredTicket, load_tickets, no_ticket

_CAUSES = {
    "cancelled": "it was cancelled",
    "declined": "a player declined the ready check",
    "unanswered": "a player did not answer the ready check in time",
    "no_match": "no match was found in time",
    "no_server": "its matches got no game server, time after time",
}


class Standing(NamedTuple):
    """A ticket's row in the queue."""

    not_before: float = 0.0
    blocker: str | None = None
    reason: str | None = None
    matches_at: float | None = None
    never: int | None = None


def view_tickets(
    tx: Transaction, ids: Sequence[str], rules: Rules
) -> list[TicketState | RefusalError]:
    found = load_tickets(tx, ids)
    views = dict(zip(found, describe_tickets(tx, list(found.values()), rules), strict=True))
    return [views.get(id_) or no_ticket(id_) for id_ in ids]


def describe_tickets(
    tx: Transaction, stored: Sequence[StoredTicket], rules: Rules
) -> list[TicketState]:
    matches = load_matches(tx, (ticket.match_id for ticket in stored if ticket.match_id))
    standings = {}
    if searching := [ticket.id for ticket in stored if ticket.status == "searching"]:
        rows = tx.find(
            queue, ("id", "not_before", "blocker", "reason", "matches_at", "never"), searching
        )
        standings = {id_: Standing(*rest) for id_, *rest in rows}
    return [
        describe(one, rules, tx.now, standings.get(one.id), matches.get(one.match_id or ""))
        for one in stored
    ]


def describe(
    ticket: StoredTicket,
    rules: Rules,
    now: float,
    standing: Standing | None = None,
    match: MatchState | None = None,
) -> TicketState:
    waited = max(0.0, (ticket.ended_at or now) - ticket.waiting_since)
    blocker, reason, estimate = ticket.cause, _CAUSES.get(ticket.cause or ""), None
    if ticket.status == "searching":
        blocker, reason, estimate = _prospects(ticket, standing or Standing(), rules, now, waited)
    return TicketState.model_validate(
        {
            "id": ticket.id,
            "status": ticket.status,
            "playlists": ticket.playlists,
            "players": ticket.entries(),
            "queued_at": ticket.queued_ms / 1000,
            "waited_s": round(waited, 3),
            "estimated_wait_s": None if estimate is None else math.ceil(10 * estimate) / 10,
            "blocker": blocker,
            "reason": reason,
            "data": ticket.request.get("data"),
            "match": match,
        }
    )


def describe_new(new: Sequence[StoredTicket], rules: Rules) -> Iterator[dict[str, Any]]:
    """The same as plain data, for many tickets that were queued at one moment."""
    alike: dict[object, dict[str, Any]] = {}
    for ticket in new:
        if (kind := (ticket.playlists, ticket.request.get("waited_s"))) not in alike:
            alike[kind] = describe(ticket, rules, ticket.queued_ms / 1000).model_dump(mode="json")
        players = [{"id": entry["id"], "skill": entry["skill"]} for entry in ticket.entries()]
        yield alike[kind] | {
            "id": ticket.id,
            "players": players,
            "data": ticket.request.get("data"),
        }


def _prospects(
    ticket: StoredTicket, standing: Standing, rules: Rules, now: float, waited: float
) -> tuple[str, str, float | None]:
    names = [name for name in ticket.playlists if name in rules.playlists]
    if not names:
        return "playlist", "its playlist is no longer served", None
    if standing.not_before > now:
        pause = standing.not_before - now
        return "no_server", f"its match got no game server; it tries again in {pause:.0f} s", pause
    if standing.matches_at is not None and standing.blocker and standing.reason:
        ahead = max(0.0, standing.matches_at - now)
        reason = re.sub(r"^matches in \d+ s", f"matches in {ahead:.0f} s", standing.reason)
        soonest = ahead + rules.timing(names[0]).interval_s
        return standing.blocker, reason, soonest
    estimate = min(
        (_from_recent(w, waited) for n in names if (w := rules.waits.get(n))), default=None
    )
    if standing.blocker and standing.reason:
        return standing.blocker, standing.reason, None if standing.never else estimate
    return "pass", "waits for the next pass", estimate


def _from_recent(waits: Sequence[float], waited: float) -> float:
    """What was left for the median ticket that got this far, or else a whole typical wait."""
    longer = bisect.bisect(waits, waited)
    if longer == len(waits):
        return waits[len(waits) // 2]
    return waits[(longer + len(waits)) // 2] - waited
