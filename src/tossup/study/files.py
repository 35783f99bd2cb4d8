"""Reads what a study works on: a history, or any table that has its factors and outcomes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from tossup.core.arrays import Array
from tossup.core.errors import InputError, suggest
from tossup.core.history import COUNTS, STAT
from tossup.core.text import plain_name
from tossup.core.ticket_log import TicketLog
from tossup.datasets.histories import outcomes as results
from tossup.datasets.histories.columns import OUTCOMES, RESULTS
from tossup.datasets.histories.reader import as_history, checked_rows
from tossup.datasets.histories.rows import MAX_HISTORY_MIB, MAX_HISTORY_ROWS
from tossup.datasets.histories.shapes import history_vocabulary, player_rows
from tossup.datasets.histories.whole import MORE_COLUMNS
from tossup.datasets.ticket_logs import read_ticket_log
from tossup.storage.sources import Source, source_name
from tossup.storage.tables.codes import Coder, joined
from tossup.storage.tables.headers import GROUP
from tossup.storage.tables.table import Table, read_ahead, read_parts
from tossup.storage.tables.times import DateOrder, times_in
from tossup.study.engine.data.observations import (
    FACTORS,
    PING,
    QUIT,
    STOP,
    WAIT,
    Column,
    FlatTable,
    FullHistory,
)

_MIN_NUMERIC_SHARE = 0.5  # a column with this share of numbers is numeric, and the rest are errors
_MIN_ID, _MAX_IDS = 1e6, 24  # so few different numbers, all so large, are categories
MAX_FACTORS, MAX_OUTCOMES = 24, 8

_FACTOR, _OUTCOME, _EXTRA, _LABEL = "factor:", "outcome:", "extra:", "label:"
_KNOWN_AFTER = ("duration_s", "played_s", *OUTCOMES, "team_score", "hero", *COUNTS, "quit")
_ONLY_TO_RATE = ("map", "hero", "role", "deaths", "assists")
_READING = 0.7  # of the time that a command takes


def _find_column(part: Table, typed: str) -> str | None:
    """Our name for a column that the user calls by its header, or by our name."""
    key = _key(typed)
    by_header = (ours for ours, header in part.headers.items() if _key(header) == key)
    return next(by_header, None) or next((ours for ours in part.headers if _key(ours) == key), None)


@dataclass
class _Categories:
    """Codes for the categories of each column, the same in every part of a table."""

    _coders: dict[str, Coder] = field(default_factory=dict)

    def __contains__(self, key: str) -> bool:
        return key in self._coders

    def code(self, key: str, cells: pl.Series) -> Array:
        if key not in self._coders:
            self._coders[key] = Coder()
        return self._coders[key].codes(cells)

    def texts(self, key: str) -> list[str]:
        return self._coders[key].texts().to_list()

    def column(self, key: str, codes: Array) -> Column:
        """EU and eu are one category, under the first spelling."""
        firsts: dict[str, tuple[int, str]] = {}
        merged = [firsts.setdefault(t.casefold(), (len(firsts), t))[0] for t in self.texts(key)]
        return Column(np.array([*merged, -1], np.int32)[codes], [t for _, t in firsts.values()])


def _is_numeric(part: Table, column: str) -> bool:
    """Whether a column is numeric. Reading it then reports any cell that is not."""
    numbers = part.readable_numbers(column)
    distinct = numbers.drop_nulls().unique()
    if 0 < len(distinct) <= _MAX_IDS and (distinct.abs() >= _MIN_ID).all():
        return False  # such as builds, which rounding would merge
    return numbers.count() >= _MIN_NUMERIC_SHARE * part.labels(column).count()


def _floats(cells: pl.Series) -> Array:
    return cells.cast(pl.Float32).to_numpy()


def _key(name: str) -> str:
    return plain_name(name).replace("_", "") or name


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    factors: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    labels: Sequence[str] = ()  # of a history's own columns, to be read as they are
    columns: Mapping[str, str] | None = None
    skip_bad: bool = False
    dates: DateOrder | None = None


@dataclass(frozen=True)
class StudyInput:
    table: FullHistory | FlatTable
    outcomes: Sequence[str]  # the requested ones, by the names that the study gives them
    notes: list[str]


def read_input(
    source: Source, request: ReadOptions, progress: Callable[[float], None]
) -> StudyInput:
    if len(request.factors) > MAX_FACTORS or len(request.outcomes) > MAX_OUTCOMES:
        raise InputError(f"a study takes {MAX_FACTORS} factors and {MAX_OUTCOMES} outcomes at most")
    more = MORE_COLUMNS | {"games_played": ()}
    known = history_vocabulary(None, more).aliases
    typed = (plain_name(name) or name for name in (*request.factors, *request.outcomes, *FACTORS))
    more |= {name: () for name in (*typed, STOP) if name not in known}
    parts = read_parts(source, history_vocabulary(request.columns, more), MAX_HISTORY_MIB, progress)
    if not request.outcomes:  # which would be those of whole rows
        parts = player_rows(parts, request.columns or {})
    first = next(parts)
    reader = _HistoryReader if _is_history(first, request) else _FlatTableReader
    return reader(first, request).read(chain([first], read_ahead(parts)))


def _is_history(part: Table, request: ReadOptions) -> bool:
    """A table that is neither a history nor a flat table is reported as an incomplete history."""
    has_result = any(column in part for column in (*OUTCOMES, "team_score"))
    matches = part.frame.get_column(GROUP, default=part.text("match_id"))
    ids = (part.text("match_id"), matches)
    if has_result and "player" in part and any(i.drop_nulls().is_duplicated().any() for i in ids):
        return True
    if request.factors or any(name in part for name in FACTORS if name != PING):
        return False
    if {"queued_at", "status"} <= set(map(plain_name, part.headers.values())):
        raise InputError(f"{part.name} is a ticket log. Give it as --tickets, beside a history")
    advice = (
        "For a history, add one or name it with --column match_id=HEADER. "
        "For any other table, name its columns with --factor and --outcome"
    )
    part.require("match_id", advice=advice)
    return True


class _StudyReader:
    """The first part decides which columns are read, and which of them hold numbers."""

    derived_factors: Sequence[str] = ()
    derived_outcomes: Sequence[str] = ()

    def __init__(self, first: Table, request: ReadOptions) -> None:
        self.name, self.request, self.categories = first.name, request, _Categories()
        self.factors = _chosen(first, "--factor", request.factors, self.derived_factors)
        self.outcomes = _chosen(first, "--outcome", request.outcomes, self.derived_outcomes)
        self.wanted = list(self.outcomes)
        self.choose_more(first)
        if both := set(self.factors.values()) & set(self.outcomes.values()) - {None}:
            raise InputError(f"{both.pop()} cannot be both a factor and an outcome; drop one")
        self.numeric = {c for c in self.factors.values() if c and _is_numeric(first, c)}
        self.notes = [
            f"{name} is known only after the match, so it may be the result of a quit and not its "
            "cause."
            for name, column in self.factors.items()
            if _known_after(column)
        ]

    def choose_more(self, first: Table) -> None:
        raise NotImplementedError

    def used(self, *more: str) -> dict[str, str]:
        named = filter(None, (*self.factors.values(), *self.outcomes.values()))
        return {column: column for column in (*named, "region", "games_played", *more)}

    def cells(self, part: Table) -> dict[str, Array]:
        found = {_OUTCOME + n: _floats(part.flags(c)) for n, c in self.outcomes.items() if c}
        for name, column in self.factors.items():
            if column in self.numeric:
                timed = column in ("waited_s", "duration_s", "played_s")
                found[_FACTOR + name] = _floats((part.seconds if timed else part.numbers)(column))
            elif column:
                found[_FACTOR + name] = self.categories.code(_FACTOR + name, part.labels(column))
        if "region" in part:
            found[_EXTRA + "region"] = self.categories.code("region", part.labels("region"))
        if "games_played" in part:
            found[_EXTRA + "games_played"] = _floats(part.numbers("games_played", least=0))
        return found

    def split_columns(
        self, cells: Mapping[str, Array]
    ) -> tuple[dict[str, Array], dict[str, Column], dict[str, Array]]:
        """Split the columns into the extra ones, the factors and the outcomes."""

        def under(prefix: str) -> dict[str, Array]:
            return {k.removeprefix(prefix): v for k, v in cells.items() if k.startswith(prefix)}

        extra, factors, outcomes = under(_EXTRA), {}, under(_OUTCOME)
        for name in ("region", "mode"):
            if name in extra:
                extra[name] = self.categories.column(name, extra[name]).values
        for name, values in under(_FACTOR).items():
            if _FACTOR + name in self.categories:
                factors[name] = self.categories.column(_FACTOR + name, values)
            elif np.isnan(values).all():
                self.notes.append(f"{name} is left out: its column is empty.")
            else:
                factors[name] = Column(values)
        for name, column in factors.items():
            source = self.factors[name]
            factors[name] = replace(column, source=source, known_after=_known_after(source))
        for name in [name for name, values in outcomes.items() if np.isnan(values).all()]:
            self.notes.append(f"{name} is left out: its column is empty.")
            del outcomes[name]
        return extra, factors, outcomes


class _HistoryReader(_StudyReader):
    derived_factors, derived_outcomes = FACTORS, (QUIT, STOP)

    def choose_more(self, first: Table) -> None:
        # These are factors already, and a copy would be collinear with them.
        self.factors = {n: c for n, c in self.factors.items() if c not in ("ping", "waited_s")}
        self._rated = first.labels("skill").count() == len(first) and _is_numeric(first, "skill")

    def cells(self, part: Table) -> dict[str, Array]:
        found = super().cells(part)
        if "ping" in part:
            found[_EXTRA + "ping"] = _floats(part.numbers("ping", least=0))
        if "waited_s" in part:
            found[_EXTRA + "waited_s"] = _floats(part.seconds("waited_s"))
        for name in self.request.labels:
            found[_LABEL + name] = self.categories.code(_LABEL + name, part.text(name))
        return found

    def read(self, parts: Iterable[Table]) -> StudyInput:
        request = self.request
        checked = checked_rows(
            map(self._needed, parts), request.columns, request.skip_bad, request.dates, self.cells
        )
        rows = checked.rows
        rows.table.report(self.used("ping", "waited_s", *request.labels) | rows.used)
        if not len(rows):
            raise InputError(f"{self.name} holds no {'good ' if rows.spoilt else ''}matches")
        extra, factors, outcomes = self.split_columns(rows.codes | rows.numbers)
        for name, held in (("party", rows.codes), (QUIT, rows.numbers)):
            if name in held:
                extra[name] = held[name]
        labels = {
            n: self.categories.column(_LABEL + n, rows.codes[_LABEL + n]) for n in request.labels
        }
        records = FullHistory(as_history(checked), extra, factors, outcomes, labels)
        return StudyInput(records, self.wanted, self.notes)

    def _needed(self, part: Table) -> Table:
        """Skip the columns that only rating needs, if the history has skills: it is far quicker."""
        if not self._rated:
            return part
        named = {*self.factors.values(), *self.outcomes.values()}
        headers = {
            ours: header
            for ours, header in part.headers.items()
            if ours in named or not (ours in _ONLY_TO_RATE or ours.startswith(STAT))
        }
        return replace(part, headers=headers)


class _FlatTableReader(_StudyReader):
    def choose_more(self, first: Table) -> None:
        if not self.factors:
            usual = {name: name for name in FACTORS} | {WAIT: WAIT if WAIT in first else "waited_s"}
            self.factors = {name: column for name, column in usual.items() if column in first}
        if not self.outcomes:
            self.outcomes = {name: name for name in (QUIT, STOP) if name in first}
        if not self.outcomes:
            raise InputError(
                f"{self.name} is not a history of whole matches, and has no quit or stop column. "
                "Name a column of yes and no with --outcome COLUMN"
            )
        self._skipped = 0

    def read(self, parts: Iterable[Table]) -> StudyInput:
        pieces, total = defaultdict(list), 0
        for cells in self._good_cells(parts):
            for name, piece in cells.items():
                pieces[name].append((total, piece))
            if (total := total + len(piece)) > MAX_HISTORY_ROWS:
                raise InputError(f"{self.name} has over the limit of {MAX_HISTORY_ROWS:,} rows")
        if not total:
            raise InputError(f"{self.name} holds no {'good ' if self._skipped else ''}rows")
        whole = {name: joined(pieces.pop(name), total) for name in list(pieces)}
        extra, factors, outcomes = self.split_columns(whole)
        if not factors or not outcomes:
            raise InputError(f"{self.name} has nothing to study. {' '.join(self.notes)}")
        if "result" in extra:
            extra["won"] = _wins(self.categories.texts("result"))[extra.pop("result")]
        if self._skipped:
            self.notes.append(f"Rows left out for a bad cell: {self._skipped:,}.")
        return StudyInput(FlatTable(extra, factors, outcomes), (), self.notes)

    def cells(self, part: Table) -> dict[str, Array]:
        found = super().cells(part)
        for name in ("player", "match_id", "mode"):
            if name in part:
                found[_EXTRA + name] = self.categories.code(name, part.text(name))
        if "skill" in part:
            found[_EXTRA + "skill"] = _floats(part.readable_numbers("skill"))
        if "started_at" in part:
            times = times_in(part, "started_at", self.request.dates)
            found[_EXTRA + "started_at"] = times.to_numpy()
        if column := next((column for column in RESULTS if column in part), None):
            found[_EXTRA + "result"] = self.categories.code("result", part.labels(column))
        return found

    def _good_cells(self, parts: Iterable[Table]) -> Iterator[dict[str, Array]]:
        for part in parts:
            good = np.ones(len(part), bool)
            forgive = partial(_mark_bad, good) if self.request.skip_bad else None
            cells = self.cells(replace(part, forgive=forgive))
            self._skipped += int((~good).sum())
            yield {name: piece[good] for name, piece in cells.items()}
        part.report(self.used("player", "match_id", "mode", "skill", "started_at", *RESULTS))


def _chosen(
    part: Table, flag: str, typed: Sequence[str], derived: Sequence[str]
) -> dict[str, str | None]:
    """For each name its column, or None where the study derives it."""
    chosen: dict[str, str | None] = {}
    for text in typed:
        name = plain_name(text) if plain_name(text) in (*FACTORS, QUIT, STOP) else text.strip()
        column = _find_column(part, text)
        if column is None and name not in derived:
            hint = suggest(text, [*derived, *part.headers.values()])
            raise InputError(f"{flag}: {part.name} has no column {text!r}; {hint}")
        if column is None or column not in chosen.values():
            chosen[name] = column
    return chosen


def _known_after(column: str | None) -> bool:
    return column is not None and (column in _KNOWN_AFTER or column.startswith(STAT))


def _mark_bad(good: Array, wrong: pl.Series, _: str) -> None:
    good[wrong.to_numpy()] = False


def _wins(cells: Sequence[str]) -> Array:
    """For each different result, and last for none. Places above two say nothing of wins."""
    ranks = np.array([*results.read_ranks(cells), np.nan], np.float32)
    decided = (ranks >= results.WON) & (ranks <= results.LOST)
    return np.where(decided, results.LOST - ranks, np.nan)


@dataclass(frozen=True)
class Logs:
    history: Source
    tickets: Source | None = None
    request: ReadOptions = field(default_factory=ReadOptions)

    def read(self, progress: Callable[[float], None]) -> tuple[FullHistory, TicketLog | None]:
        tickets = read_ticket_log(self.tickets, self.request.dates) if self.tickets else None
        request = replace(self.request, labels=("playlist", "experiment", "arm", "region"))
        records = read_input(self.history, request, lambda x: progress(_READING * x)).table
        if not isinstance(records, FullHistory):
            name = source_name(self.history)
            raise InputError(f"{name} is not a history: it needs match_id, player, team and rank")
        return records, tickets
