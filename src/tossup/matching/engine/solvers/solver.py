"""Choose between the exact solver and the search, and give each only the tickets that matter."""

import numpy as np

from tossup.core.arrays import Array
from tossup.matching.engine.problem.records import LOBBY, NOBODY, PackedPool
from tossup.matching.engine.solvers.annealing import Stop, anneal, anneal_near_misses, worth_a_round
from tossup.matching.engine.solvers.exact import solve_exactly

LEFTOVER_EFFORT = 0.1  # the share of the effort that those left over get to themselves


def solve(
    pool: PackedPool, among: Array, seed: int, effort: float, stop: Stop = None
) -> tuple[Array, bool]:
    """The lobbies to play `among` some tickets, and whether no cheaper outcome exists."""
    lobbies, exact = _solve_once(pool, among, seed, effort, stop)
    if not exact and worth_a_round(pool.entries["size"][0] @ among, effort * LEFTOVER_EFFORT):
        # In a large pool they lie too far apart in every order to have found each other.
        left = among.copy()
        left[seated(lobbies)] = False
        more, _ = _solve_once(pool, left, seed, effort * LEFTOVER_EFFORT, stop)
        lobbies = np.concatenate([lobbies, more], dtype=LOBBY)
    return lobbies, exact


def nearest_misses(pool: PackedPool, among: Array, seed: int, effort: float) -> Array:
    """Lobbies of the right shape, with the least violation that can be found."""
    tickets = _candidates(pool, among)
    if not len(tickets):
        return np.zeros(0, LOBBY)
    return _renumbered(anneal_near_misses(_subpool(pool, tickets), seed, effort), tickets)


def seated(lobbies: Array) -> Array:
    """The tickets of all these lobbies."""
    slots = np.arange(lobbies["count"].max(initial=0))
    tickets: Array = lobbies["tickets"][:, : len(slots)][slots < lobbies["count"][:, None]]
    return tickets


def _solve_once(
    pool: PackedPool, among: Array, seed: int, effort: float, stop: Stop
) -> tuple[Array, bool]:
    tickets = _candidates(pool, among)
    if not len(tickets):
        return np.zeros(0, LOBBY), True
    part = _subpool(pool, tickets)
    if (lobbies := solve_exactly(part, effort)) is not None:
        return _renumbered(lobbies, tickets), True
    return _renumbered(anneal(part, seed, effort, stop), tickets), False


def _candidates(pool: PackedPool, among: Array) -> Array:
    """The tickets of playlists that have enough players, with likely opponents close in memory."""
    eligible, entries = pool.entries["eligible"] & among, pool.entries[0]
    enough = eligible @ entries["size"] >= pool.rules["fewest_players"]
    tickets = np.flatnonzero(eligible[enough].any(axis=0))
    skill = entries["skill"][tickets] / entries["size"][tickets]
    return tickets[np.lexsort((skill, pool.region_cost[0, tickets].argmin(axis=1)))]


def _subpool(pool: PackedPool, tickets: Array) -> PackedPool:
    """A pool of some tickets, numbered anew. Players keep their numbers."""
    numbers = np.full(pool.entries.shape[1], NOBODY)
    numbers[tickets] = np.arange(len(tickets))
    avoids = pool.avoids.copy()
    avoids["ticket"] = numbers[avoids["ticket"]]
    by_ticket = ("entries", "region_cost", "attribute_spans", "attribute_bits")
    taken = {name: getattr(pool, name).take(tickets, axis=1) for name in by_ticket}
    return pool._replace(avoids=avoids, **taken)


def _renumbered(lobbies: Array, tickets: Array) -> Array:
    slots = lobbies["tickets"][:, : lobbies["count"].max(initial=0)]
    slots[:] = tickets[slots]
    return lobbies
