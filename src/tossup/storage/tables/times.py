"""Dates and times as people and programs write them, read as Unix seconds."""

from typing import Literal, TypeAlias

import polars as pl

from tossup.core.history import LATEST_TIME
from tossup.storage.tables.table import Table

DateOrder: TypeAlias = Literal["dmy", "mdy"]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SPREADSHEET_DAYS = (20_000, 80_000)  # the years 1954 to 2119, as a spreadsheet counts days
_SPREADSHEET_1970 = 25_569

_CLOCK = (
    r"(?:(?:t|,?\s+(?:at\s+)?|_)(?<hour>\d\d?)(?:[:.h]?(?<minute>\d\d))?"
    r"(?:[:.]?(?<second>\d\d(?:[.,]\d+)?))?\s*(?:(?<half>[ap])\.?m\.?)?)?"
    r"\s*(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hour>\d\d?):?(?<zone_minute>\d\d)?)?(?:\s*utc)?$"
)
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?"
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = _WEEKDAY + rf"{_PART}([-/.,\s]+){_PART}[-/.,\s]+(\d{{1,4}})" + _CLOCK


class AmbiguousDateError(Exception):
    """The cell at `index` has two readings, and no other cell tells which is meant."""

    def __init__(self, index: int) -> None:
        self.index = index


def read_times(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    """Null where a cell is no time. The cells are read together, as one may explain another."""
    in_utc = cells.str.strip_suffix("Z").str.replace(" ", "T", literal=True)
    exact = in_utc.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", strict=False, cache=False)
    exact = exact.set(exact.dt.year() < 100, None)  # 14-03-25 is for the slower reading
    times = exact.dt.epoch("us") / 1e6
    if times.null_count() > cells.null_count():
        cells = cells.set(times.is_not_null(), None).str.to_lowercase()
        cells = cells.str.replace(r"([_t]\d\d)-(\d\d)-(\d\d)", "$1:$2:$3")  # as in a file's name
        times = times.fill_null(_from_numbers(cells)).fill_null(_from_words(cells, order))
    return times.set(((times < -LATEST_TIME / 50) | (times > LATEST_TIME)).fill_null(False), None)


def times_in(table: Table, column: str, order: DateOrder | None) -> pl.Series:
    """A column of times, in which a cell that is no time is an error."""
    cells = table.labels(column)
    try:
        times = read_times(cells, order)
    except AmbiguousDateError as error:
        table.fail(
            error.index,
            f"{table.headers[column]} is {cells[error.index]!r}, which may have the day or the "
            "month first; say which with --dates dmy or --dates mdy",
        )
    table.refuse(
        column, times.is_null() & cells.is_not_null(), "write a time such as 2025-03-14 20:30"
    )
    return times


def _from_numbers(cells: pl.Series) -> pl.Series:
    numbers = cells.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
    known = numbers.drop_nulls()
    if known.is_empty():
        return numbers
    if known.is_between(*_SPREADSHEET_DAYS).all():
        return ((numbers - _SPREADSHEET_1970) * 86_400).round(3)
    for layout in ("%Y%m%d", "%Y%m%d%H%M%S"):
        packed = cells.set(~cells.str.contains(r"^(19|20)\d{6}(\d{6})?$").fill_null(False), None)
        dates = packed.str.to_datetime(layout, strict=False)
        if dates.null_count() == numbers.null_count():
            return dates.dt.epoch("s").cast(pl.Float64)
    for _ in ("nanoseconds", "microseconds", "milliseconds"):
        numbers = numbers.zip_with((numbers <= LATEST_TIME).fill_null(True), numbers / 1000)
    return numbers


def _from_words(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    found = cells.str.extract_groups(_DATE).struct.unnest()
    first, mark, middle, last = (found[name] for name in "1234")
    one, two, three = (part.cast(pl.Int32, strict=False) for part in (first, middle, last))
    year_first = first.str.contains(r"^\d{4}$")
    day_first = _day_first(one.set(year_first.fill_null(True), None), two, mark, order)
    swapped = ~year_first & (one.is_null() | (two.is_not_null() & (not day_first)))
    year = one.zip_with(year_first, three)
    year += (year < 100) * (1900 + 100 * (year < 70).cast(pl.Int32))
    month = _month(first).zip_with(swapped, _month(middle))
    day = three.zip_with(year_first, two.zip_with(swapped, one))
    written = pl.select(pl.concat_str(year.rename("y"), month.rename("m"), day, separator="-"))
    days = written.to_series().str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64)
    return days * 86_400 + found.select(_time_of_day()).to_series()


def _month(cells: pl.Series) -> pl.Series:
    numbers = {name: number for number, name in enumerate(_MONTHS, 1)}
    named = cells.str.slice(0, 3).replace_strict(numbers, default=None, return_dtype=pl.Int32)
    return named.fill_null(cells.cast(pl.Int32, strict=False))


def _day_first(one: pl.Series, two: pl.Series, mark: pl.Series, order: DateOrder | None) -> bool:
    """Whether 03/04/2025 is in April. Dots are only written by those who put the day first."""
    if order:
        return order == "dmy"
    for_day, for_month = ((one > 12) & (two <= 12)).sum(), ((two > 12) & (one <= 12)).sum()
    unclear = (one != two) & (one <= 12) & (two <= 12) & ~mark.str.starts_with(".")
    if unclear.any() and bool(for_day) == bool(for_month):
        raise AmbiguousDateError(int(unclear.arg_true()[0]))
    return for_day >= for_month


def _time_of_day() -> pl.Expr:
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    zone = (zone_hour * 60 + zone_minute) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    possible = (hour <= 24) & (minute < 60) & (second < 61)
    return pl.when(possible).then((hour * 60 + minute - zone) * 60 + second)
