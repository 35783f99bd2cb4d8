"""Choose between the exact solver and the search."""

import numpy as np

from tossup.matching.exact import solve_exactly
from tossup.matching.layout import LOBBY, Pool
from tossup.matching.search import anneal
from tossup.model.kernels import Array


def solve(pool: Pool, seed: int, effort: float) -> tuple[Array, bool]:
    """The lobbies to play, and whether no cheaper outcome exists."""
    if not enough_players(pool):
        return np.zeros(0, LOBBY), True
    if (lobbies := solve_exactly(pool, effort)) is not None:
        return lobbies, True
    return anneal(pool, seed, effort), False


def enough_players(pool: Pool) -> bool:
    players = (pool.entries["size"] * pool.entries["eligible"]).sum(axis=1)
    return bool((players >= pool.rules["fewest_players"]).any())


def seated(lobbies: Array) -> Array:
    """The tickets of all these lobbies."""
    slots = np.arange(lobbies["tickets"].shape[1])
    tickets: Array = lobbies["tickets"][slots < lobbies["count"][:, None]]
    return tickets
