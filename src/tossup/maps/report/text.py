"""What is said of maps, on the page and in the terminal. Every figure comes with its judge."""

from collections.abc import Iterator, Sequence

from tossup.core.text import count_of, listed
from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.results import (
    EVEN_WITHIN,
    DamageHandicap,
    EvolutionResult,
    PairingVerdict,
    RunnerUp,
)
from tossup.maps.engine.search.selection import MIN_INTENDED_SHARE
from tossup.maps.engine.tally import BUILTIN, CUBE2, Tally, entropy

JUDGES = {BUILTIN: "the built-in judge (simulated)", CUBE2: "Cube 2"}
MARGINS = "Brackets hold 95% intervals. Suicides are nobody's kills."

Rows = list[list[str]]


def setting(evolved: EvolutionResult) -> str:
    winner, generations = evolved.winner, count_of(len(evolved.history), "generation")
    chosen = "Matches in Cube 2 chose" if evolved.judge == CUBE2 else "It also chose"
    return (
        f"The built-in judge tried {evolved.tried:,} maps in {generations}. {chosen} the winner: "
        f"{winner.layout.area:,} tiles from the {winner.genome} genome."
    )


def headline(verdict: PairingVerdict, evolved: EvolutionResult) -> str:
    pairing, before, after = verdict.pairing, verdict.before, verdict.after
    if not (after.total and before.total):
        return f"With {pairing} nobody was killed, so the map is not balanced."
    weakest = int(before.by_bot.argmin())
    state = "evens out" if verdict.even else "does not even out"
    return (
        f"The map {state} {pairing}. Judged by {JUDGES[evolved.judge]} on fresh seeds, "
        f"{pairing.names[weakest]} makes {share(after, weakest)} of the kills, and "
        f"{share(before, weakest)} in the open arena."
    )


def caveats(verdict: PairingVerdict, evolved: EvolutionResult) -> Iterator[str]:
    pairing, after = verdict.pairing, verdict.after
    if not verdict.fast_enough:
        yield (
            f"With {after.pace:.1f} kills a minute, it is slower than the minimum pace of "
            f"{evolved.config.min_pace:g}."
        )
    if verdict.handicap:
        yield _handicap(pairing, verdict.handicap, evolved.judge)
    for bot, name in enumerate(pairing.names):
        intended = after.intended_share(pairing, bot)
        if intended is not None and intended < MIN_INTENDED_SHARE:
            yield f"{name} makes only {intended:.0%} of its kills with the intended weapon."


def _handicap(pairing: Pairing, handicap: DamageHandicap, judge: str) -> str:
    power, shares = handicap
    if len(power) == 2:
        name = pairing.names[power.index(max(power))]
        rule = f"{name} deals {max(power):.2f} times the damage, and takes {1 / max(power):.2f}"
    else:
        powers = listed(f"{name} {one:.2f}" for name, one in zip(pairing.names, power, strict=True))
        rule = f"damage is scaled by the attacker's number over the target's: {powers}"
    closes = max(abs(one - 1 / len(shares)) for one in shares) <= EVEN_WITHIN
    by = JUDGES[BUILTIN] + (", corrected by Cube 2's matches," if judge == CUBE2 else "")
    return (
        f"This handicap {'would close' if closes else 'comes nearest to closing'} the gap: {rule}. "
        f"With it, {by} expects shares of {listed(f'{one:.2f}' for one in shares)}."
    )


def share(tally: Tally, bot: int) -> str:
    found = tally.share(bot)
    return f"{found.value:.3f} ({found.low:.3f} to {found.high:.3f})" if found else "no kills"


def summary(tally: Tally) -> str:
    return (
        f"{count_of(tally.total, 'kill')} in {count_of(tally.matches, 'match', 'matches')}, "
        f"{tally.pace:.1f} a minute, entropy {entropy(tally.by_bot):.3f}"
    )


def by_bot(pairing: Pairing, tally: Tally, before: Tally | None = None) -> Rows:
    rows = [["Bot", "Kills", "Share", "Intended weapon", "Suicides"]]
    for bot, name in enumerate(pairing.names):
        intended = tally.intended_share(pairing, bot)
        own = "" if intended is None else f"{intended:.0%}"
        suicides = tally.suicides[:, bot].sum()
        rows.append([name, f"{tally.by_bot[bot]:,}", share(tally, bot), own, f"{suicides:,}"])
    if before:
        shares = (share(before, bot) for bot in range(len(pairing.bots)))
        for row, cell in zip(rows, ["Share in the open arena", *shares], strict=True):
            row.insert(3, cell)
    return rows


def others(maps: Sequence[RunnerUp], pairings: Sequence[Pairing]) -> Rows:
    heads = [f"Share of {pairing.names[0]}" for pairing in pairings]
    if len(pairings) > 1:
        heads = [f"Share of {pairing}" for pairing in pairings]
    rows = (
        [
            f"{one.name}.json",
            *(share(tally, 0) for tally in one.tallies),
            f"{min(one.entropies):.3f}",
            f"{one.pace:.1f}",
        ]
        for one in maps
    )
    return [["Map", *heads, "Entropy", "Kills a minute"], *rows]
