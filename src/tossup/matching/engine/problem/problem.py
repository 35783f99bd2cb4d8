"""Tickets and playlists, split into independent problems and packed into arrays for the kernels."""

from collections.abc import Iterator, Sequence

import numpy as np

from tossup.core.arrays import Array
from tossup.core.playlist import MEASURES, SIGNED_MEASURES, Playlist, playlists_named
from tossup.core.tickets import Ticket
from tossup.core.union_find import linked_groups
from tossup.matching.engine.demand.traffic import Traffics, outlook_of, traffic_for
from tossup.matching.engine.problem import attributes as traits
from tossup.matching.engine.problem.columns import Roster
from tossup.matching.engine.problem.eligibility import refusals
from tossup.matching.engine.problem.records import (
    AVOID,
    BARRED,
    ENTRY,
    PLAYER,
    RULES,
    SLACK,
    TIE_BREAK,
    TRAIT,
    Pool,
)
from tossup.matching.engine.problem.rules import cost_on, level_off, pack_rules


class Problem:
    """What does not depend on the wait is packed once, and `pool` adds the rest for any waits.

    That is how explanations look into the future.
    """

    def __init__(
        self, roster: Roster, playlists: Sequence[Playlist], wanted: Array, traffic: Traffics = None
    ) -> None:
        self.roster = roster
        self.playlists = playlists
        self.wanted = wanted  # [playlist, ticket]
        self.rules = np.array([pack_rules(playlist) for playlist in playlists], RULES)
        self.players = np.zeros((len(playlists), len(roster.players)), PLAYER)
        self._avoided = [
            _pack_players(roster, playlist, players)
            for playlist, players in zip(playlists, self.players, strict=True)
        ]
        self._traits, self._values = _pack_attributes(roster, playlists)
        parts = zip(playlists, self.rules, self.players, self._traits, self._values, strict=True)
        self.refusals = [refusals(roster, *part) for part in parts]
        self.eligible = wanted.copy()
        for eligible, grounds in zip(self.eligible, self.refusals, strict=True):
            for ground in grounds:
                eligible &= ~ground.refused
        self._outlooks = [
            outlook_of(known, roster, playlist)
            if playlist.patience.follow and (known := traffic_for(playlist, traffic))
            else None
            for playlist in playlists
        ]

    def pool(self, waited: Array | None = None) -> Pool:
        roster = self.roster
        waited = roster.waited if waited is None else waited
        entries = np.zeros(self.eligible.shape, ENTRY)
        entries["eligible"] = self.eligible
        entries["wait_cost"] = self.wait_costs(waited)
        # Sums over two parties agree only if their sizes do, and seldom unless their roles do.
        make_up = (self.players["roles"].astype(np.int64) ** 3 * 101 + 1).T
        entries["make_up"] = roster.per_ticket(np.add, make_up).T
        reach = np.zeros((*entries.shape, roster.pings.shape[1]))
        avoids = np.zeros((len(self.playlists), max(map(len, self._avoided))), AVOID)
        held = self._traits.copy()
        for number, playlist in enumerate(self.playlists):
            outlook = self._outlooks[number]
            widened = waited + outlook.head_start_s if outlook else waited
            _pack_entries(roster, playlist, widened, entries[number])
            if playlist.hosting == "dedicated":
                reach[number] = _reach(roster, playlist, widened)
            avoided = self._avoided[number]
            fading = avoids[number, : len(avoided)]
            fading["ticket"] = avoided
            fading["weight"] = np.maximum(0, 1 - waited[avoided] / playlist.avoid.fade_s)
            for at, rule in enumerate(playlist.attributes.values()):
                tolerance = level_off(rule.distance or ((0, 0),), waited)
                lapsed = waited >= (np.inf if rule.until_s is None else rule.until_s)
                held["tolerance"][number, :, at] = np.where(lapsed, np.inf, tolerance)
        return Pool(
            self.rules, entries, self.players, roster.pings, reach, avoids, held, self._values
        )

    def wait_costs(self, waited: Array, *, named_only: bool = False) -> Array:
        """What it costs to leave each ticket waiting: the most that any of its playlists says.

        Of those that follow their traffic only the best outlook counts, as the ticket can wait for
        that one. Without a wait curve it costs more than any match could, so all who can play do.
        """
        per_player, followed = np.zeros(len(waited)), np.full(len(waited), np.inf)
        counted = np.where(self.eligible.any(axis=0), self.eligible, self.wanted)
        for playlist, outlook, counts in zip(self.playlists, self._outlooks, counted, strict=True):
            curve = playlist.costs.get("wait")
            if curve and outlook:
                np.minimum(
                    followed, outlook.wait_cost(playlist, waited), out=followed, where=counts
                )
            else:
                cost = cost_on(curve, waited) if curve or named_only else self.unaffordable()
                per_player = np.maximum(per_player, cost * counts)
        per_player = np.maximum(per_player, np.where(np.isinf(followed), 0, followed))
        costs: Array = per_player * self.roster.sizes
        return costs

    def unaffordable(self) -> Array:
        """For each ticket, a cost per player that is above what any outcome's matches cost."""
        roster = self.roster
        skills, pings = np.ptp(roster.skill), np.nan_to_num(roster.pings, posinf=0).max()
        dearest = 0.0
        for playlist, rules in zip(self.playlists, self.rules, strict=True):
            seats = rules["most_players"]
            bonus = np.ptp([0, *(skill for _, skill in playlist.parties.bonus or ())])
            gap = skills + bonus + np.ptp(rules["offset"]) + playlist.seat_value * seats
            ping = 2 * roster.latency.max() if playlist.hosting == "peer" else pings
            for name, points in playlist.costs.items():
                extent = ping if "ping" in name or name == "host_latency" else seats
                extent = gap if name in ("team_gap", "personal_gap") or "skill" in name else extent
                corners = np.array([extent, *(x for x, _ in points)]).clip(-extent, extent)
                dearest += cost_on(points, corners).max()
        # Past a few hundred players a larger factor would only cost the sums their precision.
        unaffordable = (dearest or 1.0) * min(len(roster.players), 200)
        # Among equals, whoever has waited longest plays.
        costs: Array = unaffordable * (1 + 1e-11 * roster.waited / (1 + roster.waited.max()))
        return costs


