"""Names as people paste them: from a chat, a list or a spreadsheet."""

import csv
import re
from collections.abc import Collection

from tossup.core.text import plain_name, spelt_as_known
from tossup.datasets.pools.shapes import POOL_COLUMNS

_LEAD = re.compile(r"^([-*\u2022]\s+|\d{1,3}[.)](\s+|(?=[^\W\d]))|team \d+:\s*)", re.I)
_UNSEEN = re.compile("[\u200b\ufeff]")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_HEADERS = ("id", *POOL_COLUMNS["id"])


def pasted_names(text: str, known: Collection[str] = ()) -> list[str]:
    """A known name is kept whole, and gives its spelling to one in another letter case."""
    lines = [one for one in _UNSEEN.sub("", text).splitlines() if one.strip() not in ("", "```")]
    names = _column_of_names(lines) or [name for one in lines for name in _names_in(one, known)]
    spelt = spelt_as_known(names, known)
    unique: dict[str, str] = {}
    for name in map(spelt.__getitem__, names):
        unique.setdefault(name if name in known else name.casefold(), name)
    return list(unique.values())


def _column_of_names(lines: list[str]) -> list[str]:
    """Nothing, unless the first line is a table's header."""
    separator = max("\t;,", key="".join(lines[:1]).count)
    header, *rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True)) or [[]]
    fitting = [at for at, title in enumerate(header) if plain_name(title) in _HEADERS]
    if not fitting:
        return []
    at = min(fitting, key=lambda at: "id" in plain_name(header[at]))  # people go by their names
    return [name for row in rows if row[at:] and (name := row[at].strip())]


def _names_in(line: str, known: Collection[str]) -> list[str]:
    if (line := line.strip()) in known:
        return [line]
    parts = (part.strip(' "') for part in re.split(r"[,;\t]| (?=@)", _LEAD.sub("", line)))
    cells = [name for part in parts if (name := part if part in known else part.lstrip("@"))]
    # Numbers beside a single name are its skill or its score.
    words = [one for one in cells if one in known or not _NUMBER.fullmatch(one)]
    return words if len(words) == 1 else cells
