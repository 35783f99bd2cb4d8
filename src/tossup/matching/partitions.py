"""Searches for the most even partitions of one group into teams of given sizes.

They use NumPy alone, so a club that only wants fair teams never waits for a compiler.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Partition: TypeAlias = tuple[tuple[int, ...], ...]  # the units of each team
Ranking: TypeAlias = list[tuple[float, Partition]]  # by gap

RESTARTS = 60
MAX_BRANCHES = 200_000  # half a minute's worth, which only many teams with wild skills need
_BITS_OF_BYTES = np.arange(256)[:, None] >> np.arange(8) & 1


class Group(NamedTuple):
    """A unit is a player, or several who stay together."""

    sizes: NDArray[np.int64]
    skills: NDArray[np.float64]  # summed over the unit
    clashes: NDArray[np.bool_]
    team_sizes: list[int]  # largest first
    seat_value: float

    def strength(
        self, skill: NDArray[np.float64], size: NDArray[np.int64] | int
    ) -> NDArray[np.float64]:
        return skill / size - self.seat_value * (self.team_sizes[0] - size)


def improved_partitions(group: Group, count: int, seed: int) -> Ranking:
    """Good partitions of a group of any size: random ones, each improved by swaps."""
    rng = np.random.default_rng(seed)
    found: Ranking = []
    for _ in range(RESTARTS + 2 * count):
        team_of = _random_partition(group, rng)
        if team_of is not None:
            while _swap_best(group, team_of):
                pass
            teams = [
                np.flatnonzero(team_of == team).tolist() for team in range(len(group.team_sizes))
            ]
            found = _ranked(group, found, teams, count)
    return found


def every_partition(group: Group, count: int, known: Ranking) -> tuple[Ranking, bool]:
    """The best partitions of a small group, by branch and bound, and whether the search ended."""
    search = _BranchAndBound(group, count, known)
    # The most unusual units go first, since their teams bound the gap soonest.
    mean = group.skills.sum() / group.sizes.sum()
    units = np.argsort(-np.abs(group.skills - mean * group.sizes), kind="stable")
    search.extend([], units, group.team_sizes, math.inf, -math.inf)
    return search.found, search.branches <= MAX_BRANCHES


def _ranked(group: Group, ranking: Ranking, teams: list[list[int]], count: int) -> Ranking:
    partition = tuple(sorted(tuple(sorted(team)) for team in teams))
    skills = np.array([group.skills[list(team)].sum() for team in partition])
    sizes = np.array([group.sizes[list(team)].sum() for team in partition])
    return sorted({*ranking, (float(np.ptp(group.strength(skills, sizes))), partition)})[:count]


def _random_partition(group: Group, rng: np.random.Generator) -> NDArray[np.int64] | None:
    team_of, room = np.full(len(group.sizes), -1), np.array(group.team_sizes)
    hardest_first = np.argsort(rng.random(len(team_of)) - group.sizes - group.clashes.sum(axis=1))
    for unit in hardest_first:
        fits = room >= group.sizes[unit]
        fits[team_of[group.clashes[unit] & (team_of >= 0)]] = False
        if not fits.any():
            return None
        team_of[unit] = team = (fits * (room * rng.random(len(room)) + 1)).argmax()
        room[team] -= group.sizes[unit]
    return team_of


def _swap_best(group: Group, team_of: NDArray[np.int64]) -> bool:
    """Make the swap that most lowers the variance of the teams' strengths, if any does."""
    sizes = np.array(group.team_sizes)
    strength = group.strength(np.bincount(team_of, group.skills).astype(float), sizes)
    above = (strength - strength.mean())[team_of, None]
    step = (group.skills - group.skills[:, None]) / sizes[team_of, None]  # [leaves, arrives]
    change = step * (2 * above + step)
    change = change + change.T - (step + step.T) ** 2 / len(sizes)
    rivals_in = group.clashes.astype(int) @ np.eye(len(sizes), dtype=int)[team_of]
    blocked = rivals_in[:, team_of] > group.clashes
    allowed = (group.sizes == group.sizes[:, None]) & (team_of != team_of[:, None])
    change[~allowed | blocked | blocked.T] = 0
    one, other = np.unravel_index(change.argmin(), change.shape)
    if change[one, other] >= -1e-12 * np.ptp(group.skills) ** 2:
        return False
    team_of[[one, other]] = team_of[[other, one]]
    return True


