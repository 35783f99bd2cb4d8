"""A search's settings, and a candidate map with all the matches played on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tossup.core.arrays import Array
from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.layout import Map
from tossup.maps.engine.tally import Tally, joined


@dataclass(eq=False)
class Candidate:
    """Its tallies are by pairing."""

    genome: str
    genes: Array
    layout: Map
    ammunition: int | None = None  # the only kind that its island allows
    simulated: list[Tally] = field(default_factory=list)
    played: list[Tally] = field(default_factory=list)  # in the game

    @property
    def matches(self) -> int:
        return self.simulated[0].matches


def pooled(earlier: Sequence[Tally], later: Sequence[Tally]) -> list[Tally]:
    return [joined(both) for both in zip(earlier, later, strict=True)] if earlier else list(later)


@dataclass(frozen=True, kw_only=True)
class MapSearchConfig:
    pairings: tuple[Pairing, ...]
    genomes: tuple[str, ...]
    generations: int
    population: int
    min_area: int  # tiles
    min_pace: float  # kills a minute
    kills: int  # on fresh seeds, for each figure reported
    seed: int
