"""Good partitions of a group of any size: steepest descent by swaps, from many starts at once."""

import numpy as np

from tossup.teams.engine.partitions import Floats, Goal, Group, Ints, Partition, as_partition

_PAIRS_AT_ONCE = 40_000  # so that the arrays of one step stay in the processor's cache


def swap_search(
    group: Group, goal: Goal, known: list[Partition], restarts: int, rng: np.random.Generator
) -> list[Partition]:
    """The local optima that the known partitions and some random ones lead to."""
    starts = np.zeros((len(known), len(group.sizes)), np.int64)  # [start, unit]: its team
    for team_of, partition in zip(starts, known, strict=True):
        largest_first = sorted(partition, key=lambda team: -group.sizes[list(team)].sum())
        for number, team in enumerate(largest_first):
            team_of[list(team)] = number
    starts = np.concatenate([starts, _random_starts(group, goal, restarts, rng)])
    batch = max(1, _PAIRS_AT_ONCE // len(group.sizes) ** 2)
    for first in range(0, len(starts), batch):
        moving = np.arange(len(starts))[first : first + batch]
        for _ in range(2 * len(group.sizes)):  # bounds the work; a descent ends far sooner
            one, other, gains = _best_swaps(group, goal, starts[moving])
            moving, one, other = moving[gains], one[gains], other[gains]
            if not len(moving):
                break
            starts[moving, one], starts[moving, other] = starts[moving, other], starts[moving, one]
    teams = range(len(group.team_sizes))
    return [as_partition(np.flatnonzero(row == t).tolist() for t in teams) for row in starts]


def _random_starts(group: Group, goal: Goal, count: int, rng: np.random.Generator) -> Ints:
    """Large units are seated first. A start in which some unit finds no room is dropped."""
    rows, units = np.arange(count), len(group.sizes)
    team_of = np.zeros((count, units), np.int64)
    room = np.tile(group.team_sizes, (count, 1))
    ruled_out = 2 * goal.penalty.pairs >= goal.max_cost
    barred = np.zeros((*room.shape, units), bool)
    order = np.argsort(rng.random((count, units)) - group.sizes - ruled_out.sum(axis=1), axis=1)
    for unit in order.T:
        fits = room >= group.sizes[unit, None]
        appeal = fits * (1 + ~barred[rows, :, unit] * (1 + room * rng.random(room.shape)))
        team_of[rows, unit] = team = appeal.argmax(axis=1)
        room[rows, team] -= group.sizes[unit]
        barred[rows, team] |= ruled_out[unit]
    seated: Ints = team_of[(room == 0).all(axis=1)]
    return seated


def _best_swaps(group: Group, goal: Goal, team_of: Ints) -> tuple[Ints, Ints, Ints]:
    """For each start the two units that are best swapped; and the starts in which that gains."""
    sizes, rows = np.array(group.team_sizes), np.arange(len(team_of))[:, None]
    members = np.eye(len(sizes))[team_of]  # [start, unit, team]
    strength = group.strength(group.skills @ members, sizes)
    strength -= strength.mean(axis=1, keepdims=True)
    own = strength[rows, team_of, None]
    # [start, the unit that leaves, the unit that arrives]
    step = (group.skills - group.skills[:, None]) / sizes[team_of, None]

    # Most swaps leave the gap as it is, so twice the standard deviation of the strengths stands
    # in for it. With two teams they are the same.
    variance = strength.var(axis=1)[:, None, None]
    growth = (_both_ways(step * (2 * own + step)) - _both_ways(step) ** 2 / len(sizes)) / len(sizes)
    change = 2 * (np.sqrt(np.maximum(variance + growth, 0)) - np.sqrt(variance))

    pairs = goal.penalty.pairs - np.diag(goal.penalty.pairs.diagonal())
    if pairs.any():
        with_team = (pairs @ members).transpose(0, 2, 1)[rows, team_of]  # [start, host, guest]
        at_home = with_team.diagonal(axis1=1, axis2=2)[:, None]
        change += 2 * _both_ways(with_team - at_home - pairs)

    allowed = (group.sizes == group.sizes[:, None]) & (team_of[:, None] != team_of[..., None])
    if np.isfinite(goal.max_gap):
        allowed &= _keeps_gap(strength, own + step, goal.max_gap)
    change = np.where(allowed, change, 0).reshape(len(team_of), -1)
    one, other = np.divmod(change.argmin(axis=1), len(group.sizes))
    return one, other, np.flatnonzero(change.min(axis=1) < -group.rounding)


def _keeps_gap(strength: Floats, after: Floats, max_gap: float) -> np.ndarray:
    """Whether each swap is sure to keep a start within the limit, if it has got there."""
    low, high = strength.min(axis=1)[:, None, None], strength.max(axis=1)[:, None, None]
    partner = after.transpose(0, 2, 1)
    span = np.maximum(np.maximum(after, partner), high)
    span -= np.minimum(np.minimum(after, partner), low)
    keeps: np.ndarray = (span <= max_gap) | (high - low > max_gap)
    return keeps


def _both_ways(change: Floats) -> Floats:
    return change + change.transpose(0, 2, 1)
