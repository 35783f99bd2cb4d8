"""Nested JSON as rows: one for each player, with the cells of the player's team and match.

A match that only names its sides, as {"red": ["Ada"], "blue": ["Bo"]} does, stays one row, and is
then read like the same row in a spreadsheet.
"""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any, TypeAlias

from tossup.core.text import count_of
from tossup.datasets.histories.columns import ALIASES, IDS, NAMES, OUTCOMES
from tossup.datasets.histories.sides import BY_OUTCOME, WINNER, marked
from tossup.games.engine.match_reports.reader import history_rows, is_report
from tossup.storage.tables.headers import GROUP, ROW, JsonValue, Vocabulary, squashed
from tossup.storage.tables.json_tables import MAX_DEPTH, as_cell, flatten, members_of

log = logging.getLogger("tossup")

Record: TypeAlias = dict[str, Any]

_MATCHES = {"matches", "games", "history", "matchhistory", "maps", "results", "data", "items"}
_TEAMS = {"teams", "sides", "factions", "squads", "rosters"}
_PLAYERS = ("players", "allplayers", "participants", "members", "roster", "lineup", "scoreboard")
_WHO = {squashed(name) for name in ("player", *IDS, *NAMES)}
_OWN_PLAYER = _WHO - {"name", "user", "userid", "username"}  # which a match may have too
_BY_PLAYER = ("scores", "points", "ranks", "places", "placements", "results")  # {"Ada": 20}
# What a key is called in the row, where its meaning depends on whose it is.
_OF_MATCH = {"id": "match_id", "name": "match_name", "rank": "match_rank"}
_OF_TEAM = {"id": "team_id", "name": "team_name", "score": "team_score", "points": "team_score"}
_OF_PLAYER = {"id": "player_id"}
_RESULTS = {*OUTCOMES, "team_score"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")
_KNOWN = Vocabulary(ALIASES)


def history_records(documents: Iterator[JsonValue]) -> Iterator[Record]:
    if (first := next(documents, None)) is None:
        return
    documents, serials = chain([first], documents), count(1)
    if is_report(first.value):
        rows = history_rows(document.value for document in documents) or []
        yield from (flatten(row) | {ROW: number} for number, row in enumerate(rows, 1))
        return
    for value, line, alone in documents:
        matches = _matches_in(value, {}, 0)
        first_match = next(matches, None)
        unknown = ((Record(), record) for record in _records_in(value, alone))
        for outer, match in chain([first_match], matches) if first_match else unknown:
            serial = next(serials)
            for row in _rows_of(match):
                yield outer | row | {ROW: serial if alone else line, GROUP: serial}


def _records_in(value: Any, alone: bool) -> list[Record]:
    """Where no match is recognised: the rows as they stand, so that --column can name keys."""
    if alone and isinstance(value, dict):
        lists = [child for child in value.values() if isinstance(child, list) and child]
        value = max(lists, key=len) if any(map(_holds_objects, lists)) else value
    return members_of(value if isinstance(value, list) else [value], "value")


def _matches_in(value: Any, outer: Record, depth: int) -> Iterator[tuple[Record, Record]]:
    """Each match, with what the objects around it say of its time, mode and so on."""
    if depth > MAX_DEPTH:
        return
    if isinstance(value, list):
        yield from _among_siblings(((outer, item) for item in value), depth)
    elif isinstance(value, dict):
        inner = iter(()) if _has_sides(value) else _matches_below(value, outer, depth)
        if first := next(inner, None):
            yield from chain([first], inner)
        elif _has_sides(value) or _teams_of(value) or _players_of(value):
            yield outer, value


def _matches_below(record: Record, outer: Record, depth: int) -> Iterator[tuple[Record, Record]]:
    children = {
        key: child
        for key, child in record.items()
        if isinstance(child, dict | list)
        and squashed(key) not in (*_TEAMS, *_PLAYERS, "meta", "metadata")
        and _KNOWN.meaning(key) != "team_score"
    }
    if not children:
        return
    outer = outer | {
        key: as_cell(cell)
        for key, cell in record.items()
        if key not in children and _KNOWN.meaning(key) in ("started_at", "mode", "playlist")
    }
    # Beside "matches", a list such as "deleted" or "upcoming" holds none that count.
    named = [key for key in children if squashed(key) in _MATCHES]
    keys = named or ([] if _teams_of(record) else list(children))

    def labelled(key: str) -> Record:
        if not named and _DATE.fullmatch(key):
            return outer | {"date": key}
        by_id = not named and isinstance(children[key], dict) and len(children) > 1
        return outer | {"match_id": key} if by_id else outer

    yield from _among_siblings(((labelled(key), children[key]) for key in keys), depth)


def _among_siblings(
    values: Iterable[tuple[Record, Any]], depth: int
) -> Iterator[tuple[Record, Record]]:
    """An object that has a match's keys but no players is a match that was never played."""
    keys: set[str] = set()
    others = []
    for outer, value in values:
        found = False
        for found_in, match in _matches_in(value, outer, depth + 1):
            found, keys = True, keys or set(match)
            yield found_in, match
        if not found and isinstance(value, dict):
            others.append(value)
    if empty := sum(len(keys & other.keys()) > len(keys) / 2 for other in others):
        log.warning("Left out %s without players.", count_of(empty, "match", "matches"))


def _has_sides(record: Record) -> bool:
    found = (marked(key) for key, value in record.items() if value)
    return len({mark.side for mark in found if mark and mark.field in ("id", "name", "team")}) > 1


def _rows_of(match: Record) -> Iterator[Record]:
    teams, players = _teams_of(match), _players_of(match)
    if not (teams or players):
        yield flatten(match)
        return
    cells = _renamed(flatten(_without_people(match)), _OF_MATCH)
    if any(_players_of(team) for team in teams):
        for at, team in enumerate(teams):
            of_team = _team_cells(team)
            of_team = _in_step(match, at, len(teams)) | _by_name(match, of_team) | of_team
            yield from (cells | _in_team(_player_cells(one), of_team) for one in _players_of(team))
        return
    # Teams that stand beside the players, who name them.
    listed = [_team_cells(team) for team in teams]
    labels = [
        (key, cell, team)
        for team in listed
        for key, cell in team.items()
        if _KNOWN.meaning(key) == "team"
    ]
    # A team's own id counts before its place in the list.
    labels.sort(key=lambda label: label[0] != "team")
    by_label = {str(cell).casefold(): team for _, cell, team in labels}
    rows = [_player_cells(player) for player in players]
    sides = [
        next((str(v) for k, v in row.items() if _KNOWN.meaning(k) == "team"), "") for row in rows
    ]
    # A list of scores has one for each team, in the order of their numbers, or else each player.
    numbered = sorted(set(sides)) if all(map(str.isdigit, sides)) else []
    for at, (row, side) in enumerate(zip(rows, sides, strict=True)):
        of_team = by_label.get(side.casefold(), {})
        if numbered:
            of_team = _in_step(match, numbered.index(side), len(numbered)) | of_team
        elif not side:
            of_team = _in_step(match, at, len(rows))
        yield cells | _in_team(row, of_team | _by_name(match, {"team": side}))


def _in_team(player: Record, team: Record) -> Record:
    """Beside the team's rank or score, the player's own is a level or a count."""
    results = {_KNOWN.meaning(key) for key, cell in team.items() if cell is not None} & _RESULTS
    own = {key: cell for key, cell in player.items() if _KNOWN.meaning(key) not in results}
    return team | own


def _by_name(match: Record, team: Record) -> Record:
    """The team's score, from an object such as "scores": {"Owls": 3, "Cats": 1}."""
    for key, scores in match.items():
        if isinstance(scores, dict) and _KNOWN.meaning(key) == "team_score":
            for name in {str(team.get("team")), str(team.get("team_name"))} & scores.keys():
                return {"team_score": as_cell(scores[name])}
    return {}


def _teams_of(match: Record) -> list[Record]:
    """From a list or an object under "teams", or from keys such as "red" and "blue"."""
    held = next((value for key, value in match.items() if squashed(key) in _TEAMS), None)
    if held is None and isinstance(people := match.get("players"), dict) and _has_sides(people):
        by_side = all(
            isinstance(value, list | str) and not str(value).isdigit() for value in people.values()
        )
        held = {k: [v] if isinstance(v, str) else v for k, v in people.items()} if by_side else None
    if isinstance(held, list):
        sides = {str(number): team for number, team in enumerate(held, 1)}
    elif isinstance(held, dict):
        sides = held
    else:
        marks = ((key, marked(key)) for key, value in match.items() if _holds_objects(value))
        sides = {k: match[k] for k, mark in marks if mark and mark.field in ("name", "team")}
    teams = []
    for label, team in sides.items():
        mark, cells = marked(label), {"team": label}
        if mark and mark.field in ("name", "team") and not mark.seat:
            cells["team"] = mark.side
            if mark.family == BY_OUTCOME:
                cells["result"] = "win" if mark.side == WINNER else "loss"
        if isinstance(team, list) or (isinstance(team, dict) and _is_keyed_by_name(team)):
            team = {"players": team}
        if isinstance(team, dict):  # whose own id counts before its place in a list
            own = team.get("id", team.get("team_id")) if isinstance(held, list) else None
            teams.append(cells | ({} if own is None else {"team": own}) | team)
    return teams if len(teams) > 1 or isinstance(held, list) else []


def _holds_objects(value: Any) -> bool:
    if isinstance(value, dict):
        return any(squashed(key) in _PLAYERS for key in value)
    return isinstance(value, list) and any(isinstance(item, dict) for item in value[:1])


def _is_keyed_by_name(team: Record) -> bool:
    known = any(_KNOWN.meaning(key) or squashed(key) in _PLAYERS for key in team)
    return not known and all(isinstance(value, dict) for value in team.values())


def _players_of(record: Record) -> list[Record]:
    held: Record = {squashed(k): v for k, v in record.items() if isinstance(v, dict | list)}
    if not held or any(squashed(key) in _OWN_PLAYER for key in record):
        return []
    for key in _PLAYERS:
        if isinstance(value := held.get(key), dict) and _players_of(value):  # one more wrapper
            return _players_of(value)
        if value:
            by_player = {k: held[k] for k in _BY_PLAYER if isinstance(held.get(k), dict)}
            return [_with_own(player, by_player) for player in members_of(value, "score")]
    for key in _BY_PLAYER:
        if (
            isinstance(value := held.get(key), dict)
            and not _has_sides(record)
            and not _has_sides(value)
        ):
            return members_of(value, key.removesuffix("s"))
    lists = [v for v in held.values() if isinstance(v, list) and _holds_objects(v)]
    lists = [v for v in lists if not _WHO.isdisjoint(map(squashed, flatten(v[0])))]
    return members_of(max(lists, key=len), "score") if lists and not _has_sides(record) else []


def _with_own(player: Record, by_player: dict[str, Record]) -> Record:
    name = str(player.get("name"))
    return player | {k.removesuffix("s"): v[name] for k, v in by_player.items() if name in v}


def _in_step(match: Record, at: int, length: int) -> Record:
    """The item for one side, from lists that have one for each: "scores": [3, 1], or "3-1"."""
    cells: Record = {}
    for key, value in match.items():
        column = _KNOWN.meaning(key) or _KNOWN.meaning(key.removesuffix("s"))
        if column in ("team_score", "rank", "place", "result"):
            if isinstance(value, str) and re.fullmatch(r"\d+\s*[-:]\s*\d+", value):
                column, value = "team_score", re.split("[-:]", value)
            if isinstance(value, list) and len(value) == length:
                cells |= {key: None, column: as_cell(value[at])}
    return cells


def _without_people(record: Record) -> Record:
    """Nor tables of who did what to whom, whose keys are people too."""
    return {
        key: value
        for key, value in record.items()
        if not isinstance(value, dict | list)
        or not (
            squashed(key) in (*_TEAMS, *_PLAYERS)
            or _holds_objects(value)
            or (isinstance(value, dict) and all(isinstance(v, dict) for v in value.values()))
        )
    }


def _team_cells(team: Record) -> Record:
    return _renamed(flatten(_without_people(team)), _OF_TEAM)


def _player_cells(player: Record) -> Record:
    cells = _renamed(flatten(player), _OF_PLAYER)
    # Under "stats" a count that we know is itself, as it is in the service's results.
    known = {k: k[5:] for k in cells if k.startswith("stat_") and _KNOWN.meaning(k[5:])}
    return _renamed(cells, known) if known else cells


def _renamed(cells: Record, names: dict[str, str]) -> Record:
    taken = set(map(squashed, cells))
    free = {key: name for key, name in names.items() if squashed(name) not in taken}
    return {free.get(key, free.get(key.casefold(), key)): cell for key, cell in cells.items()}
