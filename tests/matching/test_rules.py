"""Limits, parties, hosts, newcomers, avoid lists, roles and attributes, case by case."""

import random

import pytest

import tossup
from tests.scenarios import lineups, party, playlist, sides, solo, solos
from tossup import Player

WIDENING = [[0, 100], [60, 500]]
BY_SKILL = {"skill_sd": [[0, 0], [100, 1]]}


@pytest.mark.parametrize(
    ("waits", "widen_by", "matched"),
    [
        ((0, 0), "own", False),
        ((60, 0), "own", False),
        ((45, 45), "own", True),
        ((60, 0), "longest", True),
    ],
)
def test_a_wide_gap_matches_once_both_have_waited(waits, widen_by, matched):
    duel = playlist(team_size=1, limits={"team_gap": {"max": WIDENING, "widen_by": widen_by}})
    tickets = [solo("a", 1000, waited_s=waits[0]), solo("b", 1400, waited_s=waits[1])]
    assert bool(tossup.match(tickets, duel).matches) == matched


@pytest.mark.parametrize(("patient", "matched"), [("weak", True), ("strong", False)])
def test_a_limit_can_bound_one_sign(patient, matched):
    duel = playlist(team_size=1, limits={"personal_gap": {"behind": WIDENING}})
    skills = {"weak": 1000, "strong": 1400}
    tickets = [solo(name, skill, waited_s=60 * (name == patient)) for name, skill in skills.items()]
    assert bool(tossup.match(tickets, duel).matches) == matched


def test_a_stacked_party_waits_rather_than_crushing_someone():
    tickets = [party("star", *[2400] * 4, waited_s=3000), *solos("p", *[1500] * 8)]
    result = tossup.match(tickets, tossup.load_playlist("4v4"))
    assert [ticket.players[0] for ticket in result.waiting] == ["star1"]


def test_like_sized_parties_are_preferred_and_that_loosens_with_waiting():
    preset = tossup.load_playlist("4v4")
    quads = [party("a", *[1500] * 4), party("b", *[1530] * 4)]
    assert len(tossup.match([*quads, *solos("p", *[1530] * 8)], preset).matches) == 2
    assert lineups(tossup.match([*quads, *solos("p", *[1530] * 4)], preset))[0][::4] == ["a1", "b1"]
    for waited, matches in [(0, 0), (60, 1)]:
        tickets = [
            party("a", *[1500] * 4, waited_s=waited),
            *solos("p", *[1530] * 4, waited_s=waited),
        ]
        assert len(tossup.match(tickets, preset).matches) == matches


def test_a_party_bonus_finds_stronger_opponents():
    pairs = playlist(
        team_size=2, parties={"bonus": [[2, 100]]}, costs={"team_gap": [[0, 0], [1, 1]]}
    )
    result = tossup.match([party("duo", 1500, 1500), *solos("p", 1600, 1600, 1500)], pairs)
    assert sides(result.matches[0]) == [["duo1", "duo2"], ["p1", "p2"]]


def test_the_best_hosts_are_spread_over_the_matches():
    latencies = [10, 12, 14, 80, 85, 90, *[95] * 24]
    players = [
        Player(f"p{n}", 1500 + n, latency=ms, can_host=n < 6) for n, ms in enumerate(latencies)
    ]
    result = tossup.match(players, tossup.fair_playlist(players, teams="ffa", team_size=10))
    assert sorted(match.host for match in result.matches) == ["p0", "p1", "p2"]


@pytest.mark.parametrize(("hosts", "matches"), [({0}, 1), ({0, 5}, 2)])
def test_smaller_closer_matches_are_made_when_there_are_hosts(hosts, matches):
    skills = [10, 11, 12, 90, 91, 92]
    players = [Player(f"p{n}", skill, can_host=n in hosts) for n, skill in enumerate(skills)]
    ffa = playlist(teams="ffa", players=[3, 6], hosting="peer", costs=BY_SKILL)
    assert len(tossup.match(players, ffa).matches) == matches


def test_the_pass_picks_a_region_that_everyone_can_reach():
    tickets = [
        solo("a", pings={"eu": 10, "us": 90, "asia": 200}),
        solo("b", pings={"us": 20, "asia": 150}),
    ]
    assert tossup.match(tickets, playlist(team_size=1)).matches[0].region == "us"


def test_a_player_whose_pings_were_never_measured_plays_anywhere():
    duel = playlist(team_size=1, limits={"ping": 50, "ping_range": 5})
    assert (
        tossup.match([solo("a", pings={"eu": 90, "us": 40}), solo("b")], duel).matches[0].region
        == "us"
    )


