"""The survivor selection of NSGA-II (Deb and others, 2002). Every objective is minimised."""

import numpy as np

from tossup.core.arrays import Array


def select(objectives: Array, violations: Array, count: int, rng: np.random.Generator) -> list[int]:
    """The rows to keep: feasible ones front by front, and then those that violate least."""
    kept: list[int] = []
    left = np.flatnonzero(violations <= 0)
    while len(left) and (room := count - len(kept)):
        in_front = non_dominated(objectives[left])
        front, left = left[in_front], left[~in_front]
        if len(front) > room:
            distances = crowding_distances(objectives[front])
            shuffled = rng.permutation(len(front))  # breaks ties at random
            front = front[shuffled[np.argsort(distances[shuffled])][::-1][:room]]
        kept += front.tolist()
    infeasible = np.flatnonzero(violations > 0)
    kept += infeasible[np.argsort(violations[infeasible])].tolist()
    return kept[:count]


def non_dominated(objectives: Array) -> Array:
    """Whether each row is on the Pareto front: no other is as good in all, and better in one."""
    return np.array(
        [not ((objectives <= row).all(1) & (objectives < row).any(1)).any() for row in objectives]
    )


def crowding_distances(objectives: Array) -> Array:
    """The mean gap between a row's neighbours in each objective, as a share of its range.

    The rows at either end get infinity, so that a front keeps its extent.
    """
    if len(objectives) <= 2:
        return np.full(len(objectives), np.inf)
    gaps = np.zeros(objectives.shape)
    for column, values in enumerate(objectives.T):
        if span := np.ptp(values):
            order = np.argsort(values, kind="stable")
            steps = np.diff(values[order], prepend=-np.inf, append=np.inf) / span
            gaps[order, column] = steps[:-1] + steps[1:]
    return np.asarray(gaps.mean(axis=1))
