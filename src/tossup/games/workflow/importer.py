"""From games' logs and reports to a history."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from tossup.core.errors import InputError
from tossup.core.history import History
from tossup.core.text import count_of
from tossup.datasets.histories import read_history
from tossup.datasets.histories.recorder import record_matches
from tossup.games.engine.formats import GameFiles
from tossup.games.engine.names import as_latin_1
from tossup.games.engine.records import Game
from tossup.games.engine.results import Naming, Rows, alias_key, rows_of, with_all_columns
from tossup.storage.outputs import write_frame
from tossup.storage.sources import Source, read_blocks, source_name
from tossup.storage.tables.times import DateOrder

MAX_LOG_MIB = 8192

_USUAL_GAME_S, _BETWEEN_GAMES_S = 600, 10  # for dating games in a log that has no clock


class StoredGames:
    """Matches games and names with those in a history, which is read only when needed."""

    def __init__(self, path: str, naming: Naming, dates: DateOrder | None) -> None:
        self._path, self._naming, self._dates = path, naming, dates
        self._owners: dict[str, str] = {}  # of legacy ids: the full id of the game that has each

    def rows_of(self, game: Game) -> Rows | str:
        """The game's rows, or the reason why it is left out."""
        players = [replace(one, name=self.known_spelling(one.name)) for one in game.players]
        game = replace(game, players=players)
        rows = rows_of(game, self._naming)
        if game.legacy_id and not isinstance(rows, str) and self._owns(game.legacy_id, game, rows):
            return rows_of(replace(game, id=game.legacy_id), self._naming)
        return rows

    def known_spelling(self, name: str) -> str:
        r"""J\xf6rg is the Jörg whom the history or the aliases already have."""
        if (other := as_latin_1(name)) == name:
            return name
        return other if alias_key(other) in self._naming.aliases or other in self._players else name

    def _owns(self, legacy_id: str, game: Game, rows: Rows) -> bool:
        """A legacy id goes to the first game that has it. A rematch keeps its full id."""
        if game.id in self._places:
            return False
        if self._history and legacy_id in self._places:
            place = self._places[legacy_id]
            teams = self._history[place : place + 1].teams
            stored = Counter(score for score in teams["score"].tolist() if not math.isnan(score))
            # A leaver's score is counted from kill lines, so the stored one may differ.
            # And either side of the comparison may be without the bots.
            stayed = [row for row in rows if not row["quit"]]
            if not (_team_scores(stayed) <= stored or stored <= _team_scores(rows)):
                return False
        return self._owners.setdefault(legacy_id, game.id) == game.id

    @cached_property
    def _history(self) -> History | None:
        path = Path(self._path)
        exists = path.is_file() and path.stat().st_size
        return read_history(path, dates=self._dates) if exists else None

    @cached_property
    def _places(self) -> dict[str, int]:
        ids = self._history.match_ids if self._history else ()
        return {match_id: place for place, match_id in enumerate(ids)}

    @cached_property
    def _players(self) -> set[str]:
        return set(self._history.names.players if self._history else ())


def _team_scores(rows: Rows) -> Counter[int]:
    return Counter({row["team"]: row["team_score"] for row in rows}.values())


@dataclass
class ImportSummary:
    added: int = 0
    known: int = 0
    undated: int = 0
    damaged_lines: int = 0
    players: set[str] = field(default_factory=set)
    skipped: Counter[str] = field(default_factory=Counter)
    same_client: list[list[str]] = field(default_factory=list)  # names that may be one player's
    same_name: dict[str, list[str]] = field(default_factory=dict)  # and the ids that go by each
    undecoded: list[str] = field(default_factory=list)  # names with bytes that are no text


def import_games(
    sources: Sequence[Source],
    output: str,
    naming: Naming,
    start: float | None,
    append: bool,
    dates: DateOrder | None,
    encoding: str | None,
) -> ImportSummary:
    """`start` dates the games that their files do not, one after another."""
    report, matches = ImportSummary(), dict[str, Rows]()
    files, stored = GameFiles(encoding), StoredGames(output, naming, dates)
    names_of: defaultdict[str, set[str]] = defaultdict(set)
    for game in _games_in(sources, files):
        if isinstance(game, str):
            report.skipped[game] += 1
            continue
        if game.started_at is None and start is not None:
            game = replace(game, started_at=start)
            start += (game.duration_s or _USUAL_GAME_S * bool(game.players)) + _BETWEEN_GAMES_S
        if isinstance(rows := stored.rows_of(game), str):
            report.skipped[rows] += 1
        elif matches.setdefault(rows[0]["match_id"], rows) is not rows:
            report.known += 1
        for player in (one for one in game.players if one.key and one.name and not one.bot):
            names_of[player.key].add(naming.name_of(player.name))
    added = _write(output, matches, append, dates)
    names = {row["player"]: row.get("name") or row["player"] for i in added for row in matches[i]}
    report.added, report.known = len(added), report.known + len(matches) - len(added)
    report.undated = sum(matches[id_][0]["started_at"] is None for id_ in added)
    report.players, report.same_name = set(names), _shared(names)
    report.same_client = sorted(sorted(names) for names in names_of.values() if len(names) > 1)
    report.undecoded = sorted({name for name in names.values() if as_latin_1(name) != name})
    report.skipped += files.omissions.games
    report.damaged_lines = files.omissions.lines
    return report


def _games_in(sources: Sequence[Source], files: GameFiles) -> Iterator[Game | str]:
    for source in sources:
        yield from files.read(read_blocks(source, MAX_LOG_MIB), source_name(source))
    yield from files.reports.games()


def _shared(names: dict[str, str]) -> dict[str, list[str]]:
    ids_of = defaultdict[str, list[str]](list)
    for player, name in sorted(names.items()):
        ids_of[name].append(player)
    return {name: ids for name, ids in ids_of.items() if len(ids) > 1}


def _write(
    output: str, matches: dict[str, Rows], append: bool, dates: DateOrder | None
) -> list[str]:
    exists = Path(output).is_file() and Path(output).stat().st_size > 0
    if append and exists:
        return record_matches(output, list(matches.values()), dates)
    if exists:
        _check_nothing_is_lost(output, matches, dates)
    if matches:
        rows = with_all_columns(matches.values())
        write_frame(pl.DataFrame(rows, infer_schema_length=None), output)
    return list(matches)


def _check_nothing_is_lost(output: str, matches: dict[str, Rows], dates: DateOrder | None) -> None:
    try:
        old = read_history(output, dates=dates)
    except InputError as error:
        raise InputError(
            f"{output} was not changed, because it is not a history: {error}"
        ) from None
    if lost := len(set(old.match_ids) - matches.keys()):
        raise InputError(
            f"{output} has {count_of(lost, 'match', 'matches')} that these logs lack; "
            "add --append to keep them, or choose another name"
        )
    times = zip(old.match_ids, old.matches["time"].tolist(), strict=True)
    if any(not (math.isnan(time) or matches[id_][0]["started_at"]) for id_, time in times):
        raise InputError(f"{output} has dates that these logs lack; give --date again, or --append")
