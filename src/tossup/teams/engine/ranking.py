"""The order in which splits are offered, and the searches that find the first few.

Among nearly even splits the better is the one with less *spread penalty*: a price for every pair of
teammates in one category, such as the newcomers, beyond the fewest possible. That is the objective
of the maximally diverse grouping problem, also known as anticlustering.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tossup.core.playlist import Playlist
from tossup.core.text import plain_name
from tossup.core.tickets import ANY_ROLE, Player
from tossup.teams.engine.beam_search import MAX_UNITS, beam_search
from tossup.teams.engine.partitions import (
    Floats,
    Partition,
    Penalty,
    Shortlist,
    SplitGoal,
    UnitGroup,
    swap_search,
)

# In the beam search's units, for all the searches of one split: some 0.15 s.
WORK = 120e6
# Few restarts are needed where they only give the beam search its first bound.
RESTARTS_BEFORE_BEAM = 16
# Otherwise it is this divided by the units: a large group needs few, and each takes longer.
RESTARTS_TIMES_UNITS = 2000
# Of the work left, for the first two searches. They get most, as they decide the first option.
EVENEST_SHARE, SPREAD_SHARE = 0.7, 0.8

NEWCOMER_GAMES: int = Playlist.model_fields["newcomer_games"].default
# Times the upper quartile of the distances from the median: nine deviations, if skills are normal.
OUTLIER_FENCE = 8
# In margins. Above 1, so that parting two newcomers or two medics is worth any nearly even split.
PAIR_PRICE = 2
# Of the skill by which a pair stands out, over the team size. Low, as the means count it already:
# two 2000s and two 1000s on one team of four, among 1500s, are as bad as a gap of 38.
STAR_PRICE = 0.15


class SplitPreferences(NamedTuple):
    """What is asked of the teams besides an even match. The matrices are [unit, unit]."""

    apart: Floats  # 1 where the two must be on different teams
    avoids: Floats  # the entries of one's avoid lists that name players of the other
    spread: Penalty
    margin: float  # how far above the least gap the spread counts


def best_partitions(
    group: UnitGroup, preferences: SplitPreferences, count: int, seed: int
) -> tuple[list[Partition], bool]:
    """Up to `count` partitions, best first, and whether they are proven to be the best.

    Only those that break the fewest avoid entries are offered. The nearly even ones come first, by
    gap plus spread penalty, and then the others by gap.
    """
    # Lexicographic weights: an avoid entry outweighs any gap and spread, and `apart` outweighs all.
    apart, avoids, spread, margin = preferences
    most_spread = np.abs(spread.pairs).sum() + spread.base * len(group.team_sizes)
    worst_cost = float(np.ptp(group.skills / group.sizes) + group.seat_value + most_spread)
    avoid_price = 2 * worst_cost or 1.0
    apart_price = avoid_price * float(avoids.sum() + 1)
    conflicts = Penalty((avoid_price * (avoids + avoids.T) + apart_price * apart) / 2)

    def broken(partition: Partition) -> int:
        return round(conflicts.of(partition) / avoid_price)

    searches = _SearchSequence(group, seed)
    if not (evenest := searches.run(SplitGoal(conflicts, 1, apart_price), share=EVENEST_SHARE)):
        return [], searches.exact
    unavoidable = avoid_price * broken(evenest[0])
    goal = SplitGoal(conflicts, count, unavoidable + avoid_price, least_penalty=unavoidable)
    nearly_even = []
    if spread.pairs.any():
        both = Penalty(conflicts.pairs + spread.pairs, spread.base)
        max_gap = group.gap(evenest[0]) + margin + group.rounding
        nearly_even = searches.run(goal._replace(penalty=both, max_gap=max_gap), share=SPREAD_SHARE)
    if count > max(1, len(nearly_even)):
        searches.run(goal, share=1)

    # Where a search was cut short, a later one may have bettered it.
    fewest = min(map(broken, searches.found))
    gaps = {one: group.gap(one) for one in searches.found if broken(one) == fewest}
    max_gap = min(gaps.values()) + margin + group.rounding

    def rank(partition: Partition) -> tuple[bool, float, Partition]:
        uneven = gaps[partition] > max_gap
        return (uneven, gaps[partition] + (0 if uneven else spread.of(partition)), partition)

    return sorted(gaps, key=rank)[:count], searches.exact


class _SearchSequence:
    """Searches that share one allowance of work, each starting from what the others found."""

    def __init__(self, group: UnitGroup, seed: int) -> None:
        self._group, self._rng, self._work = group, np.random.default_rng(seed), WORK
        self._tried: list[Partition] = []
        self.found: set[Partition] = set()
        self.exact = self._small = len(group.sizes) <= MAX_UNITS

    def run(self, goal: SplitGoal, share: float) -> list[Partition]:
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


def even_margin(skills: Floats, teams: int) -> float:
    """How far above the least gap a split is still nearly even.

    It is half the mean gap between two teams drawn at random from normal skills with the group's
    standard deviation. Outliers are left out of that, or one would make every split look even.
    """
    distances = np.abs(skills - np.median(skills))
    fence = OUTLIER_FENCE * np.quantile(distances, 0.75, method="lower") or math.inf
    return float(skills[distances <= fence].std()) / math.sqrt(math.pi * len(skills) / teams)


def spread_penalty(players: Sequence[Player], teams: int, margin: float) -> Penalty:
    """The penalty of a team of these players, in skill."""
    pairs, base = np.zeros((len(players), len(players))), 0.0
    # Among equal skills the margin is 0, and any price will do.
    priced = [(category, PAIR_PRICE * margin or 1.0) for category in sorted(_categories(players))]
    for category, price in (*priced, *_skill_tiers(players, teams)):
        if not 1 < len(category) < len(players):
            continue  # every split deals it out evenly
        # A team with c of them pays (c - fewest)(c - most) / 2, which is 0 for a fair share. Over
        # all teams that adds up to the surplus pairs.
        fewest, most = len(category) // teams, -(-len(category) // teams)
        pairs[np.ix_(category, category)] += price / 2
        pairs[category, category] -= price * (fewest + most) / 2
        base += price * fewest * most / 2
    return Penalty(pairs, base)


def _categories(players: Sequence[Player]) -> set[tuple[int, ...]]:
    """The newcomers, those of them with no game, and for each role who accepts and favours it."""
    members: dict[tuple[str, str], list[int]] = {}
    for number, player in enumerate(players):
        games = math.inf if player.games_played is None else player.games_played
        roles = list(dict.fromkeys(map(plain_name, player.roles)))
        labels = [("accepts", role) for role in roles if role not in ANY_ROLE]
        labels += [("favours", role) for role in roles[:1] if role not in ANY_ROLE]
        labels += [("games", "few")] * (games < NEWCOMER_GAMES) + [("games", "none")] * (games == 0)
        for label in labels:
            members.setdefault(label, []).append(number)
    return set(map(tuple, members.values()))


def _skill_tiers(players: Sequence[Player], teams: int) -> Iterator[tuple[tuple[int, ...], float]]:
    """Those above each step in skill, priced by its height. This deals out the weakest too."""
    for below, above in pairwise(sorted({player.skill for player in players})):
        tier = tuple(number for number, player in enumerate(players) if player.skill >= above)
        yield tier, STAR_PRICE * (above - below) * teams / len(players)
