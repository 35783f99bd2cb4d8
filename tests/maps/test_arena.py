"""The built-in judge. benchmarks/maps.py measures it against the game."""

import numpy as np
import pytest

from tests.maps.drawing import YARD, drawn
from tossup.maps.engine.arena.match import play
from tossup.maps.engine.arena.rules import RIFLE
from tossup.maps.engine.bots import pairing_of
from tossup.maps.engine.layout import open_arena


def share(layout, bots, **options):
    return play(layout, pairing_of([bots]), range(40), **options).share(0).value


def test_a_seed_repeats_and_another_does_not():
    first, again, other = (play(YARD, pairing_of(["mixed:30,mixed:70"]), [s]) for s in (1, 1, 2))
    assert first.as_lists() == again.as_lists() != other.as_lists()


@pytest.mark.parametrize("bots", ["rifle:50,rifle:50", "mixed:50,mixed:50", "rocket:70,rocket:70"])
def test_neither_seat_is_better(bots):
    assert share(YARD, bots) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("bots", "in_the_game"),
    [("rifle:50,shotgun:50", 0.40), ("mixed:35,mixed:65", 0.28), ("rifle:20,rifle:80", 0.22)],
)
def test_the_open_arena_plays_much_as_it_does_in_the_game(bots, in_the_game):
    assert share(open_arena(), bots) == pytest.approx(in_the_game, abs=0.07)  # rifles: 0.06


def test_a_handicap_moves_the_shares():
    scale = np.array([[1, 2], [0.5, 1]])
    assert share(YARD, "mixed:50,mixed:50", damage_scale=scale) > 0.7


def test_without_ammunition_nobody_fires_a_rifle():
    pairing = pairing_of(["rifle:80,rifle:80"])
    bare = play(drawn("S.......S ......... S.......S"), pairing, range(3))
    assert bare.total > 0 == bare.kills[..., RIFLE].sum()
    assert play(YARD, pairing, range(3)).intended_share(pairing, 0) > 0.7


@pytest.mark.parametrize("picture", ["S.S", "S . . S", "SR+ #.# .YS", "S" + "." * 60 + "S"])
@pytest.mark.parametrize("bots", ["grenade:1,rocket:100", ",".join(["mixed:100"] * 8)])
def test_cramped_maps_are_played_and_everyone_dies_on_the_floor(picture, bots):
    layout = drawn(picture)
    tally = play(layout, pairing_of([bots]), range(2))
    assert tally.total > 0
    assert layout.floor[tally.deaths[:, 2], tally.deaths[:, 1]].all()
