"""Each shape of history is written out again as plain text, such as "ada+bo > cy+di"."""

import json
import logging
from itertools import groupby

import numpy as np
import pytest

from tossup import InputError, read_history


def told(history):
    """Each match, with its teams in the order of finish."""
    lines = []
    for match in history.matches:
        teams = history.teams[match["first_team"] :][: match["teams"]]
        places = []
        for _, tied in groupby(np.sort(teams, order="rank"), lambda team: team["rank"]):
            rosters = (history.rows["player"][team["first_row"] :][: team["size"]] for team in tied)
            names = ("+".join(sorted(history.names.players[p] for p in team)) for team in rosters)
            places.append(" = ".join(sorted(names)))
        lines.append(" > ".join(places))
    return lines


def read(write, content, **options):
    text = content.replace(" // ", "\n") if isinstance(content, str) else json.dumps(content)
    return read_history(write(text), **options)


DUELS = [
    "Winner,Loser // ada,bo // cy,ada",
    "W;L // ada;bo // cy;ada",
    "name,winner_name,loser_name // Spring cup,ada,bo // Spring cup,cy,ada",
    "game,winner,loser,score // Quake,ada,bo,20-3 // Quake,cy,ada,9-20",
    "p1,p2,winner // ada,bo,Ada // ada,cy,cy",
    "p1,c1,p2,c2,winner // ada,x,bo,y,p1 // ada,x,cy,z,p2",
    "Player 1,Player 2,Winner // ada,bo,1 // ada,cy,2.0",
    "playerOne,playerTwo,playerOneScore,playerTwoScore // ada,bo,3,1 // ada,cy,0,2",
    "Player,Score,Player,Score // ada,3,bo,1 // ada,0,cy,2",
    "player_a,player_b,score // ada,bo,13:7 // ada,cy,2 - 13",
    "home,away,home_goals,away_goals // ada,bo,3,1 // ada,cy,0,2",
    "white,black,result // ada,bo,1-0 // ada,cy,0-1",
    "player1,player2,result // ada,bo,1 // ada,cy,0",
    "player1,player2,player2_won // ada,bo,no // ada,cy,yes",
    "player,opponent,result // ada,bo,win // ada,cy,loss",
    "player,opponent,score,opponent_score // ada,bo,5,1 // ada,cy,1,5",
    "player,opponent,result // ada,bo,W // bo,ada,L // ada,cy,L // cy,ada,W",
    "id,winner,loser // 7,ada,bo // 7,ada,bo // 8,cy,ada",
    "1st,2nd // ada,bo // cy,ada",
    "winner,runner_up // ada,bo // cy,ada",
    "home,away,result // ada,bo,H // ada,cy,A",
    "p1,p2,p1_wins,p2_wins // ada,bo,2,1 // ada,cy,1,2",
    "player1,rank1,player2,rank2,winner // ada,2,bo,1,ada // ada,1,cy,2,cy",
    "challenger,opponent,winner // ada,bo,ada // ada,cy,cy",
    "winner,loser,status // ada,bo,done // ada,cy,Cancelled // cy,ada,done // bo,BYE,done",
    "match,player,wins,score // 1,ada,2,20 // 1,bo,1,5 // 2,ada,2,1 // 2,cy,1,3",
    "match,player,score // 1,ada,13-7 // 1,bo,7-13 // 2,ada,2-13 // 2,cy,13-2",
    "match,player,result // 1,ada,W 13-7 // 1,bo,L 7-13 // 2,ada,DNF // 2,cy,W",
    "match,player,team,result // 1,ada,red,red // 1,bo,blue,red // "
    "2,ada,red,blue // 2,cy,blue,blue",
    "round,table,player,result // 1,1,ada,win // 1,1,bo,loss // 1,2,cy,win // 1,2,ada,loss",
    "match,player,team,won // 1,ada,Coach,1 // 1,bo,y,0 // 1,eli,, // 2,ada,x,0 // 2,cy,Coach,1",
    [
        {
            "teams": [
                {"rank": 1, "players": [{"name": one, "rank": 18}]},
                {"rank": 2, "players": [{"name": other, "rank": 7}]},
            ]
        }
        for one, other in [("ada", "bo"), ("cy", "ada")]
    ],
    [
        {"teams": [{"id": 0, "players": ["ada"]}, {"id": 1, "players": [other]}], "winner": winner}
        for other, winner in [("bo", 0), ("cy", 1)]
    ],
    [
        {"players": [{"name": other, "team": 1}, {"name": "ada", "team": 0}], "scores": scores}
        for other, scores in [("bo", [3, 1]), ("cy", [1, 3])]
    ],
    [
        {"players": {"white": "ada", "black": other}, "winner": winner}
        for other, winner in [("bo", "white"), ("cy", "black")]
    ],
    "match,player,result // 1,ada,V // ,bo,D // 2,ada,D // ,cy,V",
    "played,timestamp,player,won // 1,2026-03-14 20:00,ada,1 // 1,2026-03-14 20:00,bo,0 // "
    "1,2026-03-14 20:30,ada,0 // 1,2026-03-14 20:30,cy,1",
    "Played On,winner,loser // 2026-03-15,cy,ada // 2026-03-14,ada,bo",
    "date,match,player,place // 2026-03-14,1,ada,1 // 2026-03-14,1,bo,2 // "
    "2026-03-15,1,ada,2 // 2026-03-15,1,cy,1",
    "match,round,player,place // 1,1,ada,1 // 1,1,bo,2 // 1,2,ada,2 // 1,2,cy,1",
    "match,player,rank,score // 1,ada,18,9 // 1,bo,7,2 // 2,ada,18,1 // 2,cy,30,5",
    "match,player,position,won // 1,ada,top,1 // 1,bo,mid,0 // 2,ada,top,0 // 2,cy,mid,1",
    "match,player,team,winner // 1,ada,x,x // 1,bo,y,x // 1,eli,SPEC,x // 2,ada,x,y // 2,cy,y,y",
    [{"winner": "ada", "loser": "bo"}, {"Winner": "cy", "Loser": "ada"}],
    {"m1": {"winner": "ada", "loser": "bo"}, "m2": {"winner": "cy", "loser": "ada"}},
    {
        "2026-03-15": [{"winner": "cy", "loser": "ada"}],
        "2026-03-14": [{"winner": "ada", "loser": "bo"}],
    },
    {
        "data": {
            "matches": [{"winner": "ada", "loser": "bo"}, {"winner": "cy", "loser": "ada"}],
            "deleted": [{"winner": "x", "loser": "y"}],
        }
    },
    [{"scores": {"ada": 5, "bo": 1}}, {"scores": {"ada": 1, "cy": 5}}],
    [{"players": ["ada", "bo"], "scores": [5, 1]}, {"players": ["ada", "cy"], "scores": [1, 5]}],
    [{"players": ["ada", "bo"], "winner": "ada"}, {"players": ["ada", "cy"], "winner": "cy"}],
    [{"ranking": ["ada", "bo"]}, {"ranking": ["cy", "ada"]}],
    [
        {"player1": {"name": "ada", "score": 2}, "player2": {"name": "bo", "score": 0}},
        {"player1": {"name": "ada", "score": 0}, "player2": {"name": "cy", "score": 2}},
    ],
    [
        {"results": [{"player": "ada", "place": 1}, {"player": "bo", "place": 2}]},
        {"results": [{"player": "ada", "place": 2}, {"player": "cy", "place": 1}]},
    ],
    {
        "rows": [
            {"match": m, "player": p, "won": w}
            for m, p, w in [(1, "ada", True), (1, "bo", False), (2, "ada", False), (2, "cy", True)]
        ]
    },
]


