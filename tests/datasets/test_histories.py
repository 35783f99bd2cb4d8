import gzip
import logging
import re
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from benchmarks.histories import simulate
from tossup import InputError, Ratings, read_history
from tossup.storage import sources
from tossup.storage.tables import binary_tables

HEAD = "match_id,player,team,rank"
GOOD = "ok,x,1,1\nok,y,2,2\n"


def order_of_finish(history):
    return np.unique(history.teams["rank"], return_inverse=True)[1].tolist()


def skills(history):
    ratings = Ratings()
    ratings.replay(history)
    return {rating.player: rating.skill for rating in ratings.leaderboard()}


@pytest.mark.parametrize(
    ("header", "first", "second", "order"),
    [
        ("rank", "2", "1", [1, 0]),
        ("Place", "2nd", "1st", [1, 0]),
        ("rank", "1", "1", [0, 0]),
        ("result", "LOSS", "Win", [1, 0]),
        ("rank", "L", "W", [1, 0]),
        ("Outcome", "draw", "tie", [0, 0]),
        ("won", "0", "1", [1, 0]),
        ("won", "false", "true", [1, 0]),
        ("result", "-1", "1", [1, 0]),
        ("result", "2", "1", [1, 0]),
        ("winner", "Blue", "Blue", [1, 0]),
        ("winner", "draw", "draw", [0, 0]),
        ("winner", "no", "yes", [1, 0]),
        ("team_score", "7", "10", [1, 0]),
        ("Score", "-1", "-1", [0, 0]),
    ],
)
def test_the_spellings_of_a_result(write, header, first, second, order):
    text = f"match_id,player,team,{header}\nm,a,red,{first}\nm,b,blue,{second}\n"
    assert order_of_finish(read_history(write(text))) == order


@pytest.mark.parametrize(
    "cell",
    [
        "2025-03-14T20:30:00Z",
        "2025-03-14 21:30:00+01:00",
        "2025-03-14 15:30:00.000 -0500",
        "2025/03/14 20:30 UTC",
        "14.03.2025 20:30",
        "14/3/25 20:30",
        "3/14/2025 8:30 PM",
        "14-Mar-2025 20:30",
        "Fri, 14 Mar 2025 20:30:00 GMT",
        "March 14th, 2025 at 8:30 pm",
        "1741984200",
        "1741984200000",
        "45730.854166667",
        "20250314203000",
    ],
)
def test_the_spellings_of_a_time(write, cell):
    history = read_history(write(f'{HEAD},started_at\nm,a,1,1,"{cell}"\nm,b,2,2,\n'))
    assert history.matches["time"][0] == datetime(2025, 3, 14, 20, 30, tzinfo=UTC).timestamp()


def test_a_date_with_two_readings_is_settled_by_another_row_or_by_the_user(write):
    text = f"{HEAD},date\nm,a,1,1,03/04/2025\nm,b,2,2,03/04/2025\n"
    with pytest.raises(InputError, match=r"row 2 \(match m\).*--dates dmy"):
        read_history(write(text))
    april = datetime(2025, 4, 3, tzinfo=UTC).timestamp()
    assert read_history(write(text), dates="dmy").matches["time"][0] == april
    assert read_history(write(text + "n,a,1,1,13/04/2025\nn,b,2,2,\n")).matches["time"][0] == april


def test_matches_go_by_time_and_one_without_follows_the_row_above(write):
    rows = {"late": "2025-02-01", "untimed": "", "early": "2025-01-01"}
    lines = [f"{name},{p},{p},1,{time}" for p in "ab" for name, time in rows.items()]
    history = read_history(write("\n".join([f"{HEAD},started_at", *lines])))
    assert history.match_ids == ["early", "late", "untimed"]


