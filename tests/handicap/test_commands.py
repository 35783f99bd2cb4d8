import pytest

from tests.conftest import ROOT

HISTORY = ROOT / "examples" / "history.csv"


def test_a_table_has_every_pair(cli, write):
    board = write("Name;Score\nada;10\nbo;0\n")
    scale = cli("handicap", "table", board, "--rule", "zscore", "--factor", 1.2, "--json").json[
        "scale"
    ]
    assert scale == {"ada": {"bo": pytest.approx(1 / 1.44)}, "bo": {"ada": pytest.approx(1.44)}}
    assert "1.44" in cli("handicap", "table", board, "--rule", "zscore").out


def test_times_percentages_and_teams_read_as_people_write_them(cli, write):
    board = write(
        "player,frags,time,accuracy,team\na,30,7:30,45%,Red\nb,5,2:30,25%,blue\nc,0,1:00,5%,red\n"
    )
    words = ("handicap", "table", board, "--rule", "zscore", "--gaps", "raw", "--json", "--measure")
    for measure in ("per_minute", "accuracy"):
        scale = cli(*words, measure).json["scale"]
        assert (scale["b"]["a"], scale["c"]["a"]) == pytest.approx((1.44, 1))


def test_ratings_give_a_start_before_the_first_frag(cli, write):
    best, *_, worst = cli("ratings", "replay", HISTORY, "--json").json["leaderboard"]
    board = write(f"player,frags\n{best['player']},0\n{worst['player']},0\n")
    scale = cli("handicap", "table", board, "--ratings", HISTORY, "--dead-zone", 0, "--json").json[
        "scale"
    ]
    assert scale[worst["player"]][best["player"]] > 1.1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("player,frags\na,1\na,2\n", "row 3"),
        ("player,frags\na,many\n", "row 2"),
        ("player,points\na,1\n", "no 'frags' column"),
        ("player,frags,deaths\na,1,\nb,2,3\n", "deaths is empty"),
    ],
)
def test_a_bad_scoreboard_is_refused(cli, write, text, said):
    done = cli("handicap", "table", write(text))
    assert done.code == 2 and said in done.err


def test_equals_need_no_handicap_and_a_novice_does(cli):
    def advice(strengths):
        return cli(
            "handicap",
            "simulate",
            "--strengths",
            strengths,
            "--matches",
            400,
            "--rule",
            "steady",
            "--json",
        ).json

    assert advice("1,1")["recommended"]["rule"] is None
    mixed = advice("8,2,2,0.2")
    assert mixed["recommended"]["factor"] >= 1.5
    plain, steady = mixed["collusion"]
    assert plain["softening"] > plain["honest"]
    assert steady["suicides"] < steady["softening"] < steady["feeding"]


def test_a_group_comes_from_a_history_or_a_table(cli, write):
    quick = ("--matches", 20, "--factor", 2, "--json")
    group = cli("handicap", "simulate", HISTORY, "--players", "ada,Bo,Guest=1500", *quick).json[
        "group"
    ]
    assert {one["player"] for one in group} == {"Ada", "Bo", "Guest"}
    rated = cli(
        "handicap", "simulate", write("id,skill\na,1700\nb,1500\n"), "--factor", 1, "--json"
    ).json
    assert rated["results"][0]["players"][0]["wins"] == pytest.approx(0.75, abs=0.03)
