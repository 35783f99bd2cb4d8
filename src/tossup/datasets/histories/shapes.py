"""Maps each shape of history to the one table that the rest reads: a row for each player."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from tossup.core.history import COUNTS, STAT
from tossup.datasets.histories.columns import ALIASES, EXACT, QUALIFIERS, RATING
from tossup.datasets.histories.lists import separator_in, split_lists
from tossup.datasets.histories.nested import history_records
from tossup.datasets.histories.sides import marked
from tossup.datasets.histories.wide import (
    families_in,
    family_of_players,
    stacked_seats,
    with_sides_columns,
)
from tossup.storage.tables.headers import Vocabulary
from tossup.storage.tables.table import Table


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
            part = with_sides_columns(_filled_down(part), families)
        if number == 0:
            separator = separator_in(part, chosen, stacked=bool(family))
        yield _with_counts(split_lists(part, separator) if separator else part)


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


def _with_counts(table: Table) -> Table:
    """Kills, deaths and assists from one cell, such as 25/6/4."""
    if "kda" not in table or any(count in table for count in COUNTS):
        return table
    counts = table.text("kda").str.extract_groups(r"^(\d+)\s*[/-]\s*(\d+)\s*[/-]\s*(\d+)$")
    for name, cells in zip(COUNTS, counts.struct.unnest(), strict=True):
        if cells.count():
            table = table.with_column(name, cells, table.sources_of("kda"))
    return table
