"""Round after round with the same people: who sits out, and teams that are fair and also new."""

from collections.abc import Sequence
from itertools import combinations, takewhile
from typing import TypeAlias

import numpy as np

from tossup.core.tickets import Player
from tossup.teams.engine.partitions import as_partition
from tossup.teams.engine.ranking import even_margin, spread_penalty
from tossup.teams.engine.splitter import MAX_OPTIONS, Split, split_teams

RoundTeams: TypeAlias = Sequence[Sequence[str]]  # its teams

_ROUNDS_REMEMBERED = 4  # each counts half as much as the next, so older ones hardly matter
_REPEAT_PRICE = 120  # the skill gap that is as bad as keeping all of the last round's teammates


def sitting_out(present: Sequence[str], seats: int, rounds: Sequence[RoundTeams]) -> list[str]:
    """Those who have played longest without a break. `rounds` has the latest first.

    So nobody sits out twice before all have once, and whoever has just come plays. Once all have
    had as many turns, a new order is drawn, or the same people would always sit out together.
    """
    played = [{player for team in one for player in team} for one in rounds]
    draws = np.random.default_rng(len(rounds)).permutation(len(present)).tolist()
    equal_turns = len({sum(player in one for one in played) for player in present}) == 1

    def priority(player: str, draw: int) -> tuple[int, int, int]:
        took_part = [player in one for one in played]
        if equal_turns:  # where most play, nobody need sit out twice running
            return 2 * seats > len(present) and any(took_part[:1]), 0, draw
        return sum(takewhile(bool, took_part)), sum(took_part), draw

    priorities = sorted(zip(map(priority, sorted(present), draws), sorted(present), strict=True))
    return sorted(player for _, player in priorities[seats:])


def fresh_splits(
    players: Sequence[Player], teams: int, rounds: Sequence[RoundTeams]
) -> list[Split]:
    """The best first. The last round's teams come only if there are no others."""
    recent = [_teammates(one) for one in rounds[:_ROUNDS_REMEMBERED]]
    numbers = {player.id: number for number, player in enumerate(players)}
    offered = split_teams(players, teams, options=MAX_OPTIONS)
    margin = even_margin(np.array([player.skill for player in players]), teams)
    penalty = spread_penalty(players, teams, margin)

    def cost(split: Split) -> float:
        partition = as_partition(map(numbers.__getitem__, team) for team in split.teams)
        return split.gap + penalty.of(partition)

    def cost_with_repeats(split: Split) -> float:
        pairs = _teammates(split.teams)
        kept = sum(len(pairs & earlier) / 2**age for age, earlier in enumerate(recent))
        # A split that is not nearly even must not pass the first one by its spread alone.
        return max(cost(split), cost(offered[0])) + _REPEAT_PRICE * kept / max(1, len(pairs))

    splits = sorted(offered, key=cost_with_repeats)
    last = set(map(frozenset, rounds[0])) if rounds else set()
    return [one for one in splits if set(map(frozenset, one.teams)) != last] or splits


def _teammates(teams: RoundTeams) -> set[tuple[str, str]]:
    return {pair for team in teams for pair in combinations(sorted(team), 2)}
