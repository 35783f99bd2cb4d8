"""Scoreboards, and groups of players with their skills."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from tossup.files.headers import Vocabulary
from tossup.files.sources import Source
from tossup.files.table import Table, read_table
from tossup.files.writing import unguarded
from tossup.model.errors import InputError

MAX_SCOREBOARD_MIB = 1

_PLAYER = ("name", "id", "player_id", "player_name", "nickname", "username")
_SKILL = ("rating", "mmr", "elo")
_COLUMNS = {
    "player": _PLAYER,
    "frags": ("score", "kills"),
    "deaths": (),
    "suicides": (),
    "minutes": ("mins", "time", "minutes_played"),
    "damage": ("damage_dealt", "dmg"),
    "accuracy": ("acc",),
    "team": (),
    "skill": _SKILL,
}


@dataclass(frozen=True)
class Line:
    player: str
    team: str | None
    skill: float | None
    totals: dict[str, Any]


def read_scoreboard(source: Source, columns: Mapping[str, str]) -> list[Line]:
    table = read_table(source, Vocabulary(_COLUMNS, (), columns), MAX_SCOREBOARD_MIB)
    players = _players(table, "frags")
    frags = table.numbers("frags")
    table.refuse("frags", frags.is_null(), "write a number, such as 0")
    totals = {name: table.numbers(name, least=0) for name in ("deaths", "suicides", "damage")}
    totals["suicides"] = totals["suicides"].fill_null(0)
    if table.headers["frags"].casefold() == "kills":  # unlike frags, they have lost no suicides
        frags -= totals["suicides"]
    totals |= {"frags": frags, "minutes": _minutes(table), "accuracy": _accuracy(table)}
    for name in ("deaths", "minutes"):
        if totals[name].count():
            table.refuse(
                name, totals[name].is_null(), "fill it in, or leave the whole column empty"
            )
    teams = table.labels("team").str.to_lowercase()
    rows = zip(players, teams, table.numbers("skill"), pl.DataFrame(totals).to_dicts(), strict=True)
    return [Line(*row) for row in rows]


def read_group(source: Source, columns: Mapping[str, str]) -> tuple[str, dict[str, float]] | None:
    """Which of skill and strength the table has, with each player's. None if it is a history."""
    known = {
        "player": _PLAYER,
        "skill": _SKILL,
        "strength": (),
        "match_id": ("match", "game_id", "game"),
    }
    table = read_table(source, Vocabulary(known, (), columns), 1024)
    if "match_id" in table:
        return None
    column = "strength" if "strength" in table else "skill"
    players, numbers = _players(table, column), table.numbers(column)
    table.refuse(column, numbers.is_null(), "every player needs one")
    return column, dict(zip(players, numbers, strict=True))


def _players(table: Table, needed: str) -> list[str]:
    table.require("player", needed)
    if not len(table):
        raise InputError(f"{table.name} lists no players")
    names = unguarded(table.text("player"))
    table.refuse("player", names.is_null(), "every row needs its player")
    table.refuse("player", ~names.is_first_distinct(), "that player has a row already")
    return names.to_list()


def _minutes(table: Table) -> pl.Series:
    """A plain number is minutes, and 7:30 is seven and a half."""
    clocked = table.text("minutes").str.contains(":", literal=True)
    return table.seconds("minutes") / 60 if clocked.any() else table.numbers("minutes", least=0)


def _accuracy(table: Table) -> pl.Series:
    """Shares or percentages."""
    if "accuracy" not in table:
        return table.numbers("accuracy")
    cells = table.text("accuracy")
    bare = table.frame.with_columns(cells.str.strip_chars_end(" %").alias("accuracy"))
    numbers = replace(table, frame=bare).numbers("accuracy", least=0)
    table.refuse("accuracy", numbers > 100, "write a share or a percentage")
    return numbers / 100 if (numbers > 1).any() or cells.str.ends_with("%").any() else numbers
