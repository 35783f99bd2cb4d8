"""Who won each match of a history, and whether its rows agree with each other."""

import logging
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tossup.files import outcomes
from tossup.files.headers import ROW
from tossup.files.history_order import run_starts
from tossup.files.history_rows import NONE, Rows
from tossup.model.errors import InputError
from tossup.model.history import MAX_MATCH_PLAYERS, label
from tossup.model.words import plain_name

log = logging.getLogger("tossup")

Array = NDArray[Any]


class Runs(NamedTuple):
    """Consecutive rows that belong together."""

    starts: Array
    sizes: Array

    def spread(self, values: Array) -> Array:
        return np.repeat(values, self.sizes)

    def highest(self, values: Array) -> Array:
        """This passes over NaN, and over NONE among codes."""
        return np.fmax.reduceat(values, self.starts) if len(values) else values


def runs_of(*columns: Array) -> Runs:
    starts = run_starts(*columns)
    return Runs(starts, np.diff(starts, append=len(columns[0])))


def check_matches(rows: Rows) -> None:
    """Leaves a `rank` among the numbers. The rows must be in order."""
    matches = runs_of(rows.codes["match_id"])
    teams = runs_of(rows.codes["match_id"], rows.codes["team"])
    _check_rosters(rows, matches, teams)
    for column in ("mode", "map"):
        _check_agreement(rows, column, rows.codes.get(column), matches, "of the same match")
    _check_agreement(rows, "side", rows.codes.get("side"), teams, "of the same team")
    _drop_personal_scores(rows, teams)
    _check_agreement(rows, "team_score", rows.numbers.get("team_score"), teams, "of the same team")
    ranks = _ranks(rows, matches)
    if outcomes.means_results(rows.headers.get("rank", "")):
        _check_places(rows, ranks, matches, teams)
    _check_agreement(rows, "rank", ranks, teams, "of the same team")

    ranks = teams.spread(teams.highest(ranks))
    if "team_score" in rows.numbers:
        unranked = matches.spread(np.isnan(matches.highest(ranks)))
        ranks[unranked] = -teams.spread(teams.highest(rows.numbers["team_score"]))[unranked]
    rows.fault(
        np.flatnonzero(np.isnan(ranks)),
        lambda at: f"team {rows.text('team', at)!r:.60} has no result; give it a rank or a score",
    )
    rows.numbers["rank"] = ranks
    if "team" not in rows.headers and len(teams.starts) == len(rows):
        _check_free_for_all(rows, matches, ranks)


def _check_rosters(rows: Rows, matches: Runs, teams: Runs) -> None:
    rows.fault(
        matches.starts[matches.sizes > MAX_MATCH_PLAYERS],
        lambda at: f"a match holds {MAX_MATCH_PLAYERS:,} players at most; is its id used again?",
    )
    keys = matches.spread(matches.starts) << 32 | rows.codes["player"] & 0x7FFFFFFF
    order = np.argsort(keys, kind="stable")
    again = np.flatnonzero(np.diff(keys[order]) == 0)
    pairs = np.stack([order[again], order[again + 1]])
    earlier, later = np.take_along_axis(pairs, rows.codes[ROW][pairs].argsort(axis=0), axis=0)
    rows.fault(
        later,
        lambda at: (
            f"player {rows.text('player', at)!r:.60} is in the match twice, also on row "
            f"{rows.codes[ROW][earlier[later == at][0]]}; remove one, or give each match its own id"
        ),
    )
    first_team_sizes = teams.sizes[np.searchsorted(teams.starts, matches.starts)]
    rows.fault(
        matches.starts[first_team_sizes == matches.sizes],
        lambda at: (
            f"team {rows.text('team', at)!r:.60} is the only one; "
            "add its opponents, or in a free-for-all give each player a team"
        ),
    )


def _check_agreement(rows: Rows, column: str, values: Array | None, runs: Runs, kin: str) -> None:
    if values is None:
        return
    known = values != NONE if values.dtype == np.int32 else ~np.isnan(values)
    if not (known & (values != runs.spread(runs.highest(values)))).any():
        return
    first_known = np.where(known, np.arange(len(values)), len(values) - 1)
    first = runs.spread(np.minimum.reduceat(first_known, runs.starts))

    def shown(at: int) -> str:
        return f"{rows.text(column, at)!r:.60}" if column in rows.codes else f"{values[at]:g}"

    rows.fault(
        np.flatnonzero(known & (values != values[first])),
        lambda at: (
            f"{rows.headers.get(column, column)} is {shown(at)}, but row "
            f"{rows.codes[ROW][first[at]]} {kin} has {shown(first[at])}; make them agree"
        ),
    )


