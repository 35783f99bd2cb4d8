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

_ON, _OFF = 0.75, 0.25  # values of a gene's PRESENT column
_CROSSOVER_CHANCE = 0.3
_MEAN_MUTATIONS = 1.5  # for each child
_PART_CHANCES = (0.4, 0.3, 0.3)  # that features of the floor, the starts or the items mutate
_MEAN_STEPS = 4  # features changed at once, since one alone is lost in the noise of matches
_MUTATION_SD = 0.15  # of a Gaussian step, as a share of a gene's range
_TRIES = 2000  # at a feasible new map, before --min-area counts as out of reach


class Breeder:
    """Every map that it gives is feasible, and differs from all that it gave before."""

    def __init__(self, rng: np.random.Generator, min_area: int) -> None:
        self._rng, self._min_area = rng, min_area
        self._seen: set[str] = set()

    def founder(self, genome: str, ammunition: int | None = None) -> Candidate:
        """With `ammunition`, it and all its offspring hold no other kind."""
        return self._new(genome, ammunition, lambda: GENOMES[genome].random(self._rng))

    def child(self, ranked: Sequence[Candidate]) -> Candidate:
        """By binary tournaments and two-point crossover. `ranked` has the best first."""
        genome = ranked[0].genome

        def genes() -> Array:
            places = self._rng.integers(len(ranked), size=(2, 2)).min(axis=1)
            mother, father = (ranked[at].genes for at in places)
            child: Array = mother.copy()
            if self._rng.random() < _CROSSOVER_CHANCE:
                start, stop = sorted(self._rng.integers(len(child) + 1, size=2))
                child[start:stop] = father[start:stop]
            for _ in range(self._rng.geometric(1 / _MEAN_MUTATIONS)):
                mutate(GENOMES[genome], child, self._rng)
            return child

        return self._new(genome, ranked[0].ammunition, genes)

    def _new(self, genome: str, ammunition: int | None, draw: Callable[[], Array]) -> Candidate:
        for _ in range(_TRIES):
            genes = draw()
            if ammunition is not None:
                GENOMES[genome].set_ammunition(genes, ammunition)
            layout = GENOMES[genome].decode(genes, self._min_area)
            if layout and layout.digest not in self._seen:
                self._seen.add(layout.digest)
                return Candidate(genome, genes, layout, ammunition)
        raise InputError(
            f"the {genome} genome seldom makes {self._min_area:,} tiles; lower --min-area"
        )


def mutate(genome: Genome, genes: Array, rng: Generator) -> None:
    ways = (_mutate_features, _mutate_style, _replace_kind, _add_kind, _scale_positions)
    ways[rng.choice(len(ways), p=(0.4, 0.2, 0.15, 0.15, 0.1))](genome, genes, rng)


def _mutate_features(genome: Genome, genes: Array, rng: Generator) -> None:
    """Add, drop, move or alter a few features of one sort."""
    part = genome.parts[rng.choice(len(genome.parts), p=_PART_CHANCES)]
    width = genome.floor_gene_width if part == genome.parts[0] else KIND + 1
    for _ in range(rng.geometric(1 / _MEAN_STEPS) * (1 + len(part) // 100)):
        present, way = _present(genes, part), rng.random()
        gene = genes[rng.choice(present if present and way >= 0.25 else part)]
        if way < 0.25:
            gene[:] = rng.random(GENE_WIDTH)
            gene[PRESENT] = _ON
        elif way < 0.45:
            gene[PRESENT] = _OFF
        elif way < 0.7:
            gene[1:] = _clipped(gene[1:] + rng.normal(0, _MUTATION_SD, GENE_WIDTH - 1))
        else:
            gene[rng.integers(1, width)] = rng.random()


def _mutate_style(genome: Genome, genes: Array, rng: Generator) -> None:
    changed = rng.random(GENE_WIDTH) < 0.35
    genes[0] = _clipped(genes[0] + changed * rng.normal(0, 2 * _MUTATION_SD, GENE_WIDTH))


def _replace_kind(genome: Genome, genes: Array, rng: Generator) -> None:
    """Every item of one kind becomes another, or goes."""
    if items := _present(genes, genome.parts[2]):
        kind = kind_of(genes[rng.choice(items), KIND])
        alike = [at for at in items if kind_of(genes[at, KIND]) == kind]
        column, value = (PRESENT, _OFF) if rng.random() < 0.4 else (KIND, rng.random())
        genes[alike, column] = value


def _add_kind(genome: Genome, genes: Array, rng: Generator) -> None:
    """Several items of one kind: anywhere, far apart, or on the starts."""
    _, starts, items = genome.parts
    places = rng.permutation(genes[_present(genes, starts), 1:KIND])
    if (way := rng.random()) < 0.35:
        places = rng.random((rng.geometric(1 / 16), 2))
    elif way < 0.6:
        places = far_apart(rng, rng.geometric(1 / 4))
    free_first = sorted(rng.permutation(items), key=lambda at: genes[at, PRESENT] >= 0.5)
    kind = rng.random()
    for at, place in zip(free_first, places, strict=False):
        genes[at, : KIND + 1] = _ON, *place, kind


def _scale_positions(genome: Genome, genes: Array, rng: Generator) -> None:
    """The starts, or the items, draw together or spread out."""
    part, middle = genome.parts[rng.integers(1, 3)], rng.random(2)
    genes[part, 1:KIND] = _clipped(middle + (genes[part, 1:KIND] - middle) * rng.uniform(0.4, 1.6))


def _present(genes: Array, part: range) -> list[int]:
    return [at for at in part if genes[at, PRESENT] >= 0.5]


def _clipped(shares: Array) -> Array:
    return np.clip(shares, 0, 0.999)
