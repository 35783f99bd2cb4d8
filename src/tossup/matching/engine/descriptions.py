"""Lobbies, turned into the matches that callers see."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tossup.core.arrays import Array
from tossup.core.measures import MEASURES
from tossup.core.playlist import Playlist, team_names
from tossup.core.tickets import Player
from tossup.jit.kernels import entry_kernel
from tossup.matching.engine.costs.lobby import score
from tossup.matching.engine.costs.scratch import REPORT, new_scratch
from tossup.matching.engine.problem.attributes import attribute_values, role_choices
from tossup.matching.engine.problem.problem import PoolProblem
from tossup.matching.engine.problem.records import NOBODY, PackedPool
from tossup.matching.engine.results import Match


def inspect_lobbies(pool: PackedPool, lobbies: Array) -> tuple[Array, Array]:
    """Score lobbies in place, and return their reports and the strengths of their teams."""
    reports = np.zeros(len(lobbies), REPORT)
    strengths = np.zeros((len(lobbies), pool.rules["teams"].max()))
    if len(lobbies):
        _inspect(pool, new_scratch(), lobbies, reports, strengths)
    return reports, strengths


def members(lobby: np.void) -> list[int]:
    tickets: list[int] = lobby["tickets"][: lobby["count"]].tolist()
    return tickets


def describe_matches(problem: PoolProblem, pool: PackedPool, lobbies: Array) -> list[Match]:
    reports, strengths = inspect_lobbies(pool, lobbies)
    columns = problem.columns
    has_pings = bool(columns.regions)
    shown = [_shown_measures(playlist, has_pings) for playlist in problem.playlists]
    priced = [
        [(name, at) for at, name in enumerate(MEASURES) if name in playlist.costs]
        for playlist in problem.playlists
    ]
    max_count = lobbies["count"].max(initial=0)
    fields = [lobbies[field] for field in ("playlist", "count", "region", "host", "running")]
    fields += [lobbies["tickets"][:, :max_count], lobbies["teams"][:, :max_count]]
    fields += [reports["largest"], reports["costs"], strengths]
    matches = []
    for row in zip(*(field.tolist() for field in fields), strict=True):
        number, count, region, host, running, tickets, sides, largest, terms, strength = row
        playlist = problem.playlists[number]
        teams: list[list[Player]] = [[] for _ in range(pool.rules["teams"][number])]
        for ticket, side in sorted(zip(tickets[:count], sides, strict=False)):
            teams[side] += columns.tickets[ticket].players
        everyone = [player for team in teams for player in team]
        roles = _assign_roles(teams, playlist) if playlist.roles else {}
        if playlist.teams == "ffa":
            teams, strength = [[p] for p in everyone], [float(p.skill) for p in everyone]
        peer = playlist.hosting == "peer"
        located = not peer and region != NOBODY and (running or any(p.pings for p in everyone))
        costs = {name: max(0.0, terms[at]) for name, at in priced[number]}
        matches.append(
            Match(
                playlist=playlist.name,
                teams=tuple(tuple([player.id for player in team]) for team in teams),
                team_names=team_names(playlist, len(teams)),
                strengths=tuple(strength[: len(teams)]),
                host=columns.players[host].id if peer else None,
                region=columns.regions[region] if located and has_pings else None,
                roles=roles,
                attributes=_values_in_common(everyone, playlist),
                measures={name: largest[at] for name, at in shown[number]},
                costs=costs,
                cost=math.fsum(costs.values()),
            )
        )
    return matches


@entry_kernel
def _inspect(
    pool: PackedPool, scratches: Array, lobbies: Array, reports: Array, strengths: Array
) -> None:
    scratch = scratches[0]
    scratch.detailed = True
    for number in range(len(lobbies)):
        scratch.report = reports[number]
        score(pool, lobbies[number], scratch, math.inf)
        reports[number] = scratch.report
        for team in range(strengths.shape[1]):
            strengths[number, team] = scratch.strength[team]


def _shown_measures(playlist: Playlist, has_pings: bool) -> list[tuple[str, int]]:
    """The gaps that anyone would ask about, and whatever else the playlist names."""
    shown = {"personal_gap", "skill_sd", "skill_range", *playlist.limits, *playlist.costs}
    if playlist.teams != "ffa":
        shown |= {"team_gap", "party_gap"}
    if playlist.hosting == "peer":
        shown |= {"ping", "host_latency"}
    elif has_pings:
        shown.add("ping")
    return [(name, at) for at, name in enumerate(MEASURES) if name in shown]


def _assign_roles(teams: Sequence[Sequence[Player]], playlist: Playlist) -> dict[str, str]:
    names, quotas = tuple(playlist.roles), tuple(playlist.roles.values())
    assigned: dict[str, str] = {}
    for team in teams:
        ranked = sorted((role_choices(tuple(p.roles), names), p.id) for p in team)
        roles = _best_assignment(tuple(choices for choices, _ in ranked), quotas)
        assigned |= {player: names[role] for (_, player), role in zip(ranked, roles, strict=False)}
    return {p.id: assigned[p.id] for team in teams for p in team if p.id in assigned}


@lru_cache(maxsize=4096)
def _best_assignment(
    choices: tuple[tuple[int, ...], ...], quotas: tuple[tuple[int, int], ...]
) -> list[int]:
    """A role for each player, as an assignment problem: meet the quotas, then the preferences."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and few playlists need it

    count = len(choices)
    seats = [
        (role, at < least)
        for role, (least, most) in enumerate(quotas)
        for at in range(min(most, count))
    ]
    required = count * len(quotas)  # outweighs all preferences together
    unwanted = required * (count + 1)
    ranks = [{role: rank for rank, role in enumerate(ranked)} for ranked in choices]
    regret = [[r.get(role, unwanted) - required * needed for role, needed in seats] for r in ranks]
    return [seats[seat][0] for seat in linear_sum_assignment(regret)[1]] if regret else []


def _values_in_common(players: Sequence[Player], playlist: Playlist) -> dict[str, tuple[str, ...]]:
    common = {}
    for name, rule in playlist.attributes.items():
        if rule.rule != "within":
            cells = [cell for player in players if (cell := attribute_values(player, name))]
            votes = Counter(value for cell in cells for value in {v.casefold() for v in cell})
            first = dict.fromkeys(cells[0] if cells else ())
            common[name] = tuple(value for value in first if votes[value.casefold()] == len(cells))
    return common
