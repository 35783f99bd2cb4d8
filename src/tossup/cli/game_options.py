"""What the commands that read games' files share."""

from typing import Annotated, TypeAlias

import typer

Output: TypeAlias = Annotated[
    str, typer.Option("--output", "-o", metavar="HISTORY", help="The history to write.")
]
Alias: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(metavar="ALIAS=PLAYER", help="Another name or Steam id of a player."),
]
Aliases: TypeAlias = Annotated[
    str | None, typer.Option(metavar="FILE", help="A table of them, with alias and player.")
]
Encoding: TypeAlias = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of names that are not UTF-8, such as cp1251.")
]
NoBots: TypeAlias = Annotated[bool, typer.Option("--no-bots", help="Leave bots out.")]
