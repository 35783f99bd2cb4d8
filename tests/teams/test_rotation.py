from collections import Counter

import numpy as np
import pytest

from tossup import Player, split_teams
from tossup.teams.engine.rotation import fresh_splits, sitting_out


@pytest.mark.parametrize(("present", "seats"), [(3, 2), (9, 8), (11, 8), (13, 4)])
def test_nobody_sits_out_two_more_rounds_than_another(present, seats):
    names, rounds, rests = list(map(str, range(present))), [], Counter()
    for _ in range(30):
        rests.update(resting := sitting_out(names, seats, rounds))
        assert len(resting) == present - seats
        assert np.ptp([rests[name] for name in names]) <= 1
        rounds.insert(0, [[name for name in names if name not in resting]])


@pytest.mark.parametrize(("present", "seats"), [(4, 2), (8, 4), (6, 4)])
def test_the_same_people_do_not_always_sit_out_together(present, seats):
    names, rounds = list(map(str, range(present))), []
    for _ in range(12):
        rounds.insert(0, [sorted(set(names) - set(sitting_out(names, seats, rounds)))])
    assert len({tuple(playing) for (playing,) in rounds}) > 3


def test_whoever_has_just_come_plays_and_takes_no_more_than_a_turn():
    rounds = [[["a"], ["b"]]] * 5
    assert sitting_out(["a", "b", "late"], 2, rounds) != ["late"]
    assert sitting_out(["a", "b", "late"], 2, [[["late"], ["a"]], [["late"], ["b"]], *rounds]) == [
        "late"
    ]


def test_teams_change_each_round_and_stay_fair():
    skills = np.random.default_rng(0).normal(1500, 200, 10)
    players, rounds = [Player(str(at), skill) for at, skill in enumerate(skills)], []
    assert fresh_splits(players, 2, [])[0] == split_teams(players)[0]
    for _ in range(8):
        split = fresh_splits(players, 2, rounds)[0]
        assert split.gap < 30
        assert all(set(split.teams[0]) != set(team) for one in rounds[:3] for team in one)
        rounds.insert(0, split.teams)


def test_two_players_may_meet_again():
    (split,) = fresh_splits([Player("a", 1), Player("b", 2)], 2, [[["a"], ["b"]]])
    assert sorted(split.teams) == [("a",), ("b",)]


def test_newcomers_stay_spread_round_after_round():
    skills = [1400, 1400, 1400, 1400, 1700, 1650, 1600, 1550, 1500, 1450, 1350, 1300]
    players = [Player(str(at), s, games_played=0 if at < 4 else 99) for at, s in enumerate(skills)]
    rounds = []
    for _ in range(6):
        rounds.insert(0, fresh_splits(players, 2, rounds)[0].teams)
        assert [sum(int(name) < 4 for name in team) for team in rounds[0]] == [2, 2]