@pytest.mark.parametrize("content", DUELS, ids=range(len(DUELS)))
def test_duels(write, content):
    assert told(read(write, content)) == ["ada > bo", "cy > ada"]


def named(*names, **cells):
    return [{"name": name, **cells} for name in names]


PAIRS = [
    'red,blue,winner // "ada, bo","cy, di",Red // "ada, cy","bo, di",Blue Team',
    "Team A,Team B,Score A,Score B // ada & bo,cy & di,5,1 // ada & cy,bo & di,0,5",
    "winners,losers // ada bo,cy di // di bo,cy ada",
    "winner,loser // ada/bo,cy/di // di/bo,cy/ada",
    "team1,team2,result // \"['ada', 'bo']\",\"['cy', 'di']\",Team 1 // "
    "\"['ada', 'cy']\",\"['bo', 'di']\",Team 2",
    "t1p1,t1p2,t2p1,t2p2,t1_score,t2_score // ada,bo,cy,di,5,1 // ada,cy,bo,di,0,5",
    "red,red1,red2,blue,blue1,blue2,winner // Owls,ada,bo,Rats,cy,di,Owls // "
    "Owls,ada,cy,Cats,bo,di,Cats",
    "red_offense,red_defense,blue_offense,blue_defense,red_won // ada,bo,cy,di,1 // ada,cy,bo,di,0",
    "player1,player2,opponent1,opponent2,result // ada,bo,cy,di,win // ada,cy,bo,di,loss",
    'team1,team2,winner // "{ada,bo}","[cy, di]",1 // "ada, cy",bo & di,2',
    'red_captain,blue_captain,red_team,blue_team,winner // ada,cy,"ada, bo","cy, di",red // '
    'ada,bo,"ada, cy","bo, di",blue',
    "winner,winner2,loser,loser2 // ada,bo,cy,di // bo,di,ada,cy",
    "Winning Player 1,Winning Player 2,Losing Player 1,Losing Player 2 // ada,bo,cy,di // "
    "bo,di,ada,cy",
    "a1,a2,a3,b1,b2,b3,winner // ada,bo,,cy,di,-,A // ada,cy,,bo,di,,B",
    "team1_player1,team1_player2,team2_player1,team2_player2,team1_name,team2_name,winner // "
    "ada,bo,cy,di,X,Y,X // ada,cy,bo,di,X,Y,Y",
    "match,players,result // 1,ada;bo,win // 1,cy;di,loss // 2,ada;cy,loss // 2,bo;di,win",
    "match,team,player,won // 1,x,ada + bo,1 // 1,y,cy + di,0 // 2,x,ada + cy,0 // 2,y,bo + di,1",
    "match,player,result // 1,ada,W // 1,bo,W // 1,cy,L // 1,di,L // 2,ada,L // 2,bo,W // "
    "2,cy,L // 2,di,W",
    "match,player,team,red_score,blue_score // 1,ada,red,5,1 // 1,bo,red,5,1 // 1,cy,blue,5,1 // "
    "1,di,blue,5,1 // 2,ada,red,0,5 // 2,cy,red,0,5 // 2,bo,blue,0,5 // 2,di,blue,0,5",
    [
        {"teams": [["ada", "bo"], ["cy", "di"]], "scores": [5, 1]},
        {"teams": [["ada", "cy"], ["bo", "di"]], "scores": [0, 5]},
    ],
    [
        {"teams": [["ada", "bo"], ["cy", "di"]], "winner_index": 0},
        {"teams": [["ada", "cy"], ["bo", "di"]], "winner_index": 1},
    ],
    [
        {"teams": {"red": ["ada", "bo"], "blue": ["cy", "di"]}, "score": {"red": 5, "blue": 1}},
        {"teams": {"red": ["ada", "cy"], "blue": ["bo", "di"]}, "score": {"red": 0, "blue": 5}},
    ],
    [
        {"winners": named("ada", "bo"), "losers": named("cy", "di")},
        {"winners": named("bo", "di"), "losers": named("ada", "cy")},
    ],
    [
        {
            "red": {"players": ["ada", "bo"], "score": 5},
            "blue": {"players": ["cy", "di"], "score": 1},
        },
        {
            "red": {"players": ["ada", "cy"], "score": 0},
            "blue": {"players": ["bo", "di"], "score": 5},
        },
    ],
    [
        {
            "info": {
                "teams": [{"teamId": 100, "win": won}, {"teamId": 200, "win": not won}],
                "participants": named(*one, teamId=100) + named(*other, teamId=200),
            }
        }
        for one, other, won in [
            (("ada", "bo"), ("cy", "di"), True),
            (("ada", "cy"), ("bo", "di"), False),
        ]
    ],
    {
        "players": named("ada", "bo", "cy", "di"),
        "games": [
            {
                "teams": [
                    {"name": "X", "members": ["ada", "bo"]},
                    {"name": "Y", "members": ["cy", "di"]},
                ],
                "winner": "X",
            },
            {
                "teams": [
                    {"name": "X", "members": ["ada", "cy"]},
                    {"name": "Y", "members": ["bo", "di"]},
                ],
                "winner": "Y",
            },
        ],
    },
]


