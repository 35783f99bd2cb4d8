from itertools import combinations

import numpy as np
import pytest
from scipy.ndimage import label

from tossup.core.errors import InputError
from tossup.maps.engine.arena.rules import GRENADE, RIFLE
from tossup.maps.engine.layout import open_arena, touching
from tossup.maps.engine.search.genomes import GENOMES
from tossup.maps.engine.search.variation import Breeder


def lineage(genome, seed, length=60, ammunition=None):
    breeder = Breeder(np.random.default_rng(seed), 500)
    family = [breeder.founder(genome, ammunition) for _ in range(4)]
    for _ in range(length):
        family.append(breeder.child(family[-4:]))
    return [one.layout for one in family]


@pytest.mark.parametrize("genome", GENOMES)
def test_every_map_is_one_walled_piece_with_all_its_furniture_on_the_floor(genome):
    for layout in [open_arena(), *lineage(genome, 1)]:
        assert label(layout.floor)[1] == 1
        assert layout.floor[1:-1, 1:-1].sum() == layout.area >= 500
        assert len(layout.starts) >= 8
        assert all(layout.floor[one.y, one.x] for one in (*layout.starts, *layout.items))
        for things in (layout.starts, layout.items):
            assert not any(touching(*pair) for pair in combinations(things, 2))


@pytest.mark.parametrize("genome", GENOMES)
def test_floors_starts_and_items_all_evolve_and_a_seed_repeats(genome):
    maps = lineage(genome, 2)
    assert len({one.digest for one in maps}) == len(maps)
    for trait in (lambda one: one.floor.tobytes(), lambda one: one.starts, lambda one: one.items):
        assert len(set(map(trait, maps))) > 10
    assert [one.digest for one in lineage(genome, 2, 5)] == [one.digest for one in maps[:9]]


@pytest.mark.parametrize("genome", GENOMES)
def test_waypoint_links_go_both_ways_and_never_number_more_than_the_game_reads(genome):
    steps = [(1, 0), (1, 1), (0, 1), (-1, 1)]
    for layout in lineage(genome, 3, 4):
        links = layout.links()
        assert links.sum(axis=0).max() <= 6
        assert (links.any(axis=0) == layout.floor).all()
        for step, (x, y) in enumerate(steps):
            assert (np.roll(links[step], (y, x), (0, 1)) == links[step + 4]).all()


def test_an_area_out_of_reach_is_refused():
    with pytest.raises(InputError, match="lower --min-area"):
        Breeder(np.random.default_rng(0), 3844).founder("all-black")


def test_a_family_that_keeps_to_one_ammunition_still_has_other_items():
    family = lineage("grid-graph", 1, ammunition=RIFLE)
    kinds = {item.kind for layout in family for item in layout.items}
    assert {kind for kind in kinds if kind <= GRENADE} == {RIFLE} != kinds
