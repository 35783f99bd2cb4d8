import random
from itertools import product
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tossup
from tests.scenarios import party, sides, solos


def all_gaps(skills, count, seat_value, together, apart):
    gaps = {}
    for team_of in product(range(count), repeat=len(skills)):
        teams = [tuple(p for p, t in enumerate(team_of) if t == team) for team in range(count)]
        sizes = [len(team) for team in teams]
        obeys = team_of[0] == team_of[1] or not together, team_of[1] != team_of[2] or not apart
        if max(sizes) - min(sizes) <= 1 and all(obeys):
            means = [fmean(skills[p] for p in team) + seat_value * len(team) for team in teams]
            gaps[frozenset(teams)] = max(means) - min(means)
    return sorted(gaps.values())


@settings(max_examples=60)
@given(
    st.lists(st.integers(0, 9) | st.integers(0, 3000), min_size=5, max_size=8),
    st.integers(2, 3),
    st.booleans(),
    st.booleans(),
)
def test_the_splits_are_the_fairest_there_are(skills, count, together, apart):
    splits = tossup.split_teams(
        solos("p", *skills),
        count,
        options=4,
        together=[["p1", "p2"]] * together,
        apart=[["p2", "p3"]] * apart,
        seat_value=2.5,
    )
    assert [split.gap for split in splits] == pytest.approx(
        all_gaps(skills, count, 2.5, together, apart)[:4]
    )
    assert len({str(sides(split)) for split in splits}) == len(splits)
    assert all(split.exact for split in splits)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_hidden_perfect_split_of_24_is_found(count):
    rng = random.Random(count)
    teams = [[rng.randrange(10**9) for _ in range(24 // count - 1)] for _ in range(count)]
    skills = [skill for team in teams for skill in (*team, 6 * 10**9 - sum(team))]
    rng.shuffle(skills)
    best = tossup.split_teams(solos("p", *skills), count)[0]
    assert (best.gap, best.exact) == (0, True)


@pytest.mark.parametrize(("mean", "spread"), [(50, 20), (1500, 200)])
@pytest.mark.parametrize("count", [3, 7, 11, 31])
def test_the_short_side_gets_the_stronger_players(mean, spread, count):
    rng = random.Random(count)
    best = tossup.split_teams(solos("p", *(rng.gauss(mean, spread) for _ in range(count))))[0]
    (_, short), (_, full) = sorted(zip(map(len, best.teams), best.mean_skills, strict=True))
    assert short > full


def test_a_large_group_is_split_well_and_by_its_rules():
    rng = random.Random(0)
    tickets = [
        party("friend", 900, 2000, 2100),
        *solos("p", *(rng.gauss(1500, 300) for _ in range(57))),
    ]
    best = tossup.split_teams(tickets, 3, apart=[["P1", "p2", "friend1"]])[0]
    team_of = {name: at for at, team in enumerate(best.teams) for name in team}
    assert [len(team) for team in best.teams] == [20] * 3
    assert team_of["friend1"] == team_of["friend2"] == team_of["friend3"]
    assert len({team_of[name] for name in ("p1", "p2", "friend1")}) == 3
    assert best.gap < 1
    assert not best.exact


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"teams": 5}, "cannot split 4 players into 5 teams"),
        ({"together": [["p1", "p9"]]}, "'p9' is not among the players"),
        ({"together": ["p1", "p2"]}, "take lists of ids"),
        ({"together": [["p1", "p2"], ["p2", "p3"]]}, "p1, p2 and p3 must stay together"),
        ({"together": [["p1", "p2"]], "apart": [["p1", "p2"]]}, "must also stay together"),
        ({"apart": [["p1", "p2", "p3"]]}, "only 2 teams"),
        ({"apart": [["p1", "p2"], ["p2", "p3"], ["p1", "p3"]]}, "found no teams of 2 and 2"),
    ],
)
def test_impossible_wishes_are_named(arguments, message):
    with pytest.raises(tossup.InputError, match=message):
        tossup.split_teams(solos("p", 1, 2, 3, 4), **arguments)
