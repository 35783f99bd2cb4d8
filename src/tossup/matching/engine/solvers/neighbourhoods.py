"""Lanes: orders of the tickets in which neighbours are likely to suit each other.

A move only ever looks a short way along a lane, which is why a pass stays quick on a huge pool.
Lanes are drawn again in each round, as they follow the search and are partly random.
"""

from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.matching.engine.problem.records import NEWCOMER_MIX, NOBODY, Pool
from tossup.matching.engine.solvers.state import Board

# By the region played in; by a likely region; the same by party size; the troubled first; and by
# whatever else the playlist cares about. Each lane ends by ordering on skill.
SETTLED, LIKELY, BY_SIZE, TROUBLED, BY_TRAIT = range(5)
_REACH = np.array([70.0, 80.0, 20.0, 18.0, 32.0])
_TROUBLED_SHARE = 0.04


class Lanes(NamedTuple):
    tickets: Array  # [playlist, lane, place]; those who cannot play the playlist come last
    places: Array  # [playlist, lane, ticket]
    lengths: Array  # [playlist]
    reach: Array  # [lane]: the farthest that a move looks


class LaneMaker:
    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        self._pool, self._rng = pool, rng
        entries = pool.entries[0]
        self._by_skill = np.argsort(entries["skill"] / entries["size"], kind="stable")
        self._counting = np.arange(len(entries), dtype=np.int32)
        self._sizes = entries["size"].clip(max=127)
        self._eligible = pool.entries["eligible"].copy()
        self._shut_out = [[] if row.all() else [~row] for row in self._eligible]
        reach = pool.reach / entries["size"][:, None]
        self._home = reach.argmin(axis=2)
        self._regret = (reach - reach.min(axis=2, keepdims=True)).astype(np.float32)
        self._groups = [self._hard_groups(playlist) for playlist in range(len(pool.rules))]
        self._traits = [self._other_traits(playlist) for playlist in range(len(pool.rules))]

    def draw(self, board: Board, trouble: Array, temperature: float) -> Lanes:
        """`trouble` is what each ticket's lobby costs above the unavoidable."""
        waiting = board.lobby_of == NOBODY
        rank = int(len(trouble) * (1 - _TROUBLED_SHARE))
        troubled = waiting | (trouble > np.partition(trouble, rank)[rank])
        playing_in = board.lobbies["region"][board.lobby_of]
        count = BY_TRAIT + any(self._traits)
        tickets = np.empty((len(self._eligible), count, len(waiting)), np.int32)
        for playlist, lanes in enumerate(tickets):
            regret = self._regret[playlist]
            noise = self._rng.standard_exponential(regret.shape, np.float32)
            likely = (regret - np.float32(temperature) * noise).argmin(axis=1)
            settled = np.where(waiting, self._home[playlist], playing_in)
            groups, traits = self._groups[playlist], self._traits[playlist]
            # A rule may have lapsed, or a cost be worth paying, so some rounds ignore a group.
            some = [group for group in groups if self._rng.random() < 0.6]
            lanes[SETTLED] = self._order(playlist, *groups, settled)
            lanes[LIKELY] = self._order(playlist, *some, likely)
            lanes[BY_SIZE] = self._order(playlist, *groups, likely * 128 + self._sizes)
            lanes[TROUBLED] = self._order(playlist, *some, np.where(troubled, -1, settled))
            trait = [traits[self._rng.integers(len(traits))]] if traits else []
            lanes[BY_TRAIT:] = (
                self._order(playlist, *groups, settled, *trait) if count > BY_TRAIT else 0
            )
        places = np.empty_like(tickets)
        for playlist, lane in np.ndindex(len(tickets), count):
            places[playlist, lane, tickets[playlist, lane]] = self._counting
        return Lanes(tickets, places, self._eligible.sum(axis=1), _REACH)

    def _order(self, playlist: int, *keys: Array) -> Array:
        order = self._by_skill
        for key in (*reversed(keys), *self._shut_out[playlist]):
            # NumPy sorts 16-bit keys in linear time. Any that wrap around merely share a group.
            order = order[key.astype(np.int16)[order].argsort(kind="stable")]
        return order

    def _hard_groups(self, playlist: int) -> list[Array]:
        """Labels that a match tends to share: the value of each attribute, and being new."""
        pool, rules = self._pool, self._pool.rules[playlist]
        groups = []
        for rule in range(rules["attribute_count"]):
            trait = pool.traits[playlist, :, rule]
            if rules["by_overlap"][rule]:
                groups.append(_lowest_bit(pool.values[playlist, :, rule]))
            else:
                width = 2 * np.median(trait["tolerance"])
                value = np.nan_to_num(trait["lowest"], posinf=0)
                groups.append(_ranks(value // width if width else value))
        if rules["named"][NEWCOMER_MIX]:
            groups.append(pool.entries["newcomers"][playlist] > 0)
        return groups

    def _other_traits(self, playlist: int) -> list[Array]:
        """Labels of tickets that can stand in for each other."""
        pool, entries = self._pool, self._pool.entries[playlist]
        traits = []
        if pool.rules[playlist]["role_sets"]:
            traits.append(_ranks(entries["make_up"]))
        if pool.rules[playlist]["peer_hosted"]:
            latency = pool.players["latency"][playlist, entries["first"]]
            traits += [np.isfinite(entries["host_rank"]), np.log2(1 + latency).astype(int)]
        return traits


def _ranks(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _lowest_bit(words: Array) -> Array:
    """The first value that each ticket accepts. Values are numbered from the most popular."""
    word = (words != 0).argmax(axis=1)
    bits = words[np.arange(len(words)), word]
    lowest: Array = word * 64 + np.bitwise_count(~bits & (bits - np.uint64(1)))
    return lowest