def test_a_remote_player_is_judged_on_excess_ping():
    tickets = [solo("near", pings={"eu": 20, "us": 100}), solo("far", pings={"eu": 210, "us": 200})]
    (match,) = tossup.match(tickets, playlist(team_size=1, limits={"ping_excess": 30})).matches
    assert (match.region, match.measures["ping_excess"]) == ("eu", 10)


def test_new_players_are_kept_with_new_players():
    rng = random.Random(3)
    players = [
        Player(f"{n % 2}-{n}", rng.gauss(1500, 60), games_played=n % 2 * 99) for n in range(48)
    ]
    result = tossup.match(players, tossup.load_playlist("4v4"))
    assert [len({name[0] for name in ids}) for ids in lineups(result)] == [1] * 6


def test_an_avoid_list_covers_teammates_only_and_is_capped():
    rules = {"team_size": 2, "limits": {"avoided": 0}}
    tickets = [solo("picky", avoid=["p1", "p2", "p3"]), *solos("p", 1500, 1500, 1500)]
    (match,) = tossup.match(tickets, playlist(**rules, avoid={"max_players": 2})).matches
    assert sides(match) == [["p1", "p2"], ["p3", "picky"]]
    assert not tossup.match(tickets, playlist(**rules, avoid={"max_players": 3})).matches


@pytest.mark.parametrize(("waited", "plays"), [(0, False), (30, True), (600, True)])
def test_a_star_avoided_by_hundreds_is_neither_stranded_nor_dropped_among_beginners(waited, plays):
    peers = solos("peer", *range(2250, 2489), avoid=["star"])
    tickets = [solo("star", 2400, waited_s=waited), *peers, *solos("beginner", *[1000] * 15)]
    result = tossup.match(tickets, tossup.load_playlist("4v4"))
    met = [name for ids in lineups(result) if "star" in ids for name in ids]
    assert bool(met) == plays
    assert not any(name.startswith("beginner") for name in met)


def test_each_team_meets_its_role_quotas_with_favourites_first():
    accepted = [["tank"], ["support", "tank"], ["Support"], ["tank", "support"]]
    players = [Player(f"p{n}", 1500, roles=roles) for n, roles in enumerate(accepted)]
    tickets = [tossup.Ticket(players[::2]), tossup.Ticket(players[1::2])]
    (match,) = tossup.match(tickets, playlist(team_size=2, roles={"tank": 1, "support": 1})).matches
    assert match.roles == {"p0": "tank", "p1": "support", "p2": "support", "p3": "tank"}


def test_every_scarce_tank_is_used():
    rng = random.Random(4)
    roles = ["tank"] * 40 + ["support"] * 80 + ["damage"] * 280
    players = [Player(f"p{n}", rng.gauss(1500, 150), roles=[role]) for n, role in enumerate(roles)]
    assert len(tossup.match(players, tossup.load_playlist("6v6")).matches) == 10


@pytest.mark.parametrize(
    ("rule", "values", "together"),
    [
        ("same", ["PC", "xbox", "pc"], ["p0", "p2"]),
        ("same", ["pc", "xbox", None], None),
        ("shared", ["en;de", "fr", ["de", "pl"]], ["p0", "p2"]),
        ({"rule": "within", "distance": 5}, [10, "30", 34.5], ["p1", "p2"]),
    ],
)
def test_attribute_rules(rule, values, together):
    players = [
        Player(f"p{n}", 1500, attributes={"My Tag": v} if v else {}) for n, v in enumerate(values)
    ]
    (ids,) = lineups(tossup.match(players, playlist(team_size=1, attributes={"my_tag": rule})))
    assert ids == together if together else "p2" in ids


def test_a_shared_value_must_be_common_to_all_and_is_reported():
    votes = ["dust;nuke", "nuke;train", "train;dust", "Nuke"]
    players = [Player(f"p{n}", 1500, attributes={"maps": vote}) for n, vote in enumerate(votes)]
    ffa = playlist(teams="ffa", players=3, attributes={"maps": "shared"})
    assert not tossup.match(players[:3], ffa).matches
    assert tossup.match(players, ffa).matches[0].attributes == {"maps": ("nuke",)}


def test_hundreds_of_shared_values_stay_apart():
    players = [Player(f"p{n}", 1500, attributes={"code": str(n // 2)}) for n in range(400)]
    result = tossup.match(players, playlist(team_size=1, attributes={"code": "shared"}))
    assert lineups(result) == sorted(sorted([f"p{n}", f"p{n + 1}"]) for n in range(0, 400, 2))


def test_a_distance_needs_numbers():
    near = playlist(team_size=1, attributes={"level": {"rule": "within", "distance": 5}})
    with pytest.raises(tossup.InputError, match="level of 'a' must be a number"):
        tossup.match([solo("a", attributes={"level": "high"})], near)
