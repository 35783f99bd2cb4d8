"""Backfill: running matches take the waiting players who make them fair again."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from tossup.core.arrays import Array, Record
from tossup.core.errors import InputError, suggest
from tossup.core.playlist import Playlist, playlists_named, team_sizes
from tossup.core.tickets import RunningMatch, Ticket
from tossup.jit.kernels import entry_kernel, kernel
from tossup.jit.random import below, uniform
from tossup.matching.engine.costs.lobby import score, unevenness
from tossup.matching.engine.descriptions import describe_matches, members
from tossup.matching.engine.problem.columns import Roster
from tossup.matching.engine.problem.problem import Problem, wanted_playlists
from tossup.matching.engine.problem.records import (
    AVOIDED,
    BARRED,
    LOBBY,
    NOBODY,
    PARTY_GAP,
    TEAM_GAP,
    TIE_BREAK,
    Pool,
    new_sheet,
)
from tossup.matching.engine.results import Backfill
from tossup.matching.engine.solvers.state import copy_lobby, seat

RESTARTS = 4
DRAWS = 12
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


@entry_kernel
def fill_seats(
    pool: Pool, sheets: Array, drafts: Array, candidates: Array, centre: int, tries_per_seat: int
) -> None:
    """Fill as many seats of drafts[0] as the limits allow, as cheaply as can be found.

    `candidates` are in order of skill, and those around `centre` are drawn most. The teams never
    end up further apart in size than they were, or than the playlist allows.
    """
    sheet, best, current, trial = sheets[0], drafts[0], drafts[1], drafts[2]
    rules = pool.rules[best.playlist]
    playing = best.count
    score(pool, best, sheet, math.inf)
    present, uneven = sheet.players, max(rules.uneven, unevenness(rules, sheet.size))
    supply = 0
    for ticket in candidates[: rules.most_players]:
        supply += pool.entries[best.playlist, ticket].size
    joining = min(rules.most_players - present, supply)
    lowest = math.inf
    while joining > 0 and lowest == math.inf:
        for _ in range(RESTARTS):
            current.count, fault, cost = playing, math.inf, math.inf
            for _ in range(1 + tries_per_seat * min(joining, 16) // RESTARTS):
                copy_lobby(current, trial)
                _unseat_some(trial, sheet, playing)
                _seat_some(pool, trial, sheet, candidates, centre, present + joining)
                score(pool, trial, sheet, math.inf)
                new_fault = trial.strain + present + joining - sheet.players
                new_fault += max(0, unevenness(rules, sheet.size) - uneven)
                new_cost = trial.cost - trial.wait_cost
                if new_fault < fault or (new_fault == fault and (fault > 0 or new_cost <= cost)):
                    copy_lobby(trial, current)
                    fault, cost = new_fault, new_cost
            if fault == 0 and cost < lowest:
                copy_lobby(current, best)
                lowest = cost
        joining -= 1 + joining // 8


@kernel
def _unseat_some(lobby: Record, sheet: Record, playing: int) -> None:
    for _ in range(min(lobby.count - playing, 1 + below(sheet, 3))):
        slot = playing + below(sheet, lobby.count - playing)
        lobby.count -= 1
        lobby.tickets[slot], lobby.teams[slot] = (
            lobby.tickets[lobby.count],
            lobby.teams[lobby.count],
        )


@kernel
def _seat_some(
    pool: Pool, lobby: Record, sheet: Record, candidates: Array, centre: int, target: int
) -> None:
    rules, entries = pool.rules[lobby.playlist], pool.entries[lobby.playlist]
    for team in range(rules.teams):
        sheet.seats[team] = rules.most[team]
    for slot in range(lobby.count):
        sheet.seats[lobby.teams[slot]] -= entries[lobby.tickets[slot]].size
        target -= entries[lobby.tickets[slot]].size
    for _ in range(DRAWS * target):
        draw = 2 * uniform(sheet) - 1
        step = math.floor(draw * abs(draw) * (len(candidates) / 2 + 1))
        ticket = candidates[(centre + step) % len(candidates)]
        size, chosen, most_room = entries[ticket].size, NOBODY, 0.0
        for team in range(rules.teams):
            room = sheet.seats[team] + 1.5 * uniform(sheet)  # the emptiest team, more or less
            if sheet.seats[team] >= size and room > most_room:
                chosen, most_room = team, room
        for slot in range(lobby.count):
            chosen = NOBODY if lobby.tickets[slot] == ticket else chosen
        if chosen != NOBODY and size <= target:
            seat(lobby, ticket, chosen)
            sheet.seats[chosen] -= size
            target -= size
        if target == 0:
            return
