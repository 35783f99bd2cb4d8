"""A match's state machine.

    From         To           When                                            Function
    (new)        proposed     a pass claims its tickets                       claim
    proposed     allocating   all are ready, and it needs a game server       go_ahead
    proposed     running      all are ready, and it needs none                go_ahead
    proposed     failed       a player declines, cancels or does not answer   call_off
    allocating   running      the allocator gives a connection                settle_allocations
    allocating   failed       the allocator fails                             go_without_server
    allocating   failed       a ticket is cancelled                           call_off
    running      finished     its result comes                                close
    running      abandoned    it is aborted, or has no result in `report_s`   close
    abandoned    finished     its result comes late                           close

Without a ready check, a match leaves `proposed` as it is claimed. `voided` is not stored: a
finished match shows it while its result is void (see `ratings.results`).

Locks are taken in one order: ratings, matches, tickets, and last events.
"""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import and_, select, update

from tossup.protocol import MatchState, Seat
from tossup.service.common.config import Rules
from tossup.service.common.ids import moment
from tossup.service.db.schema import matches
from tossup.service.db.transaction import Transaction
from tossup.service.errors import RefusalError
from tossup.service.matches.bodies import Answer
from tossup.service.matches.store import (
    MatchRow,
    announce_match,
    as_row,
    fetch_matches,
    load_matches,
    lock_match,
    save_matches,
    save_rows,
    seats_of,
    ticket_ids,
    wrong_state,
)
from tossup.service.tickets.lifecycle import (
    Seating,
    end_tickets,
    leave_queue,
    lock_searching,
    seat_tickets,
    send_back,
)
from tossup.service.tickets.store import load_tickets

_STALE_AFTER_S = 2  # a replica that was frozen would start a ready check that is already over
_NEWS = {"proposed": "match.proposed", "running": "match.started"}

LEASE_S = 3.0  # on an allocation; the replica that waits for the answer keeps renewing it
MOST_READY_CHECKS = 3  # that a ticket accepts in vain
LONGEST_PAUSE_S = 30

_OVERDUE_AT_ONCE = 50
_NO_ALLOCATOR_AFTER_S = 60


class Claim(NamedTuple):
    """All that can be worked out beforehand, so that the transaction is short."""

    match: MatchState
    row: MatchRow
    seating: Seating
    at: float


def prepare_claim(match: MatchState, rules: Rules, now: float) -> Claim:
    match.created_at = moment(now)
    if ready_check_s := rules.timing(match.playlist).ready_check_s:
        match.accept_by = moment(now + ready_check_s)
        for seat in match.players:
            seat.accepted = False
    else:
        go_ahead(match, rules, now)
    return Claim(match, as_row(match, now), Seating.of(match, match.players), now)


def claim(tx: Transaction, claims: Sequence[Claim]) -> list[MatchState]:
    """Make each match whose tickets all still search. The tickets of the others stay queued."""
    free = lock_searching(tx, (id_ for one in claims for id_ in one.seating.tickets))
    fresh = (one for one in claims if tx.now < one.at + _STALE_AFTER_S)
    won = [one for one in fresh if free.issuperset(one.seating.tickets)]
    leave_queue(tx, (id_ for one in won for id_ in one.seating.tickets))
    save_rows(tx, [one.row for one in won])
    seat_tickets(tx, [one.seating for one in won])
    for one in won:
        if news := _NEWS.get(one.row.status):
            tx.announce(news, one.seating.tickets, one.row.id)
    return [one.match for one in won]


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


def withdraw_tickets(tx: Transaction, ids: Sequence[str], rules: Rules) -> None:
    """Cancel those that are in a match that has not started, which then fails."""
    found = load_tickets(tx, ids).values()
    proposed = {one.match_id for one in found if one.status == "proposed" and one.match_id}
    for match_id in sorted(proposed):
        if (match := lock_match(tx, match_id)).status in ("proposed", "allocating"):
            call_off(tx, match, rules, set(ids), "cancelled")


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


def go_ahead(match: MatchState, rules: Rules, now: float) -> None:
    match.accept_by = None
    if rules.has_allocator and match.host is None:
        match.status = "allocating"
    else:
        _start(match, rules, now)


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


def abort(tx: Transaction, match_id: str) -> MatchState:
    if (match := lock_match(tx, match_id)).status == "running":
        close(tx, match, "abandoned", "aborted")
        save_matches(tx, [match])
    elif match.status != "abandoned":
        raise wrong_state(match, "be aborted")
    return match


def close(
    tx: Transaction,
    match: MatchState,
    status: Literal["finished", "abandoned"],
    reason: str | None = None,
) -> None:
    match.status, match.reason, match.ended_at = status, reason, moment(tx.now)
    match.report_by = match.backfill_until = None
    announce_match(tx, status, match, reason)


def overdue_matches(tx: Transaction, rules: Rules) -> list[str]:
    due = and_(matches.c.status.in_(["proposed", "running"]), matches.c.due_at <= tx.now)
    found = tx.column(select(matches.c.id).where(due).limit(_OVERDUE_AT_ONCE))
    if not rules.has_allocator:  # it may have been taken out of the settings
        since = tx.now - _NO_ALLOCATOR_AFTER_S
        forgotten = and_(matches.c.status == "allocating", matches.c.due_at <= since)
        found += tx.column(select(matches.c.id).where(forgotten).limit(_OVERDUE_AT_ONCE))
    return found


def enforce_deadlines(tx: Transaction, ids: Sequence[str], rules: Rules) -> None:
    still_due = tx.among(matches.c.id, ids), matches.c.due_at <= tx.now
    for match in fetch_matches(tx, *still_due, lock=True).values():
        if match.status == "proposed":
            silent = ticket_ids(seat for seat in match.players if not seat.accepted)
            call_off(tx, match, rules, silent, "unanswered")
        elif match.status == "allocating":
            if not rules.has_allocator:
                go_without_server(tx, match, rules)
        elif match.report_by and match.report_by.timestamp() <= tx.now:
            close(tx, match, "abandoned", "no_result")
            save_matches(tx, [match])
        else:
            match.backfill_until = None
            save_matches(tx, [match])
            announce_match(tx, "backfill_expired", match)