def _pack_players(roster: Roster, playlist: Playlist, players: Array) -> Array:
    """Fill `players`, and return the ticket of each player whom they avoid."""
    players["skill"] = roster.skill
    players["best_ping"] = roster.pings.min(axis=1)
    if playlist.hosting == "peer":
        players["latency"] = roster.latency
    if playlist.roles:
        players["roles"] = traits.role_masks(roster, playlist)
    if "avoided" not in {*playlist.limits, *playlist.costs}:
        return np.zeros(0, int)
    avoiders, avoided = traits.avoid_pairs(roster, playlist)
    players["avoid_count"] = counts = np.bincount(avoiders, minlength=len(players))
    players["first_avoid"] = np.cumsum(counts) - counts
    return avoided


def _pack_attributes(roster: Roster, playlists: Sequence[Playlist]) -> tuple[Array, Array]:
    packed = {
        (number, at): traits.pack_attribute(roster, name, rule)
        for number, playlist in enumerate(playlists)
        for at, (name, rule) in enumerate(playlist.attributes.items())
    }
    shape = (len(playlists), len(roster.tickets), max(len(p.attributes) for p in playlists))
    words = max((attribute.values.shape[1] for attribute in packed.values()), default=0)
    held, values = np.zeros(shape, TRAIT), np.zeros((*shape, words), np.uint64)
    for (number, at), attribute in packed.items():
        held["lowest"][number, :, at] = attribute.lowest
        held["highest"][number, :, at] = attribute.highest
        values[number, :, at, : attribute.values.shape[1]] = attribute.values
    return held, values


