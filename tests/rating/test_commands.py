import csv
import gzip
import itertools
import subprocess
import sys

import pytest

import tossup
from benchmarks.histories import simulate
from tests.conftest import sized

DUELS = "match_id,player,team,rank\n" + "".join(f"m{n},Ada,x,1\nm{n},Bo,y,2\n" for n in range(5))


@pytest.fixture
def history(tmp_path):
    simulate(24, 30).rows.write_csv(tmp_path / "history.csv")
    return tmp_path / "history.csv"


def test_replay_prints_a_leaderboard_and_writes_predictions(cli, write, tmp_path):
    done = cli("ratings", "replay", write(DUELS), "--predictions", tmp_path / "out.csv")
    assert [line.split()[:2] for line in done.out.splitlines()[1:3]] == [["1", "Ada"], ["2", "Bo"]]
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows[0] == {"match_id": "m0", "team": "x", "win_probability": "0.5"}
    assert len(rows) == 10
    assert float(rows[-2]["win_probability"]) > 0.8


def test_a_players_curve_lists_each_change(cli, write):
    changes = cli("ratings", "replay", write(DUELS), "--player", "bo", "--json").json["changes"]
    assert [change["before"] for change in changes[1:]] == pytest.approx(
        [c["after"] for c in changes[:-1]]
    )
    assert "Bo: rank 2 of 2" in cli("ratings", "replay", write(DUELS), "--player", "Bo").out


@pytest.mark.parametrize("grown", [True, False])
def test_resuming_equals_one_replay(cli, history, write, tmp_path, grown):
    header, *lines = history.read_text().splitlines(keepends=True)
    saved, later = tmp_path / "saved.json", write(header + "".join(lines[320:]), "later.csv")
    cli("ratings", "replay", write(header + "".join(lines[:320])), "--save", saved)
    more = ["--resume", saved, "--save", saved, "--json"]
    resumed = cli("ratings", "replay", history if grown else later, *more).json
    assert resumed["leaderboard"] == cli("ratings", "replay", history, "--json").json["leaderboard"]
    assert cli("ratings", "replay", history, *more).json["matches"] == 0


THREE = "match_id,player,rank,name\nm1,1,1,Wren\nm1,2,2,Odo\nm1,3,3,ODO\n"


def test_names_are_shown_with_the_id_where_two_share_one(cli, write):
    lines = cli("ratings", "replay", path := write(THREE)).out.splitlines()
    assert [line[6:14].strip() for line in lines[1:4]] == ["Wren", "Odo (2)", "ODO (3)"]
    first = cli("ratings", "replay", path, "--json").json["leaderboard"][0]
    assert (first["player"], first["name"]) == ("1", "Wren")
    assert "Odo (2)" in cli("ratings", "record", path, "1", "2").out


def test_a_player_is_found_by_id_or_name(cli, write, tmp_path):
    def shown(typed):
        return cli("ratings", "replay", write(THREE), "--player", typed, "--chart", tmp_path / "c")

    assert shown("1").out == shown("wREN").out
    assert "<h1>Wren</h1>" in (tmp_path / "c").read_text()
    assert shown("Wren").out.startswith("Wren: rank 1 of 3")
    assert shown("ODO").out.startswith("ODO (3): rank 3 of 3")
    assert "'odo' may be Odo (2) or ODO (3)" in shown("odo").err


def test_saved_ratings_keep_the_latest_names(cli, write, tmp_path):
    cli("ratings", "replay", write(THREE), "--save", saved := tmp_path / "saved.json")
    later = "match_id,player,rank,name\nm2,1,1,\nm2,2,2,Pell\nm2,3,3,\n"
    cli("ratings", "replay", write(later), "--resume", saved, "--save", saved)
    assert [one.name for one in tossup.load_ratings(saved).leaderboard()] == ["Wren", "Pell", "ODO"]


def test_a_fit_is_written_and_used(cli, history, tmp_path):
    done = cli("ratings", "fit", history, "-o", tmp_path / "fitted.toml", "--json")
    assert "Fitting: 100%" in done.err
    assert done.json["log_loss"]["mettle"]["fitted"] < done.json["log_loss"]["mettle"]["unfitted"]
    plain = cli("ratings", "replay", history)
    assert cli("ratings", "replay", history, "--params", tmp_path / "fitted.toml").out != plain.out


