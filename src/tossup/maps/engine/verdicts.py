"""What a search found, judged anew on seeds that had no say in the choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.judges import Judge, Purpose, Seeds, Trial, play_for_kills
from tossup.maps.engine.layout import Map, open_arena
from tossup.maps.engine.search.candidates import Brief, Candidate
from tossup.maps.engine.search.evolution import Generation, Report, Search
from tossup.maps.engine.search.selection import distinct
from tossup.maps.engine.tally import BUILTIN, CUBE2, Tally, entropy

_ROUNDS, _MATCHES = 12, 50
_GAIN = 0.6  # the change in log power for each unit of log share that is missing
_MOST_POWER = 25.0
EVEN_WITHIN = 0.03  # of an equal share, for every bot

_GALLERY, _FRONT = 6, 8


class Handicap(NamedTuple):
    """Damage is scaled by the attacker's power over the target's. The least power is 1."""

    power: tuple[float, ...]
    shares: tuple[float, ...]  # expected with it


def closing_handicap(
    builtin: Judge, layout: Map, pairing: Pairing, seen: Tally, seeds: Seeds
) -> Handicap:
    """The game cannot scale damage, so the built-in judge plays, less its error against `seen`."""

    def simulate(power: tuple[float, ...] | None, matches: int) -> Tally:
        return builtin([Trial(layout, pairing, seeds.take(matches), power)])[0]

    error = seen.smoothed_shares / simulate(None, 2 * _MATCHES).smoothed_shares

    def handicapped(power: tuple[float, ...], matches: int) -> Handicap:
        shares = simulate(power, matches).smoothed_shares * error
        return Handicap(power, tuple((shares / shares.sum()).tolist()))

    tried = [Handicap((1.0,) * len(error), tuple(seen.smoothed_shares.tolist()))]
    for done in range(_ROUNDS):
        power = tried[-1].power / np.power(tried[-1].shares, _GAIN / (1 + done / 4))
        power = np.minimum(power / power.min(), _MOST_POWER).round(2)
        tried.append(handicapped(tuple(power.tolist()), _MATCHES))
    # A little more damage can save a whole shot, so the last step need not be the best.
    best = min(tried[1:], key=lambda one: np.ptp(one.shares))
    return handicapped(best.power, 2 * _MATCHES)


class Verdict(NamedTuple):
    pairing: Pairing
    before: Tally  # in the open arena
    after: Tally
    fast_enough: bool
    handicap: Handicap | None  # where a gap is left

    @property
    def even(self) -> bool:
        return self.fast_enough and self.handicap is None


class Shown(NamedTuple):
    """Another map worth a look. The built-in judge gave its tallies, one for each pairing."""

    name: str
    candidate: Candidate
    tallies: list[Tally]

    @property
    def entropies(self) -> list[float]:
        return [entropy(tally.by_bot) for tally in self.tallies]

    @property
    def pace(self) -> float:
        return min(tally.pace for tally in self.tallies)


@dataclass(frozen=True, kw_only=True)
class Evolved:
    brief: Brief
    judge: str  # of the verdicts
    winner: Candidate
    verdicts: list[Verdict]
    gallery: list[Shown]
    front: list[Shown]  # the slowest first
    tried: int
    history: list[Generation]
    checked_at: list[int]


def evolve(brief: Brief, builtin: Judge, game: Judge | None, report: Report) -> Evolved:
    search = Search(brief, builtin, game, report)
    winner, seeds = search.run(), Seeds(brief.seed, Purpose.REPORT)

    def afresh(judge: Judge, layouts: Sequence[Map]) -> list[list[Tally]]:
        cases = list(product(layouts, brief.pairings))
        tallies = iter(play_for_kills(judge, cases, brief.kills, seeds))
        return [list(islice(tallies, len(brief.pairings))) for _ in layouts]

    def shown(kind: str, candidates: Sequence[Candidate]) -> list[Shown]:
        judged = zip(candidates, afresh(builtin, [one.layout for one in candidates]), strict=True)
        return [Shown(kind, *both) for both in judged]

    report("Judging the winner and the open arena on fresh seeds", 1)
    after, before = afresh(game or builtin, [winner.layout, open_arena()])
    report("Judging the other maps", 1)
    verdicts = []
    for pairing, old, new in zip(brief.pairings, before, after, strict=True):
        gap = new.total and np.abs(new.by_bot / new.total - 1 / len(pairing.bots)).max()
        handicap = None
        if gap > EVEN_WITHIN:
            handicap = closing_handicap(builtin, winner.layout, pairing, new, seeds)
        fast_enough = new.total > 0 and new.pace >= brief.min_pace
        verdicts.append(Verdict(pairing, old, new, fast_enough, handicap))

    lawful = [one for one in search.survived if not search.score(one).shortfall]
    ranked = search.score.best_first([one for one in lawful if one is not winner])
    gallery = shown("gallery", distinct([winner, *ranked], 1 + _GALLERY)[1:])
    front = shown("front", _likely_front(search, lawful))
    front = [front[at] for at in _unbeaten([[*one.entropies, one.pace] for one in front])]
    return Evolved(
        brief=brief,
        judge=CUBE2 if game else BUILTIN,
        winner=winner,
        verdicts=verdicts,
        gallery=_numbered(gallery),
        front=_numbered(sorted(front, key=lambda one: one.pace)),
        tried=search.tried,
        history=search.history,
        checked_at=search.checked_at,
    )


def _likely_front(search: Search, candidates: Sequence[Candidate]) -> list[Candidate]:
    """A few, spread along the front. Luck is held against each, so that they are likely to stay."""
    scores = map(search.score, candidates)
    merits = [[*(-gap - one.error for gap in one.gaps), one.pace] for one in scores]
    front = sorted(_unbeaten(merits), key=lambda at: merits[at][-1])
    places = np.linspace(0, len(front) - 1, min(_FRONT, len(front))).round().astype(int)
    return [candidates[front[place]] for place in places]


def _unbeaten(merits: Sequence[Sequence[float]]) -> list[int]:
    if not merits:
        return []
    return sorted(NonDominatedSorting().do(-np.array(merits), only_non_dominated_front=True))


def _numbered(maps: Sequence[Shown]) -> list[Shown]:
    return [one._replace(name=f"{one.name}-{at}") for at, one in enumerate(maps, 1)]
