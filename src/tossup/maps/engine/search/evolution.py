"""An island-model (mu + lambda) genetic algorithm, with racing against noisy fitness.

The built-in judge ranks every map. The real game corrects it, and picks the winner. Islands evolve
apart, since one population soon converges. Twice, the worse half of them is dropped and the others
take over their places (successive halving).
"""

from collections.abc import Callable, Sequence
from itertools import cycle, islice, product
from typing import NamedTuple

import numpy as np

from tossup.maps.engine.arena.rules import RIFLE, SHOTGUN
from tossup.maps.engine.bots import MIXED
from tossup.maps.engine.judges import Judge, MatchBatch, Purpose, Seeds, play_for_kills
from tossup.maps.engine.search.candidates import Candidate, MapSearchConfig, pooled
from tossup.maps.engine.search.selection import Fitness, FitnessFunction, diverse
from tossup.maps.engine.search.variation import Breeder

ISLANDS = 4

# The simulator errs most where weapons mix, and a free search exploits that. So where the map
# decides the weapons, two islands keep to one each: those with which skill counts least.
_AMMUNITION = (RIFLE, None, SHOTGUN, None)

# Racing: simulated matches for every new map, for one that may be good, and for a parent in each
# generation until it has the full number.
_SCREENING_MATCHES, _PROMISING_MATCHES, _PARENT_MATCHES, _FULL_MATCHES = 3, 7, 4, 50
_BENEFIT_OF_DOUBT = 0.5  # standard errors in a new map's favour, since it has played so little

# At these shares of the search the game plays the leaders, and this many islands go on.
_CHECKS = {0.15: 4, 0.3: 2, 0.45: 2, 0.6: 1, 0.75: 1, 0.9: 1}
_CHECKED_MAPS, _CHECK_EFFORT = 4, 0.3  # few and short, as the game is slow
_FINAL_ROUNDS = {16: 0.2, 8: 0.3, 4: 0.5, 2: 1.0}  # the maps that each takes, and its effort
_SLOW_MATCH = 40  # kills; a slower map gets no more of the game's matches than such a one
_TOLERANCE = (0.05, 0.01)  # at the start and the end; see FitnessFunction.survivors

ProgressCallback = Callable[
    [str, float], None
]  # what is going on, and the share of the search that is done


class GenerationStats(NamedTuple):
    best: Fitness
    median: Fitness