def _pack_entries(roster: Roster, playlist: Playlist, waited: Array, entries: Array) -> None:
    entries["size"], entries["first"], entries["waited"] = roster.sizes, roster.first, waited
    entries["skill"] = entries["boosted"] = roster.per_ticket(np.add, roster.skill)
    entries["lowest"] = roster.per_ticket(np.minimum, roster.skill)
    entries["highest"] = roster.per_ticket(np.maximum, roster.skill)
    if bonus := playlist.parties.bonus:
        from_solo = bonus if bonus[0][0] <= 1 else ((1, 0), *bonus)
        entries["boosted"] += roster.sizes * level_off(from_solo, roster.sizes)
    is_new = roster.games_played < playlist.newcomer_games
    entries["newcomers"] = roster.per_ticket(np.add, is_new.astype(int))
    if playlist.hosting == "peer":
        rank = np.where(roster.can_host, roster.latency, np.inf)
        entries["host"] = np.lexsort((rank, roster.ticket_of))[roster.first]
        entries["host_rank"] = rank[entries["host"]]
    entries["behind"] = entries["ahead"] = np.inf
    for name, limit in playlist.limits.items():
        measure = MEASURES.index(name)
        entries["behind"][:, measure] = level_off(limit.behind or limit.max, waited) + SLACK
        if name in SIGNED_MEASURES:
            entries["ahead"][:, measure] = level_off(limit.ahead or limit.max, waited) + SLACK


def _reach(roster: Roster, playlist: Playlist, waited: Array) -> Array:
    """[ticket, region]: what the pings cost there, plus BARRED times the strain."""
    unreachable = np.isinf(roster.pings)
    ping = np.nan_to_num(roster.pings, posinf=0)
    excess = np.maximum(0, ping - np.nan_to_num(roster.pings.min(axis=1, keepdims=True), posinf=0))
    cost, strain = TIE_BREAK * ping, unreachable.astype(float)
    for name, value in (("ping", ping), ("ping_excess", excess)):
        if name in playlist.costs:
            cost += cost_on(playlist.costs[name], value)
        if limit := playlist.limits.get(name):
            allowed = level_off(limit.max, waited[roster.ticket_of, None]) + SLACK
            if limit.widen_by == "longest":
                allowed = allowed.max()
            strain += 1 - allowed / np.maximum(value, allowed)
    return roster.per_ticket(np.add, cost + BARRED * strain)


def wanted_playlists(tickets: Sequence[Ticket], playlists: Sequence[Playlist]) -> Array:
    """[playlist, ticket]"""
    kinds: dict[tuple[str, ...] | None, int] = {}
    wishes = (None if ticket.playlists is None else tuple(ticket.playlists) for ticket in tickets)
    kind_of = [kinds.setdefault(wish, len(kinds)) for wish in wishes]
    wanted = np.zeros((len(playlists), len(kinds)), bool)
    for wish, kind in kinds.items():
        wanted[:, kind] = wish is None
        for name in wish or ():
            wanted[playlists_named(name, playlists), kind] = True
    return wanted[:, kind_of]


def separate_queues(
    tickets: Sequence[Ticket], playlists: Sequence[Playlist], traffic: Traffics = None
) -> Iterator[tuple[Array, Problem]]:
    """Playlists that share no ticket are solved apart. Each comes with its tickets' numbers."""
    wanted = wanted_playlists(tickets, playlists)
    links = (
        (at, other)
        for at, row in enumerate(wanted)
        for other in np.flatnonzero(wanted[:, row].any(axis=1)).tolist()
    )
    for group in linked_groups(len(playlists), links):
        numbers = np.flatnonzero(wanted[group].any(axis=0))
        if len(numbers):
            roster = Roster([tickets[number] for number in numbers.tolist()])
            theirs = [playlists[at] for at in group]
            yield numbers, Problem(roster, theirs, wanted[group][:, numbers], traffic)
