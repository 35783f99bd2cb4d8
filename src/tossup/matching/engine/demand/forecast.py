"""Adaptive widening, as an optimal stopping problem: what can a ticket expect from waiting on?

A *strategy* is to play in one region, with the share of its arrivals that is nearest in skill. A
narrow one promises a cheap match after a long wait, and a wide one the opposite. The best
strategy's match cost plus the cost of its wait is the ticket's *continuation value*. A pass keeps
the ticket waiting only while the matches on offer cost more than that.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.measures import MEASURES
from tossup.core.playlist import Playlist, team_sizes
from tossup.matching.engine.problem.columns import MAX_REGIONS, TicketColumns
from tossup.matching.engine.problem.rules import cost_on, wait_to_reach

ANYWHERE = ""  # the region of players without pings, and of everyone in peer play

# A sample needs no scale of skill, and reaches further back the thinner its region is.
_SKILLS_KEPT = 512
_SHARES = 0.5 ** (np.arange(12) / 2)  # the strategies: from all arrivals down to the nearest 2%
_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, 25))) / 2  # closer together towards the ends
_GRID_MARGINS = np.array([0.1, 0.25, 0.5, 1, 4])  # for outliers, in spans of the skills seen
_MIN_REGION_SAMPLE = 30  # a region with fewer arrivals borrows the skills of all
_MIN_NEIGHBOURS = 4  # fewer would give no usable variance
_TIME_FIRST = 100  # without a wait curve, this weight puts a short wait before any match cost
_NEVER = 1e9  # finite, so that it can be interpolated
_Z_SCORES = np.array([-1.37, -0.47, 0, 0.47, 1.37])  # five equally likely normal z-scores


class Inflow(NamedTuple):
    players: float  # the count of arrivals, in which older ones have decayed
    skills: Array  # of the latest arrivals


def inflows_after(
    inflows: Mapping[str, Inflow], decay: float, arrived: TicketColumns | None, playlist: Playlist
) -> dict[str, Inflow]:
    """Decay the counts and add new arrivals. A ticket counts where its worst ping is lowest."""
    after = {region: Inflow(old.players * decay, old.skills) for region, old in inflows.items()}
    if arrived is not None:
        homes = _home_regions(arrived, playlist)[arrived.ticket_of]
        names = [*arrived.regions, ANYWHERE]
        for home in np.unique(homes[homes >= 0]).tolist():
            new = arrived.skill[homes == home]
            players, skills = after.get(names[home], (0.0, new[:0]))
            after[names[home]] = Inflow(players + len(new), np.append(skills, new)[-_SKILLS_KEPT:])
    busiest = sorted(after, key=lambda region: -after[region].players)[:MAX_REGIONS]
    return {region: after[region] for region in sorted(busiest)}


def _home_regions(columns: TicketColumns, playlist: Playlist) -> Array:
    """A place in `columns.regions`, one past them for anywhere, and -1 for nowhere."""
    anywhere = len(columns.regions)
    if playlist.hosting == "peer":
        return np.full(len(columns.tickets), anywhere)
    worst = columns.per_ticket(np.fmax, columns.pings)
    homes = np.where(np.isnan(worst[:, 0]), anywhere, worst.argmin(axis=1))
    return np.where(np.isinf(worst).all(axis=1), -1, homes)


class WaitForecast(NamedTuple):
    """For each ticket. One that has no strategy within the final limits has a cost of NaN."""

    cost: Array  # of the best strategy's match, for one player
    gather_s: Array  # the mean wait for that strategy's players
    head_start_s: Array  # the wait at which widening alone would first bring a match

    def wait_cost(self, playlist: Playlist, waited: Array) -> Array:
        """The continuation value. Time waited is sunk, until it passes twice the mean."""
        curve = playlist.costs["wait"]
        priced = cost_on(curve, np.maximum(self.gather_s, waited - self.gather_s)) - curve[0][1]
        no_strategy = cost_on(curve, waited + self.head_start_s)  # so it takes any feasible match
        return np.where(np.isnan(self.cost), no_strategy, self.cost + priced)


class WaitStrategies:
    """The best strategy in each region, on a grid of skills."""

    def __init__(self, inflows: Mapping[str, Inflow], watched_s: float, playlist: Playlist) -> None:
        self.playlist, self._regions = playlist, list(inflows)
        everyone = np.sort(np.concatenate([one.skills for one in inflows.values()]))
        margins = _GRID_MARGINS * (np.ptp(everyone) or 1.0)
        within = everyone[(_QUANTILES * (len(everyone) - 1)).astype(int)]
        self._grid = np.unique([*(everyone[0] - margins), *within, *(everyone[-1] + margins)])
        samples = [
            np.sort(one.skills) if len(one.skills) >= _MIN_REGION_SAMPLE else everyone
            for one in inflows.values()
        ]
        gap, sd = np.stack([_neighbour_moments(sample, self._grid) for sample in samples], axis=1)
        rates = np.array([one.players / watched_s for one in inflows.values()])
        sizes = sorted({sum(ends) for ends in zip(*team_sizes(playlist), strict=True)})
        cost, gather_s, allowed_s = np.concatenate(
            [_evaluate(playlist, seats, gap, sd, rates) for seats in sizes], axis=-1
        )
        value = np.where(allowed_s < _NEVER, cost + _cost_of_waiting(playlist, gather_s), _NEVER)
        best = value.argmin(axis=-1)[..., None]
        chosen = [np.take_along_axis(part, best, -1)[..., 0] for part in (value, cost, gather_s)]
        self._table = np.stack([*chosen, np.maximum(gather_s, allowed_s).min(axis=-1)])

    def forecast(self, columns: TicketColumns) -> WaitForecast:
        skill = columns.per_ticket(np.add, columns.skill) / columns.sizes
        place = np.interp(skill, self._grid, np.arange(len(self._grid)))
        below = np.minimum(place.astype(int), len(self._grid) - 2)
        low, high = self._table[..., below], self._table[..., below + 1]
        value, cost, gather_s, first_s = low + (high - low) * (place - below)
        ping_cost, allowed_s = self._connections(columns)
        value = np.where(allowed_s < _NEVER, value + ping_cost, _NEVER)
        best = value.argmin(axis=0), np.arange(len(skill))
        feasible = value[best] < math.sqrt(_NEVER)
        longest = self.playlist.queue.expire_s
        return WaitForecast(
            np.where(feasible, (cost + ping_cost)[best], np.nan),
            np.where(feasible, gather_s[best], longest),
            np.minimum(np.maximum(first_s, allowed_s).min(axis=0), longest),
        )

    def _connections(self, columns: TicketColumns) -> tuple[Array, Array]:
        """[region, ticket]: what the pings cost one player, and when the limits allow them."""
        playlist, peer = self.playlist, self.playlist.hosting == "peer"
        sizes = _pings_to_hosts(columns) if peer else _pings_to_servers(columns, self._regions)
        shape = len(columns.players), len(self._regions)
        cost = np.zeros(shape)
        allowed_s = np.where(np.isinf(sizes["ping"]), _NEVER, cost)
        for name, size in sizes.items():
            size = np.nan_to_num(size, posinf=0)
            if curve := playlist.costs.get(name):
                cost += cost_on(curve, size)
            if limit := playlist.limits.get(name):
                allowed_s = np.maximum(allowed_s, wait_to_reach(limit.max, size, _NEVER))
        mean_cost = columns.per_ticket(np.add, cost).T / columns.sizes
        return mean_cost, columns.per_ticket(np.maximum, allowed_s).T


def _pings_to_servers(columns: TicketColumns, regions: Sequence[str]) -> dict[str, Array]:
    """[player, region]. Arrivals without pings can be met at one's best region."""
    pings = np.where(np.isnan(columns.pings), 0, columns.pings)
    best, elsewhere = pings.min(axis=1), np.where(np.isnan(columns.pings[:, 0]), 0, np.inf)
    by_region = dict(zip(columns.regions, pings.T, strict=False)) | {ANYWHERE: best}
    ping = np.array([by_region.get(name, elsewhere) for name in regions]).T
    return {"ping": ping, "ping_excess": ping - np.nan_to_num(best, posinf=0)[:, None]}


