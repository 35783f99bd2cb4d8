"""Maps each shape of history to the one table that the rest reads: a row for each player."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import polars as pl

from tossup.core.history import COUNTS, STAT
from tossup.core.text import count_of
from tossup.datasets.histories.columns import (
    ALIASES,
    EXACT,
    NOT_PLAYED,
    OUTCOMES,
    QUALIFIERS,
    RATING,
)
from tossup.datasets.histories.lists import separator_in, split_lists
from tossup.datasets.histories.nested import history_records
from tossup.datasets.histories.sides import marked
from tossup.datasets.histories.wide import (
    SAMPLE_ROWS,
    families_in,
    family_of_players,
    stacked_seats,
    with_sides_columns,
)
from tossup.storage.tables.headers import Vocabulary
from tossup.storage.tables.table import YES, Table, among

log = logging.getLogger("tossup")


def history_vocabulary(
    chosen: Mapping[str, str] | None, more: Mapping[str, tuple[str, ...]] | None = None
) -> Vocabulary:
    return Vocabulary(
        {**ALIASES, **(more or {})},
        [STAT, RATING],
        chosen or {},
        QUALIFIERS,
        EXACT,
        is_ours=lambda header: bool((mark := marked(header)) and mark.field),
        unnest=history_records,
        counts=(*COUNTS, "team_score", "duration_s", "played_s", "quit"),
    )


def player_rows(parts: Iterable[Table], chosen: Mapping[str, str]) -> Iterator[Table]:
    """The first part decides the shape. A table that is no history passes through unchanged."""
    family, separator = None, None
    for number, part in enumerate(parts):
        families = families_in(part, chosen)
        if number == 0:
            family = family_of_players(part, families)
        if family in families:
            part = stacked_seats(part, family, families[family])
        else:
            part = _with_results(with_sides_columns(_filled_down(part), families))
        if number == 0:
            separator = separator_in(part, chosen, stacked=bool(family))
        yield _with_counts(_played(split_lists(part, separator) if separator else part))


def _filled_down(table: Table) -> Table:
    """A spreadsheet's merged cells leave a match's id and a team's name on their first row."""
    for column in [column for column in ("match_id", "team") if column in table]:
        cells = table.frame[column]
        if cells.null_count() < len(cells) / 2 or not len(cells) or cells[0] is None:
            break
        if (cells.is_not_null() & cells.shift().is_not_null()).any():
            break
        table = replace(table, frame=table.frame.with_columns(cells.forward_fill()))
    return table


def _with_results(table: Table) -> Table:
    """A `result` may name the winning team, and a score of 13-7 begins with the team's own."""
    if table.headers.keys() & {"match_id", "team", "player", "players", "id"} == {
        "match_id",
        "team",
    }:
        table = table.with_column("players", table.text("team"), table.sources_of("team"))
    if "result" in table and "team" in table and "winner" not in table:
        results, teams = (
            table.text(c).head(SAMPLE_ROWS).str.to_lowercase() for c in ("result", "team")
        )
        worded = results.str.contains(r"\p{L}") & results.is_in(teams.implode())
        if worded.sum() > len(results) / 2 and (results != teams).any():
            table = table.with_column("winner", table.text("result"), table.sources_of("result"))
            return table.without("result")
    if table.frame.schema.get("team_score") == pl.String and table.headers.keys().isdisjoint(
        OUTCOMES
    ):
        own = table.text("team_score").str.replace(r"^(\d+) ?[-:/] ?\d+$", "$1")
        table = table.with_column("team_score", own, table.sources_of("team_score"))
    return table


def _played(table: Table) -> Table:
    """Without the matches that were called off, and the rows that are marked as spectators'."""
    for column, words in (("status", NOT_PLAYED), ("spectator", YES)):
        if (
            column in table
            and (left_out := among(table.text(column), words).fill_null(False)).any()
        ):
            header, first = table.headers[column], table.text(column).filter(left_out)[0]
            rows = count_of(int(left_out.sum()), "row")
            log.warning("%s: left out %s with %s %r.", table.name, rows, header, first)
            table = replace(table, frame=table.frame.filter(~left_out))
    return table


def _with_counts(table: Table) -> Table:
    """Kills, deaths and assists from one cell, such as 25/6/4. Without K, D is for draws."""
    if "kills" not in table:
        table = table.without(*(c for c in COUNTS if len(table.headers.get(c, "")) == 1))
    if "kda" not in table or any(count in table for count in COUNTS):
        return table
    counts = table.text("kda").str.extract_groups(r"^(\d+)\s*[/-]\s*(\d+)\s*[/-]\s*(\d+)$")
    for name, cells in zip(COUNTS, counts.struct.unnest(), strict=True):
        if cells.count():
            table = table.with_column(name, cells, table.sources_of("kda"))
    return table
