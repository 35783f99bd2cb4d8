"""Reads a history with every column that it may have, where the ratings need only some."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from tossup.files.headers import ROW
from tossup.files.histories import checked_rows
from tossup.files.history_rows import MAX_HISTORY_MIB, NONE, RATING, Rows, history_vocabulary
from tossup.files.sources import Source, source_name
from tossup.files.table import Table, read_parts
from tossup.files.times import DateOrder
from tossup.files.writing import unguarded
from tossup.model.history import COUNTS, STAT

_MORE = {
    "region": ("server_region",),
    "ping": ("ping_ms",),
    "waited_s": ("wait_s", "waited"),
    "experiment": (),
    "arm": (),
}
_CODED = ("match_id", "mode", "map", "team", "side", "player")
_LABELS = ("playlist", "region", "role", "party", "hero", "experiment", "arm")


def read_history_table(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    skip_bad: bool = False,
    dates: DateOrder | None = None,
) -> tuple[pl.DataFrame, int]:
    """The rows in the order played, and how many matches were skipped.

    `started_at` is in Unix seconds, and ranks count from 1.
    """
    details: list[pl.DataFrame] = []
    parts = read_parts(source, history_vocabulary(columns, _MORE), MAX_HISTORY_MIB)
    rows, times, _ = checked_rows(_noting(parts, details), source_name(source), skip_bad, dates)
    if not len(rows):
        return pl.DataFrame(), len(rows.spoilt - {NONE})
    table = pl.DataFrame(
        {
            ROW: rows.codes[ROW],
            **{name: _texts(rows, name) for name in _CODED if name in rows.codes},
            "started_at": pl.Series(times[rows.codes["match_id"]], nan_to_null=True),
            "rank": rows.numbers["rank"],
        }
    )
    table = table.join(pl.concat(details, how="diagonal"), ROW, "left", maintain_order="left")
    if "team_score" not in rows.numbers:  # the scores were the players' own
        table = table.drop("team_score", strict=False)
    table = table.with_columns(pl.col("rank").rank("dense").over("match_id"))
    return table.drop(ROW), len(rows.spoilt - {NONE})


def _texts(rows: Rows, column: str) -> pl.Series:
    codes = rows.codes[column]
    return rows.texts[column].gather(pl.Series(codes).scatter(np.flatnonzero(codes == NONE), None))


def _noting(parts: Iterable[Table], details: list[pl.DataFrame]) -> Iterator[Table]:
    for part in parts:
        yield part
        # The other reader has judged the cells that matter by now; the rest may be unknown.
        details.append(_details(replace(part, forgive=lambda *_: None)))


def _details(part: Table) -> pl.DataFrame:
    cells = {ROW: part.frame[ROW].cast(pl.Int32)}
    for column in part.headers:
        if column in _LABELS:
            cells[column] = unguarded(part.labels(column))
        elif column in ("duration_s", "played_s", "waited_s"):
            cells[column] = part.seconds(column)
        elif column == "quit":
            cells[column] = part.flags(column)
        elif column in (*COUNTS, "team_score", "skill", "ping") or column.startswith(
            (STAT, RATING)
        ):
            cells[column] = part.numbers(column)
    return pl.DataFrame(cells)
