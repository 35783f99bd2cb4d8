import re

import pytest

import tossup
from tests.scenarios import party, playlist, solo, solos
from tossup import Player, Ticket
from tossup.core.measures import MEASURES
from tossup.matching.engine import matchmaker


def numbers_in(text):
    return [int(digits) for digits in re.findall(r"\d+", text)]


def first_reason(tickets, **settings):
    return tossup.match(tickets, playlist(**settings)).waiting[0]


def test_a_ticket_says_when_its_limit_will_have_widened():
    tickets = [solo("far", pings={"eu": 80}, waited_s=8), solo("near", pings={"eu": 20})]
    duel = playlist(team_size=1, limits={"ping": [[0, 60], [40, 100]]})
    far, near = tossup.match(tickets, duel).waiting
    for ticket in (far, near):
        assert (ticket.blocker, ticket.matches_in_s, ticket.never) == ("ping", 12, False)
        assert numbers_in(ticket.reason) == [12, 80]
    assert ("of far" in far.reason, "of far" in near.reason) == (False, True)


def test_a_weak_pair_and_two_strong_solo_players_wait_and_are_told_why():
    tickets = [party("weak", 1000, 1000), *solos("strong", 1800, 1800)]
    result = tossup.match(tickets, playlist(team_size=2, limits={"team_gap": [[0, 50], [60, 150]]}))
    assert not result.matches
    told = [(t.blocker, t.matches_in_s, numbers_in(t.reason)) for t in result.waiting]
    assert told == 3 * [("team_gap", None, [800, 150])]
    assert MEASURES["team_gap"].advice in result.waiting[0].reason


def test_a_match_that_costs_more_than_waiting_comes_when_that_turns():
    costs = {"team_gap": [[0, 0], [100, 0.1]], "wait": [[0, 0], [100, 1]]}
    waiting = first_reason(solos("p", 1000, 1295), team_size=1, costs=costs)
    assert (waiting.blocker, waiting.matches_in_s) == ("cost", 30)


TANK, HEALER = {"roles": ["tank"]}, {"roles": ["healer"]}
PC, XBOX = ({"attributes": {"platform": name}} for name in ("pc", "xbox"))
PAIRS = {"team_size": 2, "roles": {"tank": 1, "healer": 1}}


@pytest.mark.parametrize(
    ("tickets", "settings", "blocker", "words"),
    [
        (solos("p", 1, 1, 1), {"team_size": 4}, "players", "needs 5 more players"),
        ([solo("a")], {"team_size": 1, "hosting": "peer"}, "players", "one who can host"),
        (solos("p", 1, 1), {"team_size": 1, "hosting": "peer"}, "host", "a player who can host"),
        ([party(n, 1, 1) for n in "abc"], {"team_size": 3}, "party_size", "do not add up"),
        (
            [solo("a", pings={"eu": 9}), solo("b", pings={"us": 9})],
            {"team_size": 1},
            "region",
            "same region",
        ),
        (
            [*solos("t", 1, 1, 1, **TANK), solo("h", **HEALER)],
            PAIRS,
            "roles",
            "1 more player for the role of healer",
        ),
        (
            [solo("a", **PC), solo("b", **XBOX)],
            {"team_size": 1, "attributes": {"platform": "same"}},
            "attribute",
            "the same platform",
        ),
        (
            [solo("a", **PC), solo("b", **XBOX)],
            {"team_size": 1, "attributes": {"platform": {"rule": "same", "until_s": 20}}},
            "attribute",
            "20 s, when the rule on platform",
        ),
        (
            [solo("a", avoid=["p1", "p2", "p3"]), *solos("p", 1, 1, 1, waited_s=15)],
            {"team_size": 2, "limits": {"avoided": 0}},
            "avoided",
            "in 45 s",
        ),
        (
            solos("p", 1, 900),
            {"team_size": 1, "costs": {"team_gap": [[0, 0], [1, 1]], "wait": [[0, 1]]}},
            "cost",
            "costs more than waiting",
        ),
    ],
)
def test_a_ticket_says_what_it_needs(tickets, settings, blocker, words):
    waiting = first_reason(tickets, **settings)
    assert (waiting.blocker, waiting.never) == (blocker, False)
    assert words in waiting.reason


@pytest.mark.parametrize(
    ("ticket", "settings", "words"),
    [
        (party("p", 1, 1, 1), {}, "a party of 3 is too big for any team"),
        (party("p", 1, 1), {"parties": {"max_size": 1}}, "parties of 1 at most"),
        (
            party("p", 1, 2300),
            {"parties": {"max_size_by_skill": [[2200, 1]]}},
            "skill 2200 or more",
        ),
        (solo("a", pings={}), {}, "no region"),
        (solo("a", pings={"eu": 400}), {"limits": {"ping": [[0, 90], [9, 250]]}}, "400 ms at best"),
        (solo("a", latency=400), {"limits": {"ping": 250}, "hosting": "peer"}, "latency of 400"),
        (party("p", 100, 1100), {"limits": {"personal_gap": 400}}, "1000 apart"),
        (solo("a", roles=["sniper"]), PAIRS, "choose tank or healer"),
        (party("p", 1, 1, **TANK), PAIRS, "someone must switch"),
        (
            Ticket([Player("a", 1, **PC), Player("b", 1, **XBOX)]),
            {"attributes": {"platform": "same"}},
            "disagree on platform",
        ),
        (solo("a", playlists=["tset"]), {}, "no playlist 'tset'; did you mean 'test'?"),
        (solo("a", playlists=[]), {}, "no playlist in common"),
    ],
)
def test_a_ticket_that_can_never_match_says_so_and_the_rest_play(ticket, settings, words):
    others = solos("other", 1, 1, 1, 1, can_host=True, latency=10)
    result = tossup.match([ticket, *others], playlist(**{"team_size": 2} | settings))
    (waiting,) = result.waiting
    assert waiting.never
    assert waiting.reason.startswith("can never match: ")
    assert words in waiting.reason


def test_reasons_are_worked_out_only_when_asked_for(monkeypatch):
    calls = []
    monkeypatch.setattr(matchmaker, "explain_waiting", lambda *arguments: calls.append(arguments))
    result = tossup.match([solo("a")], playlist(team_size=1))
    assert not calls
    assert result.waiting == result.waiting
    assert len(calls) == 1