def test_a_formula_stays_text_in_a_spreadsheet_and_comes_back_whole(cli, write, tmp_path):
    cli("ratings", "replay", write(DUELS.replace(",x,", ",=1+1,")), "--predictions", tmp_path / "p")
    assert "m0,'=1+1,0.5" in (tmp_path / "p").read_text()
    cli("ratings", "record", tmp_path / "club.csv", "=Ada", "@Bo")
    assert ",'=Ada," in (tmp_path / "club.csv").read_text()
    assert tossup.read_history(tmp_path / "club.csv").names.players == ["=Ada", "@Bo"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("replay {} --player Adda", "no player 'Adda'; choose from Ada, Bo"),
        ("replay {} --mode flag", "nobody has played the mode 'flag'"),
        ("replay {} --model glicko", "no model 'glicko'"),
        ("replay {} --chart c.html", "add --player"),
        ("replay {} --predictions {}", "used twice"),
        ("replay {} --save nowhere/r.json", "its folder does not exist"),
        ("replay {} --resume {}", "not a whole file of saved ratings"),
        ("replay {} --all-new", "add --resume"),
        ("replay {} --params=", "'--params': the file name is empty"),
        ("replay {} --resume=", "'--resume': the file name is empty"),
        ("replay {} --save=", "'--save': the file name is empty"),
        ("compare {} --params=", "'--params': the file name is empty"),
        ("record {} Ada Bo --params=", "'--params': the file name is empty"),
        ("fit {} -o {}", "used twice"),
        ("compare {}", "needs 10 matches to fit on"),
        ("compare {} --train 50", "between 0 and 1"),
        ("record {} Ada", "two teams or more"),
        ("record {} Ada, Bo Cy, Di", "loose comma"),
        ("record {} Ada Bo 10,7", "write --scores 10,7"),
        ("record {} Ada ada", "in the match twice"),
        ("record {} Ada Bo --scores 3", "one value for each"),
        ("record {} Ada Bo --scores a,b", "a number for each team"),
        ("record {} Ada Bo --quit Cy", "'Cy' is in no team"),
        ("record {} Ada Bo --id m1", "already has a match"),
        ("record {} Ada Bo --at yesterday", "--at takes a time"),
    ],
)
def test_a_mistake_exits_2_and_leaves_the_files_alone(cli, write, arguments, message):
    path = write(DUELS)
    done = cli("ratings", *(path if word == "{}" else word for word in arguments.split()))
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == DUELS


