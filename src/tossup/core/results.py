"""One match as a program reports it, and how that becomes a history."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, date, datetime
from typing import Any, TypeAlias

import numpy as np

from tossup.core.errors import InputError
from tossup.core.history import (
    ANY_MAP,
    COUNTS,
    DEFAULT_MODE,
    LATEST_TIME,
    MATCH,
    MAX_MATCH_PLAYERS,
    ROW,
    STAT,
    TEAM,
    History,
    Names,
    hero_shares,
    label,
    stat_name,
)
from tossup.core.text import count_of
from tossup.core.tickets import LARGEST_NUMBER, check_number


@dataclass(frozen=True, slots=True)
class Played:
    """One player's part in a match: a row of a history. Whatever is None is unknown.

    Teammates with the same `party` queued together. `hero` may list several with their shares of
    the time, as "medic:70; scout:30". `stats` holds any other counts, such as captures.
    """

    player: str
    _: KW_ONLY
    party: str | None = None
    hero: str | None = None
    kills: float | None = None
    deaths: float | None = None
    assists: float | None = None
    stats: Mapping[str, float | None] = field(default_factory=dict)
    played_s: float | None = None
    quit: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.player, str) or not self.player:
            raise InputError(f"a player's id must be text that is not empty, not {self.player!r}")
        if not isinstance(self.hero, str | None):
            raise InputError(f'hero of {self.player!r} must be text, such as "medic:70; scout:30"')
        for name, count in _counts(self).items():
            check_number(self.player, name, count, least=-LARGEST_NUMBER)
        if self.played_s is not None:
            check_number(self.player, "played_s", self.played_s)


Teams: TypeAlias = Sequence[Sequence[str | Played] | str | Played]
Moment: TypeAlias = date | float


def one_match(
    teams: Teams,
    *,
    match_id: str = "",
    ranks: Sequence[float] | None = None,
    scores: Sequence[float] | None = None,
    mode: str | None = None,
    on_map: str | None = None,
    sides: Sequence[str | None] | None = None,
    started_at: Moment | None = None,
    duration_s: float | None = None,
) -> History:
    """Without ranks the higher score wins, and without either the teams are in finishing order."""
    lineups = _lineups(teams)
    for name, values in {"ranks": ranks, "scores": scores, "sides": sides}.items():
        if values is not None and (isinstance(values, str) or len(values) != len(lineups)):
            raise InputError(f"{name} takes one value for each of the {len(lineups)} teams")
    for name, numbers in {"a rank": ranks, "a score": scores}.items():
        for number in () if numbers is None else numbers:
            check_number("the match", name, number, least=-LARGEST_NUMBER)
    if ranks is not None and any(isinstance(rank, bool | np.bool_) for rank in ranks):
        raise InputError("ranks are places, in which 1 is the winner, not True or False")
    if duration_s is not None:
        check_number("the match", "duration_s", duration_s)
    if ranks is None:
        ranks = range(len(lineups)) if scores is None else [-score for score in scores]
    mode, where = mode_name(mode) or DEFAULT_MODE, label(on_map or "") or ANY_MAP
    side_names = list(dict.fromkeys(label(side) for side in sides or () if side))

    table = np.zeros(len(lineups), TEAM)
    table["size"] = [len(lineup) for lineup in lineups]
    table["first_row"] = table["size"].cumsum() - table["size"]
    table["name"], table["rank"] = range(len(lineups)), np.unique(ranks, return_inverse=True)[1]
    table["score"] = math.nan if scores is None else scores
    table["side"] = [side_names.index(label(s)) if s else -1 for s in sides] if sides else -1

    everyone = [played for lineup in lineups for played in lineup]
    heroes = list(dict.fromkeys(played.hero or "" for played in everyone))
    party_sizes = [size for lineup in lineups for size in _party_sizes(lineup)]
    rows = [
        (at, heroes.index(played.hero or ""), _or_nan(played.played_s), size, bool(played.quit))
        for at, (played, size) in enumerate(zip(everyone, party_sizes, strict=True))
    ]
    counts = [_counts(played) for played in everyone]
    stats = list(dict.fromkeys(name for known in counts for name in known))
    matrix = [[known.get(name, math.nan) for name in stats] for known in counts]
    return History(
        match_ids=[match_id],
        matches=np.array([(0, len(lineups), 0, seconds(started_at), _or_nan(duration_s))], MATCH),
        teams=table,
        rows=np.array(rows, ROW),
        stats=np.array(matrix, np.float32).reshape(len(rows), len(stats)),
        names=Names(
            players=[played.player for played in everyone],
            teams=[str(number + 1) for number in range(len(lineups))],
            modes=[mode],
            sides=[(where, side) for side in side_names],
            heroes=[(mode, hero_shares(text)) for text in heroes],
            stats=stats,
        ),
    )


def mode_name(mode: str | None) -> str | None:
    if mode is not None and not isinstance(mode, str):
        raise InputError(f"a mode's name must be text, not {mode!r}")
    return label(mode or "") or None


def seconds(moment: Moment | None) -> float:
    """Unix time, or NaN for none. A datetime without a zone is in UTC."""
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(moment, date):
        return datetime(moment.year, moment.month, moment.day, tzinfo=UTC).timestamp()
    if moment is not None:
        check_number("the match", "the time", moment)
        if moment > LATEST_TIME:
            raise InputError(f"a time is a datetime or Unix seconds, and {moment} is too large")
    return _or_nan(moment)


def _lineups(teams: Teams) -> list[list[Played]]:
    if isinstance(teams, str):
        raise InputError('teams is a list of lists of players, such as [["ada"], ["bo"]]')
    groups: list[Any] = [
        team if isinstance(team, Iterable) and not isinstance(team, str) else [team]
        for team in teams
    ]
    lineups = [[one if isinstance(one, Played) else Played(one) for one in team] for team in groups]
    if len(lineups) < 2:
        raise InputError(f"a match needs two teams or more, not {count_of(len(lineups), 'team')}")
    if not all(lineups):
        raise InputError(f"team {lineups.index([]) + 1} has no players")
    seen = Counter(played.player for lineup in lineups for played in lineup)
    if seen.total() > len(seen):
        raise InputError(f"player {seen.most_common(1)[0][0]!r} is in the match twice")
    if len(seen) > MAX_MATCH_PLAYERS:
        raise InputError(f"a match holds {MAX_MATCH_PLAYERS:,} players at most, not {len(seen):,}")
    return lineups


def _party_sizes(lineup: Sequence[Played]) -> list[int]:
    parties = [played.party for played in lineup]
    return [1 if party in (None, "") else parties.count(party) for party in parties]


def _counts(played: Played) -> dict[str, float]:
    counts = {name: getattr(played, name) for name in COUNTS}
    for name, count in played.stats.items():
        plain = stat_name(name)
        counts[plain if plain in COUNTS else STAT + plain.removeprefix(STAT)] = count
    return {name: count for name, count in counts.items() if count is not None}


def _or_nan(number: float | None) -> float:
    return math.nan if number is None else float(number)
