import random

import pytest

import tossup
from tests.scenarios import lineups, party, playlist, sides, solo, solos

BY_SKILL = {"skill_sd": [[0, 0], [100, 1]]}
BY_GAP = {"team_gap": [[0, 0], [100, 1]]}


def sizes(match):
    return sorted(len(team) for team in match.teams)


def test_three_similar_players_make_one_match_of_three():
    ffa = playlist(teams="ffa", players=[2, 4], costs=BY_SKILL)
    result = tossup.match(solos("p", 1500, 1510, 1490), ffa)
    assert [match.teams for match in result.matches] == [(("p1",), ("p2",), ("p3",))]


def test_three_teams_are_even():
    result = tossup.match(
        solos("p", 1, 2, 3, 4, 5, 6), playlist(teams=3, team_size=2, costs=BY_GAP)
    )
    assert sides(result.matches[0]) == [["p1", "p6"], ["p2", "p5"], ["p3", "p4"]]


def test_named_teams_have_their_own_sizes_and_offsets():
    teams = [{"name": "beast", "size": 1, "offset": -300}, {"name": "hunters", "size": 3}]
    (match,) = tossup.match(
        solos("p", 1500, 1800, 1500, 1500), playlist(teams=teams, costs=BY_GAP)
    ).matches
    assert match.team_names == ("beast", "hunters")
    assert match.teams == (("p2",), ("p1", "p3", "p4"))
    assert match.strengths == (1500, 1500)


def test_equal_teams_stay_equal_unless_the_playlist_allows_otherwise():
    five = solos("p", 1600, 1600, 1500, 1500, 1500)
    assert sizes(tossup.match(five, playlist(team_size=[2, 3])).matches[0]) == [2, 2]
    uneven = playlist(team_size=[2, 3], uneven=1, seat_value=100, costs=BY_GAP)
    assert sides(tossup.match(five, uneven).matches[0]) == [["p1", "p2"], ["p3", "p4", "p5"]]


@pytest.mark.parametrize("copies", [1, 15])
def test_trimming_to_even_teams_never_drops_half_a_party_or_counts_one_twice(copies):
    tickets = [party(f"duo{n}-", 1500, 1500) for n in range(3 * copies)] + [solo("odd")]
    result = tossup.match(tickets, playlist(team_size=[2, 4]))
    groups = [team for match in result.matches for team in match.teams]
    groups += [ticket.players for ticket in result.waiting]
    assert sorted(sum(groups, ())) == sorted(p.id for t in tickets for p in t.players)
    assert all(any({p.id for p in t.players} <= set(group) for group in groups) for t in tickets)
    assert all(len(set(sizes(match))) == 1 for match in result.matches)
    assert sum(len(ticket.players) for ticket in result.waiting) == 3


@pytest.mark.parametrize(
    "shape",
    [{"teams": "ffa", "players": [100, 100]}, {"teams": 25, "team_size": 4}, {"team_size": 50}],
)
def test_a_match_holds_a_hundred_players(shape):
    rng = random.Random(1)
    tickets = solos("p", *(rng.gauss(1500, 200) for _ in range(205)))
    costs = BY_SKILL if shape.get("teams") == "ffa" else BY_GAP
    result = tossup.match(tickets, playlist(**shape, costs=costs))
    assert [len(ids) for ids in lineups(result)] == [100, 100]
    assert all(match.measures.get("team_gap", 0) < 10 for match in result.matches)


def test_players_meet_only_those_who_want_the_same_playlist():
    playlists = [playlist(name="Duel", team_size=1), playlist(name="trio", teams="ffa", players=3)]
    tickets = [
        *solos("t", 1, 1, playlists=["trio"]),
        solo("d", playlists=["duel"]),
        solo("either", playlists=["duel", "trio"]),
        solo("any"),
    ]
    result = tossup.match(tickets, playlists)
    by_name = {match.playlist: set(sum(match.teams, ())) for match in result.matches}
    assert by_name["trio"] > {"t1", "t2"}
    assert by_name["Duel"] > {"d"}
    assert not result.waiting


def test_a_requested_playlist_may_name_a_mode():
    result = tossup.match(solos("p", 1, 1, playlists="ctf"), playlist(mode="ctf", team_size=1))
    assert lineups(result) == [["p1", "p2"]]


def test_without_a_wait_curve_the_longest_waiter_wins_a_tie():
    tickets = [*solos("p", 1500, 1500), solo("patient", waited_s=50)]
    assert "patient" in lineups(tossup.match(tickets, playlist(team_size=1)))[0]


@pytest.mark.parametrize(("mean", "spread"), [(50, 20), (25, 8), (2500, 900), (0, 0.01)])
def test_the_fair_playlist_works_on_any_skill_scale(mean, spread):
    rng = random.Random(2)
    tickets = solos("p", *(rng.gauss(mean, spread) for _ in range(83)))
    result = tossup.match(tickets, tossup.fair_playlist(tickets, teams=2, team_size=4))
    assert len(result.matches) == 10
    assert max(match.measures["team_gap"] for match in result.matches) < 0.03 * spread
    assert sum(match.measures["skill_sd"] for match in result.matches) / 10 < 0.35 * spread


@pytest.mark.parametrize("scale", [0.01, 1])
@pytest.mark.parametrize(("count", "teams", "size"), [(6, 2, 3), (10, "ffa", 4), (45, 2, 4)])
def test_the_fair_playlist_leaves_out_the_shortest_waiters(scale, count, teams, size):
    rng = random.Random(count)
    tickets = [solo(str(at), scale * rng.gauss(1500, 200), waited_s=at) for at in range(count)]
    tickets.append(solo("outlier", scale * 9000, waited_s=10**5))
    result = tossup.match(tickets, tossup.fair_playlist(tickets, teams=teams, team_size=size))
    spare = len(tickets) % (size if teams == "ffa" else teams * size)
    assert [one.players for one in result.waiting] == [(str(at),) for at in range(spare)]


def test_a_long_wait_does_not_cost_others_their_seats():
    tickets = [party("a", 1, 1, 1), party("b", 9, 9, 9), party("patient", 5, 5, waited_s=900)]
    result = tossup.match(tickets, tossup.fair_playlist(tickets, team_size=(2, 3)))
    assert [one.players for one in result.waiting] == [("patient1", "patient2")]


def test_a_pool_without_waits_gets_no_wait_curve():
    assert "wait" not in tossup.fair_playlist(solos("p", 1, 2, 3, waited_s=60)).costs


def test_scarce_solo_players_go_to_the_trios_that_need_them():
    tickets = [party(f"trio{n}-", 1000, 1000, 1000) for n in range(40)] + solos("p", *[2000] * 40)
    assert len(tossup.match(tickets, tossup.fair_playlist(tickets)).matches) == 20


def test_an_empty_pool_is_no_error():
    result = tossup.match([], tossup.fair_playlist([]))
    assert (result.matches, result.waiting, result.cost) == ((), (), 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tickets": [solo("a"), solo("a")]}, "player 'a' appears twice"),
        ({"playlists": [playlist(team_size=1)] * 2}, "two playlists are named 'test'"),
        ({"playlists": []}, "from 1 to 100 playlists"),
        ({"playlists": "4v4"}, "load_playlist"),
        ({"effort": float("nan")}, "effort must be above 0"),
        ({"seed": -1}, "seed must be 0 or more"),
    ],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(tossup.InputError, match=message):
        tossup.match(**{"tickets": [], "playlists": playlist(team_size=1)} | arguments)
