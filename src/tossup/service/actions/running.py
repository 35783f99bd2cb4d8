"""A match under way: players leave, others fill their seats, and deadlines pass."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import and_, select

from tossup.core.playlist import team_sizes
from tossup.protocol import MatchState, Seat
from tossup.service.actions.matches import (
    announce_match,
    fetch_matches,
    load_matches,
    lock_match,
    save_matches,
    seats_of,
    ticket_ids,
    wrong_state,
)
from tossup.service.actions.playlists import Rules
from tossup.service.actions.stamps import moment
from tossup.service.actions.starting import Seating, call_off, go_without_server, seat_tickets
from tossup.service.actions.tickets import leave_queue, lock_searching
from tossup.service.errors import RefusalError
from tossup.service.store.schema import matches
from tossup.service.store.transaction import Transaction

_OVERDUE_AT_ONCE = 50
_NO_ALLOCATOR_AFTER_S = 60


class Filling(NamedTuple):
    """Seats for a match, which hold only if its teams are still as the pass saw them."""

    match_id: str
    teams: list[list[str]]
    seats: list[Seat]


def leave(tx: Transaction, match_id: str, players: Sequence[str]) -> MatchState:
    match = _lock_running(tx, match_id, "be left")
    _vacate(tx, match, players)
    save_matches(tx, [match])
    return match


def ask_for_backfill(
    tx: Transaction, match_id: str, left: Sequence[str], rules: Rules
) -> MatchState:
    match = _lock_running(tx, match_id, "take backfill")
    _vacate(tx, match, left)
    if match.playlist not in rules.playlists:
        raise RefusalError("wrong_state", f"the playlist {match.playlist!r} is no longer served")
    if not any(match.teams):
        raise RefusalError("wrong_state", f"nobody is left in match {match.id} to play with")
    if _open_seats(match, rules) and not match.backfill_until:
        match.backfill_until = moment(tx.now + rules.timing(match.playlist).backfill_s)
    save_matches(tx, [match])
    return match


def stop_backfill(tx: Transaction, match_id: str) -> MatchState:
    if (match := lock_match(tx, match_id)).backfill_until:
        match.backfill_until = None
        save_matches(tx, [match])
    return match


def abort(tx: Transaction, match_id: str) -> MatchState:
    if (match := lock_match(tx, match_id)).status == "running":
        close(tx, match, "abandoned", "aborted")
        save_matches(tx, [match])
    elif match.status != "abandoned":
        raise wrong_state(match, "be aborted")
    return match


def wanting_backfill(tx: Transaction) -> list[MatchState]:
    return list(fetch_matches(tx, matches.c.backfill_until > tx.now).values())


def fill(tx: Transaction, fillings: Sequence[Filling], rules: Rules) -> list[Filling]:
    """Seat those whose match and tickets are still as the pass saw them."""
    found = load_matches(tx, (filling.match_id for filling in fillings), lock=True)
    free = lock_searching(tx, ticket_ids(seat for filling in fillings for seat in filling.seats))
    done = []
    for filling in fillings:
        match, ids = found[filling.match_id], ticket_ids(filling.seats)
        if match.backfill_until and match.teams == filling.teams and free.issuperset(ids):
            for seat in filling.seats:
                _seat(match, seat.model_copy(update={"joined_at": moment(tx.now)}))
            if not _open_seats(match, rules):
                match.backfill_until = None
            tx.announce("match.backfilled", ids, match.id)
            done.append(filling)
    save_matches(tx, (found[filling.match_id] for filling in done))
    leave_queue(tx, ticket_ids(seat for filling in done for seat in filling.seats))
    seat_tickets(tx, [Seating.of(found[filling.match_id], filling.seats) for filling in done])
    return done


def overdue_matches(tx: Transaction, rules: Rules) -> list[str]:
    due = and_(matches.c.status.in_(["proposed", "running"]), matches.c.due_at <= tx.now)
    found = tx.column(select(matches.c.id).where(due).limit(_OVERDUE_AT_ONCE))
    if not rules.has_allocator:  # it may have been taken out of the settings
        since = tx.now - _NO_ALLOCATOR_AFTER_S
        forgotten = and_(matches.c.status == "allocating", matches.c.due_at <= since)
        found += tx.column(select(matches.c.id).where(forgotten).limit(_OVERDUE_AT_ONCE))
    return found


def meet_deadlines(tx: Transaction, ids: Sequence[str], rules: Rules) -> None:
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


def close(
    tx: Transaction,
    match: MatchState,
    status: Literal["finished", "abandoned"],
    reason: str | None = None,
) -> None:
    match.status, match.reason, match.ended_at = status, reason, moment(tx.now)
    match.report_by = match.backfill_until = None
    announce_match(tx, status, match, reason)


def _lock_running(tx: Transaction, match_id: str, action: str) -> MatchState:
    if (match := lock_match(tx, match_id)).status != "running":
        raise wrong_state(match, action)
    return match


def _vacate(tx: Transaction, match: MatchState, players: Sequence[str]) -> None:
    if not (leaving := [seat for seat in seats_of(match, players) if not seat.left_at]):
        return
    for seat in leaving:
        seat.left_at = moment(tx.now)
    match.teams = [[player for player in team if player not in players] for team in match.teams]
    tx.announce("match.left", ticket_ids(leaving), match.id)
    if not (staying := [seat for seat in match.players if not seat.left_at]):
        match.backfill_until = None
    if match.host in players:
        best = min(staying, key=_as_host, default=None)
        match.host = best.id if best else None
        announce_match(tx, "host_changed", match)


def _as_host(seat: Seat) -> tuple[bool, float]:
    return not seat.can_host, math.inf if seat.latency is None else seat.latency


def _seat(match: MatchState, seat: Seat) -> None:
    if seat.team not in match.team_names:  # in a free-for-all
        match.team_names.append(seat.team)
        match.teams.append([])
    match.teams[match.team_names.index(seat.team)].append(seat.id)
    match.players.append(seat)


def _open_seats(match: MatchState, rules: Rules) -> bool:
    playlist = rules.playlists.get(match.playlist or "")
    seats = sum(most for _, most in team_sizes(playlist)) if playlist else 0
    return sum(map(len, match.teams)) < seats
