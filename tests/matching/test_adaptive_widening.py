"""Adaptive widening: `patience.follow`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tossup
from tossup import Player, Playlist, Ticket, Traffic, match
from tossup.matching.engine.demand.traffic import as_document, from_document

KEYS = {
    "name": "duel",
    "team_size": 1,
    "limits": {"team_gap": [[0, 100], [120, 400]], "ping": [[0, 60], [120, 200]]},
    "costs": {"team_gap": [[0, 0], [400, 0.2]], "wait": [[0, 0.05], [60, 0.2]]},
}
FIXED, FOLLOWING = Playlist(**KEYS), Playlist(**KEYS, patience={"follow": True})
EU, PERTH = {"eu": 20, "au": 280}, {"eu": 180, "au": 30}


def traffic_of(playlist=FOLLOWING, seconds=600, **per_region):
    skills = np.random.default_rng(0)
    pings = {"eu": EU, "au": PERTH}
    arrived = [
        Player(f"{region}{at}", skills.normal(1500, 250), pings=pings[region])
        for region, count in per_region.items()
        for at in range(count)
    ]
    return Traffic().after(seconds, playlist, arrived)


def plays(players, traffic, playlist=FOLLOWING, waited_s=0):
    tickets = [Ticket([player], waited_s=waited_s) for player in players]
    return bool(match(tickets, playlist, traffic=traffic).matches)


def pair(gap, pings=EU):
    return [Player("a", 1500, pings=EU), Player("b", 1500 + gap, pings=pings)]


def test_a_busy_region_holds_out_for_a_better_match_but_not_for_ever():
    busy = traffic_of(eu=6000)
    assert plays(pair(80), busy, FIXED)
    assert not plays(pair(80), busy)
    assert plays(pair(2), busy)
    assert plays(pair(80), busy, waited_s=30)


def test_a_thin_region_starts_wide():
    thin = traffic_of(eu=3)
    assert not plays(pair(250), thin, FIXED)
    assert plays(pair(250), thin)


def test_a_lone_player_goes_abroad_at_once_and_one_with_neighbours_stays():
    assert plays(pair(0, PERTH), traffic_of(eu=600, au=1))
    assert not plays(pair(0, PERTH), traffic_of(eu=600, au=600))


def test_an_outlier_starts_wider_than_a_usual_player():
    traffic = traffic_of(eu=120)
    assert not plays(pair(180), traffic)
    assert plays([Player("a", 2300, pings=EU), Player("b", 2480, pings=EU)], traffic)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.floats(-1e6, 1e6), st.sampled_from([EU, PERTH, None, {}])), max_size=9),
    st.integers(0, 50),
    st.sampled_from(["dedicated", "peer"]),
)
def test_the_final_limits_hold_whatever_has_come(rows, others, hosting):
    playlist = Playlist(**KEYS, hosting=hosting, patience={"follow": True})
    players = [Player(str(at), s, pings=p, can_host=True) for at, (s, p) in enumerate(rows)]
    traffic = traffic_of(playlist, eu=others).after(60, playlist, players, players)
    result = match([*players, *pair(401)], playlist, traffic=traffic)
    for formed in result.matches:
        assert formed.measures["team_gap"] <= 400.001 and formed.measures.get("ping", 0) <= 200
    assert all(one.reason for one in result.waiting)
    assert all(0 <= (traffic.expected_wait(one, playlist) or 0) <= 600 for one in players)


def test_without_traffic_it_waits_as_a_fixed_playlist_does():
    for gap in (80, 250):
        assert (
            plays(pair(gap), Traffic()) == plays(pair(gap), None) == plays(pair(gap), None, FIXED)
        )


def test_the_reason_counts_the_head_start():
    def matches_in(traffic):
        return match(pair(390), FOLLOWING, traffic=traffic).waiting[0].matches_in_s

    assert matches_in({"duel": traffic_of(eu=10)}) < matches_in(None) - 20


def test_old_arrivals_fade():
    busy, ada = traffic_of(eu=6000), Player("ada", 1500, pings=EU)
    later = busy.after(7200, FOLLOWING)
    assert later.expected_wait(ada, FOLLOWING) > 5 * busy.expected_wait(ada, FOLLOWING)


def test_the_stored_form_keeps_its_keys():
    stored = {
        "format": 1,
        "watched_s": 60.0,
        "flows": {"eu": [2.0, [1400.0, 1600.0]]},
        "waits": [[2.0, 1.7, 0.0, 0.5, 9.0]],
    }
    assert as_document(from_document(stored)) == stored


def test_the_expected_wait_learns_from_real_waits_of_like_tickets():
    traffic, ada = traffic_of(eu=600), Player("ada", 1500, pings=EU, games_played=99)
    new = Player("new", 1500, pings=EU, games_played=0)
    waits = [Ticket([ada], waited_s=7)] * 40 + [Ticket([new], waited_s=50)] * 40
    learnt = from_document(as_document(traffic.after(0, FOLLOWING, matched=waits)))
    assert learnt.expected_wait(ada, FOLLOWING) == pytest.approx(7, rel=0.01)
    assert learnt.expected_wait(new, FOLLOWING) == pytest.approx(50, rel=0.01)
    assert Traffic().expected_wait(ada, FOLLOWING) is None


@pytest.mark.parametrize("curve", [[[0, 0.1]], [[0, 0.1], [60, 0.2], [120, 0.2]]])
def test_a_wait_curve_that_could_hold_a_ticket_for_ever_is_refused(curve):
    with pytest.raises(tossup.InputError, match="must rise"):
        Playlist(**KEYS | {"costs": {"wait": curve}}, patience={"follow": True})


def test_wanting_a_thin_playlist_too_does_not_hurry_a_ticket_in_a_busy_one():
    thin = Playlist(**KEYS | {"name": "fives", "team_size": 5}, patience={"follow": True})
    traffic = {"duel": traffic_of(eu=6000), "fives": traffic_of(thin, eu=3)}
    assert not plays(pair(80), traffic, [FOLLOWING, thin])


def test_arrivals_without_pings_count_for_a_player_who_has_them():
    traffic = Traffic().after(
        600, FOLLOWING, [Player(str(at), 1400 + at % 200) for at in range(6000)]
    )
    assert traffic.expected_wait(Player("ada", 1500, pings=EU), FOLLOWING) < 10


def test_in_peer_play_nobody_waits_for_a_better_host_than_there_are():
    costs = KEYS["costs"] | {"host_latency": [[0, 0], [100, 0.3]]}
    peer = Playlist(**KEYS | {"costs": costs}, hosting="peer", patience={"follow": True})
    players = [Player(str(at), 1500, latency=60, can_host=True) for at in range(600)]
    assert plays(players[:2], Traffic().after(600, peer, players), peer, waited_s=1)
