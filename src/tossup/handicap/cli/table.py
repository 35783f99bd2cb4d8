"""tossup handicap table"""

from typing import Annotated

import typer

import tossup
from tossup.handicap.cli import options
from tossup.rating.cli.rated_pool import RatedPool
from tossup.terminal.options import AsJson, Columns, column_mapping
from tossup.terminal.output import aligned, print_json, print_lines


def run(
    scoreboard: Annotated[
        str,
        typer.Argument(
            metavar="SCOREBOARD", help="A table with player and frags; - reads standard input."
        ),
    ],
    rule: options.Rule = None,
    factor: options.Factor = None,
    measure: options.Measure = None,
    gaps: options.Gaps = None,
    step: options.Step = None,
    suicides: options.Suicides = None,
    latecomers: options.Latecomers = None,
    dead_zone: options.DeadZone = None,
    curve: options.Curve = None,
    cap: options.Cap = None,
    by_team: Annotated[
        bool, typer.Option("--by-team", help="Help the trailing team, not each trailing player.")
    ] = False,
    ratings: Annotated[
        str | None, typer.Option(metavar="FILE", help="Start from saved ratings or a history.")
    ] = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """What each player's damage to each other player is multiplied by.

    Example: tossup handicap table scoreboard.csv --rule zscore --factor 1.2
    """
    from tossup.handicap.files.scoreboards import read_scoreboard

    keys = {"name": rule, "factor": factor, "measure": measure, "gaps": gaps, "step": step}
    keys |= {"suicides": suicides, "latecomers": latecomers, "dead_zone": dead_zone}
    handicaps = tossup.Handicaps(
        options.rule_of(keys | {"curve": curve, "cap": cap, "by_team": by_team})
    )
    lines = read_scoreboard(scoreboard, column_mapping(column))
    skills = {line.player: line.skill for line in lines}
    if ratings:
        rated = RatedPool(ratings)
        guesses = {name: rated.beginner if s is None else s for name, s in skills.items()}
        tickets = [tossup.Ticket([tossup.Player(*pair)]) for pair in guesses.items()]
        rated.meet(tickets)
        skills = {p.id: p.skill for one in tickets for p in rated.rated(one, None).players}
    for line in lines:
        handicaps.update(line.player, **line.totals)
        handicaps.join(line.player, team=line.team, skill=skills[line.player] if ratings else None)
    table = handicaps.table()
    if as_json:
        print_json({"scale": table})
        return
    rows = [
        [attacker, *(f"{row[target]:.2f}" if target in row else "" for target in table)]
        for attacker, row in table.items()
    ]
    print_lines(aligned([["Attacker, on", *table], *rows], "<" + ">" * len(table)))
