"""What the ratings commands share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import typer

import tossup
from tossup.cli.options import column_mapping
from tossup.model.errors import InputError, suggest
from tossup.model.words import plain_name

if TYPE_CHECKING:
    from tossup import History, RatingParameters

HistoryFile: TypeAlias = Annotated[
    str,
    typer.Argument(
        metavar="HISTORY",
        help="Finished matches: a table with a row for each player or for each match, or JSON.",
    ),
]
Params: TypeAlias = Annotated[
    str | None, typer.Option(metavar="FILE", help="Parameters from `tossup ratings fit`.")
]
SkipBad: TypeAlias = Annotated[
    bool, typer.Option("--skip-bad", help="Leave out matches with a bad row, and count them.")
]
Dates: TypeAlias = Annotated[
    Literal["dmy", "mdy"] | None,
    typer.Option(help="Whether 03/04/2025 has the day or the month first."),
]


def load_history(
    source: str, columns: Sequence[str] | None, skip_bad: bool, dates: Literal["dmy", "mdy"] | None
) -> History:
    from tossup.files.histories.rows import BadRowError

    mapping = column_mapping(columns)
    try:
        history = tossup.read_history(source, columns=mapping, skip_bad=skip_bad, dates=dates)
    except BadRowError as error:
        raise InputError(f"{error}. Or leave such matches out with --skip-bad") from None
    if not history:
        raise InputError(f"{source} holds no {'good ' if history.skipped else ''}matches")
    return history


def load_params(source: str | None) -> RatingParameters | None:
    return tossup.load_parameters(source) if source else None


def known_mode(typed: str, modes: Sequence[str]) -> str:
    if not modes:
        raise InputError("this model keeps one rating for all modes; drop --mode")
    alike = [mode for mode in modes if plain_name(mode) == plain_name(typed.casefold())]
    if not alike:
        raise InputError(f"nobody has played the mode {typed!r}; {suggest(typed, modes)}")
    return typed.casefold() if typed.casefold() in alike else alike[0]
