"""What the search asks of a judge, and the seeds that it asks with."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np

from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.layout import Map
from tossup.maps.engine.tally import Tally, joined

_FIRST_MATCHES = 2  # enough for a first guess at the pace


class MatchBatch(NamedTuple):
    layout: Map
    pairing: Pairing
    seeds: range
    power: tuple[float, ...] | None = None  # a handicap: damage is scaled by attacker over victim
    locate_deaths: bool = False


Judge: TypeAlias = Callable[[Sequence[MatchBatch]], list[Tally]]


class Purpose(IntEnum):
    SEARCH, REPORT, JUDGE = range(3)


class Seeds:
    """Hands out each seed once. Purposes never share one, so a report's seeds are fresh."""

    def __init__(self, seed: int, purpose: Purpose) -> None:
        origin = int(np.random.SeedSequence(seed % 2**64).generate_state(1)[0]) % 2**28
        self._next = len(Purpose) * origin + purpose

    def take(self, count: int) -> range:
        first, self._next = self._next, self._next + len(Purpose) * count
        return range(first, self._next, len(Purpose))


def play_for_kills(
    judge: Judge,
    cases: Sequence[tuple[Map, Pairing]],
    kills: int,
    seeds: Seeds,
    progress: Callable[[float], None] = lambda _: None,
    min_kills_per_match: int = 10,
) -> list[Tally]:
    """Whole matches, until each case has seen that many kills.

    It stops early on a map whose matches have fewer kills than `min_kills_per_match`.
    """
    tallies: dict[int, Tally] = {}
    wanted = dict.fromkeys(range(len(cases)), _FIRST_MATCHES)
    most = max(_FIRST_MATCHES, kills // min_kills_per_match)
    while wanted:
        batches = [
            MatchBatch(*cases[at], seeds.take(n), locate_deaths=True) for at, n in wanted.items()
        ]
        for at, tally in zip(wanted, judge(batches), strict=True):
            tallies[at] = joined([tallies[at], tally]) if at in tallies else tally
        wanted = {
            at: min(_matches_for(kills - tally.total, tally), most - tally.matches)
            for at, tally in tallies.items()
            if 0 < tally.total < kills and tally.matches < most
        }
        progress(
            sum(tallies[at].total / kills if at in wanted else 1 for at in tallies) / len(cases)
        )
    return list(tallies.values())


def _matches_for(kills: int, so_far: Tally) -> int:
    """At most twice as many as have been played, since the pace is only a guess so far."""
    return min(math.ceil(kills * so_far.matches / so_far.total), 2 * so_far.matches)
