"""Which row is the header, and which of its names mean which of our columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tossup.model.errors import InputError, suggest
from tossup.model.words import plain_name

ROW = "\x00row"  # the column of row numbers, under a name that no header can have
MAX_COLUMNS = 1000
HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class Vocabulary:
    """Our column names, each with its other spellings, and those that the user has mapped."""

    spellings: Mapping[str, Sequence[str]]
    prefixes: Sequence[str] = ()
    chosen: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for ours in self.chosen:
            if ours not in self.spellings and not ours.startswith(tuple(self.prefixes)):
                raise InputError(f"--column: {ours!r} is unknown; {suggest(ours, self.spellings)}")

    def rank(self, row: Sequence[str | None]) -> tuple[int, int]:
        """How much a row looks like the header: names known, or failing that, cells filled."""
        known = {_squashed(name) for name in (*self.spellings, *self.chosen.values())}
        known.update(_squashed(name) for names in self.spellings.values() for name in names)
        cells = [cell for cell in row[:MAX_COLUMNS] if cell and cell.strip()]
        hits = len(known.intersection(map(_squashed, cells)))
        return hits, 0 if hits else len(cells)

    def translate(self, headers: Sequence[str], file: str) -> dict[str, str]:
        """Our name for each header. One that we do not know keeps its own, in plain spelling."""
        if len(headers) > MAX_COLUMNS:
            raise InputError(
                f"{file} has {len(headers):,} columns, and the limit is {MAX_COLUMNS:,}"
            )
        free = {_squashed(header): header for header in headers}
        names = {}
        for ours, theirs in self.chosen.items():
            if not theirs:  # the user wants this column left out
                continue
            if _squashed(theirs) not in free:
                raise InputError(f"{file} has no column {theirs!r}; {suggest(theirs, headers)}")
            names[free.pop(_squashed(theirs))] = ours
        for ours, others in self.spellings.items():
            present = [key for key in map(_squashed, (ours, *others)) if key in free]
            if present and ours not in self.chosen:
                names[free.pop(present[0])] = ours
        for header in free.values():
            if (name := self._own_name(header)) not in (*names.values(), *self.chosen):
                names[header] = name
        return names

    def _own_name(self, header: str) -> str:
        # What follows a prefix is the user's own word, such as the region in ping_us-east-1.
        if (spaced := "_".join(header.casefold().split())).startswith(tuple(self.prefixes)):
            return spaced
        return plain_name(header) or header


def column_names(row: Sequence[str | None], file: str) -> list[str]:
    """A header row as names that differ. A column without one is named by its position."""
    names = [(cell or "").strip() or f"column {at + 1}" for at, cell in enumerate(row)]
    seen: dict[str, str] = {}
    for name in names:
        if (key := _squashed(name)) in seen:
            raise InputError(f"{file} has two columns {seen[key]!r} and {name!r}; rename one")
        seen[key] = name
    return names


def _squashed(name: str) -> str:
    return plain_name(name[:200]).replace("_", "") or name
