"""The claim: a match is made only if, in one transaction, all its tickets still search."""

from collections.abc import Sequence
from typing import NamedTuple

from tossup.protocol import MatchState
from tossup.service.actions.matches import MatchRow, as_row, save_rows
from tossup.service.actions.playlists import Rules
from tossup.service.actions.stamps import moment
from tossup.service.actions.starting import Seating, go_ahead, seat_tickets
from tossup.service.actions.tickets import leave_queue, lock_searching
from tossup.service.store.transaction import Transaction

_STALE_AFTER_S = 2  # a replica that was frozen would start a ready check that is already over
_NEWS = {"proposed": "match.proposed", "running": "match.started"}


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
    """Gives the matches made. The tickets of the others stay in the queue."""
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
