"""From Quake logs to a history."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from tossup.files.histories import read_history
from tossup.files.recording import record_matches
from tossup.files.run_logs import write_frame
from tossup.files.sources import Source, read_blocks, source_name
from tossup.files.times import DateOrder
from tossup.games.quake_logs import LogReader
from tossup.games.records import Game
from tossup.games.results import Naming, Rows, rows_of
from tossup.model.errors import InputError
from tossup.model.words import count_of

MAX_LOG_MIB = 8192

_USUAL_GAME_S, _BETWEEN_GAMES_S = 600, 10


@dataclass
class Imported:
    added: int = 0
    known: int = 0
    undated: int = 0
    damaged_lines: int = 0
    players: set[str] = field(default_factory=set)
    skipped: Counter[str] = field(default_factory=Counter)
    same_client: list[list[str]] = field(default_factory=list)  # names that may be one player's


def import_logs(
    logs: Sequence[Source],
    output: str,
    naming: Naming,
    start: float | None,
    append: bool,
    dates: DateOrder | None,
) -> Imported:
    """`start` dates the games that their logs do not, one after another."""
    report, matches = Imported(), dict[str, Rows]()
    names_of: defaultdict[str, set[str]] = defaultdict(set)
    for game in (game for log in logs for game in _games_in(log, report)):
        if game.started_at is None and start is not None:
            game = replace(game, started_at=start)
            start += (game.duration_s or _USUAL_GAME_S * bool(game.players)) + _BETWEEN_GAMES_S
        if isinstance(rows := rows_of(game, naming), str):
            report.skipped[rows] += 1
        elif matches.setdefault(game.id, rows) is not rows:
            report.known += 1
        for player in (one for one in game.players if one.key and one.name and not one.bot):
            names_of[player.key].add(naming.name_of(player.name))
    added = _write(output, matches, append, dates)
    report.added, report.known = len(added), report.known + len(matches) - len(added)
    report.undated = sum(matches[id_][0]["started_at"] is None for id_ in added)
    report.players = {row["player"] for id_ in added for row in matches[id_]}
    report.same_client = sorted(sorted(names) for names in names_of.values() if len(names) > 1)
    report.skipped = +report.skipped
    return report


def _games_in(log: Source, report: Imported) -> Iterator[Game]:
    reader, found = LogReader(), False
    for block in read_blocks(log, MAX_LOG_MIB):
        for game in reader.feed(block):
            found = True
            yield game
    last = list(reader.close())
    yield from last
    if not (found or last or reader.games_begun or reader.skipped):
        raise InputError(
            f"{source_name(log)} holds no game. Give the games.log of a Quake 3, OpenArena or "
            "Urban Terror server, or the console's output of one with Tossup's QuakeC module"
        )
    report.skipped += reader.skipped
    report.damaged_lines += reader.damaged


def _write(
    output: str, matches: dict[str, Rows], append: bool, dates: DateOrder | None
) -> list[str]:
    exists = Path(output).is_file() and Path(output).stat().st_size > 0
    if append and exists:
        return record_matches(output, list(matches.values()), dates)
    if exists:
        _check_nothing_is_lost(output, matches, dates)
    if matches:
        rows = [row for rows in matches.values() for row in rows]
        write_frame(pl.DataFrame(rows, infer_schema_length=None), output)
    return list(matches)


def _check_nothing_is_lost(output: str, matches: dict[str, Rows], dates: DateOrder | None) -> None:
    try:
        old = read_history(output, dates=dates)
    except InputError as error:
        raise InputError(f"{output} is left as it is, as it is no history: {error}") from None
    if lost := len(set(old.match_ids) - matches.keys()):
        raise InputError(
            f"{output} has {count_of(lost, 'match', 'matches')} that these logs lack; "
            "add --append to keep them, or choose another name"
        )
    times = zip(old.match_ids, old.matches["time"].tolist(), strict=True)
    if any(not (math.isnan(time) or matches[id_][0]["started_at"]) for id_, time in times):
        raise InputError(f"{output} has dates that these logs lack; give --date again, or --append")
