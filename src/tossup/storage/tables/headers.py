"""Which row is the header, and which of its names mean which of our columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

from tossup.core.errors import InputError, suggest
from tossup.core.text import plain_name

HIDDEN = "\x00"  # begins the names of the reader's own columns, as no header can
ROW = HIDDEN + "row"  # the number under which an editor shows a row
GROUP = HIDDEN + "group"  # the same for all rows that came from one match or ticket in the file
MAX_COLUMNS = 1000
HEADER_SEARCH_ROWS = 50

_FIGURE = re.compile(r"[+-]?\d[\d.,:/ -]*")


class JsonValue(NamedTuple):
    """A JSON value at the top of a file, or in an array there."""

    value: Any
    line: int
    alone: bool  # it is the whole file


Unnest: TypeAlias = Callable[[Iterator[JsonValue]], Iterator[dict[str, Any]]]


@dataclass(frozen=True)
class Vocabulary:
    """Our column names, each with its aliases in order of preference, and the user's own choices.

    A name comes before its aliases, unless it is listed among them. `qualifiers` are words that a
    header may add without changing its meaning, as in total_kills, but not to the `exact` names.
    `is_ours` knows further names by their form, and `unnest` turns nested JSON into rows.
    `counts` are never used as text, so whole numbers in them may be parsed as the file is read.
    """

    aliases: Mapping[str, Sequence[str]]
    prefixes: Sequence[str] = ()
    chosen: Mapping[str, str] = field(default_factory=dict)
    qualifiers: Collection[str] = ()
    exact: Collection[str] = ()
    is_ours: Callable[[str], bool] = lambda _: False
    unnest: Unnest | None = None
    counts: Collection[str] = ()

    def __post_init__(self) -> None:
        for ours in self.chosen:
            known = ours in self.aliases or ours.startswith(tuple(self.prefixes))
            if not (known or self.is_ours(ours)):
                raise InputError(f"--column: {ours!r} is unknown; {suggest(ours, self.aliases)}")

    def meaning(self, header: str) -> str | None:
        """Our name for a header, taken by itself."""
        if exact := self._meanings.get(squashed(header)):
            return exact
        found = self._meanings.get(self._unqualified(header))
        return None if found in self.exact else found

    def rank(self, row: Sequence[str | None]) -> tuple[int, int]:
        """How much a row looks like the header: names known, or failing that, cells filled."""
        cells = [text for cell in row[:MAX_COLUMNS] if cell and (text := cell.strip())]
        words = [cell for cell in cells if not _FIGURE.fullmatch(cell)]
        hits, figures = sum(map(self._knows, set(words))), len(cells) - len(words)
        if hits == 1 and figures:  # a player may be called Elo
            hits = 0
        return hits, 0 if hits else len(cells)

    def is_header(self, row: Sequence[str | None]) -> bool:
        """Whether the likeliest row is the header. One with figures and no known name is data."""
        return bool(self.rank(row)[0]) or not any(_FIGURE.fullmatch((c or "").strip()) for c in row)

    def translate(self, headers: Sequence[str], file: str) -> dict[str, str]:
        """Our name for each header. One that we do not know keeps its own, in plain spelling."""
        free = {squashed(header): header for header in headers}
        names = {}
        for ours, theirs in self.chosen.items():
            if not theirs:  # the user wants this column left out
                continue
            if squashed(theirs) not in free:
                raise InputError(f"{file} has no column {theirs!r}; {suggest(theirs, headers)}")
            names[free.pop(squashed(theirs))] = ours
        wanted = {ours: keys for ours, keys in self._keys.items() if ours not in self.chosen}
        for ours, keys in wanted.items():
            if key := next((key for key in keys if key in free), None):
                names[free.pop(key)] = ours
        unqualified = {self._unqualified(free[key]): key for key in reversed(free)}
        for ours, keys in wanted.items():
            found = (unqualified.pop(key) for key in keys if key in unqualified)
            if ours not in (*names.values(), *self.exact) and (key := next(found, None)):
                names[free.pop(key)] = ours
        taken = {*names.values(), *self.chosen}
        for header in free.values():
            if (name := self._own_name(header)) not in taken:
                names[header] = name
                taken.add(name)
        return names

    @cached_property
    def _knows(self) -> Callable[[str], bool]:
        chosen = set(map(squashed, self.chosen.values()))

        @cache
        def knows(word: str) -> bool:
            if squashed(word) in chosen:
                return True
            # A player may be called A, so of single letters only W and L make a header.
            plausible = len(word) > 1 or word.upper() in "WL"
            return plausible and bool(self.meaning(word) or self.is_ours(word))

        return knows

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        return {
            ours: [squashed(name) for name in (others if ours in others else (ours, *others))]
            for ours, others in self.aliases.items()
        }

    @cached_property
    def _meanings(self) -> dict[str, str]:
        return {key: ours for ours, keys in reversed(self._keys.items()) for key in keys}

    def _unqualified(self, header: str) -> str:
        if not self.qualifiers or self._own_name(header).startswith(tuple(self.prefixes)):
            return ""
        return "".join(word for word in words_of(header) if word not in self.qualifiers)

    def _own_name(self, header: str) -> str:
        # What follows a prefix is the user's own word, such as the region in ping_us-east-1.
        if (spaced := "_".join(header.casefold().split())).startswith(tuple(self.prefixes)):
            return spaced
        return "_".join(words_of(header)) or header


def column_names(row: Sequence[str | None]) -> list[str]:
    """A header row as names that differ: Score and Score become Score #1 and Score #2.

    A column without a name is named by its position.
    """
    names = [(cell or "").replace(HIDDEN, "").strip() for cell in row]
    names = [name or f"column {at}" for at, name in enumerate(names, 1)]
    totals, seen = Counter(map(squashed, names)), Counter[str]()
    taken = set(totals)
    for at, name in enumerate(names):
        key = squashed(name)
        while totals[key] > 1 and squashed(names[at]) in taken:
            seen[key] += 1
            names[at] = f"{name:.100} #{seen[key]}"
        taken.add(squashed(names[at]))
    return names


def words_of(header: str) -> tuple[str, ...]:
    return _words(header[:200])


def squashed(header: str) -> str:
    """The same for all spellings of a header."""
    return "".join(words_of(header)) or header


@lru_cache(maxsize=8192)
def _words(header: str) -> tuple[str, ...]:
    return tuple(filter(None, plain_name(header).split("_")))