@pytest.mark.parametrize("name", ["club.csv", "club.csv.gz", "club.jsonl"])
def test_record_starts_a_history_and_adds_to_it(cli, tmp_path, name):
    path = tmp_path / name
    cli("ratings", "record", path, "Ada,Bo", "vs", "Cy,Di", "--scores", "7-10")
    done = cli("ratings", "record", path, "ada", "Bob", "--draw", "--mode", "duel", "--json")
    history = tossup.read_history(path)
    assert history.teams["rank"].tolist() == [2, 1, 1, 1]
    assert [change["player"] for change in done.json["changes"]] == ["Ada", "Bob"]
    assert "Bob is new to this history, which has Bo." in done.err


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (
            "Club\r\nGame;Name;Team;Result\r\n9;a;x;Win\r\n9;b;y;Loss",
            "\r\n10;é;1;win\r\n10;a;2;loss\r\n",
        ),
        ("match,won,player,team\ng07,1,a,x\ng07,0,b,y\n", "g08,1,é,1\ng08,0,a,2\n"),
        ("match,player,team,winner\nq,a,x,x\nq,b,y,x\n", "m2,é,1,1\nm2,a,2,1\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_record_keeps_to_the_form_of_the_file(cli, write, before, added, encoding):
    path = write(gzip.compress(before.encode(encoding)))
    assert cli("ratings", "record", path, "é", "a").code == 0
    assert gzip.decompress(path.read_bytes()).decode(encoding) == before + added


def test_record_adds_the_columns_that_it_needs(cli, write):
    path = write('match,player,team,rank,note\n1,a,x,1,"two\nlines"\n1,b,y,2,\n')
    cli("ratings", "record", path, "a", "b", "--map", "Docks")
    rows = list(csv.reader(path.read_text().splitlines(keepends=True)))
    assert [row[-2:] for row in rows[:4]] == [
        ["note", "map"],
        ["two\nlines", ""],
        ["", ""],
        ["", "Docks"],
    ]


def test_record_refuses_places_that_the_file_cannot_hold(cli, write):
    path = write("match,player,team,won\n1,a,x,1\n1,b,y,0\n")
    assert "cannot hold these places" in cli("ratings", "record", path, "a", "b", "c").err
    assert len(tossup.read_history(path)) == 1


def test_record_says_when_a_row_of_totals_is_in_the_way(cli, write):
    path = write(text := "match,player,team,rank\n1,a,x,1\n1,b,y,2\nTotal,,,3\n")
    error = cli("ratings", "record", path, "a", "b").err
    assert "if its last row holds totals" in error
    assert ".part" not in error
    assert path.read_text() == text


def test_records_at_the_same_moment_are_all_kept(write):
    path, count = write(DUELS), sized(2, 6)
    command = [sys.executable, "-m", "tossup", "ratings", "record", path, "Ada", "Bo"]
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(count)]
    assert [process.wait() for process in running] == [0] * count
    assert len(tossup.read_history(path)) == 5 + count


@pytest.mark.parametrize("saved", [True, False])
def test_teams_take_skills_from_ratings(cli, write, tmp_path, saved):
    source = write(DUELS)
    if saved:
        cli("ratings", "replay", source, "--save", source := tmp_path / "saved.json")
    done = cli("teams", "--ratings", source, "--players", "ada=1,Bo,guest,pro=1900", "--json")
    best, *_, worst = done.json["splits"]
    assert {frozenset(team) for team in best["teams"]} == {
        frozenset({"ada", "guest"}),
        frozenset({"Bo", "pro"}),
    }
    assert max(best["win_probabilities"]) < 0.6 < 0.8 < max(worst["win_probabilities"])
    assert "beginners at 1380: guest." in done.err


def test_the_fairest_uneven_split_is_the_one_with_even_odds(cli, write):
    skills = {f"p{n}": 1000 + 20 * n * n for n in range(7)}
    players = ",".join(f"{name}={skill}" for name, skill in skills.items())
    every = [
        tossup.Ratings().predict([three, sorted(skills.keys() - three)], guesses=skills)
        for three in itertools.combinations(skills, 3)
    ]
    done = cli("teams", "--ratings", write(DUELS), "--players", players, "--json")
    assert max(done.json["splits"][0]["win_probabilities"]) == pytest.approx(min(map(max, every)))


@pytest.mark.parametrize(
    "names", ["Ada\nBo\n", "Ada, Bo", "Players\nAda\nBo", "id,skill\nAda,\nBo,9"]
)
def test_names_suffice_for_a_match(cli, write, names):
    done = cli("match", "-", "--ratings", write(DUELS), "--team-size", 1, "--json", stdin=names)
    (match,) = done.json["matches"]
    assert match["win_probabilities"][match["teams"].index(["Ada"])] > 0.8


def test_a_playlist_uses_the_rating_of_its_mode(cli, write, tmp_path):
    ratings = tossup.Ratings(tossup.RatingParameters(mode_overlap=0.1))
    for _ in range(5):
        ratings.rate(["Ada", "Bo"], mode="flag")
        ratings.rate(["Bo", "Ada"], mode="hill")
    tossup.save_ratings(ratings, tmp_path / "saved.json")
    playlist = write('name = "ranked"\nmode = "Hill"\nteam_size = 1', "ranked.toml")
    options = ["--ratings", tmp_path / "saved.json", "--playlist", playlist, "--json"]
    (match,) = cli("match", "-", *options, stdin="Ada\nBo").json["matches"]
    assert (
        match["strengths"][match["teams"].index(["Bo"])] == ratings.rating("Bo", mode="hill").skill
    )