def test_every_column_reaches_the_model(write):
    text = (
        "Game;Name;Side;Result;Party;Role;Frags;Stat Flag Caps;Duration;Time played;Left;Playlist\n"
        "g;a;Attack;win;p;Medic;-2;1,5;10:00;5:00;yes;CTF\n"
        "g;c;DEFENCE;loss;p;;3;;10:00;;;ctf\n"
        "g;b;attack;win;p;medic;n/a;0;10:00;10:00;no;CTF\n"
    )
    history = read_history(write(text))
    assert history.rows[["party_size", "quit"]].tolist() == [(2, 1), (2, 0), (1, 0)]
    assert (history.matches["duration"][0], history.rows["played"][0]) == (600, 300)
    assert history.names.stats == ["kills", "stat_flag_caps"]
    np.testing.assert_array_equal(history.stats, [[-2, 1.5], [np.nan, 0], [3, np.nan]])
    assert history.names.sides == [("any", "attack"), ("any", "defence")]
    assert history.names.heroes[history.rows["heroes"][0]] == ("ctf", (("medic", 1.0),))


def test_without_teams_each_player_is_one(write):
    history = read_history(write("match,player,place\n1,a,2\n1,b,1\n1,c,3\n"))
    assert order_of_finish(history) == [1, 0, 2]


def test_other_headers_can_be_named_or_left_out(write):
    path = write("Round,Who,Squad,rank,End,date\n1,a,x,Gold,win,?\n1,b,y,Iron,loss,?\n")
    columns = {"match_id": "round", "player": "Who", "team": "Squad", "rank": "End"}
    assert order_of_finish(read_history(path, columns=columns | {"started_at": ""})) == [0, 1]


def test_players_own_scores_are_not_taken_for_the_teams(write, caplog):
    text = f"{HEAD},score\nm,a,1,1,5\nm,b,1,1,9\nm,c,2,2,1\nm,d,2,2,3\n"
    assert np.isnan(read_history(write(text)).teams["score"]).all()
    assert "--column stat_score=score" in caplog.text


def test_labels_merge_whatever_their_spelling_but_ids_only_draw_a_warning(write, caplog):
    history = read_history(write(f"{HEAD},mode\nm,Ada,1,1,Caf\xe9\nm,ada,2,2E+00,CAFE\u0301\n"))
    assert (history.names.modes, history.names.players) == (["caf\xe9"], ["Ada", "ada"])
    assert "'Ada' and 'ada' are rated as two players" in caplog.text


BAD = [
    ("", "m,a,1,1\nm,a,2,2", "row 5 .match m.: player 'a' is in the match twice, also on row 4"),
    ("", "m,a,1,1\nm,b,1,1", "row 4 .match m.: team '1' is the only one"),
    ("", "m,a,1,1\nm,b,1,2\nm,c,2,2", "row 5 .match m.: rank is '2', but row 4 of the same team"),
    ("", "m,a,1,first\nm,b,2,2", "row 4 .match m.: rank is 'first'; write a place"),
    ("", "m,a,1,1\nm,b,2,", "row 5 .match m.: team '2' has no result"),
    ("", "m,a,1,1\nm,,2,2", "row 5 .match m.: player is empty"),
    ("", "m,a,1,1\nm,b,,2", "row 5 .match m.: the team is empty"),
    (",date", "m,a,1,1,2025-01-01\nm,b,2,2,2025-01-08", "row 5 .match m.: .* over 12 hours"),
    ("", "\n".join(f"m,{n},{n},1" for n in range(1001)), "row 4 .match m.: .* 1,000 players"),
]


@pytest.mark.parametrize(("columns", "rows", "message"), BAD, ids=range(len(BAD)))
def test_a_bad_row_names_its_match_and_can_be_skipped(write, caplog, columns, rows, message):
    path = write(f"{HEAD}{columns}\n{GOOD}{rows}\n")
    with pytest.raises(InputError, match=message):
        read_history(path)
    with caplog.at_level(logging.WARNING):
        history = read_history(path, skip_bad=True)
    assert (history.match_ids, history.skipped) == (["ok"], 1)
    assert skills(history).keys() == {"x", "y"}
    assert "skipped 1 match" in caplog.text