class _BranchAndBound:
    def __init__(self, group: Group, count: int, known: Ranking) -> None:
        self.group, self.count, self.found = group, count, known
        self.branches = 0
        self._rounding = 1e-12 * float(np.abs(group.skills).max() + group.seat_value)
        # Units of equal size and skill get the same tag, so that a sum of tags names a kind of set.
        singled_out = group.clashes.any(axis=1) * np.arange(1, len(group.sizes) + 1)
        traits = np.column_stack([group.sizes, group.skills, singled_out])
        kinds = np.unique(traits, axis=0, return_inverse=True)[1]
        self._tags = np.random.default_rng(0).integers(1 << 58, size=len(kinds))[kinds]
        # A kind of remainder that led nowhere will not do better behind a wider span of strengths.
        self._dead_ends: dict[tuple[int, ...], list[tuple[float, float]]] = {}

    def extend(
        self,
        teams: list[list[int]],
        units: NDArray[np.int64],
        sizes: list[int],
        low: float,
        high: float,
    ) -> bool:
        """Try each team for the first unit left. `low` and `high` span the strengths so far.

        Returns whether any partition was good enough to note.
        """
        if not sizes:
            self.found = _ranked(self.group, self.found, teams, self.count)
            return True
        key = (int(self._tags[units].sum()), *sizes)
        if any(
            low <= lowest and high >= highest for lowest, highest in self._dead_ends.get(key, ())
        ):
            return False
        self.branches += 1
        noted = False
        for size in sorted(set(sizes)):
            rest = list(sizes)
            rest.remove(size)
            masks, strengths, bounds = self._teams_for_first(units, size, rest, low, high)
            tags, failed = _sums(self._tags[units], masks).tolist(), set()
            for at in np.argsort(bounds, kind="stable").tolist():
                if tags[at] in failed:
                    continue
                if bounds[at] >= self._to_beat() or self.branches > MAX_BRANCHES:
                    break
                chosen = masks[at] >> np.arange(len(units)) & 1 == 1
                span = min(low, strengths[at]), max(high, strengths[at])
                if self.extend([*teams, units[chosen].tolist()], units[~chosen], rest, *span):
                    noted = True
                else:
                    failed.add(tags[at])
        if not noted:
            self._dead_ends.setdefault(key, []).append((low, high))
        return noted

    def _to_beat(self) -> float:
        return self.found[-1][0] - self._rounding if len(self.found) == self.count else math.inf

    def _teams_for_first(
        self, units: NDArray[np.int64], size: int, rest: list[int], low: float, high: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
        """The promising teams as masks, their strengths, and the least gap that each allows."""
        group = self.group
        masks = _subsets(tuple(group.sizes[units].tolist()), size)
        for one, other in np.argwhere(np.triu(group.clashes[np.ix_(units, units)])):
            together = masks >> one & 1 == masks >> other & 1
            masks = masks[~together if len(rest) == 1 else ~together | (masks >> one & 1 == 0)]
        skills = _sums(group.skills[units], masks)
        strengths = others = group.strength(skills, size)
        if rest:
            # However the rest is divided, its strongest team is above this and its weakest below.
            handicap = sum(group.seat_value * (group.team_sizes[0] - each) * each for each in rest)
            others = (group.skills[units].sum() - skills - handicap) / sum(rest)
        bounds = np.maximum(np.maximum(strengths, others), high)
        bounds -= np.minimum(np.minimum(strengths, others), low)
        promising = bounds < self._to_beat()
        return masks[promising], strengths[promising], bounds[promising]


def _sums(values: NDArray[Any], masks: NDArray[np.int64]) -> NDArray[Any]:
    """The sum of the values in each mask, looked up a byte at a time."""
    sums = np.zeros(len(masks), values.dtype)
    for start in range(0, len(values), 8):
        part = values[start : start + 8]
        sums += (_BITS_OF_BYTES[:, : len(part)] @ part)[masks >> start & 255]
    return sums


@lru_cache(maxsize=256)
def _subsets(sizes: tuple[int, ...], total: int) -> NDArray[np.int64]:
    """The masks of the sets that hold the first unit and have `total` players."""
    by_total = {sizes[0]: np.array([1])}
    for at, size in enumerate(sizes[1:], 1):
        for reached in sorted(by_total, reverse=True):
            if reached + size <= total:
                grown = by_total[reached] | 1 << at
                by_total[reached + size] = np.concatenate(
                    [by_total.get(reached + size, grown[:0]), grown]
                )
    return by_total.get(total, np.zeros(0, np.int64))
