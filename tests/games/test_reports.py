"""The match reports of KTX and Quake Live."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.games.logs import cells, skipped
from tossup.games.engine import formats
from tossup.games.engine.match_reports.reader import history_rows, is_report

ADA, BO = "76561197960266729", "76561197960266730"


def ktx(*players, mode="duel", **more):
    entries = [
        {"name": name, "team": team, "stats": {"frags": frags, "deaths": 4, "kills": frags + 1}}
        for name, team, frags in players or [("Ada", "red", 21), ("Bo", "red", 9)]
    ]
    match = {"version": 3, "date": "2026-03-14 19:10:00 -0300", "map": "dm4", "duration": 600}
    return match | {"mode": mode, "players": entries} | more


def stats(name, steam_id, score, **more):
    data = {"MATCH_GUID": "g1", "NAME": name, "STEAM_ID": steam_id, "SCORE": score, "QUIT": 0}
    data |= {"KILLS": score, "DEATHS": 3, "PLAY_TIME": 600, "WARMUP": False}
    return {"TYPE": "PLAYER_STATS", "DATA": data | more}


def report(mode="DUEL", **more):
    data = {"MATCH_GUID": "g1", "GAME_TYPE": mode, "MAP": "aerowalk", "GAME_LENGTH": 600}
    return {"TYPE": "MATCH_REPORT", "DATA": data | {"ABORTED": False} | more}


EVENTS = [stats("^1Ada", ADA, 7), stats("Bo", BO, 3), report()]
FEEDER = {"matchStats": EVENTS[2]["DATA"], "playerStats": [one["DATA"] for one in EVENTS[:2]]}


def test_a_ktx_duel_ignores_team_names_and_is_dated_from_its_end():
    rows = history_rows([ktx()])
    assert cells(rows, "player", "rank", "team_score", "kills", "quit", "started_at") == [
        ("Ada", 1, 21, 22, None, "2026-03-14T22:00:00Z"),
        ("Bo", 2, 9, 10, None, "2026-03-14T22:00:00Z"),
    ]


def test_ktx_teams_add_their_frags_and_names_become_plain_letters():
    players = [("\x10\xc1\xe4\xe1\x11", "red", 9), ("p\x16x", "red", 9), ("Cy", "\xf2\xe5\xe4", 17)]
    assert cells(history_rows([ktx(*players, mode="team")]), "player", "team", "team_score") == [
        ("[Ada]", "red", 18),
        ("p4x", "red", 18),
        ("Cy", "red (2)", 17),
    ]


def test_ktx_xml_is_the_same_match_without_kills(history_of):
    xml = (
        b'<?xml version="1.0"?>\n<match version="3" date="2026-03-14 19:10:00 UTC" map="dm4" '
        b'mode="duel" tl="10">\n<players>\n<player name="\x10A\xbc&amp;" frags="21" deaths="4">'
        b'</player>\n<player name="Bo" frags="9" deaths="4"></player></players></match>'
    )
    rows, _ = history_of(xml)
    assert cells(rows, "player", "kills", "deaths") == [("[A<&", "", "4"), ("Bo", "", "4")]
    _, both = history_of(xml, json.dumps(ktx(("\x10A\xbc&", "", 21), ("Bo", "", 9))))
    assert (both["added"], both["known"]) == (1, 1)


def test_what_does_not_say_who_won_is_left_out(history_of):
    no_frags = ktx()
    del no_frags["players"][1]["stats"]["frags"]
    rows, said = history_of(
        json.dumps([ktx(mode="clan-arena"), no_frags, *EVENTS[:2], report("RACE")])
    )
    assert (rows, skipped(said)) == ([], {"did not say who won": 3})


@pytest.mark.parametrize(
    "files",
    [
        [json.dumps(EVENTS)],
        ["\ufeff" + "".join(json.dumps(event) + "\r\n" for event in EVENTS * 2) + '{"TYPE": "PL'],
        [json.dumps(event, indent=2) for event in reversed(EVENTS)],
        [gzip.compress(json.dumps(FEEDER).encode())],
        [json.dumps({"MATCH_GUID": "g1", "EVENTS": EVENTS})],
    ],
)
def test_quake_live_comes_in_many_wrappings(history_of, files):
    assert cells(history_of(*files)[0], "match_id", "player", "name", "rank", "kills") == [
        ("g1", "[U:1:1001]", "Ada", "1", "7"),
        ("g1", "[U:1:1002]", "Bo", "2", "3"),
    ]


@pytest.mark.parametrize("number", [str, float])
@pytest.mark.parametrize("documents", [[ktx()], [FEEDER | {"gameEndTimestamp": 1773515400}]])
def test_numbers_may_be_text_or_floats(documents, number):
    rows = history_rows(documents)
    assert rows[0]["started_at"]
    assert history_rows(json.loads(json.dumps(documents), parse_int=number)) == rows


def test_spells_add_up_without_warm_ups_and_spectators():
    events = [
        stats("Ada", ADA, 50, TEAM=2, WARMUP=True, QUIT=1),
        stats("Old", ADA, 1, TEAM=2, QUIT=1, PLAY_TIME=100),
        stats("Ada", ADA, 2, TEAM=1, PLAY_TIME=450),
        stats("Sarge", "0", 9, TEAM=2, KILLS=None),
        stats("Bo", BO, 0, TEAM=3),
        report("CA", TSCORE0=10, TSCORE1=4),
    ]
    assert cells(history_rows(events), "name", "team", "team_score", "kills", "played_s") == [
        ("Ada", "red", 10, 3, 550),
        ("Sarge", "blue", 4, None, 600),
    ]


def test_whoever_leaves_a_duel_loses_it_by_no_margin():
    rows = history_rows([stats("Ada", ADA, 7, QUIT=1), *EVENTS[1:]])
    assert cells(rows, "name", "rank", "team_score") == [("Bo", 1, None), ("Ada", 2, None)]


def test_an_aborted_match_is_unfinished(caplog):
    assert history_rows([*EVENTS[:2], report(ABORTED=True)]) == []
    assert "1 game that never finished" in caplog.text


@pytest.mark.parametrize(
    "other",
    [3, [], {"TYPE": "x", "DATA": {}}, {"map": "dm4", "players": [{"stats": {"kills": 1}}]}],
)
def test_other_json_is_no_report(other):
    assert (is_report(other), history_rows([other])) == (False, None)
    assert all(map(is_report, (ktx(), FEEDER, *EVENTS)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1}', "holds no game"),
        ('{"a": 1}\n{"b" 2}\n{"c": 3}\n', "line 2: bad JSON"),
        ('{"a": ' + "[" * 200_000, "nested too deeply"),
        ('{"a": 1}' + " " * 2**20, "limit of 1 MiB"),
        ('{"a": 1}'.encode("utf-16"), "UTF-16"),
    ],
    ids=range(5),
)
def test_bad_reports_are_refused(cli, write, tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(formats, "MAX_REPORT_MIB", 1)
    done = cli("import", write(content, "x.json"), "-o", tmp_path / "h.csv")
    assert done.code == 2 and cause in done.err


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, dict | list):
            yield from objects_in(inner)


ANYTHING = st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.just([{}])


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), ANYTHING), max_size=6))
def test_no_value_crashes_the_readers_or_gives_a_player_twice(edits):
    documents = json.loads(json.dumps([ktx(), FEEDER | {"gameEndTimestamp": 1}]))
    objects = list(objects_in(documents))
    for which, key, value in edits:
        one = objects[which % len(objects)]
        one[list(one)[key % len(one)]] = value
    seats = cells(history_rows(documents) or [], "match_id", "player")
    assert len(set(seats)) == len(seats)
