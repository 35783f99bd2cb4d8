"""Runs a search, and judges what it found on held-out seeds, which played no part in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.judges import Judge, MatchBatch, Purpose, Seeds, play_for_kills
from tossup.maps.engine.layout import Map, open_arena
from tossup.maps.engine.search.candidates import Candidate, MapSearchConfig
from tossup.maps.engine.search.evolution import GenerationStats, IslandSearch, ProgressCallback
from tossup.maps.engine.search.nsga2 import non_dominated
from tossup.maps.engine.search.selection import distinct
from tossup.maps.engine.tally import BUILTIN, CUBE2, Tally, entropy

# The search for a handicap is a stochastic approximation (Robbins-Monro).
_ROUNDS, _MATCHES = 12, 50  # its steps, and the simulated matches in each
_GAIN = 0.6  # the change in log power for each unit of log share that is missing
_MAX_POWER = 25.0
EVEN_WITHIN = 0.03  # of an equal share, for every bot

_GALLERY, _FRONT = 6, 8  # the most maps of each kind in a report


class DamageHandicap(NamedTuple):
    """Damage is scaled by the attacker's power over the target's. The least power is 1."""

    power: tuple[float, ...]
    shares: tuple[float, ...]  # expected with it


def closing_handicap(
    builtin: Judge, layout: Map, pairing: Pairing, seen: Tally, seeds: Seeds
) -> DamageHandicap:
    """The game cannot scale damage, so the built-in judge plays, less its error against `seen`."""

    def simulate(power: tuple[float, ...] | None, matches: int) -> Tally:
        return builtin([MatchBatch(layout, pairing, seeds.take(matches), power)])[0]

    error = seen.smoothed_shares / simulate(None, 2 * _MATCHES).smoothed_shares

    def handicapped(power: tuple[float, ...], matches: int) -> DamageHandicap:
        shares = simulate(power, matches).smoothed_shares * error
        return DamageHandicap(power, tuple((shares / shares.sum()).tolist()))

    tried = [DamageHandicap((1.0,) * len(error), tuple(seen.smoothed_shares.tolist()))]
    for done in range(_ROUNDS):
        power = tried[-1].power / np.power(tried[-1].shares, _GAIN / (1 + done / 4))
        power = np.minimum(power / power.min(), _MAX_POWER).round(2)
        tried.append(handicapped(tuple(power.tolist()), _MATCHES))
    # A little more damage can save a whole shot, so the last step need not be the best.
    best = min(tried[1:], key=lambda one: np.ptp(one.shares))
    return handicapped(best.power, 2 * _MATCHES)


class PairingVerdict(NamedTuple):
    pairing: Pairing
    before: Tally  # in the open arena
    after: Tally
    fast_enough: bool
    handicap: DamageHandicap | None  # where a gap is left

    @property
    def even(self) -> bool:
        return self.fast_enough and self.handicap is None


class RunnerUp(NamedTuple):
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
class EvolutionResult:
    config: MapSearchConfig
    judge: str  # of the verdicts
    winner: Candidate
    verdicts: list[PairingVerdict]
    gallery: list[RunnerUp]
    front: list[RunnerUp]  # the slowest first
    tried: int
    history: list[GenerationStats]
    checked_at: list[int]


def evolve(
    config: MapSearchConfig, builtin: Judge, game: Judge | None, report: ProgressCallback
) -> EvolutionResult:
    search = IslandSearch(config, builtin, game, report)
    winner, seeds = search.run(), Seeds(config.seed, Purpose.REPORT)

    def judge_anew(judge: Judge, layouts: Sequence[Map]) -> list[list[Tally]]:
        cases = list(product(layouts, config.pairings))
        tallies = iter(play_for_kills(judge, cases, config.kills, seeds))
        return [list(islice(tallies, len(config.pairings))) for _ in layouts]

    def runners_up(kind: str, candidates: Sequence[Candidate]) -> list[RunnerUp]:
        judged = zip(
            candidates, judge_anew(builtin, [one.layout for one in candidates]), strict=True
        )
        return [RunnerUp(kind, *both) for both in judged]

    report("Judging the winner and the open arena on fresh seeds", 1)
    after, before = judge_anew(game or builtin, [winner.layout, open_arena()])
    report("Judging the other maps", 1)
    verdicts = []
    for pairing, old, new in zip(config.pairings, before, after, strict=True):
        gap = new.total and np.abs(new.by_bot / new.total - 1 / len(pairing.bots)).max()
        handicap = None
        if gap > EVEN_WITHIN:
            handicap = closing_handicap(builtin, winner.layout, pairing, new, seeds)
        fast_enough = new.total > 0 and new.pace >= config.min_pace
        verdicts.append(PairingVerdict(pairing, old, new, fast_enough, handicap))

    feasible = [one for one in search.survived if not search.fitness(one).violation]
    ranked = search.fitness.best_first([one for one in feasible if one is not winner])
    gallery = runners_up("gallery", distinct([winner, *ranked], 1 + _GALLERY)[1:])
    front = runners_up("front", _likely_front(search, feasible))
    front = [front[at] for at in _pareto_front([[*one.entropies, one.pace] for one in front])]
    return EvolutionResult(
        config=config,
        judge=CUBE2 if game else BUILTIN,
        winner=winner,
        verdicts=verdicts,
        gallery=_numbered(gallery),
        front=_numbered(sorted(front, key=lambda one: one.pace)),
        tried=search.tried,
        history=search.history,
        checked_at=search.checked_at,
    )


def _likely_front(search: IslandSearch, candidates: Sequence[Candidate]) -> list[Candidate]:
    """A few maps spread along the front, ranked pessimistically so that new seeds bear it out."""
    scores = map(search.fitness, candidates)
    objectives = [[*(-gap - one.error for gap in one.gaps), one.pace] for one in scores]
    front = sorted(_pareto_front(objectives), key=lambda at: objectives[at][-1])
    places = np.linspace(0, len(front) - 1, min(_FRONT, len(front))).round().astype(int)
    return [candidates[front[place]] for place in places]


def _pareto_front(objectives: Sequence[Sequence[float]]) -> list[int]:
    """The places of the rows that no other beats, where more is better."""
    return np.flatnonzero(non_dominated(-np.array(objectives))).tolist()


def _numbered(maps: Sequence[RunnerUp]) -> list[RunnerUp]:
    return [one._replace(name=f"{one.name}-{at}") for at, one in enumerate(maps, 1)]
