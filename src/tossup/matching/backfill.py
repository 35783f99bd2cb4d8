"""Backfill: running matches take the waiting players who make them fair again."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from tossup.matching.filling import fill_seats
from tossup.matching.layout import (
    AVOIDED,
    BARRED,
    LOBBY,
    PARTY_GAP,
    TEAM_GAP,
    TIE_BREAK,
    Pool,
    new_sheet,
)
from tossup.matching.problem import Problem
from tossup.matching.queues import wanted_playlists
from tossup.matching.reporting import describe_matches, members
from tossup.matching.roster import Roster
from tossup.model.errors import InputError, suggest
from tossup.model.kernels import Array
from tossup.model.matches import Backfill
from tossup.model.playlist import Playlist, playlists_named, team_sizes
from tossup.model.tickets import RunningMatch, Ticket

TRIES_PER_SEAT = 400


def fill_running_matches(
    queue: list[Ticket],
    playlists: Sequence[Playlist],
    running: Sequence[RunningMatch],
    seed: int,
    effort: float,
) -> tuple[list[Backfill], list[Ticket]]:
    """What happens to each running match, and the tickets that are still in the queue."""
    if not running:
        return [], queue
    tickets, lobbies = list(queue), np.zeros(len(running), LOBBY)
    for made, lobby in zip(running, lobbies, strict=True):
        _seat_those_playing(made, lobby, playlists, tickets)
    roster = Roster(tickets, [made.region for made in running if made.region])
    wanted = wanted_playlists(tickets, playlists)
    wanted[:, len(queue) :] = False
    problem = Problem(roster, playlists, wanted)
    pool = problem.pool()
    _waive_limits(pool, len(queue))

    sheet = new_sheet(int(np.random.default_rng(seed).integers(1 << 62)))
    skill = pool.entries["skill"][0] / roster.sizes
    by_skill, free = np.argsort(skill, kind="stable"), np.ones(len(tickets), bool)
    for at in np.argsort([-made.waited_s for made in running], kind="stable"):
        lobby = lobbies[at]
        playlist = lobby["playlist"]
        _place(running[at], lobby, problem)
        in_reach = pool.reach[playlist, :, lobby["region"]] < BARRED * TIE_BREAK
        candidates = by_skill[(free & problem.eligible[playlist] & in_reach)[by_skill]]
        if len(candidates):
            centre = int(np.searchsorted(skill[candidates], np.median(skill[members(lobby)])))
            drafts = np.array([lobby] * 3, LOBBY)
            fill_seats(pool, sheet, drafts, candidates, centre, int(TRIES_PER_SEAT * effort) + 1)
            lobbies[at] = drafts[0]
            free[members(lobby)] = False

    backfills = []
    for made, lobby, now in zip(
        running, lobbies, describe_matches(problem, pool, lobbies), strict=True
    ):
        joined = [tickets[number] for number in sorted(members(lobby)) if number < len(queue)]
        seats = int(pool.rules["most_players"][lobby["playlist"]])
        backfills.append(
            Backfill(
                match_id=made.id,
                joined=tuple(player.id for ticket in joined for player in ticket.players),
                open_seats=seats - sum(map(len, now.teams)),
                match=now,
            )
        )
    return backfills, [ticket for ticket, waits in zip(queue, free, strict=False) if waits]


def _seat_those_playing(
    made: RunningMatch, lobby: np.void, playlists: Sequence[Playlist], tickets: list[Ticket]
) -> None:
    found = playlists_named(made.playlist, playlists) if made.playlist else range(len(playlists))
    if len(found) != 1:
        hint = suggest(made.playlist or "", [playlist.name for playlist in playlists])
        raise InputError(f"say which playlist running match {made.id!r} plays; {hint}")
    playlist = playlists[found[0]]
    teams = [[t for team in made.teams for t in team]] if playlist.teams == "ffa" else made.teams
    sizes = team_sizes(playlist)
    if len(teams) != len(sizes):
        raise InputError(
            f"running match {made.id!r} lists {len(teams)} teams, "
            f"but {playlist.name} has {len(sizes)}"
        )
    lobby["playlist"], lobby["running"] = found[0], True
    for side, (team, (_, seats)) in enumerate(zip(teams, sizes, strict=True)):
        if (players := sum(len(ticket.players) for ticket in team)) > seats:
            raise InputError(
                f"running match {made.id!r} has {players} players "
                f"where {playlist.name} seats {seats}"
            )
        for ticket in team:
            lobby["tickets"][lobby["count"]], lobby["teams"][lobby["count"]] = len(tickets), side
            lobby["count"] += 1
            tickets.append(dataclasses.replace(ticket, waited_s=made.waited_s))


def _place(made: RunningMatch, lobby: np.void, problem: Problem) -> None:
    """Settle the lobby's region or host."""
    roster = problem.roster
    if problem.playlists[lobby["playlist"]].hosting == "peer":
        playing = np.flatnonzero(np.isin(roster.ticket_of, members(lobby))).tolist()
        hosts = [number for number in playing if made.host in (None, roster.players[number].id)]
        if not hosts:
            raise InputError(f"the host {made.host!r} is not in running match {made.id!r}")
        lobby["host"] = min(hosts, key=lambda at: (not roster.can_host[at], roster.latency[at]))
    elif made.region:
        lobby["region"] = roster.regions.index(made.region)
    elif roster.regions:
        regions = ", ".join(roster.regions)
        raise InputError(f"running match {made.id!r} needs a region, such as one of {regions}")


def _waive_limits(pool: Pool, queued: int) -> None:
    """Those who play already keep only their limits on the team gap and on whom they avoid.

    Any other may be broken by now, and would then keep every newcomer out.
    """
    playing = pool.entries[:, queued:]
    measures = np.arange(playing["behind"].shape[2])
    playing["behind"][..., (measures != TEAM_GAP) & (measures != AVOIDED)] = np.inf
    playing["ahead"][..., TEAM_GAP + 1 : PARTY_GAP + 1] = np.inf
    playing["waited"] = -0.5  # so that a limit never widens by one of these
    pool.traits["tolerance"][:, queued:] = np.inf
    first_playing = playing["first"][0, 0]
    for players, avoids in zip(pool.players, pool.avoids, strict=True):
        theirs: Array = avoids[players["first_avoid"][first_playing] :]
        theirs["weight"][theirs["ticket"] >= queued] = 0
