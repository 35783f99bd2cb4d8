"""Finds waiting players for the running matches that ask for them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tossup.core.errors import InputError
from tossup.core.playlist import Playlist
from tossup.core.tickets import RunningMatch, Ticket
from tossup.matching.engine.backfill import fill_running_matches
from tossup.matching.engine.results import Backfill
from tossup.protocol import MatchState, Seat
from tossup.service.db.transaction import Transaction
from tossup.service.logs import warn
from tossup.service.matches.seats import BackfillClaim
from tossup.service.matches.store import ticket_ids
from tossup.service.matchmaker.pool import QueuedTicket, in_common_regions
from tossup.service.matchmaker.proposals import PlayerIndex, as_seat, index_players
from tossup.service.tickets.store import load_tickets


def find_backfills(
    tx: Transaction, asking: Sequence[MatchState], playlist: Playlist, pool: Sequence[QueuedTicket]
) -> list[BackfillClaim]:
    seats = [seat for match in asking for seat in match.players]
    playing = {
        id_: QueuedTicket.of(one) for id_, one in load_tickets(tx, ticket_ids(seats)).items()
    }
    been_there = {seat.id for seat in seats}  # nobody is sent back to a match that they left
    free = [
        queued
        for queued in pool
        if playlist.name in queued.playlists and been_there.isdisjoint(p.id for p in queued.players)
    ]
    if not free:
        return []
    regions = [match.region for match in asking if match.region]
    everyone = in_common_regions([*playing.values(), *free], regions)
    playing, free = {one.id: one for one in everyone[: len(playing)]}, everyone[len(playing) :]
    by_player, by_id = index_players(everyone), {match.id: match for match in asking}
    tickets = [queued.at(tx.now, (playlist.name,)) for queued in free]
    running = [_as_running(match, playing, playlist, tx.now) for match in asking]
    return [
        _as_claim(by_id[backfill.match_id], backfill, playlist, by_player, tx.now)
        for backfill in _backfills(tickets, playlist, running)
        if backfill.joined
    ]


def _backfills(
    tickets: list[Ticket], playlist: Playlist, running: list[RunningMatch]
) -> Iterator[Backfill]:
    # A match that was made without regions is in none, so only those who name none can reach it.
    placed = [match for match in running if match.region or match.host]
    found, tickets = _fill(tickets, playlist, placed)
    yield from found
    tickets = [ticket for ticket in tickets if not any(player.pings for player in ticket.players)]
    yield from _fill(
        tickets, playlist, [match for match in running if not (match.region or match.host)]
    )[0]


def _fill(
    tickets: list[Ticket], playlist: Playlist, running: list[RunningMatch]
) -> tuple[list[Backfill], list[Ticket]]:
    """A match that no longer fits its playlist must not hold up the others."""
    try:
        return (
            fill_running_matches(tickets, [playlist], running, 0, playlist.queue.effort)
            if tickets
            else ([], [])
        )
    except InputError as error:
        if len(running) == 1:
            warn("A match cannot be backfilled", match=running[0].id, cause=str(error))
            return [], tickets
    first, tickets = _fill(tickets, playlist, running[: len(running) // 2])
    second, tickets = _fill(tickets, playlist, running[len(running) // 2 :])
    return first + second, tickets


def _as_running(
    match: MatchState, playing: Mapping[str, QueuedTicket], playlist: Playlist, now: float
) -> RunningMatch:
    teams = []
    for team in match.teams:
        parties = ticket_ids(seat for seat in match.players if seat.id in team)
        tickets = (playing[id_].ticket for id_ in parties)
        teams.append([replace(t, players=[p for p in t.players if p.id in team]) for t in tickets])
    assert match.backfill_until
    open_for = max(0.0, now - match.backfill_until.timestamp() + playlist.queue.backfill_s)
    return RunningMatch(match.id, teams, region=match.region, host=match.host, waited_s=open_for)


def _as_claim(
    match: MatchState, backfill: Backfill, playlist: Playlist, by_player: PlayerIndex, now: float
) -> BackfillClaim:
    made = backfill.match
    if playlist.teams == "ffa":
        teams = {id_: str(at) for at, id_ in enumerate(backfill.joined, len(match.teams) + 1)}
    else:
        named = zip(match.team_names, made.teams, strict=True)
        teams = {id_: name for name, team in named for id_ in team}
    return BackfillClaim(
        match.id,
        match.teams,
        [Seat(**as_seat(id_, teams[id_], made, by_player, now)) for id_ in backfill.joined],
    )
