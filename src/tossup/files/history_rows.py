"""A history's cells, gathered part by part into compact columns in the file's order."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tossup.files.headers import ROW, Vocabulary
from tossup.files.outcomes import PLACE_HEADERS, RESULT_HEADERS
from tossup.files.table import Table, located
from tossup.files.writing import unguarded
from tossup.model.errors import InputError
from tossup.model.history import COUNTS, MAX_STATS, STAT

log = logging.getLogger("tossup")

MAX_HISTORY_MIB = 8192
MAX_HISTORY_ROWS = 100_000_000

RATING = "rating_"
NONE = -1
_REASONS_SHOWN = 5
_COLUMNS = {
    "match_id": ("match", "game_id", "game", "match_no", "match_number"),
    "started_at": ("start_time", "start", "started", "timestamp", "datetime", "played_at", "date"),
    "time": (),
    "duration_s": ("duration", "length_s", "match_length"),
    "mode": ("game_mode", "game_type"),
    "playlist": (),
    "map": ("map_name",),
    "team": ("team_id", "team_name"),
    "side": (),
    "rank": (*PLACE_HEADERS, *RESULT_HEADERS),
    "winner": ("winning_team",),
    "team_score": ("score",),
    "player": ("player_id", "user_id", "name", "player_name", "username", "nickname"),
    "party": ("party_id",),
    "hero": ("heroes", "character", "agent", "class"),
    "role": (),
    "played_s": ("played", "time_played", "seconds_played"),
    "kills": ("frags",),
    "deaths": (),
    "assists": (),
    "quit": ("left", "left_early", "abandoned"),
    "skill": (),
}
_IDS = ("match_id", "player", "team")  # in which N/A is a name like any other
_TEXTS = (*_IDS, "started_at", "mode", "map", "side", "rank", "winner", "hero")
_STAND_INS = {"started_at": "time", "mode": "playlist", "hero": "role"}

Column = NDArray[Any]
MoreCells = Callable[[Table], Mapping[str, Column]]  # in 32 bits, under names of their own


def history_vocabulary(
    chosen: Mapping[str, str] | None, more: Mapping[str, tuple[str, ...]] | None = None
) -> Vocabulary:
    return Vocabulary({**_COLUMNS, **(more or {})}, [STAT, RATING], chosen or {})


@dataclass
class Rows:
    """Text is held as places in `texts`, or NONE. Unknown numbers are NaN."""

    file: str
    skip_bad: bool
    headers: dict[str, str] = field(default_factory=dict)
    texts: dict[str, pl.Series] = field(default_factory=dict)
    codes: dict[str, NDArray[np.int32]] = field(default_factory=dict)
    numbers: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    spoilt: set[int] = field(default_factory=set)  # the codes of matches to skip
    reasons: int = 0

    def __len__(self) -> int:
        return len(self.codes[ROW])

    def text(self, column: str, index: int) -> str | None:
        code = int(self.codes[column][index])
        return None if code == NONE else str(self.texts[column][code])

    def fault(self, indexes: NDArray[np.integer], problem: Callable[[int], str]) -> None:
        """Fail at the first of these rows in the file, or else mark their matches to be skipped."""
        matches = self.codes["match_id"][indexes]
        if self.spoilt:
            indexes = indexes[~np.isin(matches, list(self.spoilt))]
        if len(indexes):
            index = int(indexes[self.codes[ROW][indexes].argmin()])
            self.forgive(matches, self.located(index, problem(index)))

    def located(self, index: int, problem: str) -> str:
        return located(self.file, self.codes[ROW][index], self.text("match_id", index), problem)

    def forgive(self, matches: NDArray[np.int32], message: str) -> None:
        if not self.skip_bad:
            raise InputError(message)
        self.spoilt.update(matches.tolist())
        self.reasons += 1
        if self.reasons <= _REASONS_SHOWN:
            log.warning("Skipping %s", message)

    def take(self, indexes: NDArray[np.integer] | NDArray[np.bool_]) -> None:
        """Keep these rows, in this order. It goes a column at a time, to spare memory."""
        for name in self.codes:
            self.codes[name] = self.codes[name][indexes]
        for name in self.numbers:
            self.numbers[name] = self.numbers[name][indexes]


def gather_rows(parts: Iterable[Table], file: str, skip_bad: bool, more: MoreCells | None) -> Rows:
    rows, total = Rows(file, skip_bad), 0
    coders = {name: new_coder() for name in _TEXTS}
    pieces: defaultdict[str, list[tuple[int, Column]]] = defaultdict(list)
    for part in parts:
        part.require("match_id", "player")
        rows.headers |= part.headers
        if sum(name.startswith((STAT, RATING)) for name in rows.headers) > MAX_STATS - len(COUNTS):
            raise InputError(f"{file} has more than {MAX_STATS - len(COUNTS)} stats and ratings")
        for column, piece in _compact(part, rows, coders, more).items():
            pieces[column].append((total, piece))
        if (total := total + len(part)) > MAX_HISTORY_ROWS:
            raise InputError(f"{file} has more than the limit of {MAX_HISTORY_ROWS:,} rows")
    for column in list(pieces):
        whole = joined(pieces.pop(column), total)
        (rows.codes if whole.dtype == np.int32 else rows.numbers)[column] = whole
    rows.texts = {column: texts_of(coder) for column, coder in coders.items()}
    return rows


def _compact(
    part: Table, rows: Rows, coders: Mapping[str, pl.Series], more: MoreCells | None
) -> dict[str, Column]:
    cells = {column: _cells(part, column) for column in _TEXTS}
    codes = {name: coded(texts, coders[name]) for name, texts in cells.items() if texts is not None}
    matches = codes["match_id"]
    part = replace(part, forgive=lambda wrong, why: rows.forgive(matches[wrong.to_numpy()], why))
    part.refuse("match_id", part.frame["match_id"].is_null(), "every row needs its match's id")
    part.refuse("player", part.frame["player"].is_null(), "every row needs its player's id")
    codes[ROW] = part.frame[ROW].cast(pl.Int32).to_numpy()
    if "party" in part:  # labels may be as many as the rows, and only their sameness matters
        parties = part.labels("party")
        hashes = (parties.hash() % (2**31 - 1)).cast(pl.Int32)
        codes["party"] = hashes.set(parties.is_null(), NONE).to_numpy()
    numbers = {}
    for column in part.headers:
        if column in ("duration_s", "played_s"):
            numbers[column] = part.seconds(column)
        elif column == "quit":
            numbers[column] = part.flags(column)
        elif column in (*COUNTS, "team_score") or column.startswith(STAT):
            numbers[column] = part.numbers(column)
        elif column == "skill" or column.startswith(RATING):
            # No rating is worked out from these, so a tier such as Gold is no reason to stop.
            numbers[column] = part.readable_numbers(column)
    floats = {name: values.cast(pl.Float32).to_numpy() for name, values in numbers.items()}
    return {**codes, **floats, **(more(part) if more else {})}


def _cells(part: Table, column: str) -> pl.Series | None:
    stand_in = _STAND_INS.get(column, column)
    if column not in part and stand_in not in part:
        return None
    if column in _IDS:
        return part.text(column)
    cells = part.labels(column)
    if stand_in == column or stand_in not in part:
        return cells
    others = part.labels(stand_in)
    if column == "started_at":  # a date in one column and the time of day in another
        apart = others.str.contains(r"^\d\d?:\d\d") & ~cells.str.contains(":", literal=True)
        cells = (cells + " " + others).zip_with(apart.fill_null(False), cells)
        return cells if column in part else others
    return cells.fill_null(others)


def new_coder() -> pl.Series:
    """Polars forgets a set of categories unless some series holds on to it."""
    return pl.Series(dtype=pl.Categorical(pl.Categories.random()))


def texts_of(coder: pl.Series) -> pl.Series:
    assert isinstance(coder.dtype, pl.Categorical)
    return unguarded(coder.dtype.categories.to_series().drop_nulls())


def coded(cells: pl.Series, coder: pl.Series) -> NDArray[np.int32]:
    """Most columns repeat over a team or a match, so only the first cell of a run is looked up."""
    runs = cells.rle().struct.unnest()
    codes = runs["value"].cast(coder.dtype).to_physical().cast(pl.Int32).fill_null(NONE)
    return np.repeat(codes.to_numpy(), runs["len"].to_numpy())


def joined(pieces: list[tuple[int, Column]], length: int) -> Column:
    """Each piece comes with its first row. Rows that none covers are unknown."""
    kind = pieces[0][1].dtype
    whole = np.full(length, NONE if kind == np.int32 else np.nan, kind)
    for start, piece in pieces:
        whole[start : start + len(piece)] = piece
    return whole