def _drop_personal_scores(rows: Rows, teams: Runs) -> None:
    """A column called just "score" holds the team's or the player's own. Its values tell which."""
    if plain_name(header := rows.headers.get("team_score", "")) != "score":
        return
    scores = rows.numbers["team_score"]
    differing = teams.highest(scores) > -teams.highest(-scores)
    if differing.sum() > (teams.sizes > 1).sum() / 2:
        del rows.numbers["team_score"]
        log.warning(
            "%s: %s differs among teammates, so it is no team score and is left out. "
            "To rate by it, add --column stat_score=%s",
            *(rows.file, header, header),
        )


def _ranks(rows: Rows, matches: Runs) -> Array:
    if "rank" in rows.codes:
        return _ranks_from(rows, "rank")
    if "winner" in rows.codes:
        # It names a team if a match has but one value, and otherwise says yes or no for each row.
        codes = np.where(rows.codes["winner"] == NONE, np.nan, rows.codes["winner"])
        differing = matches.highest(codes) > -matches.highest(-codes)
        names_a_team = differing.mean() < 0.5
        return _ranks_by_winner(rows, matches) if names_a_team else _ranks_from(rows, "winner")
    if "team_score" not in rows.numbers:
        raise InputError(
            f"{rows.file} does not say who won. Add a rank, result, winner or team_score column, "
            "or name one with --column rank=HEADER"
        )
    return np.full(len(rows), np.nan, np.float32)


def _ranks_from(rows: Rows, column: str) -> Array:
    cells, header = rows.texts[column].to_list(), rows.headers[column]
    if outcomes.counts_wins(cells) and outcomes.means_places(header):
        raise InputError(
            f"{rows.file}: {header} holds nothing above 1, so 0 may be first place or a loss. "
            "Count places from 1, or call the column 'won' if 1 is a win"
        )
    ranks: Array = np.array([*outcomes.read_ranks(cells), np.nan], np.float32)[rows.codes[column]]
    rows.fault(
        np.flatnonzero(ranks == outcomes.UNREADABLE),
        lambda at: (
            f"{header} is {rows.text(column, at)!r:.60}; write a place, or win, loss or draw"
        ),
    )
    return ranks


def _check_places(rows: Rows, ranks: Array, matches: Runs, teams: Runs) -> None:
    """A column such as "result" may hold scores, which would put the losers first."""
    counts = np.diff(np.searchsorted(teams.starts, matches.starts), append=len(teams.starts))
    header = rows.headers["rank"]
    rows.fault(
        np.flatnonzero((ranks < 1) | (ranks > matches.spread(counts))),
        lambda at: (
            f"{header} is {rows.text('rank', at)!r:.60}, which is no place among these teams. "
            f"If higher is better, add --column team_score={header}; if lower, call it 'rank'"
        ),
    )


def _as_teams(rows: Rows) -> Array:
    """For each cell under `winner`, the code of the team with that name."""
    teams = {label(name): code for code, name in enumerate(rows.texts["team"])}
    return np.array([*(teams.get(label(cell), NONE) for cell in rows.texts["winner"]), NONE])


def _ranks_by_winner(rows: Rows, matches: Runs) -> Array:
    _check_agreement(rows, "winner", rows.codes["winner"], matches, "of the same match")
    winners = matches.spread(matches.highest(rows.codes["winner"]))
    won = _as_teams(rows)[winners] == rows.codes["team"]
    drawn = np.array([*map(outcomes.is_draw, rows.texts["winner"]), False])[winners]
    rows.fault(
        np.flatnonzero(
            ~matches.spread(matches.highest(won | drawn)) & (rows.codes["winner"] != NONE)
        ),
        lambda at: (
            f"{rows.headers['winner']} is {rows.text('winner', at)!r:.60}; "
            "write the name of a team in the match, or draw"
        ),
    )
    ranks = np.where(won, outcomes.WON, outcomes.LOST)
    return np.where(winners == NONE, np.nan, ranks).astype(np.float32)


def _check_free_for_all(rows: Rows, matches: Runs, ranks: Array) -> None:
    firsts = np.add.reduceat(ranks == matches.spread(-matches.highest(-ranks)), matches.starts)
    if (firsts > 1).mean() > 0.5 and matches.sizes.max() > 2:
        raise InputError(
            f"{rows.file} has no 'team' column, and too many shared wins for a free-for-all. "
            "Add one, or name it with --column team=HEADER"
        )
