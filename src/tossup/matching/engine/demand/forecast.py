"""What a ticket can expect of the players who are still to come.

A *plan* is to play in one region, with some share of its arrivals: those nearest in skill. A
narrow plan promises a cheap match and a long wait, and a wide one the opposite. The best plan's
cost, with the price of its wait, is what the ticket is worth in the queue, so a pass holds it
only while the matches on offer cost more than that.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.playlist import SIGNED_MEASURES, Playlist, team_sizes
from tossup.matching.engine.problem.columns import MAX_REGIONS, Roster
from tossup.matching.engine.problem.rules import cost_on, first_reaching

ANYWHERE = ""  # the region of players without pings, and of everyone in peer play

# A sample needs no scale of skill, and reaches further back the thinner its region is.
_SKILLS_KEPT = 512
_SHARES = 0.5 ** (np.arange(12) / 2)
_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, 25))) / 2  # closer together towards the ends
_BEYOND = np.array([0.1, 0.25, 0.5, 1, 4])  # for outliers, in spans of the skills seen
_OWN_SAMPLE = 30  # a region with fewer arrivals borrows the skills of all
_NEVER = 1e9  # finite, so that it can be interpolated
_SPREADS = np.array([-1.37, -0.47, 0, 0.47, 1.37])  # five equally likely draws of a bell curve


class Flow(NamedTuple):
    players: float  # the count of arrivals, in which older ones have faded
    skills: Array  # of the latest arrivals


def flows_after(
    flows: Mapping[str, Flow], fading: float, arrived: Roster | None, playlist: Playlist
) -> dict[str, Flow]:
    """A ticket counts in the region where its worst ping is lowest."""
    after = {region: Flow(flow.players * fading, flow.skills) for region, flow in flows.items()}
    if arrived is not None:
        homes = _homes(arrived, playlist)[arrived.ticket_of]
        names = [*arrived.regions, ANYWHERE]
        for home in np.unique(homes[homes >= 0]).tolist():
            new = arrived.skill[homes == home]
            players, skills = after.get(names[home], (0.0, new[:0]))
            after[names[home]] = Flow(players + len(new), np.append(skills, new)[-_SKILLS_KEPT:])
    busiest = sorted(after, key=lambda region: -after[region].players)[:MAX_REGIONS]
    return {region: after[region] for region in sorted(busiest)}


def _homes(roster: Roster, playlist: Playlist) -> Array:
    """A place in the roster's regions, one past them for anywhere, and -1 for nowhere."""
    anywhere = len(roster.regions)
    if playlist.hosting == "peer":
        return np.full(len(roster.tickets), anywhere)
    worst = roster.per_ticket(np.fmax, roster.pings)
    homes = np.where(np.isnan(worst[:, 0]), anywhere, worst.argmin(axis=1))
    return np.where(np.isinf(worst).all(axis=1), -1, homes)


class Outlook(NamedTuple):
    """For each ticket. One that has no plan within the final limits has a cost of NaN."""

    cost: Array  # of the best plan's match, for one player
    gather_s: Array  # the mean wait for that plan's players
    head_start_s: Array  # the wait at which widening alone would first bring a match

    def wait_cost(self, playlist: Playlist, waited: Array) -> Array:
        """Time already spent is sunk, until it is twice the mean and the plan has failed."""
        curve = playlist.costs["wait"]
        priced = cost_on(curve, np.maximum(self.gather_s, waited - self.gather_s)) - curve[0][1]
        hopeless = cost_on(curve, waited + self.head_start_s)  # so it takes what is lawful
        return np.where(np.isnan(self.cost), hopeless, self.cost + priced)


class Plans:
    """The best plan in each region, on a grid of skills."""

    def __init__(self, flows: Mapping[str, Flow], watched_s: float, playlist: Playlist) -> None:
        self.playlist, self._regions = playlist, list(flows)
        everyone = np.sort(np.concatenate([flow.skills for flow in flows.values()]))
        reach = _BEYOND * (np.ptp(everyone) or 1.0)
        within = everyone[(_QUANTILES * (len(everyone) - 1)).astype(int)]
        self._grid = np.unique([*(everyone[0] - reach), *within, *(everyone[-1] + reach)])
        samples = [
            np.sort(flow.skills) if len(flow.skills) >= _OWN_SAMPLE else everyone
            for flow in flows.values()
        ]
        gap, spread = np.stack([_company(sample, self._grid) for sample in samples], axis=1)
        rates = np.array([flow.players / watched_s for flow in flows.values()])
        sizes = sorted({sum(ends) for ends in zip(*team_sizes(playlist), strict=True)})
        cost, gather_s, open_s = np.concatenate(
            [_weigh(playlist, seats, gap, spread, rates) for seats in sizes], axis=-1
        )
        value = np.where(open_s < _NEVER, cost + _price(playlist, gather_s), _NEVER)
        best = value.argmin(axis=-1)[..., None]
        chosen = [np.take_along_axis(part, best, -1)[..., 0] for part in (value, cost, gather_s)]
        self._table = np.stack([*chosen, np.maximum(gather_s, open_s).min(axis=-1)])

    def outlook(self, roster: Roster) -> Outlook:
        skill = roster.per_ticket(np.add, roster.skill) / roster.sizes
        place = np.interp(skill, self._grid, np.arange(len(self._grid)))
        below = np.minimum(place.astype(int), len(self._grid) - 2)
        low, high = self._table[..., below], self._table[..., below + 1]
        value, cost, gather_s, first_s = low + (high - low) * (place - below)
        ping_cost, open_s = self._connections(roster)
        value = np.where(open_s < _NEVER, value + ping_cost, _NEVER)
        best = value.argmin(axis=0), np.arange(len(skill))
        lawful = value[best] < math.sqrt(_NEVER)
        longest = self.playlist.queue.expire_s
        return Outlook(
            np.where(lawful, (cost + ping_cost)[best], np.nan),
            np.where(lawful, gather_s[best], longest),
            np.minimum(np.maximum(first_s, open_s).min(axis=0), longest),
        )

    def _connections(self, roster: Roster) -> tuple[Array, Array]:
        """[region, ticket]: what the pings cost one player, and when the limits allow them."""
        playlist, peer = self.playlist, self.playlist.hosting == "peer"
        sizes = _to_hosts(roster) if peer else _to_servers(roster, self._regions)
        shape = len(roster.players), len(self._regions)
        cost, open_s = np.zeros(shape), np.where(np.isinf(sizes["ping"]), _NEVER, np.zeros(shape))
        for name, size in sizes.items():
            size = np.nan_to_num(size, posinf=0)
            if curve := playlist.costs.get(name):
                cost += cost_on(curve, size)
            if limit := playlist.limits.get(name):
                open_s = np.maximum(open_s, first_reaching(limit.max, size, _NEVER))
        mean_cost = roster.per_ticket(np.add, cost).T / roster.sizes
        return mean_cost, roster.per_ticket(np.maximum, open_s).T


