"""What a judge saw in some matches on one map, and the figures that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tossup.core.arrays import Array
from tossup.core.estimates import Estimate, share_of
from tossup.maps.engine.arena.rules import MATCH_MS, WEAPONS
from tossup.maps.engine.bots import Pairing

BUILTIN, CUBE2 = "builtin", "cube2"
MATCH_MINUTES = MATCH_MS / 60_000


@dataclass(frozen=True, eq=False)
class Tally:
    kills: Array  # [match, bot, weapon]; a suicide is nobody's kill
    suicides: Array  # [match, bot]
    deaths: Array  # a row for each: the bot, and the x and y of its tile

    @property
    def matches(self) -> int:
        return len(self.kills)

    @property
    def by_bot(self) -> Array:
        return np.asarray(self.kills.sum(axis=(0, 2)))

    @property
    def total(self) -> int:
        return int(self.kills.sum())

    @property
    def smoothed_shares(self) -> Array:
        """Never 0, even without kills."""
        return np.asarray((self.by_bot + 0.5) / (self.by_bot + 0.5).sum())

    @property
    def pace(self) -> float:
        """Kills a minute."""
        return self.total / (self.matches * MATCH_MINUTES)

    def share(self, bot: int) -> Estimate | None:
        """Kills within a match are correlated, so the design effect widens the interval."""
        if not self.total:
            return None
        own, everyone = self.kills[:, bot].sum(axis=1), self.kills.sum(axis=(1, 2))
        share = own.sum() / self.total
        inflation = 1.0
        if self.matches > 1 and 0 < share < 1:
            scatter = (own - share * everyone).var(ddof=1) * self.matches
            inflation = max(1.0, scatter / (self.total * share * (1 - share)))
        return share_of(own.sum() / inflation, self.total / inflation)

    def intended_share(self, pairing: Pairing, bot: int) -> float | None:
        """Of a bot's kills, the share made with the weapon that it was given."""
        kills = self.kills[:, bot].sum(axis=0)
        intended = kills[list(pairing.bots[bot].weapons)].sum()
        return float(intended / kills.sum()) if kills.any() else None

    def as_lists(self) -> list[Any]:
        return [self.kills.tolist(), self.suicides.tolist(), self.deaths.tolist()]


def tally_from(lists: Sequence[Any]) -> Tally:
    kills, suicides, deaths = (np.array(part, np.int32) for part in lists)
    return Tally(kills, suicides, deaths.reshape(-1, 3))


def tally_of_deaths(deaths: Array, bots: int) -> Tally:
    """One match, from a row for each death: victim, killer, weapon, x and y."""
    victim, killer, weapon = deaths[:, :3].T
    kills, fair = np.zeros((1, bots, len(WEAPONS)), np.int32), victim != killer
    np.add.at(kills[0], (killer[fair], weapon[fair]), 1)
    return Tally(kills, np.bincount(victim[~fair], minlength=bots)[None], deaths[:, [0, 3, 4]])


def joined(tallies: Sequence[Tally]) -> Tally:
    parts = zip(*((one.kills, one.suicides, one.deaths) for one in tallies), strict=True)
    return Tally(*map(np.concatenate, parts))


def entropy(kills: Array) -> float:
    """Of the kill shares, to the base of the number of bots: 1 is even, and 0 is one-sided."""
    shares = kills[kills > 0] / kills.sum()
    return float(-(shares * np.log(shares)).sum() / np.log(len(kills))) + 0.0
