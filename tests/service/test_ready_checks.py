import pytest

from tests.service.game import both_stores
from tossup.client import ServiceError


def test_a_match_starts_when_all_have_accepted(game):
    tickets = game.matched("ready", "abcd")
    match = tickets[0].match
    assert (tickets[0].status, match.status) == ("proposed", "proposed")
    assert game.accept(match.id, *map(game.id, "abc")).status == "proposed"
    with pytest.raises(ServiceError, match="is in ticket"):
        game.solo("duel", "a")
    with pytest.raises(ServiceError, match="is proposed, so it cannot have a result"):
        game.report(match.id, [{"rank": 1}, {"rank": 2}])
    game.http.post(f"/v1/matches/{match.id}/accept", json={"ticket": tickets[3].id})
    assert game.long_poll(tickets[0]).status == "matched"
    assert game.accept(match.id, game.id("a")).status == "running"


@pytest.mark.parametrize("how", ["declined", "cancelled"])
@both_stores
def test_when_one_backs_out_the_others_go_back_with_their_wait_kept(game, how):
    *staying, leaving = game.matched("ready", "abcd", waited_s=50)
    match = leaving.match
    game.accept(match.id, game.id("a"), game.id("b"))
    game.decline(match.id, game.id("d")) if how == "declined" else game.cancel(leaving.id)
    assert (game.ticket(leaving.id).status, game.match(match.id).reason) == ("cancelled", how)
    for ticket in staying:
        now = game.ticket(ticket.id)
        assert (now.status, now.match, now.queued_at) == ("searching", None, ticket.queued_at)
        assert now.waited_s > ticket.waited_s >= 50
    with pytest.raises(ServiceError, match="is failed"):
        game.accept(match.id, game.id("c"))
    second = game.long_poll(game.solo("ready", "e")).match
    assert not any(seat.accepted for seat in second.players)


def test_a_party_goes_out_with_the_member_who_declines(game):
    party = game.queue("ready", game.entry("a"), game.entry("b"))
    others = game.queue("ready", game.entry("c"), game.entry("d"))
    game.decline(game.long_poll(party).match.id, game.id("b"))
    assert [game.ticket(one.id).status for one in (party, others)] == ["cancelled", "searching"]
    assert game.player(game.id("a")).ticket is None


def test_only_its_own_players_answer_for_a_match(game):
    match = game.matched("ready", "abcd")[0].match
    with pytest.raises(ServiceError, match="is not in match"):
        game.decline(match.id, "stranger")
    with pytest.raises(ServiceError, match="say who answers"):
        game.accept(match.id)
