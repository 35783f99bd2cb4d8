"""tossup teams"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

import tossup
from tossup.cli.options import AsJson, Columns, Pool, Seed, column_mapping
from tossup.cli.output import print_json, print_lines
from tossup.model.errors import InputError
from tossup.model.words import short, split_list

if TYPE_CHECKING:
    from tossup import Split


def run(
    pool: Pool,
    teams: Annotated[int, typer.Option(metavar="N", help="How many teams.")] = 2,
    options: Annotated[int, typer.Option(metavar="N", help="How many splits to offer.")] = 3,
    together: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Players to keep on one team. Repeat it for more groups."),
    ] = None,
    apart: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Players to keep on different teams. Repeat it for more."),
    ] = None,
    seat_value: Annotated[
        float | None,
        typer.Option(
            metavar="SKILL",
            help="How much higher a mean skill makes up for being a player short.  "
            "[default: 3 standard deviations over the team size]",
        ),
    ] = None,
    seed: Seed = 0,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Split everyone present into fair teams, as text to paste into a chat.

    Example: tossup teams tonight.csv --together ann,bo --apart cy,di
    """
    splits = tossup.split_teams(
        tossup.read_pool(pool, columns=column_mapping(column)),
        teams,
        options=options,
        together=_groups("--together", together),
        apart=_groups("--apart", apart),
        seat_value=seat_value,
        seed=seed,
    )
    if as_json:
        print_json({"splits": [asdict(split) for split in splits]})
    else:
        print_lines(list(_as_lines(splits))[:-1])


def _groups(flag: str, lists: Sequence[str] | None) -> list[tuple[str, ...]]:
    groups = [split_list(names) for names in lists or ()]
    if any(len(group) < 2 for group in groups):
        raise InputError(f"{flag} takes two or more ids with commas between, such as ann,bo")
    return groups


def _as_lines(splits: Sequence[Split]) -> Iterator[str]:
    for number, split in enumerate(splits, 1):
        uneven = len({len(team) for team in split.teams}) > 1
        allowance = ", allowing for the empty seat" if uneven else ""
        yield f"Option {number} (gap {short(split.gap)}{allowance})"
        for side, (team, skill) in enumerate(zip(split.teams, split.mean_skills, strict=True), 1):
            # In a chat, a name such as @everyone would call everyone.
            names = ", ".join(team).replace("@", "@\u200b")
            yield f"Team {side} (average {short(skill)}): {names}"
        yield ""
