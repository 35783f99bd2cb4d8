import itertools
import json

from tests.service.game import refusal


def stream(game, count, **headers):
    headers |= {"accept": "text/event-stream"}
    with game.http.stream("GET", "/v1/events?after=now", headers=headers) as response:
        yield None
        data = (line[6:] for line in response.iter_lines() if line.startswith("data: "))
        yield [json.loads(line) for line in itertools.islice(data, count)]


def test_the_stream_tells_a_match_as_it_happens_and_resumes_where_it_broke(game):
    listening = stream(game, 4)
    next(listening)
    game.report(game.matched("duel", "ab")[0].match.id, [{"rank": 1}, {"rank": 2}])
    (heard,) = listening
    assert [event["type"] for event in heard] == ["ticket.queued"] * 2 + [
        "match.started",
        "match.finished",
    ]
    assert [event["id"] - heard[0]["id"] for event in heard] == [0, 1, 2, 3]
    _, resumed = stream(game, 1, **{"last-event-id": str(heard[2]["id"])})
    assert resumed == heard[3:]


def test_the_client_follows_the_events_of_one_kind(game):
    cancelled = game.events("now", types=["ticket.cancelled"])
    tickets = [game.cancel(game.solo("duel", "ada").id) for _ in range(2)]
    assert [next(cancelled).tickets for _ in tickets] == [[ticket.id] for ticket in tickets]


def test_a_place_or_a_kind_that_is_unknown_is_refused(game):
    assert refusal(game.http.get("/v1/events?after=999999999"))[:2] == (410, "events_gone")
    assert (
        "did you mean 'match.started'" in refusal(game.http.get("/v1/events?types=match.start"))[2]
    )
