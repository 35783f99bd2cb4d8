"""Who faced whom in a series of matches, and the three gaps that each player met.

The matcher computes the same gaps for one lobby, in `tossup.matching.engine.costs`. The two agree
for teams of equal size in a playlist without party bonuses or team offsets. They differ in that:
(1) the matcher's team strength adds those, and the value of empty seats, while here it is the mean
of the known skills; (2) in a free-for-all the matcher compares parties, while here each player is a
team, with the party size that the caller gives; (3) a `Match` reports the largest absolute gap,
while here each player has a signed one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tossup.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Lineups:
    """Rows are grouped by team, and teams by match. A gap is positive for the weaker side."""

    team_counts: Array  # [match]
    team_sizes: Array  # [team]

    @cached_property
    def first_teams(self) -> Array:
        return _starts(self.team_counts)

    @cached_property
    def first_rows(self) -> Array:
        return _starts(self.team_sizes)

    @cached_property
    def match_sizes(self) -> Array:
        return self.over_match(np.add, self.team_sizes)

    @cached_property
    def free_for_all(self) -> Array:
        """[match]"""
        found: Array = (self.team_counts > 2) & (self.match_sizes == self.team_counts)
        return found

    def over_team(self, combine: np.ufunc, rows: Array) -> Array:
        teams: Array = combine.reduceat(rows, self.first_rows)
        return teams

    def over_match(self, combine: np.ufunc, teams: Array) -> Array:
        matches: Array = combine.reduceat(teams, self.first_teams)
        return matches

    def to_teams(self, matches: Array) -> Array:
        return np.repeat(matches, self.team_counts)

    def to_rows(self, teams: Array) -> Array:
        return np.repeat(teams, self.team_sizes)

    def match_to_rows(self, matches: Array) -> Array:
        return np.repeat(matches, self.match_sizes)

    def team_means(self, rows: Array) -> Array:
        """Over the players whose value is known."""
        return _ratio(*self._known_totals(rows))

    def best_rival(self, teams: Array) -> Array:
        """For each team, the highest value among the other teams of its match."""
        best = self.to_teams(self.over_match(np.fmax, teams))
        leads = teams == best
        alone = leads & (self.to_teams(self.over_match(np.add, leads.astype(np.int32))) == 1)
        second = self.over_match(np.fmax, np.where(alone, np.nan, teams))
        return np.where(alone, self.to_teams(second), best)

    def team_gaps(self, skills: Array) -> Array:
        """[row]. A free-for-all has none."""
        means = self.team_means(skills)
        gaps = np.where(self.to_teams(self.free_for_all), np.nan, self.best_rival(means) - means)
        return self.to_rows(gaps.astype(np.float32))

    def personal_gaps(self, skills: Array) -> Array:
        totals, counts = (self.sum_of_rivals(part) for part in self._known_totals(skills))
        return self.to_rows(_ratio(totals, counts).astype(np.float32)) - skills.astype(np.float32)

    def party_gaps(self, party_sizes: Array) -> Array:
        largest = self.over_team(np.maximum, party_sizes).astype(np.float32)
        return self.to_rows(self.best_rival(largest) - largest)

    def places(self, ranks: Array) -> Array:
        """[team]: its place from 0, with tied teams at the mean of the places that they share."""
        match = self.to_teams(np.arange(len(self.team_counts)))
        order = np.lexsort((ranks, match))
        new_rank = (np.diff(match, prepend=-1) != 0) | (np.diff(ranks[order], prepend=np.nan) != 0)
        starts = np.flatnonzero(new_rank)
        tied = np.diff(starts, append=len(order))
        places = np.empty(len(order))
        places[order] = np.repeat(starts + (tied - 1) / 2, tied) - self.to_teams(self.first_teams)
        return places

    def wins(self, ranks: Array) -> Array:
        """[row]: the share of the other teams beaten, with a draw as a half."""
        shares = 1 - self.places(ranks) / self.to_teams(self.team_counts - 1)
        return self.to_rows(shares.astype(np.float32))

    def _known_totals(self, rows: Array) -> tuple[Array, Array]:
        known = ~np.isnan(rows)
        totals = np.add.reduceat(np.where(known, rows, 0), self.first_rows, dtype=float)
        return totals, np.add.reduceat(known, self.first_rows, dtype=np.int32)

    def sum_of_rivals(self, teams: Array) -> Array:
        """For each team, the sum over the other teams of its match."""
        rivals: Array = self.to_teams(self.over_match(np.add, teams)) - teams
        return rivals


def _starts(sizes: Array) -> Array:
    starts: Array = np.cumsum(sizes) - sizes
    return starts


def _ratio(totals: Array, counts: Array) -> Array:
    ratios: Array = totals / np.where(counts > 0, counts, np.nan)
    return ratios
