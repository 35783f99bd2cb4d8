"""The order in which splits are offered, and the searches that find the first few."""

from typing import NamedTuple

import numpy as np

from tossup.teams.engine.beam_search import MAX_UNITS, beam_search
from tossup.teams.engine.partitions import Floats, Goal, Group, Partition, Penalty, Shortlist
from tossup.teams.engine.swap_search import swap_search

# In the beam search's units, for all the searches of one split: some 0.15 s.
WORK = 120e6
# Few restarts are needed where they only give the beam search its first bound.
RESTARTS_BEFORE_BEAM = 16
# Otherwise their number is this over the units: a large group has many good swaps, at a price.
RESTARTS_TIMES_UNITS = 2000


class Wishes(NamedTuple):
    """What is asked of the teams besides an even match. The matrices are [unit, unit]."""

    apart: Floats  # 1 where the two must be on different teams
    avoids: Floats  # the entries of one's avoid lists that name players of the other
    spread: Penalty
    margin: float  # how far above the least gap the spread counts


def best_partitions(
    group: Group, wishes: Wishes, count: int, seed: int
) -> tuple[list[Partition], bool]:
    """Up to `count` partitions, best first, and whether they are proven to be the best.

    Only those that break the fewest avoid entries are offered. The nearly even ones come first, by
    gap plus spread penalty, and then the others by gap.
    """
    # One broken entry outweighs any gap and spread, and an `apart` rule outweighs all entries.
    most_spread = np.abs(wishes.spread.pairs).sum() + wishes.spread.base * len(group.team_sizes)
    entry = 2 * float(np.ptp(group.skills / group.sizes) + group.seat_value + most_spread) or 1.0
    rule = entry * float(wishes.avoids.sum() + 1)
    conflicts = Penalty((entry * (wishes.avoids + wishes.avoids.T) + rule * wishes.apart) / 2)
    spreads = bool(wishes.spread.pairs.any())

    def broken(partition: Partition) -> int:
        return round(conflicts.of(partition) / entry)

    searches = _Searches(group, seed)
    if not (evenest := searches.run(Goal(conflicts, 1, rule), share=0.7)):
        return [], searches.exact
    unavoidable = entry * broken(evenest[0])
    goal = Goal(conflicts, count, unavoidable + entry, least_penalty=unavoidable)
    nearly_even = []
    if spreads:
        both = Penalty(conflicts.pairs + wishes.spread.pairs, wishes.spread.base)
        max_gap = group.gap(evenest[0]) + wishes.margin + group.rounding
        nearly_even = searches.run(goal._replace(penalty=both, max_gap=max_gap), share=0.8)
    if count > max(1, len(nearly_even)):
        searches.run(goal, share=1)

    # Where a search was cut short, a later one may have bettered it.
    fewest = min(map(broken, searches.found))
    gaps = {one: group.gap(one) for one in searches.found if broken(one) == fewest}
    max_gap = min(gaps.values()) + wishes.margin + group.rounding

    def rank(partition: Partition) -> tuple[bool, float, Partition]:
        uneven = gaps[partition] > max_gap
        return uneven, gaps[partition] + (0 if uneven else wishes.spread.of(partition)), partition

    return sorted(gaps, key=rank)[:count], searches.exact


class _Searches:
    """Searches that share one allowance of work, each starting from what the others found."""

    def __init__(self, group: Group, seed: int) -> None:
        self._group, self._rng, self._work = group, np.random.default_rng(seed), WORK
        self._tried: list[Partition] = []
        self.found: set[Partition] = set()
        self.exact = self._small = len(group.sizes) <= MAX_UNITS

    def run(self, goal: Goal, share: float) -> list[Partition]:
        """The best for this goal that a `share` of the work left can find."""
        shortlist = Shortlist(self._group, goal)
        shortlist.add(self._tried)
        units = len(self._group.sizes)
        restarts = RESTARTS_BEFORE_BEAM if self._small else RESTARTS_TIMES_UNITS // units
        starts = list(shortlist.costs)
        optima = swap_search(self._group, goal, starts, restarts + goal.options // 2, self._rng)
        shortlist.add(optima)
        if self._small:
            proven, left = beam_search(shortlist, share * self._work)
            self._work += left - share * self._work
            self.exact &= proven
        self._tried += [*optima, *shortlist.costs]
        self.found.update(shortlist.costs)
        return list(shortlist.costs)
