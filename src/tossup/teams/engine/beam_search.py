"""The best partitions of a small group: breadth-first branch and bound, a team at a time.

Every team that could be part of a better partition is listed as a bit mask. Each level then gives
the first unit left a team, in every partial partition at once. A level that outgrows its share of
the work keeps the most promising ones, which makes it a beam search. Narrow beams come first, as
what they find tightens the bound for the wide ones. A sweep that dropped nothing is a proof.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tossup.teams.engine.partitions import Floats, Ints, Partition, Shortlist, as_partition

MAX_UNITS = 24  # a mask is looked up as three bytes

# Work is counted in tests of whether a team is still free. The rest are measured against that.
_BRANCH_WORK = 50
_LISTING_WORK = 50
_STATE_WORK = 300
_BATCH_WORK = 150_000
# So that the arrays of one batch stay in the processor's cache.
_TESTS_AT_ONCE, _TEAMS_AT_ONCE = 200_000, 30_000
_SWEEP_SHARES = (0.05, 0.2, 1)  # of the work left
_MIN_LEVEL_WORK = 500_000  # or a beam of small teams could end with fewer than were asked for
_MAX_OVERRUN = 20e6  # so that listing the teams is not wasted for lack of a little more work
_MIN_WORK = 10e6  # even a search that starts with none gets a narrow sweep
_HARDEST_UNITS = 4  # those whose possible teams are looked at for a first bound
_BITS_OF_BYTES = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(float)


class _Teams(NamedTuple):
    mask: NDArray[np.int32]
    size: Ints
    skill: Floats
    strength: Floats
    penalty: Floats

    def take(self, which: NDArray[Any]) -> Self:
        return type(self)(*(column[which] for column in self))


class _States(NamedTuple):
    """Partial partitions: what is left, and what is known of any way to complete them."""

    mask: NDArray[np.int32]
    size: Ints
    skill: Floats
    low: Floats  # the weakest team is no stronger
    high: Floats  # the strongest is no weaker
    penalty: Floats
    parent: Ints

    @property
    def bound(self) -> Floats:
        return self.high - self.low + self.penalty

    def take(self, which: NDArray[Any]) -> Self:
        columns: list[Any] = [column[which] for column in self]
        return type(self)(*columns)


def beam_search(shortlist: Shortlist, work: float) -> tuple[bool, float]:
    """Improve the shortlist. Returns whether it is proven best, and the work left."""
    search = _BranchAndBound(shortlist)
    teams = search.possible_teams()
    for share in _SWEEP_SHARES:
        # The first sweep may overrun a little, unless the teams are too many even to go through.
        needed = search.work + 3 * _LISTING_WORK * len(teams.mask)
        if needed > work + _MAX_OVERRUN and shortlist.full:
            break
        teams, root = search.narrow(teams)
        if search.run(teams, root, share * max(work - search.work, _MIN_WORK)):
            return True, max(work - search.work, 0)
        if search.work >= work:
            break
    return False, max(work - search.work, 0)


class _BranchAndBound:
    def __init__(self, shortlist: Shortlist) -> None:
        self.shortlist, self.goal, self.work = shortlist, shortlist.goal, 0.0
        self.group = group = shortlist.group
        self.team_count = len(group.team_sizes)
        self.players, self.skill = sum(group.team_sizes), group.skills.sum()
        self.mean = float(group.strength(self.skill, self.players, self.team_count))

        # The units that are hardest to place get the first bits, as their teams bound the cost
        # soonest: those in conflict with many, and those far from the mean.
        pairs = self.goal.penalty.pairs
        unusual = np.abs(group.skills - self.skill / self.players * group.sizes)
        conflicts = (np.triu(pairs, 1) > np.ptp(group.skills) + group.seat_value).astype(int)
        hardness = unusual / (unusual.mean() or 1) + (conflicts + conflicts.T).sum(axis=1)
        self.units = np.argsort(-hardness, kind="stable")
        self.everyone = np.int32((1 << len(self.units)) - 1)
        self._byte_pairs = _byte_pair_tables(pairs[np.ix_(self.units, self.units)])

    def possible_teams(self) -> _Teams:
        """Meet in the middle: join the subsets of each half of the units whose sizes fit."""
        half = (len(self.units) + 1) // 2
        first, second = self._subsets(0, half), self._subsets(half, len(self.units))
        if self.team_count == 2:  # the other team is what is left
            first = first.take(first.mask & 1 == 1)
        blocks = []
        for size in sorted(set(self.group.team_sizes)):
            for part in range(size + 1):
                one, other = first.take(first.size == part), second.take(second.size == size - part)
                pieces = 1 + len(one.mask) * len(other.mask) // _TEAMS_AT_ONCE
                for rows in np.array_split(np.arange(len(one.mask)), pieces):
                    blocks.append(self._joined(one.take(rows), other, size))
        return _Teams._make(map(np.concatenate, zip(*blocks, strict=True)))

    def _joined(self, one: _Teams, other: _Teams, size: int) -> _Teams:
        skill = (one.skill[:, None] + other.skill).ravel()
        strength = self.group.strength(skill, size)
        # A team that is above the mean leaves the others below it.
        gap = np.abs(strength - self.mean) * (self.players / (self.players - size))
        near = np.flatnonzero(gap <= self._widest_gap)
        mask = (one.mask[:, None] | other.mask).ravel()[near]
        total = penalty = self._penalty(mask)
        if self.team_count == 2:
            total = penalty + self._penalty(mask ^ self.everyone)
        keep = np.flatnonzero(self._can_improve(gap[near], total))
        if self.team_count == 2:  # then the bound is the cost itself
            keep = keep[_least(gap[near[keep]] + total[keep], self.goal.options)]
        self.work += _LISTING_WORK * len(near) / 2
        near = near[keep]
        return _Teams(
            mask[keep], np.full(len(keep), size), skill[near], strength[near], penalty[keep]
        )

    def narrow(self, teams: _Teams) -> tuple[_Teams, _States]:
        """The teams that can still beat the shortlist, and the state to start from."""
        low = high = self.mean
        if self.team_count > 2:
            # Some team is at least as strong as the mean and some as weak, and each unit has one.
            strength, rounding = teams.strength, self.group.rounding
            low = strength[strength <= low + rounding].max(initial=low - self.goal.max_cost)
            high = strength[strength >= high - rounding].min(initial=high + self.goal.max_cost)
            elsewhere = np.zeros(len(strength))
            for bit in range(min(_HARDEST_UNITS, len(self.units))):
                if len(own := np.flatnonzero(holds := teams.mask & 1 << bit != 0)):
                    low, high = min(low, strength[own].max()), max(high, strength[own].min())
                    elsewhere = np.maximum(elsewhere, ~holds * teams.penalty[own].min())
            teams = self._promising(teams, low, high, elsewhere)
        root = (self.everyone, self.players, self.skill, low, high, 0.0, 0)
        return teams, _States._make(np.array([value]) for value in root)

    def run(self, teams: _Teams, root: _States, work: float) -> bool:
        """One sweep through the levels. Returns whether it dropped nothing."""
        self.work += _LISTING_WORK * len(teams.mask)
        first_units = _first_bits(teams.mask)
        by_first_unit = [np.flatnonzero(first_units == bit) for bit in range(len(self.units))]
        levels, complete, deadline = [root], True, self.work + work
        for left in range(self.team_count - 1, 0, -1):
            share = (deadline - self.work) / max(1, min(left, self.team_count - 2))
            share = max(share, _MIN_LEVEL_WORK)
            states, whole = self._next_level(levels[-1], teams, by_first_unit, left, share)
            levels.append(states)
            complete &= whole
            if not len(states.mask):
                return complete
        self.shortlist.add(self._partition(levels, at) for at in range(len(levels[-1].mask)))
        return complete

    def _next_level(
        self, states: _States, teams: _Teams, by_first_unit: list[Ints], left: int, work: float
    ) -> tuple[_States, bool]:
        """Give each state one more team, after which `left` remain; and whether all got theirs."""
        first_units = _first_bits(states.mask)
        tests = np.cumsum(np.array(list(map(len, by_first_unit)))[first_units] + 1)
        batches, done, deadline = [], 0, self.work + work
        at_once = min(_TESTS_AT_ONCE, work / _BRANCH_WORK)
        while done < len(first_units) and (not done or self.work < deadline):
            before = tests[done - 1] if done else 0
            end = max(done + 1, int(np.searchsorted(tests, before + at_once, "right")))
            parents, chosen = [], []
            for first_unit in set(first_units[done:end].tolist()):
                rows = done + np.flatnonzero(first_units[done:end] == first_unit)
                columns = by_first_unit[first_unit]
                free = np.flatnonzero(~states.mask[rows, None] & teams.mask[columns] == 0)
                row, column = np.divmod(free, len(columns) or 1)
                parents.append(rows[row])
                chosen.append(columns[column])
            parent = np.concatenate(parents)
            batches.append(self._branch(states, parent, teams.take(np.concatenate(chosen)), left))
            self.work += _BATCH_WORK + tests[end - 1] - before + _BRANCH_WORK * len(parent)
            self.work += _BRANCH_WORK * len(batches[-1].mask)
            done = end
        found = _States._make(map(np.concatenate, zip(*batches, strict=True)))
        if left == 1:
            return found.take(_least(found.bound, self.goal.options)), done == len(first_units)
        width = max(self.goal.options, int(work / _STATE_WORK))
        kept = found.take(_least(found.bound, width))
        self.work += _STATE_WORK * len(kept.mask)
        return self._without_repeats(kept), done == len(first_units) and len(found.mask) <= width

    def _branch(self, states: _States, parent: Ints, team: _Teams, left: int) -> _States:
        size, skill = states.size[parent] - team.size, states.skill[parent] - team.skill
        # However the rest is divided, its strongest team is above this and its weakest below.
        rest = self.group.strength(skill, np.maximum(size, 1), left)
        low = np.minimum(np.minimum(team.strength, rest), states.low[parent])
        high = np.maximum(np.maximum(team.strength, rest), states.high[parent])
        mask, penalty = states.mask[parent] ^ team.mask, states.penalty[parent] + team.penalty
        if left == 1:
            penalty += self._penalty(mask)
        sizes = self.group.team_sizes
        fits = (size >= left * sizes[-1]) & (size <= left * sizes[0])
        keep = np.flatnonzero(fits & self._can_improve(high - low, penalty))
        return _States(mask, size, skill, low, high, penalty, parent).take(keep)

    def _without_repeats(self, states: _States) -> _States:
        """States alike but for their penalty end alike, so only the cheapest few can be wanted."""
        order = np.lexsort((states.high, states.low, states.mask))  # stable: cheapest stay first
        count, repeats = self.goal.options, np.zeros(len(order), bool)
        columns = (states.mask[order], states.low[order], states.high[order])
        repeats[order[count:]] = np.all([one[count:] == one[:-count] for one in columns], axis=0)
        return states.take(~repeats)

    def _promising(self, teams: _Teams, low: float, high: float, elsewhere: Floats) -> _Teams:
        """`elsewhere` is the least that the other teams add to each one's penalty."""
        others = self.team_count - 1
        self.work += 2 * _LISTING_WORK * len(teams.mask)
        rest = self.group.strength(self.skill - teams.skill, self.players - teams.size, others)
        gap = np.maximum(np.maximum(teams.strength, rest), high)
        gap -= np.minimum(np.minimum(teams.strength, rest), low)
        keep = self._can_improve(gap, teams.penalty + elsewhere)
        return teams if keep.all() else teams.take(np.flatnonzero(keep))

    @property
    def _widest_gap(self) -> float:
        return min(self.goal.max_gap, self.shortlist.cost_to_beat - self.goal.least_penalty)

    def _can_improve(self, gap: Floats, penalty: Floats) -> NDArray[np.bool_]:
        return (gap <= self._widest_gap) & (gap + penalty < self.shortlist.cost_to_beat)

    def _penalty(self, masks: NDArray[np.int32]) -> Floats:
        if not self.goal.penalty.pairs.any():
            return np.full(len(masks), self.goal.penalty.base)
        first, second, third = self._byte_pairs
        total = first.take(masks & 0xFFFF) + second.take(masks >> 8)
        return total + third.take(masks >> 8 & 0xFF00 | masks & 0xFF) + self.goal.penalty.base

    def _subsets(self, start: int, end: int) -> _Teams:
        masks = np.arange(1 << end - start, dtype=np.int32)
        bits, units = masks[:, None] >> np.arange(end - start) & 1, self.units[start:end]
        sizes, skills = bits @ self.group.sizes[units], (bits * self.group.skills[units]).sum(1)
        return _Teams(masks << start, sizes, skills, *np.zeros((2, len(masks))))

    def _partition(self, levels: list[_States], at: int) -> Partition:
        teams, later = [], 0
        for states in reversed(levels):
            mask = int(states.mask[at])
            teams.append(mask ^ later)
            later, at = mask, states.parent[at]
        units = list(enumerate(self.units.tolist()))
        return as_partition([unit for bit, unit in units if team >> bit & 1] for team in teams)


