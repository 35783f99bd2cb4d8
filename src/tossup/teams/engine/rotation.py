"""Round after round with the same people: who sits out, and teams that are fair and also new."""

from collections.abc import Sequence
from itertools import combinations, takewhile
from typing import TypeAlias

import numpy as np

from tossup.core.tickets import Player
from tossup.teams.engine.partitions import as_partition
from tossup.teams.engine.splitter import MAX_OPTIONS, Split, split_teams
from tossup.teams.engine.spread import even_margin, spread_penalty

Round: TypeAlias = Sequence[Sequence[str]]  # its teams

_ROUNDS_REMEMBERED = 4
_STALENESS = 120  # the gap in skill that is as bad as keeping every teammate of the last round


def sitting_out(present: Sequence[str], seats: int, rounds: Sequence[Round]) -> list[str]:
    """Those who have played longest without a break. `rounds` has the latest first.

    So nobody sits out twice before all have once, and whoever has just come plays. Once all have
    had as many turns, lots begin a new order, or the same people would always sit out together.
    """
    played = [{player for team in one for player in team} for one in rounds]
    lots = np.random.default_rng(len(rounds)).permutation(len(present)).tolist()
    level = len({sum(player in one for one in played) for player in present}) == 1

    def claim(player: str, lot: int) -> tuple[int, int, int]:
        took_part = [player in one for one in played]
        if level:  # where most play, nobody need sit out twice running
            return 2 * seats > len(present) and any(took_part[:1]), 0, lot
        return sum(takewhile(bool, took_part)), sum(took_part), lot

    claims = sorted(zip(map(claim, sorted(present), lots), sorted(present), strict=True))
    return sorted(player for _, player in claims[seats:])


def fresh_splits(players: Sequence[Player], teams: int, rounds: Sequence[Round]) -> list[Split]:
    """The best first. The last round's teams come only if there are no others."""
    recent = [_teammates(one) for one in rounds[:_ROUNDS_REMEMBERED]]
    numbers = {player.id: number for number, player in enumerate(players)}
    offered = split_teams(players, teams, options=MAX_OPTIONS)
    margin = even_margin(np.array([player.skill for player in players]), teams)
    penalty = spread_penalty(players, teams, margin)

    def cost(split: Split) -> float:
        return split.gap + penalty.of(
            as_partition(map(numbers.__getitem__, t) for t in split.teams)
        )

    def badness(split: Split) -> float:
        pairs = _teammates(split.teams)
        kept = sum(len(pairs & earlier) / 2**age for age, earlier in enumerate(recent))
        # A split that is not nearly even must not pass the first one by its spread alone.
        return max(cost(split), cost(offered[0])) + _STALENESS * kept / max(1, len(pairs))

    splits = sorted(offered, key=badness)
    last = set(map(frozenset, rounds[0])) if rounds else set()
    return [one for one in splits if set(map(frozenset, one.teams)) != last] or splits


def _teammates(teams: Round) -> set[tuple[str, str]]:
    return {pair for team in teams for pair in combinations(sorted(team), 2)}
