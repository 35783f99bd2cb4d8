"""From a claimed match to a running one: the ready check, and the game server."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple, Self

from sqlalchemy import select, update

from tossup.protocol import MatchState, Seat
from tossup.service.actions.matches import (
    announce_match,
    load_matches,
    lock_match,
    save_matches,
    seats_of,
    ticket_ids,
    wrong_state,
)
from tossup.service.actions.playlists import Rules
from tossup.service.actions.stamps import moment
from tossup.service.actions.tickets import end_tickets, load_tickets, release_players, send_back
from tossup.service.bodies.matches import Answer
from tossup.service.errors import RefusalError
from tossup.service.store.schema import matches, tickets
from tossup.service.store.transaction import Transaction

LEASE_S = 3.0  # on an allocation; the replica that waits for the answer keeps renewing it
MOST_READY_CHECKS = 3  # that a ticket accepts in vain
LONGEST_PAUSE_S = 30


class Seating(NamedTuple):
    match_id: str
    running: bool
    tickets: list[str]
    players: list[str]

    @classmethod
    def of(cls, match: MatchState, seats: Sequence[Seat]) -> Self:
        return cls(match.id, match.status == "running", ticket_ids(seats), [s.id for s in seats])


def answer(
    tx: Transaction, match_id: str, given: Answer, rules: Rules, *, ready: bool
) -> MatchState:
    match = lock_match(tx, match_id)
    seats = _who_answers(match, given)
    if match.status != "proposed":
        repeated = (match.status != "failed") if ready else (match.reason == "declined")
        if repeated:
            return match
        raise wrong_state(match, "be accepted" if ready else "be declined")
    if not ready:
        call_off(tx, match, rules, ticket_ids(seats), "declined")
    elif not all(seat.accepted for seat in seats):
        for seat in seats:
            seat.accepted = True
        announce_match(tx, "accepted", match)
        if all(seat.accepted for seat in match.players):
            go_ahead(match, rules, tx.now)
        _store(tx, [match])
    return match


def _who_answers(match: MatchState, given: Answer) -> list[Seat]:
    of_ticket = [seat for seat in match.players if given.ticket and seat.ticket == given.ticket]
    if given.ticket and not of_ticket:
        raise RefusalError("invalid", f"ticket {given.ticket!r} is not in match {match.id}")
    if not (seats := seats_of(match, given.players) + of_ticket):
        raise RefusalError("invalid", "say who answers, with player, players or ticket")
    return seats


def call_off(
    tx: Transaction,
    match: MatchState,
    rules: Rules,
    at_fault: Collection[str],
    cause: Literal["cancelled", "declined", "unanswered"],
) -> None:
    """The tickets at fault end, and the others go back to the queue."""
    everyone = load_tickets(tx, ticket_ids(match.players), lock=True).values()
    _fail(tx, match, cause)
    ending = [ticket for ticket in everyone if ticket.id in at_fault]
    end_tickets(tx, ending, "expired" if cause == "unanswered" else "cancelled", cause)
    send_back(tx, [ticket for ticket in everyone if ticket.id not in at_fault], rules, cause)


def awaiting_servers(tx: Transaction, most: int) -> list[str]:
    due = select(matches.c.id).where(matches.c.status == "allocating", matches.c.due_at <= tx.now)
    return tx.column(due.order_by(matches.c.due_at).limit(most).with_for_update(skip_locked=True))


def lease_allocations(tx: Transaction, under_way: Collection[str], most: int) -> list[MatchState]:
    """Keep the allocations under way, and take up to `most` that no replica is seeing to."""
    taken = [id_ for id_ in awaiting_servers(tx, most) if id_ not in under_way]
    ours = select(matches.c.id).where(
        tx.among(matches.c.id, [*taken, *under_way]), matches.c.status == "allocating"
    )
    leased = matches.c.id.in_(ours.with_for_update(skip_locked=True))
    tx.run(update(matches).where(leased).values(due_at=tx.now + LEASE_S))
    return list(load_matches(tx, taken).values())


def settle_allocations(tx: Transaction, connections: dict[str, Any], rules: Rules) -> None:
    """A connection of None is an allocation that failed."""
    started = []
    for match in load_matches(tx, connections, lock=True).values():
        connection = connections[match.id]
        if match.status == "allocating" and connection is None:
            go_without_server(tx, match, rules)
        elif match.status == "allocating":
            match.connection = connection
            _start(match, rules, tx.now)
            started.append(match)
        elif match.status == "failed" and connection is not None:
            match.connection = connection
            save_matches(tx, [match])
            announce_match(tx, "server_unused", match, match.reason)
    _store(tx, started)


def go_without_server(tx: Transaction, match: MatchState, rules: Rules) -> None:
    """The tickets pause for longer each time, and are not asked to get ready for ever."""
    everyone = list(load_tickets(tx, ticket_ids(match.players), lock=True).values())
    _fail(tx, match, "no_server")
    for ticket in everyone:
        ticket.failures += 1
    asked = any(seat.accepted for seat in match.players)
    weary = [ticket for ticket in everyone if asked and ticket.failures >= MOST_READY_CHECKS]
    end_tickets(tx, weary, "expired", "no_server")
    pause_s = min(2 ** (max(ticket.failures for ticket in everyone) - 1), LONGEST_PAUSE_S)
    send_back(tx, [t for t in everyone if t not in weary], rules, "no_server", pause_s)


def seat_tickets(tx: Transaction, seatings: Sequence[Seating]) -> None:
    """Tie tickets to their matches. Once a match runs, its players are free to queue again."""
    rows = [
        (id_, one.match_id, "matched", tx.now)
        if one.running
        else (id_, one.match_id, "proposed", None)
        for one in seatings
        for id_ in one.tickets
    ]
    tx.update(tickets, ("id", "match_id", "status", "ended_at"), sorted(rows))
    release_players(tx, (player for one in seatings if one.running for player in one.players))


def go_ahead(match: MatchState, rules: Rules, now: float) -> None:
    match.accept_by = None
    if rules.has_allocator and match.host is None:
        match.status = "allocating"
    else:
        _start(match, rules, now)


def _start(match: MatchState, rules: Rules, now: float) -> None:
    match.status, match.started_at = "running", moment(now)
    match.report_by = moment(now + rules.timing(match.playlist).report_s)


def _store(tx: Transaction, changed: Sequence[MatchState]) -> None:
    save_matches(tx, changed)
    seat_tickets(tx, [Seating.of(match, match.players) for match in changed])
    for match in changed:
        if match.status == "running":
            announce_match(tx, "started", match)


def _fail(tx: Transaction, match: MatchState, cause: str) -> None:
    match.status, match.reason = "failed", cause
    match.accept_by, match.ended_at = None, moment(tx.now)
    save_matches(tx, [match])
    announce_match(tx, "failed", match, cause)
