"""Backfill: fills the open seats of running matches, by hill climbing with random restarts."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from tossup.core.arrays import Array, Record
from tossup.core.errors import InputError, suggest
from tossup.core.measures import MEASURES
from tossup.core.playlist import Playlist, playlists_named, team_sizes
from tossup.core.tickets import RunningMatch, Ticket
from tossup.jit.kernels import entry_kernel, kernel
from tossup.jit.random import below, uniform
from tossup.matching.engine.costs.lobby import score, unevenness
from tossup.matching.engine.costs.scratch import new_scratch
from tossup.matching.engine.descriptions import describe_matches, members
from tossup.matching.engine.problem.columns import TicketColumns
from tossup.matching.engine.problem.problem import PoolProblem, wanted_playlists
from tossup.matching.engine.problem.records import FEASIBLE_BELOW, LOBBY, NOBODY, PackedPool
from tossup.matching.engine.results import Backfill
from tossup.matching.engine.solvers.construction import copy_lobby, seat

RESTARTS = 4  # climbs for each number of joiners, since one may stop at a local minimum
TRIES_PER_SEAT = 400  # at an effort of 1, shared among the restarts
MAX_SEATS_COUNTED = 16  # more open seats than this get no more tries, which bounds the time
DRAWS_PER_SEAT = 12  # random candidates offered to a seat before it is left open
MAX_UNSEATED = 3  # joiners replaced in one try, so that a party can take the place of solo players
TEAM_NOISE = 1.5  # in seats: a joiner usually goes to the emptiest team, but not always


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
    for match, lobby in zip(running, lobbies, strict=True):
        _seat_those_playing(match, lobby, playlists, tickets)
    columns = TicketColumns(tickets, [match.region for match in running if match.region])
    wanted = wanted_playlists(tickets, playlists)
    wanted[:, len(queue) :] = False
    problem = PoolProblem(columns, playlists, wanted)
    pool = problem.pool()
    _waive_limits(pool, len(queue))

    scratch = new_scratch(int(np.random.default_rng(seed).integers(1 << 62)))
    skill = pool.entries["skill"][0] / columns.sizes
    by_skill, free = np.argsort(skill, kind="stable"), np.ones(len(tickets), bool)
    for at in np.argsort([-match.waited_s for match in running], kind="stable"):
        lobby = lobbies[at]
        playlist = lobby["playlist"]
        _set_region_or_host(running[at], lobby, problem)
        reachable = pool.region_cost[playlist, :, lobby["region"]] < FEASIBLE_BELOW
        candidates = by_skill[(free & problem.eligible[playlist] & reachable)[by_skill]]
        if len(candidates):
            centre = int(np.searchsorted(skill[candidates], np.median(skill[members(lobby)])))
            drafts = np.array([lobby] * 3, LOBBY)
            fill_seats(pool, scratch, drafts, candidates, centre, int(TRIES_PER_SEAT * effort) + 1)
            lobbies[at] = drafts[0]
            free[members(lobby)] = False

    backfills, described = [], describe_matches(problem, pool, lobbies)
    for match, lobby, filled in zip(running, lobbies, described, strict=True):
        joined = [tickets[number] for number in sorted(members(lobby)) if number < len(queue)]
        seats = int(pool.rules["most_players"][lobby["playlist"]])
        ids = tuple(player.id for ticket in joined for player in ticket.players)
        left = seats - sum(map(len, filled.teams))
        backfills.append(Backfill(match_id=match.id, joined=ids, open_seats=left, match=filled))
    return backfills, [ticket for ticket, waits in zip(queue, free, strict=False) if waits]


def _seat_those_playing(
    match: RunningMatch, lobby: np.void, playlists: Sequence[Playlist], tickets: list[Ticket]
) -> None:
    found = playlists_named(match.playlist, playlists) if match.playlist else range(len(playlists))
    if len(found) != 1:
        hint = suggest(match.playlist or "", [playlist.name for playlist in playlists])
        raise InputError(f"say which playlist running match {match.id!r} plays; {hint}")
    playlist = playlists[found[0]]
    teams = [[t for team in match.teams for t in team]] if playlist.teams == "ffa" else match.teams
    sizes = team_sizes(playlist)
    if len(teams) != len(sizes):
        raise InputError(
            f"running match {match.id!r} lists {len(teams)} teams, "
            f"but {playlist.name} has {len(sizes)}"
        )
    lobby["playlist"], lobby["running"] = found[0], True
    for side, (team, (_, seats)) in enumerate(zip(teams, sizes, strict=True)):
        if (players := sum(len(ticket.players) for ticket in team)) > seats:
            raise InputError(
                f"running match {match.id!r} has {players} players "
                f"where {playlist.name} seats {seats}"
            )
        for ticket in team:
            lobby["tickets"][lobby["count"]], lobby["teams"][lobby["count"]] = len(tickets), side
            lobby["count"] += 1
            tickets.append(dataclasses.replace(ticket, waited_s=match.waited_s))


def _set_region_or_host(match: RunningMatch, lobby: np.void, problem: PoolProblem) -> None:
    columns = problem.columns
    if problem.playlists[lobby["playlist"]].hosting == "peer":
        playing = np.flatnonzero(np.isin(columns.ticket_of, members(lobby))).tolist()
        hosts = [number for number in playing if match.host in (None, columns.players[number].id)]
        if not hosts:
            raise InputError(f"the host {match.host!r} is not in running match {match.id!r}")
        lobby["host"] = min(hosts, key=lambda at: (not columns.can_host[at], columns.latency[at]))
    elif match.region:
        lobby["region"] = columns.regions.index(match.region)
    elif columns.regions:
        regions = ", ".join(columns.regions)
        raise InputError(f"running match {match.id!r} needs a region, such as one of {regions}")


def _waive_limits(pool: PackedPool, queued: int) -> None:
    """Drop most limits of those already playing: a broken one would keep every joiner out."""
    playing = pool.entries[:, queued:]
    waived = np.array([not measure.protects_playing for measure in MEASURES.values()])
    signed = np.array([measure.signed for measure in MEASURES.values()])
    playing["behind"][..., waived] = playing["ahead"][..., waived[signed]] = np.inf
    playing["waited"] = -0.5  # so that none of them is the longest waiter
    pool.attribute_spans["tolerance"][:, queued:] = np.inf
    first_playing = playing["first"][0, 0]
    for players, avoids in zip(pool.players, pool.avoids, strict=True):
        theirs: Array = avoids[players["first_avoid"][first_playing] :]
        theirs["weight"][theirs["ticket"] >= queued] = 0


@entry_kernel
def fill_seats(
    pool: PackedPool, scratches: Array, drafts: Array, candidates: Array, centre: int, tries: int
) -> None:
    """Fill as many seats of drafts[0] as the limits allow, as cheaply as can be found.

    `candidates` are in order of skill, and those around `centre` are drawn most. The teams never
    end up further apart in size than they were, or than the playlist allows. `tries` is per seat.
    """
    scratch, best, current, trial = scratches[0], drafts[0], drafts[1], drafts[2]
    rules = pool.rules[best.playlist]
    playing = best.count
    score(pool, best, scratch, math.inf)
    present, uneven = scratch.players, max(rules.uneven, unevenness(rules, scratch.size))
    supply = 0
    for ticket in candidates[: rules.most_players]:
        supply += pool.entries[best.playlist, ticket].size
    joining = min(rules.most_players - present, supply)
    lowest = math.inf
    while joining > 0 and lowest == math.inf:
        for _ in range(RESTARTS):
            current.count, violation, cost = playing, math.inf, math.inf
            for _ in range(1 + tries * min(joining, MAX_SEATS_COUNTED) // RESTARTS):
                copy_lobby(current, trial)
                _unseat_some(trial, scratch, playing)
                _seat_some(pool, trial, scratch, candidates, centre, present + joining)
                score(pool, trial, scratch, math.inf)
                trial_violation = trial.violation + present + joining - scratch.players
                trial_violation += max(0, unevenness(rules, scratch.size) - uneven)
                trial_cost = trial.cost - trial.wait_cost
                no_worse = trial_violation == violation and (violation > 0 or trial_cost <= cost)
                if trial_violation < violation or no_worse:
                    copy_lobby(trial, current)
                    violation, cost = trial_violation, trial_cost
            if violation == 0 and cost < lowest:
                copy_lobby(current, best)
                lowest = cost
        joining -= 1 + joining // 8  # in larger steps when many seats are open


@kernel
def _unseat_some(lobby: Record, scratch: Record, playing: int) -> None:
    for _ in range(min(lobby.count - playing, 1 + below(scratch.rng, MAX_UNSEATED))):
        slot = playing + below(scratch.rng, lobby.count - playing)
        lobby.count = last = lobby.count - 1
        lobby.tickets[slot], lobby.teams[slot] = lobby.tickets[last], lobby.teams[last]


@kernel
def _seat_some(
    pool: PackedPool, lobby: Record, scratch: Record, candidates: Array, centre: int, target: int
) -> None:
    rules, entries = pool.rules[lobby.playlist], pool.entries[lobby.playlist]
    for team in range(rules.teams):
        scratch.seats[team] = rules.most[team]
    for slot in range(lobby.count):
        scratch.seats[lobby.teams[slot]] -= entries[lobby.tickets[slot]].size
        target -= entries[lobby.tickets[slot]].size
    for _ in range(DRAWS_PER_SEAT * target):
        draw = 2 * uniform(scratch.rng) - 1
        step = math.floor(draw * abs(draw) * (len(candidates) / 2 + 1))
        ticket = candidates[(centre + step) % len(candidates)]
        size, chosen, most_room = entries[ticket].size, NOBODY, 0.0
        for team in range(rules.teams):
            room = scratch.seats[team] + TEAM_NOISE * uniform(scratch.rng)
            if scratch.seats[team] >= size and room > most_room:
                chosen, most_room = team, room
        for slot in range(lobby.count):
            chosen = NOBODY if lobby.tickets[slot] == ticket else chosen
        if chosen != NOBODY and size <= target:
            seat(lobby, ticket, chosen)
            scratch.seats[chosen] -= size
            target -= size
        if target == 0:
            return