@pytest.mark.parametrize("content", PAIRS, ids=range(len(PAIRS)))
def test_teams_of_two(write, content):
    assert told(read(write, content)) == ["ada+bo > cy+di", "bo+di > ada+cy"]


@pytest.mark.parametrize(
    ("content", "matches"),
    [
        ("player1,player2,player3,score1,score2,score3 // ada,bo,cy,1,9,5", ["bo > cy > ada"]),
        ("players,winner // ada+bo+cy,bo+cy", ["bo = cy > ada"]),
        ("winner,loser,draw // ada,bo,yes // ada,bo,no", ["ada = bo", "ada > bo"]),
        ("white,black,result // ada,bo,1/2-1/2", ["ada = bo"]),
        ('match,player,place // 1,"Lee, Ann",1 // 1,"Lee, Bo",2', ["Lee, Ann > Lee, Bo"]),
        ("winner,loser // OW|ada,OW|bo // OW|bo,OW|cy", ["OW|ada > OW|bo", "OW|bo > OW|cy"]),
        (
            'red,blue,winner // "a, b;x","c, d",red // "a, c",b & d,red',
            ["a+b;x > c+d", "a+c > b+d"],
        ),
        (
            "match,player,team,won,week // 1,a,x,1,1 // 1,b,x,1,2 // 1,c,y,0,1 // 1,d,y,0,2",
            ["a+b > c+d"],
        ),
        (
            "week,match,player,won // 1,1,a,1 // 1,1,b,0 // 2,1,c,1 // 2,1,d,0",
            ["a > b", "c > d"],
        ),
        ("red1,red2,blue1,blue2,winner // a,a,b,c,red", ["a > b+c"]),
        ("winner,2nd,3rd // ada,bo,cy", ["ada > bo > cy"]),
        ("player1,player2,result // a,b,1 // a,b,2 // a,b,0", ["a > b", "b > a", "a = b"]),
        (
            "winner,loser // Al Lee,Tom Hill // Lee Cole,Hill Ann",
            ["Al Lee > Tom Hill", "Lee Cole > Hill Ann"],
        ),
        ('winner,loser // Al,Bo // "Al, Jr.",Bo', ["Al > Bo", "Al, Jr. > Bo"]),
        ("player,opponent,result // a,b,W // b,a,L // a,c,W", ["a > b", "a > c"]),
        ("date,player,opponent,result // 2026-03-14,a,b,W // 2026-04-20,b,a,L", ["a > b", "a > b"]),
        ("winner,loser // Nick R,Nick // Nick,Nick W", ["Nick R > Nick", "Nick > Nick W"]),
        ("match,player,placement // 1,ada,17 // 1,bo,4", ["bo > ada"]),
        ("match,player,team,won // 1,ada,x,1 // 1,Bot,y,0 // 1,Bot,y,0", ["ada > Bot+Bot (2)"]),
        (
            "match,player,team,won,played_s // 1,a,x,1,600 // 1,Sarge,x,1,600 // "
            "1,b,y,0,600 // 1,Sarge,y,0,590",
            ["Sarge+a > Sarge (2)+b"],
        ),
        (
            "date,winner,loser // 2026-03-15,c,a // 2026-03-14,b,a // 2026-03-14,a,b",
            ["a > b", "b > a", "c > a"],
        ),
        (
            "id,winner,loser // " + " // ".join(f"{n},p{n},x" for n in range(5, 0, -1)),
            [f"p{n} > x" for n in range(1, 6)],
        ),
        ("time,winner,loser // 540,a,b // 300,b,a", ["a > b", "b > a"]),
    ],
)
def test_other_readings(write, content, matches):
    assert told(read(write, content)) == matches


