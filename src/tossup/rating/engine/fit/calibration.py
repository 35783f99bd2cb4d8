"""Predicted against real wins, in groups of what was known before the match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import ANY_MAP, History, match_of_teams, team_of_rows
from tossup.rating.engine.records import DAY

_BINS = 10
_MOST_SIDES = 16
# Each group begins at its number.
_PARTIES = {1: "solo", 2: "2", 3: "3", 4: "4", 5: "5", 6: "6 or more"}
_EXPERIENCE = {0: "first", 1: "1 to 4", 5: "5 to 19", 20: "20 to 49", 50: "50 to 199", 200: "200+"}
_DAYS_AWAY = {0: "under 1", 1: "1 to 7", 7: "7 to 30", 30: "30 to 90", 90: "over 90"}


@dataclass(frozen=True)
class Group:
    """The share of wins that was seen, with its 95% interval, and that each model foresaw."""

    name: str
    matches: int
    won: float
    low: float
    high: float
    predicted: Mapping[str, float]


def calibration(history: History, model: str, chances: Array, won: Array) -> list[Group]:
    """Teams in tenths, from the least chance to the greatest."""
    edges = np.unique(np.quantile(chances, np.arange(_BINS) / _BINS))
    names = [f"from {edge:.0%}" for edge in edges]
    codes = np.searchsorted(edges, chances, "right") - 1
    return _summarise(names, codes, match_of_teams(history), {model: chances}, won)


def groups(
    history: History, cut: int, chances: Mapping[str, Array], won: Array
) -> dict[str, list[Group]]:
    """The matches from `cut` on. A table whose column the history lacks is empty."""
    later = history[cut:]
    team_of, match_of = team_of_rows(later), match_of_teams(later)
    games, days = (column[-len(later.rows) :] for column in _before_each_row(history))
    by_row = {name: each[team_of] for name, each in chances.items()}

    def by_player(starts: Mapping[int, str], values: Array) -> list[Group]:
        codes = np.where(np.isnan(values), -1, np.searchsorted(list(starts), values, "right") - 1)
        return _summarise(list(starts.values()), codes, match_of[team_of], by_row, won[team_of])

    sizes, sides = later.rows["party_size"], later.teams["side"]
    counts = np.bincount(sides[sides >= 0], minlength=len(later.names.sides))
    shown = sorted(np.argsort(-counts)[:_MOST_SIDES], key=later.names.sides.__getitem__)
    places = np.full(len(counts) + 1, -1)
    places[shown] = range(len(shown))
    names = [
        f"{s} on {m}" if m != ANY_MAP else s for m, s in (later.names.sides[at] for at in shown)
    ]
    return {
        "party_size": by_player(_PARTIES, sizes) if sizes.max() > 1 else [],
        "experience": by_player(_EXPERIENCE, games),
        "days_away": by_player(_DAYS_AWAY, days),
        "side": _summarise(names, places[sides], match_of, chances, won),
    }


def _before_each_row(history: History) -> tuple[Array, Array]:
    """How many matches the player had played, and the days since the last."""
    order = np.argsort(history.rows["player"], kind="stable")
    first = np.diff(history.rows["player"][order], prepend=-1) != 0
    times = history.matches["time"][match_of_teams(history)[team_of_rows(history)[order]]]
    games, days = np.empty(len(order), np.float32), np.empty(len(order), np.float32)
    games[order] = np.arange(len(order)) - np.flatnonzero(first)[first.cumsum() - 1]
    days[order] = np.where(first, np.nan, np.diff(times, prepend=np.nan) / DAY)
    return games, days


def _summarise(
    names: Sequence[str], codes: Array, match_of: Array, chances: Mapping[str, Array], won: Array
) -> list[Group]:
    found = []
    for code, name in enumerate(names):
        inside = codes == code
        if not inside.any():
            continue
        share, matches = float(won[inside].mean()), match_of[inside]
        # All in a match share one result, so errors are added up by match. One more full surprise
        # keeps the interval honest in a group that has so far won all or nothing.
        errors, members = np.bincount(matches, won[inside] - share), np.bincount(matches)
        reach = 1.96 * float(np.sqrt(errors @ errors + members.max() ** 2 / 4) / inside.sum())
        predicted = {model: float(each[inside].mean()) for model, each in chances.items()}
        low, high = max(share - reach, 0), min(share + reach, 1)
        found.append(Group(name, int(np.count_nonzero(members)), share, low, high, predicted))
    return found