UNNEEDED = [
    (",kills", "m,a,1,1,many\nm,b,2,2,3", "row 4 .match m.: kills is 'many'"),
    (",kills", "m,a,1,1,inf\nm,b,2,2,3", "row 4 .match m.: kills is 'inf'"),
    (",quit", "m,a,1,1,perhaps\nm,b,2,2", "row 4 .match m.: quit is 'perhaps'"),
    (",duration_s", "m,a,1,1,-5\nm,b,2,2", "row 4 .match m.: duration_s is '-5'"),
    (",mode", "m,a,1,1,flag\nm,b,2,2,hill", "row 5 .match m.: mode is 'hill', but row 4"),
    (",team_score", "m,a,1,1,5\nm,b,1,1,6\nm,c,2,2,1", "row 5 .match m.: team_score is 6"),
    (",started_at", "m,a,1,1,2025-02-30\nm,b,2,2", "row 4 .match m.: started_at is '2025-02-30'"),
    (",hero", "m,a,1,1,x:0;y:0\nm,b,2,2", "row 4 .match m.: hero is 'x:0;y:0'"),
]


@pytest.mark.parametrize(("column", "rows", "message"), UNNEEDED, ids=range(len(UNNEEDED)))
def test_a_bad_cell_stops_a_rating_only_if_its_column_was_asked_for(
    write, caplog, column, rows, message
):
    path = write(f"{HEAD}{column}\n{GOOD}{rows}\n")
    history = read_history(path)
    assert history.match_ids == ["ok", "m"]
    assert re.search(message, caplog.text)
    assert np.isfinite(list(skills(history).values())).all()
    with pytest.raises(InputError, match=message):
        read_history(path, columns={column[1:]: column[1:]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("match_id,player,team\nm,a,1\nm,b,2\n", "does not say who won"),
        ("id,skill\na,1\n", "no 'player' column"),
        (f"{HEAD}\nm,a,1,0\nm,b,2,1\n", "0 may be first place or a loss"),
        ("match,player,rank\nm,a,1\nm,b,1\nm,c,1\nm,d,1\nm,e,2\n", "no 'team' column"),
        ("match,player,result\nm,a,10\nm,b,7\n", "--column team_score=result"),
        ("match,player,result\nm,a,1\nm,b,0\nn,a,1\nn,b,2\n", "'0', which is no place"),
        ("match,player,team,winner\nm,a,x,z\nm,b,y,z\n", "write the name of a team"),
    ],
)
def test_a_file_that_leaves_the_result_open_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_history(write(text))


WRITERS = {
    "csv": lambda rows: rows.write_csv().encode(),
    "gzip": lambda rows: gzip.compress(rows.write_csv(line_terminator="\r\n").encode()),
    "quoted": lambda rows: rows.with_columns(note=pl.lit('a\n"b",\nc')).write_csv().encode(),
    "utf-16": lambda rows: rows.write_csv(separator="\t").encode("utf-16"),
    "json lines": lambda rows: rows.write_ndjson().encode(),
    "json array": lambda rows: rows.write_json().encode(),
    "shuffled": lambda rows: rows.sample(fraction=1, shuffle=True, seed=0).write_csv().encode(),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_read_in_many_parts_is_the_same_history(write, tmp_path, monkeypatch, form):
    rows = simulate(24, 20).rows
    rows.write_parquet(tmp_path / "whole.parquet")
    expected = skills(read_history(tmp_path / "whole.parquet"))
    monkeypatch.setattr(sources, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(binary_tables, "_PART_CELLS", 1500)
    assert skills(read_history(write(WRITERS[form](rows)))) == pytest.approx(expected)
    assert skills(read_history(tmp_path / "whole.parquet")) == expected


@pytest.mark.parametrize("writer", [pl.DataFrame.write_csv, pl.DataFrame.write_ndjson])
def test_a_bad_cell_deep_in_a_large_file_keeps_its_row_number(write, monkeypatch, writer):
    rows = simulate(800, 80).rows.with_columns(pl.col("kills").cast(pl.String))
    rows[-1, "kills"] = "many"
    monkeypatch.setattr(sources, "BLOCK_BYTES", 2 * sources.MIB)
    text = writer(rows)
    with pytest.raises(InputError, match=f"row {len(text.splitlines())} "):
        read_history(write(text), columns={"kills": "kills"})
