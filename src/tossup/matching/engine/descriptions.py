"""Lobbies, turned into the matches that callers see."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tossup.core.arrays import Array
from tossup.core.playlist import MEASURES, Playlist, team_names
from tossup.core.tickets import Player
from tossup.jit.kernels import entry_kernel
from tossup.matching.engine.costs.lobby import score
from tossup.matching.engine.problem.attributes import attribute_values, role_choices
from tossup.matching.engine.problem.problem import Problem
from tossup.matching.engine.problem.records import NOBODY, REPORT, Pool, new_sheet
from tossup.matching.engine.results import Match


def inspect_lobbies(pool: Pool, lobbies: Array) -> tuple[Array, Array]:
    """Score lobbies in place, and return their reports and the strengths of their teams."""
    reports = np.zeros(len(lobbies), REPORT)
    strengths = np.zeros((len(lobbies), pool.rules["teams"].max()))
    if len(lobbies):
        _inspect(pool, new_sheet(), lobbies, reports, strengths)
    return reports, strengths


def members(lobby: np.void) -> list[int]:
    tickets: list[int] = lobby["tickets"][: lobby["count"]].tolist()
    return tickets


def describe_matches(problem: Problem, pool: Pool, lobbies: Array) -> list[Match]:
    reports, strengths = inspect_lobbies(pool, lobbies)
    roster = problem.roster
    has_pings = bool(roster.regions)
    shown = [_shown_measures(playlist, has_pings) for playlist in problem.playlists]
    priced = [
        [(name, at) for at, name in enumerate(MEASURES) if name in playlist.costs]
        for playlist in problem.playlists
    ]
    widest = lobbies["count"].max(initial=0)
    columns = [lobbies[field] for field in ("playlist", "count", "region", "host", "running")]
    columns += [lobbies["tickets"][:, :widest], lobbies["teams"][:, :widest]]
    columns += [reports["largest"], reports["costs"], strengths]
    matches = []
    for row in zip(*(column.tolist() for column in columns), strict=True):
        number, count, region, host, running, tickets, sides, largest, terms, strength = row
        playlist = problem.playlists[number]
        teams: list[list[Player]] = [[] for _ in range(pool.rules["teams"][number])]
        for ticket, side in sorted(zip(tickets[:count], sides, strict=False)):
            teams[side] += roster.tickets[ticket].players
        everyone = [player for team in teams for player in team]
        roles = _deal_roles(teams, playlist) if playlist.roles else {}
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
                host=roster.players[host].id if peer else None,
                region=roster.regions[region] if located and has_pings else None,
                roles=roles,
                attributes=_values_in_common(everyone, playlist),
                measures={name: largest[at] for name, at in shown[number]},
                costs=costs,
                cost=math.fsum(costs.values()),
            )
        )
    return matches


@entry_kernel
def _inspect(pool: Pool, sheets: Array, lobbies: Array, reports: Array, strengths: Array) -> None:
    sheet = sheets[0]
    sheet.detailed = True
    for number in range(len(lobbies)):
        sheet.report = reports[number]
        score(pool, lobbies[number], sheet, math.inf)
        reports[number] = sheet.report
        for team in range(strengths.shape[1]):
            strengths[number, team] = sheet.strength[team]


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


def _deal_roles(teams: Sequence[Sequence[Player]], playlist: Playlist) -> dict[str, str]:
    names, quotas = tuple(playlist.roles), tuple(playlist.roles.values())
    dealt: dict[str, str] = {}
    for team in teams:
        wishes = sorted((role_choices(tuple(p.roles), names), p.id) for p in team)
        roles = _best_deal(tuple(choices for choices, _ in wishes), quotas)
        dealt |= {player: names[role] for (_, player), role in zip(wishes, roles, strict=False)}
    return {p.id: dealt[p.id] for team in teams for p in team if p.id in dealt}


@lru_cache(maxsize=4096)
def _best_deal(
    choices: tuple[tuple[int, ...], ...], quotas: tuple[tuple[int, int], ...]
) -> list[int]:
    """A role for each player that meets the quotas, with as many favourites as can be."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and few playlists need it

    count = len(choices)
    seats = [
        (role, at < least)
        for role, (least, most) in enumerate(quotas)
        for at in range(min(most, count))
    ]
    required = count * len(quotas)  # outweighs all preferences together
    unwanted = required * (count + 1)
    regret = [
        [
            (wishes.index(role) if role in wishes else unwanted) - required * needed
            for role, needed in seats
        ]
        for wishes in choices
    ]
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
