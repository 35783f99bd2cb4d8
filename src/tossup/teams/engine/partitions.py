"""The problem of partitioning one group into teams of given sizes, as its searches see it.

A partition costs its gap plus the penalties of its teams. The searches use NumPy alone, so a club
that only wants fair teams never waits for a compiler.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Partition: TypeAlias = tuple[tuple[int, ...], ...]  # the units of each team


class Group(NamedTuple):
    """A unit is a player, or several who stay together."""

    sizes: Ints
    skills: Floats  # summed over the unit
    team_sizes: list[int]  # largest first
    seat_value: float

    def strength(self, skill: Floats, size: Ints | int, teams: int = 1) -> Floats:
        """That of one team, or the mean over the players of several."""
        full = self.team_sizes[0]
        short_teams = teams * full - size
        return (skill - self.seat_value * short_teams * (full - 1)) / size

    def gap(self, partition: Partition) -> float:
        skills = np.array([math.fsum(self.skills[unit] for unit in team) for team in partition])
        sizes = np.array([sum(self.sizes[unit] for unit in team) for team in partition])
        return float(np.ptp(skills / sizes - self.seat_value * (self.team_sizes[0] - sizes)))

    @property
    def rounding(self) -> float:
        """Gaps that differ by less are equal."""
        return 1e-13 * float(np.abs(self.skills).max() + self.seat_value) or 1e-13


class Penalty(NamedTuple):
    """A quadratic form, `x @ pairs @ x + base`, of the vector that marks a team's units.

    No team's penalty is negative, so the teams chosen so far bound a partition's from below.
    """

    pairs: Floats  # symmetric
    base: float = 0.0

    def of(self, partition: Partition) -> float:
        team_of = np.zeros(len(self.pairs), int)
        for number, team in enumerate(partition):
            team_of[list(team)] = number
        return float(self.pairs[team_of == team_of[:, None]].sum()) + self.base * len(partition)


class Goal(NamedTuple):
    """The cheapest `options`, with a gap up to `max_gap` and a cost below `max_cost`."""

    penalty: Penalty
    options: int
    max_cost: float
    max_gap: float = math.inf
    least_penalty: float = 0.0  # what the teams of any partition are known to pay in all


class Shortlist:
    """The best partitions for a goal so far, each with its cost."""

    def __init__(self, group: Group, goal: Goal) -> None:
        self.group, self.goal = group, goal
        self.costs: dict[Partition, float] = {}  # cheapest first

    def add(self, partitions: Iterable[Partition]) -> None:
        for partition in set(partitions) - self.costs.keys():
            gap = self.group.gap(partition)
            cost = gap + self.goal.penalty.of(partition)
            if gap <= self.goal.max_gap and cost < self.goal.max_cost:
                self.costs[partition] = cost
        ranked = sorted(self.costs.items(), key=lambda item: item[::-1])
        self.costs = dict(ranked[: self.goal.options])

    @property
    def full(self) -> bool:
        return len(self.costs) == self.goal.options

    @property
    def cost_to_beat(self) -> float:
        if not self.full:
            return self.goal.max_cost
        # A penalty that comes to 0 is a sum of large terms, whose rounding must not part a tie.
        rounding = self.group.rounding + 1e-15 * float(np.abs(self.goal.penalty.pairs).sum())
        return max(self.costs.values()) - rounding


def as_partition(teams: Iterable[Iterable[int]]) -> Partition:
    """One spelling for each partition, whatever the order of its teams."""
    return tuple(sorted(tuple(sorted(team)) for team in teams))
