"""What the Quake commands share."""

from typing import Annotated, TypeAlias

import typer

Output: TypeAlias = Annotated[
    str, typer.Option("--output", "-o", metavar="HISTORY", help="The history to write.")
]
Alias: TypeAlias = Annotated[
    list[str] | None, typer.Option(metavar="ALIAS=PLAYER", help="Another name of one player.")
]
Aliases: TypeAlias = Annotated[
    str | None, typer.Option(metavar="FILE", help="A table of them, with alias and player.")
]
NoBots: TypeAlias = Annotated[bool, typer.Option("--no-bots", help="Leave bots out.")]