def _to_servers(roster: Roster, regions: Sequence[str]) -> dict[str, Array]:
    """[player, region]. Arrivals without pings can be met at one's best region."""
    pings = np.where(np.isnan(roster.pings), 0, roster.pings)
    best, elsewhere = pings.min(axis=1), np.where(np.isnan(roster.pings[:, 0]), 0, np.inf)
    columns = dict(zip(roster.regions, pings.T, strict=False)) | {ANYWHERE: best}
    ping = np.array([columns.get(name, elsewhere) for name in regions]).T
    return {"ping": ping, "ping_excess": ping - np.nan_to_num(best, posinf=0)[:, None]}


def _to_hosts(roster: Roster) -> dict[str, Array]:
    """The hosts to come are taken to be like those who wait."""
    willing = roster.latency[roster.can_host]
    host = np.median(willing if len(willing) else roster.latency, keepdims=True)
    return {"ping": roster.latency[:, None] + host, "ping_excess": host, "host_latency": host}


def _company(sample: Array, skills: Array) -> Array:
    """[skill, share], twice: the others' mean less one's own skill, and their spread."""
    count = np.maximum(np.round(_SHARES * len(sample)), min(len(sample), 4)).astype(int)
    first = np.clip(np.searchsorted(sample, skills)[:, None] - count // 2, 0, len(sample) - count)
    middle = sample[len(sample) // 2]
    sums = np.zeros((2, len(sample) + 1))
    sums[:, 1:] = np.cumsum([sample - middle, (sample - middle) ** 2], axis=1)
    mean, square = (sums[:, first + count] - sums[:, first]) / count
    return np.stack([middle + mean - skills[:, None], np.sqrt(np.maximum(0, square - mean**2))])


def _weigh(playlist: Playlist, seats: int, gap: Array, spread: Array, rates: Array) -> Array:
    """[region, skill, share], thrice: the cost, the mean wait, and when the limits allow it."""
    cost, open_s = np.zeros((2, *gap.shape))
    for name, sizes in _likely_measures(playlist, seats, gap[..., None], spread[..., None]).items():
        if curve := playlist.costs.get(name):
            cost += cost_on(curve, sizes).mean(axis=-1)
        if limit := playlist.limits.get(name):
            middle = sizes.shape[-1] // 2
            usual = sizes[..., max(0, middle - 1) : middle + 2]
            sides = [(limit.behind, usual.max(axis=-1))]
            sides += [(limit.ahead, -usual.min(axis=-1))] * (name in SIGNED_MEASURES)
            for side, size in sides:
                open_s = np.maximum(open_s, first_reaching(side or limit.max, size, _NEVER))
    # The first of a match waits for all the others and the last for none.
    gather_s = (seats - 1) / 2 / np.maximum(rates[:, None, None] * _SHARES, 1 / _NEVER)
    return np.stack([cost, np.broadcast_to(gather_s, cost.shape), open_s])


def _likely_measures(playlist: Playlist, seats: int, gap: Array, spread: Array) -> dict[str, Array]:
    """Equally likely sizes of each measure that skills and seats decide, along the last axis."""
    sizes = team_sizes(playlist)
    team = 1.0 if playlist.teams == "ffa" else seats / len(sizes)
    personal = gap + _SPREADS * spread / math.sqrt(seats - team)
    # A pass picks the best way to split the players, and the ways multiply with a team's size.
    between_teams = _SPREADS * spread * 2 / math.sqrt(seats) / max(1, team - 1) ** 1.5
    skill_sd = np.sqrt(spread**2 + gap**2 / seats)
    return {
        "personal_gap": personal,
        "team_gap": personal if team == 1 else between_teams,
        "skill_sd": skill_sd,
        "skill_range": np.maximum(2 * math.sqrt(math.log(seats)) * skill_sd, np.abs(gap)),
        "empty_slots": np.full(gap.shape, sum(most for _, most in sizes) - seats, float),
    }


def _price(playlist: Playlist, seconds: Array) -> Array:
    """Without a wait curve, time comes before any cost."""
    curve = playlist.costs.get("wait")
    return cost_on(curve, seconds) - curve[0][1] if curve else np.log1p(seconds) * 100
