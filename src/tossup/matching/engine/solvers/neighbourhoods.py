"""Neighbour orders (candidate lists): orders of the tickets in which neighbours tend to suit.

A move looks only a short way along one order, which keeps a pass quick on a huge pool. The orders
are drawn again in each round, as they follow the search and are partly random.
"""

from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.measures import NEWCOMER_MIX
from tossup.matching.engine.problem.records import NOBODY, PackedPool
from tossup.matching.engine.solvers.construction import SearchState

# The orders: by the region played in; by a likely region; the same and by party size; with the
# costliest tickets together; and by roles or hosting. Within each group they are by skill.
BY_REGION, BY_LIKELY_REGION, BY_SIZE, COSTLY_FIRST, BY_SUBSTITUTES = range(5)
_WINDOWS = np.array([70.0, 80.0, 20.0, 18.0, 32.0])  # of each order; tuned with the schedule
_COSTLY_SHARE = 0.04  # of the tickets; few, so that they come within each other's window
_GROUPING_PROB = 0.6  # a rule may have lapsed, or a cost be worth paying, so some rounds ignore it


class NeighbourOrders(NamedTuple):
    tickets: Array  # [playlist, order, place]; those who cannot play the playlist come last
    places: Array  # [playlist, order, ticket]
    lengths: Array  # [playlist]
    windows: Array  # [order]: the farthest that a move looks


class OrderSampler:
    def __init__(self, pool: PackedPool, rng: np.random.Generator) -> None:
        self._pool, self._rng = pool, rng
        entries = pool.entries[0]
        self._by_skill = np.argsort(entries["skill"] / entries["size"], kind="stable")
        self._indices = np.arange(len(entries), dtype=np.int32)
        self._sizes = entries["size"].clip(max=127)
        self._eligible = pool.entries["eligible"].copy()
        self._ineligible = [[] if row.all() else [~row] for row in self._eligible]
        cost = pool.region_cost / entries["size"][:, None]
        self._home = cost.argmin(axis=2)
        self._regret = (cost - cost.min(axis=2, keepdims=True)).astype(np.float32)
        self._groups = list(map(self._hard_groups, range(len(pool.rules))))
        self._substitutes = list(map(self._substitute_labels, range(len(pool.rules))))

    def draw(self, state: SearchState, excess_cost: Array, temperature: float) -> NeighbourOrders:
        """New orders. `excess_cost` is what each ticket's lobby costs above the unavoidable."""
        waiting = state.lobby_of == NOBODY
        rank = int(len(excess_cost) * (1 - _COSTLY_SHARE))
        costly = waiting | (excess_cost > np.partition(excess_cost, rank)[rank])
        playing_in = state.lobbies["region"][state.lobby_of]
        count = BY_SUBSTITUTES + any(self._substitutes)
        tickets = np.empty((len(self._eligible), count, len(waiting)), np.int32)
        for playlist, orders in enumerate(tickets):
            regret = self._regret[playlist]
            noise = self._rng.standard_exponential(regret.shape, np.float32)
            likely = (regret - np.float32(temperature) * noise).argmin(axis=1)
            region = np.where(waiting, self._home[playlist], playing_in)
            groups, labels = self._groups[playlist], self._substitutes[playlist]
            some = [group for group in groups if self._rng.random() < _GROUPING_PROB]
            orders[BY_REGION] = self._sorted_by(playlist, *groups, region)
            orders[BY_LIKELY_REGION] = self._sorted_by(playlist, *some, likely)
            orders[BY_SIZE] = self._sorted_by(playlist, *groups, likely * 128 + self._sizes)
            orders[COSTLY_FIRST] = self._sorted_by(playlist, *some, np.where(costly, -1, region))
            label = [labels[self._rng.integers(len(labels))]] if labels else []
            if count > BY_SUBSTITUTES:
                orders[BY_SUBSTITUTES] = self._sorted_by(playlist, *groups, region, *label)
        places = np.empty_like(tickets)
        for playlist, kind in np.ndindex(len(tickets), count):
            places[playlist, kind, tickets[playlist, kind]] = self._indices
        return NeighbourOrders(tickets, places, self._eligible.sum(axis=1), _WINDOWS)

    def _sorted_by(self, playlist: int, *keys: Array) -> Array:
        order = self._by_skill
        for key in (*reversed(keys), *self._ineligible[playlist]):
            # NumPy sorts 16-bit keys in linear time. Any that wrap around merely share a group.
            order = order[key.astype(np.int16)[order].argsort(kind="stable")]
        return order

    def _hard_groups(self, playlist: int) -> list[Array]:
        """Labels that a match tends to share: the value of each attribute, and being new."""
        pool, rules = self._pool, self._pool.rules[playlist]
        groups = []
        for rule in range(rules["attribute_count"]):
            span = pool.attribute_spans[playlist, :, rule]
            if rules["needs_overlap"][rule]:
                groups.append(_lowest_bit(pool.attribute_bits[playlist, :, rule]))
            else:
                width = 2 * np.median(span["tolerance"])
                value = np.nan_to_num(span["lowest"], posinf=0)
                groups.append(_ranks(value // width if width else value))
        if rules["uses"][NEWCOMER_MIX]:
            groups.append(pool.entries["newcomers"][playlist] > 0)
        return groups

    def _substitute_labels(self, playlist: int) -> list[Array]:
        """Labels of tickets that can stand in for each other."""
        pool, entries = self._pool, self._pool.entries[playlist]
        labels = []
        if pool.rules[playlist]["role_sets"]:
            labels.append(_ranks(entries["party_signature"]))
        if pool.rules[playlist]["peer_hosted"]:
            latency = pool.players["latency"][playlist, entries["first"]]
            labels += [np.isfinite(entries["host_rank"]), np.log2(1 + latency).astype(int)]
        return labels


def _ranks(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _lowest_bit(words: Array) -> Array:
    """The first value that each ticket accepts. Values are numbered from the most popular."""
    word = (words != 0).argmax(axis=1)
    bits = words[np.arange(len(words)), word]
    lowest: Array = word * 64 + np.bitwise_count(~bits & (bits - np.uint64(1)))
    return lowest
