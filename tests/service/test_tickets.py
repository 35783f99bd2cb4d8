"""A ticket's life, on a running service."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tossup
from tests.servers import ADMIN_KEY, until
from tests.service.game import both_stores, refusal
from tossup.client import ServiceError


def post(game, **body):
    return game.http.post("/v1/tickets", json={"playlist": "duel"} | body)


@both_stores
def test_two_tickets_become_a_match_in_a_region_that_both_reach(game):
    ada = game.solo("duel", "ada", skill=1510, pings={"eu": 30, "us": 20})
    assert (ada.status, ada.players[0].skill, ada.match) == ("searching", 1510, None)
    game.solo("DUEL", "bo", waited_s=0, ping_eu=45, ping_us=None)
    found = game.long_poll(ada)
    assert (found.status, found.match.status, found.match.region) == ("matched", "running", "eu")
    assert sorted(found.match.teams) == [[game.id("ada")], [game.id("bo")]]
    assert {seat.ping for seat in found.match.players} == {30, 45}
    assert game.match(found.match.id) == found.match


@pytest.mark.parametrize("named", [True, False])
def test_the_same_request_again_gives_the_same_ticket(game, named):
    body = {"players": [game.entry("ada")]} | ({"id": game.id("t/1.")} if named else {})
    first, second = post(game, **body), post(game, **body)
    assert (first.status_code, second.status_code) == (201, 200)
    assert game.ticket(first.json()["id"]).id == second.json()["id"]


def test_an_id_or_a_player_that_is_taken_is_refused(game):
    ticket = game.solo("duel", "ada")
    assert refusal(post(game, id=ticket.id, players=[game.entry("bo")]))[:2] == (409, "id_taken")
    busy = post(game, playlist="squads", players=[game.entry("cy"), game.entry("ada")])
    assert (refusal(busy)[:2], busy.json()["ticket"]) == ((409, "player_busy"), ticket.id)
    assert game.player(game.id("ada")).ticket == ticket.id
    assert game.player(game.id("cy")).ticket is None


@both_stores
def test_a_player_who_is_submitted_many_times_at_once_gets_one_ticket(game):
    bodies = [{"id": game.id(f"t{at}"), "players": [game.entry("ada")]} for at in range(16)]
    with ThreadPoolExecutor(16) as threads:
        statuses = threads.map(lambda body: post(game, **body).status_code, bodies)
    assert sorted(statuses) == [201] + [409] * 15


def test_each_ticket_of_a_batch_is_taken_or_refused_on_its_own(game):
    requested = [("duel", "ada"), ("duel", "ada"), ("dual", "bo"), ("duel", "cy")]
    results = game.queue_many(
        {"playlist": p, "players": [game.entry(name)]} for p, name in requested
    )
    assert [one.status for one in results] == [201, 409, 422, 201]
    assert "did you mean 'duel'" in results[2].problem.detail
    assert game.long_poll(results[0].ticket).status == "matched"


def test_cancelling_a_party_frees_every_member(game):
    party = game.queue("squads", game.entry("ada"), game.entry("bo"))
    assert game.cancel(party.id).status == game.cancel(party.id).status == "cancelled"
    (again, *_) = game.matched("duel", ["ada", "bo"])
    with pytest.raises(ServiceError, match="matched already"):
        game.cancel(again.id)


def test_a_ticket_may_want_several_playlists_or_a_mode(game):
    either = game.queue(["flag", "duel"], game.entry("ada"))
    assert either.playlists == ["duel", "squads"]
    game.solo("duel", "bo")
    assert game.long_poll(either).match.playlist == "duel"


def test_a_searching_ticket_says_what_blocks_it_and_for_how_long(game):
    alone = game.solo("picky", "ada", skill=1500)
    until(lambda: "1 more player" in game.ticket(alone.id).reason)
    game.solo("picky", "bo", skill=1800)
    until(lambda: game.ticket(alone.id).blocker == "team_gap")
    found = game.ticket(alone.id)
    assert found.estimated_wait_s + found.waited_s == pytest.approx(40, abs=4)
    assert "team gap limit" in found.reason


def test_without_a_match_in_sight_the_estimate_comes_from_recent_waits(game):
    game.matched("duel", ["ada", "bo"])
    alone = game.solo("duel", "cy")
    assert 0 < until(lambda: game.ticket(alone.id).estimated_wait_s) < 60


def test_a_ticket_that_can_never_match_has_no_estimate(game):
    game.matched("squads", "abcd")
    apart = game.queue("squads", game.entry("e", ping_eu=20), game.entry("f", ping_us=20))
    until(lambda: "can never match" in game.ticket(apart.id).reason)
    assert game.ticket(apart.id).estimated_wait_s is None


def test_a_player_takes_a_pools_spellings_and_the_queue_is_a_pool(game, write):
    row = {"player_id": game.id("a"), "name": "Ada", "MMR": 1900, "canHost": True, "ping": 30}
    game.queue("peers", row | {"room": game.room})
    pool = tossup.read_pool(write(game.http.get("/v1/history/tickets?status=searching").text))
    (ada,) = (one for ticket in pool for one in ticket.players if one.id == game.id("a"))
    assert (ada.skill, ada.can_host, ada.latency) == (1900, True, 30)
    assert game.logged("/v1/history/tickets")[0]["name"] == "Ada"


def test_time_waited_elsewhere_counts(game):
    (ticket, _) = [
        game.solo("picky", name, skill=skill, waited_s=90)
        for name, skill in [("a", 1500), ("b", 1900)]
    ]
    assert all(seat.waited_s >= 90 for seat in game.long_poll(ticket).match.players)


def test_a_caller_that_vanishes_leaves_a_ticket_that_still_searches_and_is_logged(game, replica):
    lonely, gone = game.solo("duel", "ada", ping_eu=30, platform="=pc"), game.solo("squads", "bo")
    game.cancel(gone.id)
    head = f"HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {ADMIN_KEY}\r\n"
    for request in (
        f"GET /v1/tickets/{lonely.id}?wait=30 {head}\r\n",
        f"GET /v1/events {head}accept: text/event-stream\r\n\r\n",
        f'POST /v1/tickets {head}content-length: 500\r\n\r\n{{"players": [',
    ):
        with socket.create_connection(("127.0.0.1", replica.http.base_url.port)) as line:
            line.sendall(request.encode())
            time.sleep(0.1)
    assert game.player(game.id("ada")).ticket == lonely.id
    ada, bo = game.logged("/v1/history/tickets")
    assert (ada["status"], ada["ping_eu"], bo["status"]) == ("searching", 30, "cancelled")
    assert ",'=pc" in game.http.get("/v1/history/tickets").text


def test_a_long_poll_without_a_change_lasts_as_long_as_asked(game):
    ticket, started = game.solo("duel", "ada"), time.monotonic()
    assert game.http.get(f"/v1/tickets/{ticket.id}?wait=0.5").json()["status"] == "searching"
    assert time.monotonic() - started >= 0.49


def test_a_party_queues_again_together_with_its_new_ratings(game):
    party = game.queue("squads", game.entry("ada"), game.entry("bo"), data={"voice": 7})
    game.queue("squads", game.entry("cy"), game.entry("di"))
    match = game.long_poll(party).match
    game.report(match.id, [{"rank": 1 if game.id("ada") in team else 2} for team in match.teams])
    again = game.requeue(party.id)
    assert (again.status, again.data) == ("searching", {"voice": 7})
    assert again.players[1].skill > party.players[1].skill
    stored = game.player(game.id("bo")).modes["flag"].skill
    assert again.players[1].skill == pytest.approx(stored, abs=0.01)
    game.cancel(again.id)
    assert [one.id for one in game.requeue(again.id, without=[game.id("bo")]).players] == [
        game.id("ada")
    ]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"players": []}, "players: List should have at least 1"),
        ({"players": ["a", "b"]}, "a party of 2 is too large; duel takes 1 at most"),
        ({"players": ["a", "a"], "playlist": "squads"}, "in the ticket twice"),
        ({"players": [{"id": "a", "skil": 1}]}, "did you mean 'skill'?"),
        ({"players": [{"id": "a", "skill": "high"}]}, "players.0.skill: should be a valid number"),
        ({"players": [{"id": "a", "pings": {"eu": -1}}]}, "players.0.pings.eu"),
        ({"players": [{"id": "a\0"}]}, "no control characters"),
        ({"players": [{"id": "a", "level": "x"}], "playlist": "picky"}, "must be a number"),
        ({"players": ["a"], "playlst": "x"}, "did you mean 'playlist'?"),
        ({"players": ["a"], "data": "x" * 5000}, "4,096 bytes at most"),
        ({"players": ["a"], "data": eval("[" * 20 + "]" * 20)}, "nested 16 deep"),
    ],
)
def test_a_bad_ticket_is_told_why(game, body, words):
    status, _, detail = refusal(post(game, **body))
    assert (status, words in detail) == (422, True), detail


def test_a_ticket_with_a_hundred_regions_does_not_part_the_others(game):
    ada = game.solo("duel", "ada", ping_eu=20)
    odd = game.solo("duel", "odd", pings={f"r{at}": 9 for at in range(100)})
    game.solo("duel", "bo", ping_eu=20)
    assert game.long_poll(ada).match.region == "eu"
    until(lambda: game.ticket(odd.id).blocker != "pass")
    game.cancel(odd.id)


def test_data_that_json_cannot_carry_back_is_refused(game):
    huge = game.http.post("/v1/tickets", content='{"players": ["a"], "data": [1e999]}')
    assert "number that is too large" in refusal(huge)[2]


def test_the_client_splits_what_is_too_large_for_one_batch(game):
    tickets = [{"playlist": "none", "players": ["a"], "data": "x" * 4000}] * 300
    assert [one.status for one in game.queue_many(tickets)] == [422] * 300