def _pings_to_hosts(columns: TicketColumns) -> dict[str, Array]:
    """The hosts to come are taken to be like those who wait."""
    willing = columns.latency[columns.can_host]
    host = np.median(willing if len(willing) else columns.latency, keepdims=True)
    return {"ping": columns.latency[:, None] + host, "ping_excess": host, "host_latency": host}


def _neighbour_moments(sample: Array, skills: Array) -> Array:
    """[2, skill, share]: the nearest arrivals' mean minus one's own skill, and their deviation."""
    fewest = min(len(sample), _MIN_NEIGHBOURS)
    count = np.maximum(np.round(_SHARES * len(sample)), fewest).astype(int)
    first = np.clip(np.searchsorted(sample, skills)[:, None] - count // 2, 0, len(sample) - count)
    middle = sample[len(sample) // 2]
    sums = np.zeros((2, len(sample) + 1))
    sums[:, 1:] = np.cumsum([sample - middle, (sample - middle) ** 2], axis=1)
    mean, square = (sums[:, first + count] - sums[:, first]) / count
    return np.stack([middle + mean - skills[:, None], np.sqrt(np.maximum(0, square - mean**2))])


def _evaluate(playlist: Playlist, seats: int, gap: Array, sd: Array, rates: Array) -> Array:
    """[3, region, skill, share]: the match cost, the mean wait, and when the limits allow it."""
    cost, allowed_s = np.zeros((2, *gap.shape))
    for name, sizes in _likely_measures(playlist, seats, gap[..., None], sd[..., None]).items():
        if curve := playlist.costs.get(name):
            cost += cost_on(curve, sizes).mean(axis=-1)
        if limit := playlist.limits.get(name):
            middle = sizes.shape[-1] // 2
            usual = sizes[..., max(0, middle - 1) : middle + 2]
            sides = [(limit.behind, usual.max(axis=-1))]
            sides += [(limit.ahead, -usual.min(axis=-1))] * MEASURES[name].signed
            for side, size in sides:
                allowed_s = np.maximum(allowed_s, wait_to_reach(side or limit.max, size, _NEVER))
    # The first of a match waits for all the others and the last for none.
    gather_s = (seats - 1) / 2 / np.maximum(rates[:, None, None] * _SHARES, 1 / _NEVER)
    return np.stack([cost, np.broadcast_to(gather_s, cost.shape), allowed_s])


def _likely_measures(playlist: Playlist, seats: int, gap: Array, sd: Array) -> dict[str, Array]:
    """Equally likely values of each measure, on the last axis. Those not listed are ignored."""
    sizes = team_sizes(playlist)
    team = 1.0 if playlist.teams == "ffa" else seats / len(sizes)
    personal = gap + _Z_SCORES * sd / math.sqrt(seats - team)
    # A pass picks the best way to split the players, and the ways multiply with a team's size.
    between_teams = _Z_SCORES * sd * 2 / math.sqrt(seats) / max(1, team - 1) ** 1.5
    skill_sd = np.sqrt(sd**2 + gap**2 / seats)
    return {
        "personal_gap": personal,
        "team_gap": personal if team == 1 else between_teams,
        "skill_sd": skill_sd,
        "skill_range": np.maximum(2 * math.sqrt(math.log(seats)) * skill_sd, np.abs(gap)),
        "empty_slots": np.full(gap.shape, sum(most for _, most in sizes) - seats, float),
    }


def _cost_of_waiting(playlist: Playlist, seconds: Array) -> Array:
    curve = playlist.costs.get("wait")
    return cost_on(curve, seconds) - curve[0][1] if curve else np.log1p(seconds) * _TIME_FIRST
