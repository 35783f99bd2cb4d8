"""What a study works on: for each row, what was known before a match and what the player did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tossup.core.arrays import Array
from tossup.core.history import History

TEAM_GAP, PERSONAL_GAP, PARTY_GAP = "team_gap", "personal_gap", "party_gap"
PING, WAIT, LOSING_STREAK = "ping", "wait", "losing_streak"
FACTORS = (TEAM_GAP, PERSONAL_GAP, PING, WAIT, LOSING_STREAK, PARTY_GAP)
QUIT, STOP = "quit", "stop"


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers with NaN for unknown, or else indices into `labels` with -1 for unknown."""

    values: Array
    labels: Sequence[str] | None = None
    source: str | None = None  # our name for the column that it was read from
    known_after: bool = False  # it is known only once the match is over


@dataclass(frozen=True, eq=False)
class FullHistory:
    """A history, with the further columns that a study needs and ratings do not."""

    history: History
    columns: Mapping[str, Array]  # of party, region, ping, waited_s, games_played and quit
    factors: Mapping[str, Column] = field(default_factory=dict)  # those that the user named
    outcomes: Mapping[str, Array] = field(default_factory=dict)
    labels: Mapping[str, Column] = field(default_factory=dict)  # read only where asked for


@dataclass(frozen=True, eq=False)
class FlatTable:
    """Rows that come with their factors and outcomes, and need not make up whole matches."""

    # Of player, match_id, started_at, region, mode, skill, games_played and won.
    columns: Mapping[str, Array]
    factors: Mapping[str, Column]
    outcomes: Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Observations:
    """An outcome is 1, 0 or NaN. Every factor is adjusted for the `covariates`."""

    factors: Mapping[str, Column]
    outcomes: Mapping[str, Array]
    covariates: Mapping[str, Column]
    player: Array | None
    match: Array | None
    wins: Array | None = None
    past_quit_rate: Array | None = None  # the player's share of quits in earlier matches

    def __len__(self) -> int:
        return len(next(iter(self.outcomes.values())))
