"""Into the queue and out of it."""

from collections.abc import Sequence

from sqlalchemy import func, select

from tossup.protocol import TicketState
from tossup.service.actions.matches import lock_match
from tossup.service.actions.playlists import Rules
from tossup.service.actions.starting import call_off
from tossup.service.actions.tickets import (
    LIVE,
    StoredTicket,
    end_tickets,
    join_queue,
    load_tickets,
    lock_searching,
    playlists_as_text,
)
from tossup.service.actions.viewing import describe, no_ticket
from tossup.service.bodies.tickets import TICKET, Again, TicketRequest
from tossup.service.errors import RefusalError
from tossup.service.store.schema import holds, queue, tickets
from tossup.service.store.transaction import RetryError, Transaction, as_json

EXPIRED_AT_ONCE = 1000


def queue_length(tx: Transaction) -> int:
    return int(tx.value(select(func.count()).select_from(queue)))


def enqueue(
    tx: Transaction,
    arrivals: Sequence[tuple[StoredTicket, bool]],
    rules: Rules,
    limit: int | None,
) -> list[StoredTicket | RefusalError]:
    """Each arrival says whether its caller chose its id. A repeat gives the ticket that is stored.

    Without a `limit` the queue is taken to have room, as counting it is slow.
    """
    players = [player["id"] for ticket, _ in arrivals for player in ticket.request["players"]]
    holder = {row[0]: row[1] for row in tx.find(holds, ("player", "ticket"), players)}
    ids = {*holder.values(), *(ticket.id for ticket, named in arrivals if named)}
    known = load_tickets(tx, ids) if ids else {}
    room = len(arrivals) if limit is None else limit - queue_length(tx)

    outcomes: list[StoredTicket | RefusalError] = []
    new: list[StoredTicket] = []
    held: list[tuple[str, str]] = []
    now_ms = int(tx.now * 1000)
    for ticket, named in arrivals:
        outcome = _in_the_way(ticket, named, holder, known)
        if outcome is None and len(new) >= room:
            outcome = RefusalError("queue_full", f"the queue holds its limit of {limit:,} tickets")
        if outcome is None:
            ticket.queued_ms = now_ms
            outcome = known[ticket.id] = ticket
            new.append(ticket)
            for player in ticket.request["players"]:
                holder[player["id"]] = ticket.id
                held.append((player["id"], ticket.id))
        outcomes.append(outcome)
    if new:
        _store(tx, new, held, rules)
    return outcomes


def _in_the_way(
    ticket: StoredTicket, named: bool, holder: dict[str, str], known: dict[str, StoredTicket]
) -> StoredTicket | RefusalError | None:
    if other := known.get(ticket.id):
        if other.request == ticket.request:
            return other
        detail = f"ticket {ticket.id!r} was made by another request; give this one a new id"
        return RefusalError("id_taken", detail, ticket=ticket.id)
    for entry in ticket.request["players"]:
        if (player := entry["id"]) in holder and (other := known[holder[player]]).status in LIVE:
            if not named and other.request == ticket.request:
                return other
            detail = f"player {player!r} is in ticket {other.id!r}; cancel that first"
            return RefusalError("player_busy", detail, ticket=other.id)
    return None


def _store(
    tx: Transaction, new: Sequence[StoredTicket], held: Sequence[tuple[str, str]], rules: Rules
) -> None:
    # If another replica stores the same id or player meanwhile, a primary key fails and the
    # transaction starts again. In sorted order, two that overlap cannot deadlock.
    tx.insert(holds, ("player", "ticket"), sorted(held))
    rows = [
        (
            one.id,
            one.status,
            as_json(one.request),
            playlists_as_text(one.playlists),
            one.ratings and as_json(one.ratings),
            one.queued_ms,
            one.failures,
        )
        for one in new
    ]
    names = ("id", "status", "request", "playlists", "ratings", "queued_ms", "failures")
    tx.insert(tickets, names, sorted(rows))
    join_queue(tx, new, rules)
    tx.announce("ticket.queued", [ticket.id for ticket in new])


def cancel(tx: Transaction, ids: Sequence[str], rules: Rules) -> list[TicketState | RefusalError]:
    """Cancelling twice is fine. A ticket that is matched has to leave its match instead."""
    seen = load_tickets(tx, ids)
    proposed = {one.match_id for one in seen.values() if one.status == "proposed" and one.match_id}
    for match_id in sorted(proposed):
        if (match := lock_match(tx, match_id)).status in ("proposed", "allocating"):
            call_off(tx, match, rules, set(ids), "cancelled")
    found = load_tickets(tx, ids, lock=True)
    if any(ticket.status == "proposed" for ticket in found.values()):
        raise RetryError  # a pass took it a moment ago, and its match must be locked first
    end_tickets(
        tx, [t for t in found.values() if t.status == "searching"], "cancelled", "cancelled"
    )
    found = load_tickets(tx, ids)
    return [_after_cancelling(id_, found.get(id_), rules, tx.now) for id_ in ids]


def _after_cancelling(
    id_: str, ticket: StoredTicket | None, rules: Rules, now: float
) -> TicketState | RefusalError:
    if ticket is None:
        return no_ticket(id_)
    if ticket.status == "matched":
        detail = f"ticket {id_!r} is matched already; POST to /v1/matches/{ticket.match_id}/leave"
        return RefusalError("wrong_state", detail, ticket=id_)
    return describe(ticket, rules, now)


def same_again(tx: Transaction, ticket_id: str, again: Again) -> TicketRequest:
    """An old ticket's party, with a fresh wait and fresh stored skills."""
    if not (ticket := load_tickets(tx, [ticket_id]).get(ticket_id)):
        raise no_ticket(ticket_id)
    if ticket.status in LIVE:
        raise RefusalError("wrong_state", f"ticket {ticket_id!r} is still {ticket.status}")
    if strangers := set(again.without) - set(ticket.player_ids):
        raise RefusalError("invalid", f"without: {min(strangers)!r} is not in ticket {ticket_id!r}")
    if not (players := [p for p in ticket.request["players"] if p["id"] not in again.without]):
        raise RefusalError("invalid", "without: nobody would be left in the ticket")
    changes = {"id": again.id, "players": players, "waited_s": 0}
    return TICKET.validate_python(ticket.request | changes)


def overdue_tickets(tx: Transaction) -> list[str]:
    return tx.column(select(queue.c.id).where(queue.c.expires_at <= tx.now).limit(EXPIRED_AT_ONCE))


def expire(tx: Transaction, ids: Sequence[str]) -> None:
    ending = load_tickets(tx, lock_searching(tx, ids)).values()
    end_tickets(tx, list(ending), "expired", "no_match")
