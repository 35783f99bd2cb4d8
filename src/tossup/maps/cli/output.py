"""What the map commands print."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from tossup.maps.engine.arena.rules import WEAPONS
from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.results import DamageHandicap, EvolutionResult, RunnerUp
from tossup.maps.engine.tally import BUILTIN, Tally, entropy
from tossup.maps.report import text as words
from tossup.terminal.output import aligned


def judged_lines(judge: str, pairings: Sequence[Pairing], tallies: list[Tally]) -> Iterator[str]:
    for pairing, tally in zip(pairings, tallies, strict=True):
        yield from (f"{pairing}, judged by {words.JUDGES[judge]}", words.summary(tally), "")
        yield from (*aligned(words.by_bot(pairing, tally), "<>>>>"), "")
    yield words.MARGINS


def evolved_lines(evolved: EvolutionResult) -> Iterator[str]:
    yield from (*textwrap.wrap(words.setting(evolved), 100), "")
    for one in evolved.verdicts:
        for paragraph in (words.headline(one, evolved), *words.caveats(one, evolved)):
            yield from (*textwrap.wrap(paragraph, 100), "")
        yield from aligned(words.by_bot(one.pairing, one.after, one.before), "<>>>>>")
        yield from (words.summary(one.after), "")
    yield words.MARGINS


def tally_json(judge: str, pairing: Pairing, tally: Tally) -> dict[str, Any]:
    bots = []
    for at, bot in enumerate(pairing.bots):
        share, by_weapon = tally.share(at), tally.kills[:, at].sum(axis=0).tolist()
        bots.append(
            {
                "weapon": bot.weapon,
                "skill": bot.skill,
                "kills": sum(by_weapon),
                "share": share and asdict(share),
                "intended_weapon_share": tally.intended_share(pairing, at),
                "kills_by_weapon": dict(zip(WEAPONS, by_weapon, strict=True)),
                "suicides": int(tally.suicides[:, at].sum()),
            }
        )
    return {
        "engine": judge,
        "matches": tally.matches,
        "kills": tally.total,
        "pace": tally.pace,
        "entropy": entropy(tally.by_bot),
        "bots": bots,
    }


def evolved_json(evolved: EvolutionResult, play_command: str) -> dict[str, Any]:
    def other(one: RunnerUp) -> dict[str, Any]:
        judged = zip(evolved.config.pairings, one.tallies, strict=True)
        return {"map": f"{one.name}.json", "pairings": [tally_json(BUILTIN, *it) for it in judged]}

    return {
        "genome": evolved.winner.genome,
        "area": evolved.winner.layout.area,
        "tried": evolved.tried,
        "play": play_command,
        "pairings": [
            {
                "even": one.even,
                "before": tally_json(evolved.judge, one.pairing, one.before),
                "after": tally_json(evolved.judge, one.pairing, one.after),
                "handicap": one.handicap and _handicap_json(one.pairing, one.handicap),
            }
            for one in evolved.verdicts
        ],
        "front": list(map(other, evolved.front)),
        "gallery": list(map(other, evolved.gallery)),
    }


def _handicap_json(pairing: Pairing, handicap: DamageHandicap) -> dict[str, Any]:
    power = dict(zip(pairing.names, handicap.power, strict=True))
    scale = {
        attacker: {
            target: power[attacker] / power[target] for target in power if target != attacker
        }
        for attacker in power
    }
    return {"engine": BUILTIN, "scale": scale, "shares": handicap.shares}
