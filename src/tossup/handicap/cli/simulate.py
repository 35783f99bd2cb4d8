"""tossup handicap simulate"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tossup.core.errors import InputError
from tossup.core.text import short
from tossup.handicap.cli import options
from tossup.terminal.options import AsJson, Columns, Seed, column_mapping
from tossup.terminal.output import aligned, print_json, print_lines, progress_bar, tell

if TYPE_CHECKING:
    from tossup import HandicapRule
    from tossup.handicap.engine.advice import Advice, Tried


def run(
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
    rule: options.Rule = None,
    factor: Annotated[
        list[float] | None, typer.Option(metavar="X", help="A factor to try. Repeat it for more.")
    ] = None,
    measure: options.Measure = None,
    gaps: options.Gaps = None,
    step: options.Step = None,
    suicides: options.Suicides = None,
    dead_zone: options.DeadZone = None,
    curve: options.Curve = None,
    cap: options.Cap = None,
    from_ratings: Annotated[
        bool, typer.Option("--from-ratings", help="Start each match's handicap from the skills.")
    ] = False,
    frag_limit: Annotated[int, typer.Option(metavar="N", min=1, max=200, help="To win.")] = 20,
    matches: Annotated[
        int, typer.Option(metavar="N", min=10, max=100_000, help="For each rule and factor.")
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
    rules = [
        options.rule_of(keys | {"name": name}) for name in ([rule] if rule else [STEADY, ZSCORE])
    ]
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


def _as_lines(advice: Advice) -> Iterator[str]:
    best, weakest = advice.players[0], advice.players[-1]
    rows = [["", f"{best} wins", f"{weakest}'s frags", f"{weakest} scores in"]]
    rows += [
        [_named(rule), f"{wins[0]:.1%}", f"{frags[-1]:.1f}", f"{scores[-1]:.1%}"]
        for rule, (wins, frags, scores) in advice.tried
    ]
    yield from (*aligned(rows, "<>>>"), "", *textwrap.wrap(_recommendation(advice), 100), "")
    plain, chosen = advice.tried[0].outcome, advice.recommended.outcome
    rows = [["Without it, and with it", "Strength", "Wins", "", "Frags", ""]]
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


def _recommendation(advice: Advice) -> str:
    from tossup.handicap.engine.advice import WEAKEST_SHARE, WINS_KEPT

    rule, best, weakest = advice.recommended.rule, advice.players[0], advice.players[-1]
    kept = f"{best} keeps {WINS_KEPT:.0%} of the wins"
    wanted = f"{weakest} nearly always scores, and reaches {WEAKEST_SHARE:.0%} of the frag limit"
    if not rule:
        why = f"{wanted} as it is" if advice.enough else f"with any of these, not even {kept}"
        return f"Recommended: no handicap; {why}."
    choice = f"Recommended: --rule {rule.name} --factor {rule.factor:g}."
    if advice.enough:
        return f"{choice} It is the mildest with which {wanted}, and {kept} or more."
    return f"{choice} It does most for {weakest} while {kept} or more."


def _as_json(advice: Advice) -> dict[str, Any]:
    def rule_keys(rule: HandicapRule | None) -> dict[str, Any]:
        return {"rule": rule.name if rule else None, "factor": rule.factor if rule else 1.0}

    def players(tried: Tried) -> list[dict[str, Any]]:
        columns = zip(advice.players, *(part.tolist() for part in tried.outcome), strict=True)
        return [
            dict(zip(("player", "wins", "frags", "scores"), row, strict=True)) for row in columns
        ]

    return {
        "group": [
            {"player": p, "strength": s}
            for p, s in zip(advice.players, advice.strengths.tolist(), strict=True)
        ],
        "results": [rule_keys(one.rule) | {"players": players(one)} for one in advice.tried],
        "recommended": rule_keys(advice.recommended.rule),
        "pair": advice.pair,
        "collusion": [one._asdict() | rule_keys(one.rule) for one in advice.collusion],
    }
