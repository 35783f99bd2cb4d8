"""Reads a history with every column that it may have, where the ratings need only some."""

import logging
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
from tossup.model.tickets import LARGEST_NUMBER

log = logging.getLogger("tossup")

MORE_COLUMNS = {
    "region": ("server_region",),
    "ping": ("ping_ms",),
    "waited_s": ("wait_s", "waited"),
    "experiment": (),
    "arm": (),
}
_CODED = ("match_id", "mode", "map", "team", "side", "player")
_LABELS = ("playlist", "region", "role", "party", "hero", "experiment", "arm")
_TIMES = ("duration_s", "played_s")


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
    parts = read_parts(source, history_vocabulary(columns, MORE_COLUMNS), MAX_HISTORY_MIB)
    rows, times, _ = checked_rows(
        _noting(parts, details, skip_bad), source_name(source), skip_bad, dates
    )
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


def _noting(parts: Iterable[Table], details: list[pl.DataFrame], skip_bad: bool) -> Iterator[Table]:
    for part in parts:
        yield part
        cells = {column: _details(part, column, skip_bad) for column in part.headers}
        known = {column: found for column, found in cells.items() if found is not None}
        details.append(pl.DataFrame({ROW: part.frame[ROW].cast(pl.Int32), **known}))


def _details(part: Table, column: str, skip_bad: bool) -> pl.Series | None:
    if column in _LABELS:
        return unguarded(part.labels(column))
    if column in ("ping", "waited_s"):
        part = replace(part, forgive=_warn if skip_bad else None)
    elif column == "skill" or column.startswith(RATING):
        part = replace(part, forgive=_warn)  # a tier such as Gold is no reason to stop
    elif column in (*COUNTS, "team_score", "quit", *_TIMES) or column.startswith(STAT):
        part = replace(part, forgive=lambda *_: None)  # the other reader has judged these
    else:
        return None
    if column == "quit":
        return part.flags(column)
    least = 0 if column in ("ping", "waited_s") else -LARGEST_NUMBER
    values = (
        part.seconds(column) if column in (*_TIMES, "waited_s") else part.numbers(column, least)
    )
    return values.set(~values.is_between(least, LARGEST_NUMBER).fill_null(True), None)


def _warn(_: pl.Series, problem: str) -> None:
    log.warning("Taken as unknown: %s", problem)
