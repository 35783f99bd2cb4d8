"""The search. The built-in judge ranks every map; the game corrects it, and has the last word.

Four islands evolve apart, since a population soon settles on one idea. The worse half of them is
dropped twice, and the others take over their places.
"""

from collections.abc import Callable, Sequence
from itertools import cycle, islice, product
from typing import NamedTuple

import numpy as np

from tossup.maps.engine.arena.rules import RIFLE, SHOTGUN
from tossup.maps.engine.bots import MIXED
from tossup.maps.engine.judges import Judge, Purpose, Seeds, Trial, play_for_kills
from tossup.maps.engine.search.candidates import Brief, Candidate, pooled
from tossup.maps.engine.search.selection import Fitness, Scorer, varied
from tossup.maps.engine.search.variation import Breeder

ISLANDS = 4

# The simulator errs most where weapons mix, and a free search exploits that. So where the map
# decides the weapons, two islands keep to one each: those with which skill counts least.
_AMMUNITION = (RIFLE, None, SHOTGUN, None)

_FIRST_LOOK, _SECOND_LOOK, _LATER_LOOK, _PROVEN = 3, 7, 4, 50  # matches

# When the game is asked, and how many islands go on.
_CHECKS = {0.15: 4, 0.3: 2, 0.45: 2, 0.6: 1, 0.75: 1, 0.9: 1}
_CHECKED_MAPS, _CHECK_EFFORT = 4, 0.3
_FINAL_ROUNDS = {16: 0.2, 8: 0.3, 4: 0.5, 2: 1.0}  # the maps that each takes, and its effort
_SLOW_MATCH = 40  # kills; a slower map gets no more of the game's matches than such a one
_SLACK = (0.05, 0.01)  # at the start and the end; see Scorer.survivors

Report = Callable[[str, float], None]  # what is going on, and the share of the search that is done


class Generation(NamedTuple):
    best: Fitness
    middle: Fitness


class Search:
    def __init__(self, brief: Brief, builtin: Judge, game: Judge | None, report: Report) -> None:
        self.brief, self._builtin, self._game, self._report = brief, builtin, game, report
        self._dice = np.random.default_rng(brief.seed % 2**64)
        self._breeder = Breeder(self._dice, brief.min_area)
        self._seeds = Seeds(brief.seed, Purpose.SEARCH)
        self.score = Scorer(brief)
        self.tried = 0
        self.history: list[Generation] = []
        self.checked_at: list[int] = []
        self.survived: dict[Candidate, None] = {}  # every map that ever did, in order
        self.played: list[Candidate] = []

    def run(self) -> Candidate:
        """Gives the winner."""
        brief = self.brief
        mixed = all(bot.weapon == MIXED for one in brief.pairings for bot in one.bots)
        kinds = _AMMUNITION if mixed else [None] * ISLANDS
        islands = [
            [self._breeder.founder(genome, kind) for _ in range(brief.population // ISLANDS)]
            for genome, kind in zip(cycle(brief.genomes), kinds)
        ]
        self._simulate([one for island in islands for one in island], _FIRST_LOOK + _SECOND_LOOK)
        self.tried += sum(map(len, islands))
        checks = {round(share * brief.generations): kept for share, kept in _CHECKS.items()}
        for generation in range(1, brief.generations + 1):
            done = generation / brief.generations
            islands = self._next_generation(islands, float(np.interp(done, (0, 1), _SLACK)))
            everyone = self.score.best_first([one for island in islands for one in island])
            best, middle = self.score(everyone[0]), self.score(everyone[len(everyone) // 2])
            self.history.append(Generation(best, middle))
            self.survived |= dict.fromkeys(everyone)
            self._report(f"Generation {generation}, entropy {min(best.entropies):.3f}", done)
            if generation in checks and generation < brief.generations:
                islands = self._check(islands, checks[generation], done)
        return self._final([one for island in islands for one in island])

    def _next_generation(
        self, islands: list[list[Candidate]], slack: float
    ) -> list[list[Candidate]]:
        size = self.brief.population // len(islands)
        broods = [[self._breeder.child(island) for _ in range(size)] for island in islands]
        self.tried += size * len(islands)
        self._simulate([child for brood in broods for child in brood], _FIRST_LOOK)
        # A match's noise is as large as a map's effect. So a child that may be good plays again,
        # and so does every parent, until it is proven.
        for at, island in enumerate(islands):
            bar = self.score(island[len(island) // 2]).badness()
            broods[at] = [child for child in broods[at] if self.score(child).badness(-0.5) <= bar]
        self._simulate([child for brood in broods for child in brood], _SECOND_LOOK)
        parents = [one for island in islands for one in island if one.matches < _PROVEN]
        self._simulate(parents, _LATER_LOOK)
        return [
            self.score.survivors(island + brood, size, slack, self._dice)
            for island, brood in zip(islands, broods, strict=True)
        ]

    def _check(
        self, islands: list[list[Candidate]], kept: int, done: float
    ) -> list[list[Candidate]]:
        if self._game:
            self._report("Checking in Cube 2", done)
            self.checked_at.append(len(self.history))
        each = _CHECKED_MAPS // len(islands)
        leaders = [one for island in islands for one in varied(island, each)]
        self._simulate_afresh(leaders)
        self._play(leaders, _CHECK_EFFORT)
        islands = [self.score.best_first(island) for island in islands]
        return sorted(islands, key=lambda island: self.score(island[0]).badness())[:kept]

    def _final(self, last: list[Candidate]) -> Candidate:
        """The simulator errs on each map in a way of its own, so many and unlike ones take part."""
        self._report("Choosing among the finalists", 1)
        half = self.brief.population // 2
        unlike = varied(self.score.best_first(list(self.survived)), half)
        finalists = list(dict.fromkeys([*self.score.best_first(last)[:half], *unlike]))
        self._simulate_afresh(finalists)
        for count, effort in _FINAL_ROUNDS.items():
            if count <= half:
                finalists = self.score.best_first(finalists)[:count]
                self._simulate(finalists, _PROVEN)
                self._play(finalists, effort)
        return self.score.best_first(finalists)[0]

    def _simulate_afresh(self, candidates: list[Candidate]) -> None:
        for one in candidates:
            if not one.played:  # it was chosen for these matches, so they flatter it
                one.simulated = []
        self._simulate(candidates, _PROVEN)

    def _play(self, candidates: list[Candidate], effort: float) -> None:
        """`effort` is the kills that the game plays, as a share of those of a reported figure."""
        if self._game:
            cases = list(product((one.layout for one in candidates), self.brief.pairings))
            kills = round(effort * self.brief.kills)
            tallies = iter(
                play_for_kills(self._game, cases, kills, self._seeds, scarce=_SLOW_MATCH)
            )
            for one in candidates:
                one.played = pooled(one.played, list(islice(tallies, len(self.brief.pairings))))
            self.played = list(dict.fromkeys([*self.played, *candidates]))
            self.score = Scorer(self.brief, self.played)

    def _simulate(self, candidates: Sequence[Candidate], matches: int) -> None:
        pairings = self.brief.pairings
        trials = [
            Trial(one.layout, pairing, self._seeds.take(matches))
            for one, pairing in product(candidates, pairings)
        ]
        tallies = iter(self._builtin(trials))
        for one in candidates:
            one.simulated = pooled(one.simulated, list(islice(tallies, len(pairings))))