def _byte_pair_tables(pairs: Floats) -> list[Floats]:
    """A quadratic form of 24 bits, as three tables that are each indexed by two of the bytes."""
    blocks = np.pad(pairs, (0, MAX_UNITS - len(pairs))).reshape(3, 8, 3, 8)

    def between(one: int, other: int) -> Floats:
        # A matrix product of this size would wake threads that cost more than they save.
        rows = _BITS_OF_BYTES @ blocks[one, :, other]
        table: Floats = np.einsum("ik,kj->ij", rows, _BITS_OF_BYTES.T.copy())
        return table

    return [
        (2 * between(1, 0) + between(1, 1).diagonal()[:, None]).ravel(),
        (2 * between(2, 1) + between(2, 2).diagonal()[:, None]).ravel(),
        (2 * between(2, 0) + between(0, 0).diagonal()).ravel(),
    ]


def _first_bits(masks: NDArray[np.int32]) -> NDArray[np.uint8]:
    places: NDArray[np.uint8] = np.bitwise_count((masks & -masks) - 1)
    return places


def _least(values: Floats, count: int) -> Ints:
    """The places of the least values, in rising order. Of equal ones, the first are taken."""
    places = np.arange(len(values))
    if len(values) > count:
        last = np.partition(values, count - 1)[count - 1]
        places = np.concatenate([places[values < last], places[values == last]])[:count]
    return places[np.argsort(values[places], kind="stable")]