class IslandSearch:
    def __init__(
        self, config: MapSearchConfig, builtin: Judge, game: Judge | None, report: ProgressCallback
    ) -> None:
        self.config, self._builtin, self._game, self._report = config, builtin, game, report
        self._rng = np.random.default_rng(config.seed % 2**64)
        self._breeder = Breeder(self._rng, config.min_area)
        self._seeds = Seeds(config.seed, Purpose.SEARCH)
        self.fitness = FitnessFunction(config)
        self.tried = 0
        self.history: list[GenerationStats] = []
        self.checked_at: list[int] = []
        self.survived: dict[Candidate, None] = {}  # every map that survived a generation, in order
        self.played: list[Candidate] = []

    def run(self) -> Candidate:
        """Gives the winner."""
        config = self.config
        mixed = all(bot.weapon == MIXED for one in config.pairings for bot in one.bots)
        kinds = _AMMUNITION if mixed else [None] * ISLANDS
        islands = [
            [self._breeder.founder(genome, kind) for _ in range(config.population // ISLANDS)]
            for genome, kind in zip(cycle(config.genomes), kinds)
        ]
        self._simulate(
            [one for island in islands for one in island], _SCREENING_MATCHES + _PROMISING_MATCHES
        )
        self.tried += sum(map(len, islands))
        checks = {round(share * config.generations): kept for share, kept in _CHECKS.items()}
        for generation in range(1, config.generations + 1):
            done = generation / config.generations
            islands = self._next_generation(islands, float(np.interp(done, (0, 1), _TOLERANCE)))
            everyone = self.fitness.best_first([one for island in islands for one in island])
            best, median = self.fitness(everyone[0]), self.fitness(everyone[len(everyone) // 2])
            self.history.append(GenerationStats(best, median))
            self.survived |= dict.fromkeys(everyone)
            self._report(f"Generation {generation}, entropy {min(best.entropies):.3f}", done)
            if generation in checks and generation < config.generations:
                islands = self._check(islands, checks[generation], done)
        return self._final([one for island in islands for one in island])

    def _next_generation(
        self, islands: list[list[Candidate]], tolerance: float
    ) -> list[list[Candidate]]:
        size = self.config.population // len(islands)
        offspring = [[self._breeder.child(island) for _ in range(size)] for island in islands]
        self.tried += size * len(islands)
        self._simulate([child for children in offspring for child in children], _SCREENING_MATCHES)
        # A match's noise is as large as a map's effect. So a child that may be good plays again,
        # and so does every parent, until it has its full number of matches.
        for at, island in enumerate(islands):
            cutoff = self.fitness(island[len(island) // 2]).loss()
            offspring[at] = [
                child
                for child in offspring[at]
                if self.fitness(child).loss(-_BENEFIT_OF_DOUBT) <= cutoff
            ]
        self._simulate([child for children in offspring for child in children], _PROMISING_MATCHES)
        parents = [one for island in islands for one in island if one.matches < _FULL_MATCHES]
        self._simulate(parents, _PARENT_MATCHES)
        return [
            self.fitness.survivors(island + children, size, tolerance, self._rng)
            for island, children in zip(islands, offspring, strict=True)
        ]

    def _check(
        self, islands: list[list[Candidate]], kept: int, done: float
    ) -> list[list[Candidate]]:
        if self._game:
            self._report("Checking in Cube 2", done)
            self.checked_at.append(len(self.history))
        each = _CHECKED_MAPS // len(islands)
        leaders = [one for island in islands for one in diverse(island, each)]
        self._reevaluate(leaders)
        self._play(leaders, _CHECK_EFFORT)
        islands = [self.fitness.best_first(island) for island in islands]
        return sorted(islands, key=lambda island: self.fitness(island[0]).loss())[:kept]

    def _final(self, last: list[Candidate]) -> Candidate:
        """The simulator errs on each map differently, so the finalists are many and varied."""
        self._report("Choosing among the finalists", 1)
        half = self.config.population // 2
        dissimilar = diverse(self.fitness.best_first(list(self.survived)), half)
        finalists = list(dict.fromkeys([*self.fitness.best_first(last)[:half], *dissimilar]))
        self._reevaluate(finalists)
        for count, effort in _FINAL_ROUNDS.items():
            if count <= half:
                finalists = self.fitness.best_first(finalists)[:count]
                self._simulate(finalists, _FULL_MATCHES)
                self._play(finalists, effort)
        return self.fitness.best_first(finalists)[0]

    def _reevaluate(self, candidates: list[Candidate]) -> None:
        for one in candidates:
            if not one.played:  # it was selected on these matches, which biases them upwards
                one.simulated = []
        self._simulate(candidates, _FULL_MATCHES)

    def _play(self, candidates: list[Candidate], effort: float) -> None:
        """`effort` is the kills that the game plays, as a share of those of a reported figure."""
        if self._game:
            cases = list(product((one.layout for one in candidates), self.config.pairings))
            kills = round(effort * self.config.kills)
            tallies = iter(
                play_for_kills(
                    self._game, cases, kills, self._seeds, min_kills_per_match=_SLOW_MATCH
                )
            )
            for one in candidates:
                one.played = pooled(one.played, list(islice(tallies, len(self.config.pairings))))
            self.played = list(dict.fromkeys([*self.played, *candidates]))
            self.fitness = FitnessFunction(self.config, self.played)

    def _simulate(self, candidates: Sequence[Candidate], matches: int) -> None:
        pairings = self.config.pairings
        batches = [
            MatchBatch(one.layout, pairing, self._seeds.take(matches))
            for one, pairing in product(candidates, pairings)
        ]
        tallies = iter(self._builtin(batches))
        for one in candidates:
            one.simulated = pooled(one.simulated, list(islice(tallies, len(pairings))))