@pytest.mark.parametrize(
    ("content", "option", "columns", "first"),
    [
        (
            "player1,player2,winner // a,b,0 // a,b,1",
            "winner_index=winner",
            {"winner_index": "winner"},
            "a > b",
        ),
        ("player1,player2,winner // a,b,0 // a,b,1", "won=winner", {"won": "winner"}, "b > a"),
        (
            "match,player,rank,result // 1,a,2,win // 1,b,1,loss",
            "rank=rank",
            {"rank": "rank"},
            "b > a",
        ),
        (
            "match,player,rank // " + " // ".join(f"{n},a,18 // {n},b,7" for n in range(3)),
            "rank=rank",
            {"rank": "rank"},
            "b > a",
        ),
        (
            'match,team,player,won // 1,x,"a, b",1 // 1,y,"c, d",0',
            "players=player",
            {"players": "player"},
            "a+b > c+d",
        ),
        (
            "date,player,place // 2026-03-14,a,1 // 2026-03-14,b,2",
            "match_id=date",
            {"match_id": "date"},
            "a > b",
        ),
        (
            "match,leg,player,won // 1,1,a,1 // 1,1,b,0 // 1,2,a,0 // 1,2,b,1",
            "match_id=",
            {"match_id": "match+leg"},
            "a > b",
        ),
        (
            "WO,WD,LO,LD // a,b,c,d",
            "winner=HEADER",
            {"winner1": "WO", "winner2": "WD", "loser1": "LO", "loser2": "LD"},
            "a+b > c+d",
        ),
        (
            "p1,p2,p3,p4,score1,score2 // a,b,c,d,1,5",
            "team1_player1=p1",
            {
                "team1_player1": "p1",
                "team1_player2": "p2",
                "team2_player1": "p3",
                "team2_player2": "p4",
            },
            "c+d > a+b",
        ),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(
    write, content, option, columns, first
):
    with pytest.raises(InputError, match=f"--column {option}"):
        read(write, content)
    assert told(read(write, content, columns=columns))[0] == first


def test_a_score_that_puts_the_winner_first_goes_to_the_winner(write):
    history = read(write, "player1,player2,winner,score // a,b,b,11-4 // a,b,a,11-9")
    assert history.teams["score"].tolist() == [4, 11, 11, 9]


def test_the_services_own_results_read_like_its_history(write):
    red = {"id": "ada", "kills": 21, "hero": "medic", "stats": {"captures": 2, "deaths": 9}}
    teams = [
        {"rank": 1, "team_score": 3, "side": "attack", "players": [red]},
        {"rank": 2, "team_score": 1, "players": [{"id": "cy", "quit": True, "played_s": 200}]},
    ]
    history = read(write, {"id": "m1", "map": "harbour", "duration_s": 540, "teams": teams})
    assert (history.match_ids, told(history)) == (["m1"], ["ada > cy"])
    assert history.names.stats == ["deaths", "kills", "stat_captures"]
    assert history.stats[0].tolist() == [9, 21, 2]
    assert history.teams["score"].tolist() == [3, 1]
    assert history.rows[["played", "quit"]].tolist()[1] == (200, 1)


def test_a_player_who_changed_team_counts_once_for_the_longer_stay(write):
    history = read(
        write,
        "match,player,team,won,duration,played,kills // 1,a,x,1,600,600,1 // 1,b,y,0,600,3:00,2 // "
        "1,b,x,1,600,7 min,5 // 1,c,y,0,600,PT10M,4",
    )
    assert told(history) == ["a+b > c"]
    assert (history.rows["played"].tolist(), history.stats[:, 0].tolist()) == ([600] * 3, [1, 7, 4])


def test_an_id_outlasts_a_change_of_name(write):
    history = read(
        write,
        "match,steam_id,player,won // 1,71,ada,1 // 1,BOT,Sarge,0 // 2,71,Ada L,1 // 2,72,bo,0",
    )
    assert told(history) == ["71 > Sarge", "71 > 72"]
    assert history.names.display == {"71": "Ada L", "72": "bo"}


def test_the_number_of_a_seat_is_no_id(write):
    rows = ["1,1,a,1", "1,2,b,0", "2,1,b,1", "2,2,a,0"]
    assert told(read(write, " // ".join(["match,player_id,name,won", *rows]))) == ["a > b", "b > a"]


@pytest.mark.parametrize(
    ("labels", "sizes"),
    [("0,0,7,7", [1, 1, 2, 2]), ("solo,Solo,-1,-1", [1, 1, 1, 1]), ("0,0,1,2", [2, 2, 1, 1])],
)
def test_no_party(write, labels, sizes):
    rows = [f"1,p{n},{n // 2},{n // 2 + 1},{label}" for n, label in enumerate(labels.split(","))]
    history = read(write, " // ".join(["match,player,team,rank,party", *rows]))
    assert history.rows["party_size"].tolist() == sizes


def test_one_line_says_what_was_read_as_what(write, caplog):
    with caplog.at_level(logging.INFO, "tossup"):
        history = read(
            write,
            "Match Date,P1,P2,Winner,p1_kda,p2_kda,Notes // 2026-03-14,a,b,a,5/1/0,1/5/2,close",
        )
    (line,) = caplog.messages
    assert "Winner, Match Date as started_at, P1 + P2 as player" in line
    assert line.endswith("as kills, deaths and assists; left unused: Notes.")
    assert history.stats.tolist() == [[0, 1, 5], [2, 5, 1]]


def test_the_order_of_the_rows_settles_day_and_month(write):
    days = ["01/03/2026", "02/03/2026", "11/03/2026", "01/04/2026"]
    history = read(write, " // ".join(["date,winner,loser", *(f"{day},a,b" for day in days)]))
    assert (np.diff(history.matches["time"]) / 86_400).tolist() == [1, 9, 21]


def test_a_match_is_not_added_to_a_file_of_another_shape(write, cli):
    path = write(text := "winner,loser\nada,bo\n")
    done = cli("ratings", "record", path, "bo", "ada")
    assert (done.code, path.read_text()) == (2, text)
    assert "a row for each player" in done.err


def test_a_recorded_match_goes_under_the_ids_and_the_result_column_in_use(write, cli):
    path = write("match,player_id,name,rank,result\n1,71,Ada,18,win\n1,72,Bo,7,loss\n")
    assert cli("ratings", "record", path, "bo", "ada").code == 0
    assert told(read_history(path)) == ["71 > 72", "72 > 71"]
