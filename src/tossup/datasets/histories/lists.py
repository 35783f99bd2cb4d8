"""Cells that list several players, split into a row for each."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from tossup.core.errors import InputError
from tossup.datasets.histories.wide import OF_SEAT, SAMPLE_ROWS, repeats
from tossup.storage.tables.headers import GROUP, HIDDEN, ROW
from tossup.storage.tables.table import Table

_SELDOM_IN_NAMES = (";", " & ", " + ", " / ", " and ")
_SEPARATORS = (*_SELDOM_IN_NAMES, ",", "|", "/", "+", "&", " ")
_PLURAL = re.compile(r"(?i)(?<!s)s$|team")
_ONE_PERSON = re.compile(r"(?i)player|name|^(p\d|winner|loser|white|black|opponent)$")
_LIST = HIDDEN + "list"


def separator_in(table: Table, chosen: Mapping[str, str], stacked: bool) -> str | None:
    """What stands between the names in a cell, or None if each cell is one name.

    "Ada, Bo" is two players and "Smith, John" is one. A plural header tells them apart, and so do
    names that stand first in one cell and later in another.
    """
    column = _column_of_people(table)
    if not column or "player" in chosen:
        return None
    cells = table.text(column).head(SAMPLE_ROWS).drop_nulls().unique(maintain_order=True).to_list()
    header = table.sources_of(column)[0]
    one_person = not stacked or _ONE_PERSON.search(header)
    plural = column != "player" or _PLURAL.search(header) or not one_person
    for separator in _SEPARATORS:
        listing = [cell for cell in cells if separator in cell]
        unusual = separator in _SELDOM_IN_NAMES
        if not listing:
            continue
        if (plural and separator in ";,") or (stacked and separator == ";"):
            return separator
        if (unusual or separator == "," or len(listing) > len(cells) / 2) and _names_move(
            cells, separator
        ):
            return separator
        if len(listing) < len(cells) or separator == " ":
            continue
        if plural or (unusual and (stacked or _one_row_a_team(table))):
            return separator
        if separator == "," and not stacked and _one_row_a_team(table):
            raise InputError(
                f"{table.name}: {header} is {cells[0]!r:.60}, which may be one player or several. "
                f"Say which with --column player={header} or --column players={header}"
            )
    return ";" if column != "player" else None


def _column_of_people(table: Table) -> str | None:
    return next((column for column in ("player", "players", "ranking") if column in table), None)


def _names_move(cells: list[str], separator: str) -> bool:
    """Whether most lists have a name that is elsewhere in another place, or alone."""
    lists = _lists(pl.Series(cells), separator).to_list()
    places = defaultdict(set)
    for items in lists:
        for at, item in enumerate(items):
            places[item].add(at if len(items) > 1 or separator == " " else None)
    moving = [any(len(places[item]) > 1 for item in items) for items in lists if len(items) > 1]
    return sum(moving) > len(moving) / 2


def _one_row_a_team(table: Table) -> bool:
    match = table.frame.get_column(GROUP, default=table.text("match_id"))
    keys = pl.DataFrame({"match": match, "team": table.text("team")}).head(SAMPLE_ROWS)
    return "team" in table and not keys.is_duplicated().any()


def split_lists(table: Table, separator: str) -> Table:
    """A row is a team if it has a result of its own, and else a whole free-for-all."""
    if not (column := _column_of_people(table)):
        return table
    lists = {"player": _lists(table.text(column), separator)}
    for other in ("name", "team_score", "rank", "place", *OF_SEAT):  # may have an item for each
        if other in table and other != "hero":
            items = _lists(table.text(other), separator)
            if (items.list.len() == lists["player"].list.len()).fill_null(False).all():
                lists[other] = items
    is_team = "team" in table or "result" in table or "won" in table
    is_team |= repeats(table) and "winner" not in table
    frame = table.frame.with_columns(**lists).with_row_index(_LIST).explode(*lists)
    if not is_team and GROUP not in frame.columns:
        frame = frame.with_columns(frame[ROW].alias(GROUP))
    split = replace(table, frame=frame.drop(_LIST)).without(column)
    split = split.with_column("player", frame["player"], table.sources_of(column))
    if "team" not in table:
        split = split.with_column("team", frame[ROW if is_team else "player"].cast(pl.String), [])
    if column == "ranking":
        places = frame.select(pl.int_range(1, pl.len() + 1).over(_LIST)).to_series()
        split = split.with_column("place", places, [])
    return split


def _lists(cells: pl.Series, separator: str) -> pl.Series:
    """Also from a list as Python prints it: ['Ada', 'Bo']."""
    printed = cells.str.contains(r"""^[\[(]\s*['"\d].*[\])]$""").fill_null(False)
    inside = cells.str.slice(1).str.head(-1).str.replace_all(r"""['"]""", "")
    items = pl.element().str.strip_chars()
    return inside.zip_with(printed, cells).str.split(separator).list.eval(items.filter(items != ""))
