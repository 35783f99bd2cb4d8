"""tossup handicap"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import typer

import tossup
from tossup.core.errors import InputError
from tossup.core.text import short
from tossup.rating.cli.options import file_option
from tossup.rating.cli.rated_pool import RatedPool
from tossup.terminal.options import AsJson, Columns, Seed, column_mapping
from tossup.terminal.output import aligned, print_json, print_lines, progress_bar, tell

if TYPE_CHECKING:
    from tossup import HandicapRule
    from tossup.handicap.engine.advice import HandicapAdvice, RuleResult

app = typer.Typer(
    no_args_is_help=True,
    help="Scale damage so that everybody scores, and the better player still wins.\n\n"
    "Example: tossup handicap table scoreboard.csv",
)

# The options that make up a rule. One that is not given is None, and leaves the rule's own value.
Rule: TypeAlias = Annotated[
    str | None, typer.Option(metavar="NAME", help="steady (the default) or zscore.")
]
Factor: TypeAlias = Annotated[
    float | None,
    typer.Option(
        metavar="X", help="Damage multiplier per step; 1 is none. [default: 2, or 1.2 for zscore]"
    ),
]
Measure: TypeAlias = Annotated[
    Literal["frags", "net", "per_minute", "per_death", "accuracy", "damage"] | None,
    typer.Option(help="The statistic that ranks the players."),
]
Gaps: TypeAlias = Annotated[
    Literal["raw", "z"] | None, typer.Option(help="Gaps in the measure itself, or in its z-score.")
]
Step: TypeAlias = Annotated[
    float | None, typer.Option(metavar="N", help="The raw gap that multiplies by the factor once.")
]
Suicides: TypeAlias = Annotated[
    Literal["ignore", "count"] | None, typer.Option(help="Whether suicides lower a standing.")
]
Latecomers: TypeAlias = Annotated[
    Literal["credit", "zero"] | None,
    typer.Option(help="Whether late joiners start average, or at 0."),
]
DeadZone: TypeAlias = Annotated[
    float | None, typer.Option(metavar="STEPS", help="This much of a gap is not handicapped.")
]
Curve: TypeAlias = Annotated[
    Literal["exponential", "linear", "root"] | None, typer.Option(help="How the scale grows.")
]
Cap: TypeAlias = Annotated[
    float | None,
    typer.Option(metavar="X", help="The most that damage is multiplied or divided by."),
]


@app.command()
def table(
    scoreboard: Annotated[
        str,
        typer.Argument(
            metavar="SCOREBOARD", help="A table with player and frags; - reads standard input."
        ),
    ],
    rule: Rule = None,
    factor: Factor = None,
    measure: Measure = None,
    gaps: Gaps = None,
    step: Step = None,
    suicides: Suicides = None,
    latecomers: Latecomers = None,
    dead_zone: DeadZone = None,
    curve: Curve = None,
    cap: Cap = None,
    by_team: Annotated[
        bool, typer.Option("--by-team", help="Help the trailing team, not each trailing player.")
    ] = False,
    ratings: Annotated[
        str | None, file_option(help="Start from saved ratings or a history.")
    ] = None,
    column: Columns = None,
    as_json: AsJson = False,
) -> None:
    """What each player's damage to each other player is multiplied by.

    Example: tossup handicap table scoreboard.csv --rule zscore --factor 1.2
    """
    from tossup.handicap.files.scoreboards import read_scoreboard

    keys: dict[str, Any] = {"name": rule, "factor": factor, "measure": measure, "gaps": gaps}
    keys |= {"suicides": suicides, "latecomers": latecomers, "dead_zone": dead_zone}
    keys |= {"step": step, "curve": curve, "cap": cap, "by_team": by_team}
    handicaps = tossup.Handicaps(tossup.HandicapRule(**keys))
    lines = read_scoreboard(scoreboard, column_mapping(column))
    skills = {line.player: line.skill for line in lines}
    if ratings:
        rated = RatedPool(ratings)
        guesses = {name: rated.beginner if s is None else s for name, s in skills.items()}
        tickets = [tossup.Ticket([tossup.Player(*pair)]) for pair in guesses.items()]
        rated.look_up(tickets)
        skills = {p.id: p.skill for one in tickets for p in rated.rated(one, None).players}
    for line in lines:
        handicaps.update(line.player, **line.totals)
        handicaps.join(line.player, team=line.team, skill=skills[line.player] if ratings else None)
    scales = handicaps.table()
    if as_json:
        print_json({"scale": scales})
        return
    rows = [
        [attacker, *(f"{row[target]:.2f}" if target in row else "" for target in scales)]
        for attacker, row in scales.items()
    ]
    print_lines(aligned([["Attacker \\ target", *scales], *rows], "<" + ">" * len(scales)))


@app.command()
def simulate(
    group: Annotated[
        str | None,
        typer.Argument(
            metavar="[GROUP]", help="A history, saved ratings, or a table of players with a skill."
        ),
    ] = None,
    players: Annotated[
        str | None,
        typer.Option(metavar="A,B=1600", help="Those who play, with any skills as ratings."),
    ] = None,
    strengths: Annotated[
        str | None,
        typer.Option(metavar="8,4,1", help="Or their strengths: 8 beats 4 in two fights of three."),
    ] = None,
    rule: Rule = None,
    factor: Annotated[
        list[float] | None, typer.Option(metavar="X", help="A factor to try. Repeat it for more.")
    ] = None,
    measure: Measure = None,
    gaps: Gaps = None,
    step: Step = None,
    suicides: Suicides = None,
    dead_zone: DeadZone = None,
    curve: Curve = None,
    cap: Cap = None,
    from_ratings: Annotated[
        bool, typer.Option("--from-ratings", help="Start each match's handicap from the skills.")
    ] = False,
    frag_limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=200, help="Frags to win.")
    ] = 20,
    matches: Annotated[
        int, typer.Option(metavar="N", min=10, max=100_000, help="Matches to simulate per factor.")
    ] = 4000,
    column: Columns = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """See who wins and who scores under each rule and factor, and get one recommended.

    \b
    Examples:
      tossup handicap simulate history.csv --players ann,bo,cy
      tossup handicap simulate --strengths 8,4,2,0.1
    """
    from tossup.handicap.engine.advice import FACTORS, advise
    from tossup.handicap.engine.rules import STEADY, ZSCORE
    from tossup.handicap.workflow import strengths_of

    if bool(strengths) == bool(group or players):
        raise InputError("say who plays: give a file, --players, or else --strengths")
    keys: dict[str, Any] = {"measure": measure, "gaps": gaps, "step": step, "suicides": suicides}
    keys |= {"dead_zone": dead_zone, "curve": curve, "cap": cap}
    names = [rule] if rule else [STEADY, ZSCORE]
    rules = [tossup.HandicapRule(name=name, **keys) for name in names]
    known = strengths_of(group, players, strengths, column_mapping(column), tell)
    factors = sorted(set(factor or FACTORS))
    with progress_bar("Simulating") as progress:
        advice = advise(known, rules, factors, frag_limit, matches, seed, from_ratings, progress)
    if as_json:
        print_json(_as_json(advice) | {"frag_limit": frag_limit, "matches": matches})
    else:
        print_lines([f"Simulated {matches:,} matches to {frag_limit} frags for each line.", ""])
        print_lines(_as_lines(advice))


def _named(rule: HandicapRule | None) -> str:
    return f"{rule.name} {rule.factor:g}" if rule else "No handicap"


def _as_lines(advice: HandicapAdvice) -> Iterator[str]:
    best, weakest = advice.players[0], advice.players[-1]
    rows = [["", f"{best} wins", f"{weakest}'s frags", f"{weakest} scores in"]]
    rows += [
        [_named(rule), f"{wins[0]:.1%}", f"{frags[-1]:.1f}", f"{scores[-1]:.1%}"]
        for rule, (wins, frags, scores) in advice.results
    ]
    yield from (*aligned(rows, "<>>>"), "", *textwrap.wrap(_recommendation(advice), 100), "")
    plain, chosen = advice.results[0].averages, advice.recommended.averages
    rows = [["Player", "Strength", "Wins without", "with it", "Frags without", "with it"]]
    for at, player in enumerate(advice.players):
        cells = (f"{of.wins[at]:.0%}" for of in (plain, chosen))
        frags = (f"{of.frags[at]:.1f}" for of in (plain, chosen))
        rows.append([player, short(advice.strengths[at]), *cells, *frags])
    yield from aligned(rows, "<>>>>>")
    if advice.pair:
        helper, partner = advice.pair
        rows = [["The pair wins", "Honestly", "Softening", "And suicides", "Or feeding"]]
        rows += [[_named(rule), *(f"{x:.1%}" for x in wins)] for rule, *wins in advice.collusion]
        yield ""
        yield from textwrap.wrap(
            f"Suppose that {helper} softens opponents up for {partner} to finish, and gives one "
            f"fight in four to a suicide, or to feeding {partner} a frag. No rule stops that.",
            100,
        )
        yield from aligned(rows, "<>>>>")


def _recommendation(advice: HandicapAdvice) -> str:
    from tossup.handicap.engine.advice import WEAKEST_SHARE, WINS_KEPT

    rule, best, weakest = advice.recommended.rule, advice.players[0], advice.players[-1]
    kept = f"{best} keeps {WINS_KEPT:.0%} of their wins"
    wanted = f"{weakest} nearly always scores, and reaches {WEAKEST_SHARE:.0%} of the frag limit"
    if not rule:
        why = f"{wanted} as it is" if advice.enough else f"no factor helps {weakest} while {kept}"
        return f"Recommended: no handicap; {why}."
    choice = f"Recommended: --rule {rule.name} --factor {rule.factor:g}."
    if advice.enough:
        return f"{choice} It is the mildest with which {wanted}, and {kept} or more."
    return f"{choice} It does most for {weakest} while {kept} or more."


def _as_json(advice: HandicapAdvice) -> dict[str, Any]:
    def rule_keys(rule: HandicapRule | None) -> dict[str, Any]:
        return {"rule": rule.name if rule else None, "factor": rule.factor if rule else 1.0}

    def players(result: RuleResult) -> list[dict[str, Any]]:
        columns = zip(advice.players, *(part.tolist() for part in result.averages), strict=True)
        return [
            dict(zip(("player", "wins", "frags", "scores"), row, strict=True)) for row in columns
        ]

    return {
        "group": [
            {"player": p, "strength": s}
            for p, s in zip(advice.players, advice.strengths.tolist(), strict=True)
        ],
        "results": [rule_keys(one.rule) | {"players": players(one)} for one in advice.results],
        "recommended": rule_keys(advice.recommended.rule),
        "pair": advice.pair,
        "collusion": [one._asdict() | rule_keys(one.rule) for one in advice.collusion],
    }


@app.command()
def quakec(
    output: Annotated[
        str | None,
        file_option(
            "--output", "-o", metavar="tossup.qc", help="The file to write. Without it, print."
        ),
    ] = None,
    game: Annotated[
        Literal["quake", "quakeworld"],
        typer.Option(help="The game, as each marks teams differently."),
    ] = "quake",
    rule: Rule = None,
    factor: Factor = None,
    step: Step = None,
    dead_zone: DeadZone = None,
    cap: Cap = None,
) -> None:
    """Write a QuakeC module that handicaps a Quake or QuakeWorld server.

    Example: tossup handicap quakec --game quakeworld -o tossup.qc
    """
    from tossup.handicap.files.quakec import hooks, quakec_module
    from tossup.storage.outputs import write_text

    keys: dict[str, Any] = {"factor": factor, "step": step, "dead_zone": dead_zone, "cap": cap}
    keys["name"] = rule
    module = quakec_module(tossup.HandicapRule(**keys), quakeworld=game == "quakeworld")
    if not output:
        print(module, end="", flush=True)
        return
    write_text(output, module)
    for line in (f"Wrote {output}", *hooks()):
        tell(line)
