"""Other names that players go by."""

from collections.abc import Iterator, Sequence

from tossup.core.errors import InputError
from tossup.storage.sources import Source
from tossup.storage.tables.headers import Vocabulary
from tossup.storage.tables.table import read_table

MAX_ALIASES_MIB = 16

_COLUMNS = {"alias": ("nickname", "nick", "from", "aka"), "player": ("name", "real_name", "to")}


def alias_pairs(source: Source | None, typed: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each alias with its player, from a table and from texts such as OLD=NEW."""
    if source:
        table = read_table(source, Vocabulary(_COLUMNS), MAX_ALIASES_MIB)
        table.require("alias", "player", advice="Write the header alias,player")
        for column in _COLUMNS:
            table.refuse(column, table.text(column).is_null(), "every row needs both names")
        yield from zip(table.text("alias"), table.text("player"), strict=True)
    for text in typed:
        alias, _, player = (part.strip() for part in text.rpartition("="))
        if not (alias and player):
            raise InputError(f"--alias takes ALIAS=PLAYER, such as xXdeathXx=Bo, not {text!r:.60}")
        yield alias, player
