"""Arguments and options that several commands share."""

from collections.abc import Sequence
from typing import Annotated, TypeAlias

import typer

from tossup.model.errors import InputError

Pool: TypeAlias = Annotated[
    str,
    typer.Argument(
        metavar="POOL",
        help="A table with a row for each player: CSV, TSV, Excel, JSON Lines or Parquet; "
        "- reads standard input.",
    ),
]
RatingsFile: TypeAlias = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="Take skills from saved ratings or a history, and show each team's chance of winning.",
    ),
]
AsJson: TypeAlias = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Seed: TypeAlias = Annotated[
    int, typer.Option(metavar="N", help="The same seed gives the same result.")
]
Columns: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=THEIRS", help="Read a column under another header."),
]
Db: TypeAlias = Annotated[
    str | None,
    typer.Option(metavar="URL", help="A SQLite file, or postgresql://... [default: tossup.db]"),
]
SettingsFile: TypeAlias = Annotated[
    str | None, typer.Option(metavar="FILE", help="The service's settings, in TOML.")
]


def column_mapping(pairs: Sequence[str] | None) -> dict[str, str]:
    mapping = {}
    for pair in pairs or ():
        ours, equals, theirs = pair.partition("=")
        if not equals:
            raise InputError(f"--column takes OURS=THEIRS, such as skill=MMR, not {pair!r}")
        mapping[ours.strip()] = theirs.strip()
    return mapping
