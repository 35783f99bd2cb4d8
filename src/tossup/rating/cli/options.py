"""What the ratings commands share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import typer

import tossup
from tossup.core.errors import InputError, suggest
from tossup.core.text import plain_name
from tossup.terminal.options import column_mapping

if TYPE_CHECKING:
    from tossup import History, RatingParameters


def file_option(*flags: str, metavar: str = "FILE", help: str) -> Any:
    """An option that names a file. An empty name, as from an unset shell variable, is refused."""
    return typer.Option(*flags, metavar=metavar, help=help, callback=_not_empty)


def _not_empty(name: str | None) -> str | None:
    if name == "":
        raise typer.BadParameter("the file name is empty")
    return name


Params: TypeAlias = Annotated[str | None, file_option(help="Parameters from `tossup ratings fit`.")]


def load_history(
    source: str, columns: Sequence[str] | None, skip_bad: bool, dates: Literal["dmy", "mdy"] | None
) -> History:
    from tossup.datasets.histories.rows import BadRowError

    mapping = column_mapping(columns)
    try:
        history = tossup.read_history(source, columns=mapping, skip_bad=skip_bad, dates=dates)
    except BadRowError as error:
        raise InputError(f"{error}. Or leave such matches out with --skip-bad") from None
    if not history:
        raise InputError(f"{source} holds no {'good ' if history.skipped else ''}matches")
    return history


def load_params(source: str | None) -> RatingParameters | None:
    return None if source is None else tossup.load_parameters(source)


def known_mode(typed: str, modes: Sequence[str]) -> str:
    if not modes:
        raise InputError("this model keeps one rating for all modes; drop --mode")
    alike = [mode for mode in modes if plain_name(mode) == plain_name(typed.casefold())]
    if not alike:
        raise InputError(f"nobody has played the mode {typed!r}; {suggest(typed, modes)}")
    return typed.casefold() if typed.casefold() in alike else alike[0]
