"""Scoreboards, and groups of players with their skills."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from tossup.core.errors import InputError
from tossup.datasets.histories.reader import history_parts
from tossup.datasets.pools.shapes import pool_vocabulary, read_players
from tossup.datasets.pools.skills import read_skills
from tossup.storage.outputs import unguarded
from tossup.storage.sources import Source
from tossup.storage.tables.headers import GROUP, Vocabulary
from tossup.storage.tables.table import Table, read_table

MAX_SCOREBOARD_MIB = 1

_COLUMNS = {
    "player": ("name", "id", "player_id", "player_name", "nickname", "username"),
    "frags": ("score", "kills"),
    "deaths": (),
    "suicides": (),
    "minutes": ("mins", "time", "minutes_played"),
    "damage": ("damage_dealt", "dmg"),
    "accuracy": ("acc",),
    "team": (),
    "skill": ("rating", "mmr", "elo"),
}


@dataclass(frozen=True)
class ScoreboardRow:
    player: str
    team: str | None
    skill: float | None
    totals: dict[str, Any]


def read_scoreboard(source: Source, columns: Mapping[str, str]) -> list[ScoreboardRow]:
    table = read_table(source, Vocabulary(_COLUMNS, (), columns), MAX_SCOREBOARD_MIB)
    players = _players(table, "player", "frags")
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
    table.report(list(_COLUMNS))
    return [ScoreboardRow(*row) for row in rows]


def read_group(source: Source, columns: Mapping[str, str]) -> tuple[str, dict[str, float]] | None:
    """Which of skill and strength the table has, with each player's. None if it is a history."""
    chosen = {"id" if ours == "player" else ours: theirs for ours, theirs in columns.items()}
    if not chosen.keys() <= {"id", "name", "skill", "strength"} or _is_history(source):
        return None
    table = read_players(source, pool_vocabulary(chosen, {"strength": ()}), needs_skill=True)
    column = "strength" if "strength" in table else "skill"
    players = _players(table, "id", column)
    names = table.text("name").fill_null(pl.Series(players))
    numbers = (
        table.numbers(column) if column == "strength" else read_skills(table, None, None).values
    )
    table.refuse(column, numbers.is_null(), "every player needs one")
    table.report(("id", "name", column))
    labels = players if names.is_duplicated().any() else names
    return column, dict(zip(labels, numbers, strict=True))


def _is_history(source: Source) -> bool:
    first = next(iter(history_parts(source, None)))
    return "match_id" in first or (GROUP in first.frame.columns and "team" in first)


def _players(table: Table, column: str, needed: str) -> list[str]:
    table.require(column, needed)
    if not len(table):
        raise InputError(f"{table.name} lists no players")
    names = unguarded(table.text(column))
    table.refuse(column, names.is_null(), "every row needs its player")
    table.refuse(column, ~names.is_first_distinct(), "that player has a row already")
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
