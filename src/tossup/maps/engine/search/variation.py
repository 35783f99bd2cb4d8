"""New maps: at random, or from parents by crossover and mutation."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.maps.engine.search.candidates import Candidate
from tossup.maps.engine.search.genomes import (
    GENE_WIDTH,
    GENOMES,
    KIND,
    PRESENT,
    Genome,
    far_apart,
    kind_of,
)

_ON, _OFF = 0.75, 0.25
_PART_CHANCES = (0.4, 0.3, 0.3)  # that a small step strikes the floor, the starts or the items
_MEAN_STEPS = 4
_NUDGE = 0.15
_CROSSOVER = 0.3
_MEAN_MUTATIONS = 1.5
_TRIES = 2000


class Breeder:
    """Every map that it gives is lawful, and differs from all that it gave before."""

    def __init__(self, dice: np.random.Generator, min_area: int) -> None:
        self._dice, self._min_area = dice, min_area
        self._seen: set[str] = set()

    def founder(self, genome: str, ammunition: int | None = None) -> Candidate:
        """With `ammunition`, it and all its offspring hold no other kind."""
        return self._new(genome, ammunition, lambda: GENOMES[genome].random(self._dice))

    def child(self, ranked: Sequence[Candidate]) -> Candidate:
        """Each parent is the better of two drawn from `ranked`, which has the best first."""
        genome = ranked[0].genome

        def genes() -> Array:
            places = self._dice.integers(len(ranked), size=(2, 2)).min(axis=1)
            mother, father = (ranked[at].genes for at in places)
            child: Array = mother.copy()
            if self._dice.random() < _CROSSOVER:
                start, stop = sorted(self._dice.integers(len(child) + 1, size=2))
                child[start:stop] = father[start:stop]
            for _ in range(self._dice.geometric(1 / _MEAN_MUTATIONS)):
                mutate(GENOMES[genome], child, self._dice)
            return child

        return self._new(genome, ranked[0].ammunition, genes)

    def _new(self, genome: str, ammunition: int | None, draw: Callable[[], Array]) -> Candidate:
        for _ in range(_TRIES):
            genes = draw()
            if ammunition is not None:
                GENOMES[genome].stock(genes, ammunition)
            layout = GENOMES[genome].grown(genes, self._min_area)
            if layout and layout.digest not in self._seen:
                self._seen.add(layout.digest)
                return Candidate(genome, genes, layout, ammunition)
        raise InputError(
            f"the {genome} genome seldom makes {self._min_area:,} tiles; lower --min-area"
        )


def mutate(genome: Genome, genes: Array, dice: Generator) -> None:
    ways = (_step, _restyle, _replace_kind, _add_kind, _gather)
    ways[dice.choice(len(ways), p=(0.4, 0.2, 0.15, 0.15, 0.1))](genome, genes, dice)


def _step(genome: Genome, genes: Array, dice: Generator) -> None:
    """Add, drop, move or alter a few features of one sort."""
    part = genome.parts[dice.choice(len(genome.parts), p=_PART_CHANCES)]
    width = genome.floor_gene_width if part == genome.parts[0] else KIND + 1
    for _ in range(dice.geometric(1 / _MEAN_STEPS) * (1 + len(part) // 100)):
        present, way = _present(genes, part), dice.random()
        gene = genes[dice.choice(present if present and way >= 0.25 else part)]
        if way < 0.25:
            gene[:] = dice.random(GENE_WIDTH)
            gene[PRESENT] = _ON
        elif way < 0.45:
            gene[PRESENT] = _OFF
        elif way < 0.7:
            gene[1:] = _within(gene[1:] + dice.normal(0, _NUDGE, GENE_WIDTH - 1))
        else:
            gene[dice.integers(1, width)] = dice.random()


def _restyle(genome: Genome, genes: Array, dice: Generator) -> None:
    changed = dice.random(GENE_WIDTH) < 0.35
    genes[0] = _within(genes[0] + changed * dice.normal(0, 2 * _NUDGE, GENE_WIDTH))


def _replace_kind(genome: Genome, genes: Array, dice: Generator) -> None:
    """Every item of one kind becomes another, or goes."""
    if items := _present(genes, genome.parts[2]):
        kind = kind_of(genes[dice.choice(items), KIND])
        alike = [at for at in items if kind_of(genes[at, KIND]) == kind]
        column, value = (PRESENT, _OFF) if dice.random() < 0.4 else (KIND, dice.random())
        genes[alike, column] = value


def _add_kind(genome: Genome, genes: Array, dice: Generator) -> None:
    """Several items of one kind: anywhere, far apart, or where whoever just died appears."""
    _, starts, items = genome.parts
    places = dice.permutation(genes[_present(genes, starts), 1:KIND])
    if (way := dice.random()) < 0.35:
        places = dice.random((dice.geometric(1 / 16), 2))
    elif way < 0.6:
        places = far_apart(dice, dice.geometric(1 / 4))
    free_first = sorted(dice.permutation(items), key=lambda at: genes[at, PRESENT] >= 0.5)
    kind = dice.random()
    for at, place in zip(free_first, places, strict=False):
        genes[at, : KIND + 1] = _ON, *place, kind


def _gather(genome: Genome, genes: Array, dice: Generator) -> None:
    """The starts, or the items, draw together or spread out."""
    part, middle = genome.parts[dice.integers(1, 3)], dice.random(2)
    genes[part, 1:KIND] = _within(middle + (genes[part, 1:KIND] - middle) * dice.uniform(0.4, 1.6))


def _present(genes: Array, part: range) -> list[int]:
    return [at for at in part if genes[at, PRESENT] >= 0.5]


def _within(shares: Array) -> Array:
    return np.clip(shares, 0, 0.999)
