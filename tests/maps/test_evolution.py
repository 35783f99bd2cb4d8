"""The search, under judges whose truth is known."""

import numpy as np
import pytest

from tossup.maps.engine.arena.rules import RIFLE, WEAPONS
from tossup.maps.engine.bots import pairing_of
from tossup.maps.engine.layout import Map
from tossup.maps.engine.results import evolve
from tossup.maps.engine.search.candidates import Candidate, MapSearchConfig
from tossup.maps.engine.search.selection import distinct
from tossup.maps.engine.tally import Tally

UNEVEN = pairing_of(["rifle:20,rifle:80"])


def judge_of(truth, seen=None):
    """`truth` gives the first bot's odds and the kills in a match."""

    def judge(batches):
        tallies = []
        for batch in batches:
            odds, count = truth(batch)
            odds *= (batch.power[0] / batch.power[1]) ** 2 if batch.power else 1
            rng = np.random.default_rng(batch.seeds[0])
            kills = np.zeros((len(batch.seeds), 2, len(WEAPONS)), np.int32)
            kills[:, 0, RIFLE] = rng.binomial(count, odds / (1 + odds), len(batch.seeds))
            kills[:, 1, RIFLE] = count - kills[:, 0, RIFLE]
            tallies.append(Tally(kills, kills[..., 0], np.zeros((0, 3), np.int32)))
            if seen is not None:
                seen.extend(batch.seeds)
        return tallies

    return judge


def evolved(builtin, game=None, pairings=(UNEVEN,), generations=12):
    config = MapSearchConfig(
        pairings=pairings,
        genomes=("grid-graph", "all-black"),
        generations=generations,
        population=16,
        min_area=400,
        min_pace=2,
        kills=3000,
        seed=0,
    )
    return evolve(config, builtin, game, lambda *_: None)


def test_the_search_finds_what_evens_the_match_and_uses_no_seed_twice():
    seen = []
    found = evolved(judge_of(lambda batch: (600 / batch.layout.area, 60), seen))
    assert found.winner.layout.area == pytest.approx(600, rel=0.12)
    assert found.verdicts[0].even
    assert found.verdicts[0].before.share(0).high < 0.2
    assert len(seen) == len(set(seen))


def test_a_map_where_nobody_meets_never_wins():
    found = evolved(judge_of(lambda batch: (1, 2) if batch.layout.area < 900 else (0.5, 60)))
    assert found.winner.layout.area >= 900
    assert not found.verdicts[0].even


def test_luck_is_not_reported_and_the_handicap_closes_what_the_map_cannot():
    (verdict,) = evolved(judge_of(lambda _: (0.25, 30)), generations=4).verdicts
    assert verdict.after.share(0).value == pytest.approx(0.2, abs=0.02)
    assert verdict.handicap.power == pytest.approx((2, 1), abs=0.15)


def test_the_game_corrects_a_simulator_that_is_wrong():
    builtin = judge_of(lambda batch: (600 / batch.layout.area, 60))
    found = evolved(builtin, judge_of(lambda batch: (900 / batch.layout.area, 60)), generations=20)
    assert found.judge == "cube2"
    assert found.winner.layout.area == pytest.approx(900, rel=0.15)


def test_pairings_at_odds_give_a_front_on_which_no_map_beats_another():
    other = pairing_of(["rifle:30,rifle:70"])

    def truth(batch):
        return (500 if batch.pairing == UNEVEN else 1000) / batch.layout.area, 60

    found = evolved(judge_of(truth), pairings=(UNEVEN, other), generations=6)
    objectives = np.array(sorted(one.entropies for one in found.front))
    assert len(objectives) >= 3
    assert (np.diff(objectives[:, 1]) <= 0).all()
    assert 600 < found.winner.layout.area < 850


def test_a_floor_that_is_only_shifted_is_not_shown_as_another_map():
    rows = np.zeros((64, 64), bool)
    rows[10:40:3, 10:40] = True
    first, shifted, turned = (
        Candidate("all-black", None, Map(floor, (), ()))
        for floor in (rows, np.roll(rows, 1, axis=0), rows.T)
    )
    assert distinct([first, shifted, turned], 3) == [first, turned]
