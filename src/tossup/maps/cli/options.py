"""What the map commands share."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from tossup.core.errors import InputError

if TYPE_CHECKING:
    from tossup.maps.engine.bots import Pairing

MAX_PAIRINGS = 8
TIMEOUT_S = 120


class Engine(StrEnum):
    BUILTIN = "builtin"
    CUBE2 = "cube2"


MapFile: TypeAlias = Annotated[
    str, typer.Argument(metavar="MAP", help="A map's JSON file, or arena for the open arena.")
]
Bots: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        "--bot",
        metavar="WEAPON:SKILL",
        help="Once for each bot: shotgun, chaingun, rocket, rifle, grenade or mixed; skill 1-100.",
    ),
]
Pairings: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        "--pairing", metavar="BOT,BOT", help="A whole match, as rifle:20,rifle:80. Repeat it."
    ),
]
Kills: TypeAlias = Annotated[
    int, typer.Option(metavar="N", min=1, max=1_000_000, help="Kills to play for each figure.")
]
Timeout: TypeAlias = Annotated[
    float,
    typer.Option(metavar="SECONDS", min=0.1, max=86_400, help="Stop a match that takes longer."),
]


def pairings_of(
    bots: Sequence[str] | None, others: Sequence[str] | None, usual: Sequence[Pairing] = ()
) -> tuple[Pairing, ...]:
    from tossup.maps.engine.bots import pairing_of

    given = [pairing_of(bots)] if bots else []
    given += [pairing_of([text]) for text in others or ()]
    pairings = tuple(dict.fromkeys(given or usual))
    if not pairings:
        raise InputError("say who plays, such as --bot shotgun:20 --bot rifle:80")
    if len(pairings) > MAX_PAIRINGS:
        raise InputError(f"{len(pairings)} pairings are more than the limit of {MAX_PAIRINGS}")
    return pairings


def made_folder(name: str) -> Path:
    try:
        Path(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {name}: {error.strerror}") from None
    return Path(name)
