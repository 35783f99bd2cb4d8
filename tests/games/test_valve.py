"""The logs of Counter-Strike and Team Fortress 2."""

import re
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.games.logs import as_bytes, cells, duel, skipped
from tossup.games.engine.records import Omissions
from tossup.games.engine.results import Naming, rows_of
from tossup.games.engine.valve.logs import valve_games

CT, T = "CT", "TERRORIST"
IDS = {"Ada": "[U:1:1001]", "Bo": "STEAM_1:0:501", "Cy": "[U:1:1003]", "Bot": "BOT"}


class Log:
    """Ada begins on the first side and Bo on the second. Each line takes ten seconds."""

    def __init__(self, first=CT, second=T, notice="SFUI_Notice_"):
        self.sides, self.notice = {"Ada": first, "Bo": second}, notice
        self.time, self.lines, self.wins = datetime(2026, 3, 14, 19), [], {"Ada": 0, "Bo": 0}

    def add(self, *events, seconds=10):
        for event in events:
            self.time += timedelta(seconds=seconds)
            event = re.sub(r"@(\w+)", lambda name: self.tag(name[1]), event)
            self.lines.append(f"L {self.time:%m/%d/%Y - %H:%M:%S}: {event}\n")
        return self

    def tag(self, name):
        return f'"{name}<2><{IDS[name]}><{self.sides.get(name, "Unassigned")}>"'

    def join(self, name, side, seconds=10):
        self.add(f'@{name} joined team "{side}"', seconds=seconds)
        self.sides[name] = side
        return self

    def swap(self):
        first, second = self.sides["Ada"], self.sides["Bo"]
        return self.join("Ada", second).join("Bo", first, seconds=0)

    def restart(self, event='"Match_Start" on "de_dust2"'):
        self.wins = {"Ada": 0, "Bo": 0}
        return self.add(f"World triggered {event}")

    def play(self, winners):
        """A round for each letter, which that player wins with one kill."""
        for letter in winners:
            winner, loser = ("Ada", "Bo") if letter == "a" else ("Bo", "Ada")
            self.wins[winner] += 1
            self.add('World triggered "Round_Start"', f'@{winner} killed @{loser} with "x"')
            if (side := self.sides[winner]) in (CT, T):
                scores = '(CT "{}") (T "{}")'.format(*self.scores(CT, T))
                self.add(f'Team "{side}" triggered "{self.notice}Win" {scores}')
            else:
                self.add(f'World triggered "Round_Win" (winner "{side}")')
        return self

    def scores(self, *sides):
        of = {self.sides[name]: wins for name, wins in self.wins.items()}
        return [of[side] for side in sides]

    def over(self, reason="Reached Win Limit"):
        if self.sides["Ada"] in (CT, T):
            score = "{}:{}".format(*self.scores(CT, T))
            return self.add(f"Game Over: competitive mg_active de_dust2 score {score} after 5 min")
        self.add(f'World triggered "Game_Over" reason "{reason}"')
        for side, score in zip(("Red", "Blue"), self.scores("Red", "Blue"), strict=True):
            self.add(f'Team "{side}" final score "{score}" with "1" players', seconds=0)
        return self

    @property
    def text(self):
        return "".join(self.lines)


def classic():
    return Log(notice="").add('Started map "de_nuke" (CRC "1")')


def results(rows):
    return cells(rows, "name", "rank", "team_score", "kills", "deaths")


def test_teams_keep_their_rounds_through_half_time_and_overtime(history_of):
    log = Log().restart().play("bb").restart().play("b").swap().restart()  # warm-up, knife round
    log.play("aab").swap().play("bba").play("a").swap().play("a").over().restart().play("b")
    rows, report = history_of(log.text)
    assert results(rows) == [("Ada", "1", "5", "5", "3"), ("Bo", "2", "3", "3", "5")]
    assert cells(rows, "player", "team", "mode", "map") == [
        ("[U:1:1001]", "T", "competitive", "de_dust2"),
        ("[U:1:1002]", "CT", "competitive", "de_dust2"),
    ]
    assert skipped(report) == {"had not ended with the log": 1}


@pytest.mark.parametrize(
    "start", ["{} - {}: ", "L {} - {}.123 - ", "2026-03-14T19:00:00.1Z L {} - {}: "]
)
def test_lines_begin_in_several_ways(history_of, start):
    text = Log().restart().play("a").over().text
    other = re.sub(r"L (\S+) - (\S+): ", lambda found: start.format(*found.groups()), text)
    assert history_of("\ufeff" + other.replace("\n", "\r\n"))[0] == history_of(text)[0] != []


def test_team_kills_assists_suicides_and_bots(history_of):
    log = Log().restart().join("Bot", CT).play("a")
    log.add('@Ada [0 0 0] killed @Bot [1 -2 3] with "x"', "@Bo assisted killing @Bot")
    log.add(
        '@Ada [0 0 0] killed other "chicken<9>" [0 0 0] with "x"', "@Bot flash-assisted killing @Bo"
    )
    log.add("@Bo [0 0 0] was killed by the bomb.").add('@Bo committed suicide with "x"', seconds=0)
    log.add('@Bot committed suicide with "world"').add("@Bot disconnected", seconds=0)
    text = log.play("a").over().text
    assert cells(history_of(text)[0], "name", "kills", "deaths", "assists", "quit") == [
        ("Ada", "2", "0", "0", "0"),
        ("Bot", "0", "1", "0", "1"),
        ("Bo", "0", "3", "1", "0"),
    ]
    assert cells(history_of(text, flags=["--no-bots"])[0], "name") == [("Ada",), ("Bo",)]


def test_an_account_is_one_player_through_reconnects_and_renames(history_of):
    log = Log().restart().play("a").add("@Bo disconnected").join("Bo", T, seconds=30).play("b")
    log.play("a").add('@Bo changed name to "Ada"').over()
    assert cells(history_of(log.text)[0], "player", "name", "played_s", "duration_s", "quit") == [
        ("[U:1:1001]", "Ada", "120", "120", "0"),
        ("[U:1:1002]", "Ada", "90", "120", "0"),
    ]


def test_aliases_join_accounts_by_id_and_only_relabel_them_by_name(history_of):
    text = Log().restart().play("a").over().text
    flags = ["--alias", "76561197960266729=STEAM_0:1:3", "--alias", "bo=Bob"]
    rows, _ = history_of(text, flags=flags)
    assert cells(rows, "player", "name") == [("[U:1:7]", "Ada"), ("[U:1:1002]", "Bob")]
    assert history_of(text, flags=["--alias", "[U:1:1001]=Ida"])[0][0]["player"] == "Ida"


def test_players_on_a_lan_go_by_name(history_of):
    log = Log().restart().play("a").add('@Bo changed name to "Cy"')
    text = log.play("a").over().text.split('"Cy"')
    text = '"Cy"'.join([text[0], text[1].replace('"Bo<', '"Cy<')])
    rows, _ = history_of(re.sub(r"\[U:1:\d+\]|STEAM_1:0:501", "STEAM_ID_LAN", text))
    assert cells(rows, "player", "deaths") == [("Ada", "0"), ("Cy", "2")]


def test_chat_and_names_cannot_pose_as_events(history_of):
    log = Log().restart().play("a")
    log.add('@Bo say "x<2><[U:1:1002]><TERRORIST>" killed @Ada with "x""')
    log.add('@Bo say_team "Game Over: competitive de_x score 0:9 after 1 min"')
    log.add('[basechat.smx] @Bo triggered sm_say (text World triggered "Match_Start")')
    rows, report = history_of(log.play("a").over().text.replace('"Ada<', '"A" killed "<b><'))
    assert results(rows) == [('A" killed "<b>', "1", "2", "2", "0"), ("Bo", "2", "0", "0", "2")]
    assert report["damaged_lines"] == 0


def test_a_restored_round_counts_once(history_of):
    log = Log().restart().play("aab")
    log.wins["Bo"] -= 1
    assert results(history_of(log.play("a").over().text)[0])[0] == ("Ada", "1", "3", "3", "0")


def test_the_team_that_surrenders_loses(history_of):
    log = Log().restart().play("aa")
    log.add('Team "TERRORIST" triggered "SFUI_Notice_CTs_Surrender" (CT "2") (T "0")').over()
    assert results(history_of(log.text)[0]) == [
        ("Bo", "1", "", "0", "2"),
        ("Ada", "2", "", "2", "0"),
    ]


def test_counts_are_empty_if_a_kill_is_damaged_or_the_start_is_missing(history_of):
    damaged = Log().restart().play("a").add('@Ada killed "Bo<3><ST').play("ab").over()
    whole = Log().restart().play("aab").over()
    late = "".join(whole.lines[4:])
    for text in (damaged.text, late):
        assert results(history_of(text)[0]) == [("Ada", "1", "2", "", ""), ("Bo", "2", "1", "", "")]
    assert history_of(whole.text, late)[1]["added"] == 1


def test_a_match_cut_short_is_kept_only_on_request(history_of):
    text = Log().restart().play("aab").add("Log file closed").text
    assert skipped(history_of(text)[1]) == {"never finished": 1}
    assert history_of(text, flags=["--unfinished"])[1]["added"] == 1


@pytest.mark.parametrize("end", ['Team "CT" scored "2" with "1" players', 'Loading map "de_aztec"'])
def test_before_csgo_a_match_ends_with_its_map_and_has_no_assists(history_of, end):
    log = classic().play("b").restart('"Game_Commencing"').play("aab")
    assert history_of(log.text)[0] == []
    rows, _ = history_of(log.add(end).text)
    assert results(rows) == [("Ada", "1", "2", "2", "1"), ("Bo", "2", "1", "1", "2")]
    assert "assists" not in rows[0] and rows[0]["map"] == "de_nuke"


def test_a_plugin_may_swap_the_players_without_a_line_or_the_scores(history_of):
    log = classic().play("aaa")
    log.sides, log.wins = {"Ada": T, "Bo": CT}, {"Ada": 0, "Bo": 3}
    rows, _ = history_of(log.play("b").add("Log file closed").text)
    assert cells(rows, "name", "team_score") == [("Ada", "3"), ("Bo", "1")]


@pytest.mark.parametrize(
    ("halves", "scores"),
    [
        (["a" * 12 + "bbbb", "b" * 6 + "a" * 6], ("16", "9")),
        (["a" * 12, "b" * 12, "aab", "baa"], ("16", "14")),
    ],
)
def test_halves_between_restarts_make_one_match(history_of, halves, scores):
    log = classic()
    for half in halves:
        log.restart('"Restart_Round_(1_second)"').play(half).swap()
    rows, report = history_of(log.add("Log file closed").text)
    assert cells(rows, "name", "team_score") == [("Ada", scores[0]), ("Bo", scores[1])]
    assert report["added"] == 1


def test_tf2_has_classes_and_kills_that_do_not_count(history_of):
    log = Log("Red", "Blue").add('@Ada changed role to "scout"', '@Bo spawned as "HeavyWeapons"')
    log.add('@Bo killed @Ada with "warm-up"').play("a").add('@Ada killed @Bo with "humiliation"')
    log.add('World triggered "Round_Start"', '@Bo killed @Ada with "x" (customkill "feign_death")')
    log.add('@Ada changed role to "medic"').play("a").over()
    assert cells(history_of(log.text)[0], "name", "mode", "kills", "deaths", "hero") == [
        ("Ada", "tf2", "2", "0", "scout:70; medic:30"),
        ("Bo", "tf2", "0", "2", "heavy"),
    ]


def test_in_stopwatch_the_second_round_decides(history_of):
    log = Log("Blue", "Red").play("a").swap().play("b").over("Reached Round Limit")
    assert cells(history_of(log.text)[0], "name", "rank", "team_score", "mode") == [
        ("Bo", "1", "1", "stopwatch"),
        ("Ada", "2", "1", "stopwatch"),
    ]


def test_the_head_count_shows_who_left_without_a_line(history_of):
    log = Log("Red", "Blue").play("a").join("Cy", "Blue").play("a" * 9).over()
    assert cells(history_of(log.text)[0], "name") == [("Ada",), ("Bo",)]


def test_kills_without_rounds_are_reported(history_of):
    text = classic().add('@Ada killed @Bo with "crowbar"').text
    assert skipped(history_of(text)[1]) == {"did not say who won": 1}


def test_one_history_takes_several_games(history_of):
    rows, _ = history_of(as_bytes(duel("Cy", "Di")), Log().restart().play("a").over().text)
    assert [row["player"] for row in rows] == ["Cy", "Di", "[U:1:1001]", "[U:1:1002]"]


LINES = [
    *Log().restart().play("ab").swap().join("Bot", CT).play("a").over().lines,
    *Log("Red", "Blue").play("a").swap().play("b").add("@Bo disconnected").over().lines,
    *classic().play("ab").add("Log file closed").lines,
]


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 99), st.sampled_from(LINES), st.integers(20, 200))))
def test_no_damage_crashes_the_reader_or_gives_a_bad_match(edits):
    lines = list(LINES)
    for at, line, cut in edits:
        lines.insert(at % len(lines), line[:cut])
    log = "".join(lines).encode()
    games = list(valve_games([log], None, Omissions()))
    assert games == list(valve_games([log[:333], log[333:]], None, Omissions()))
    for game in games:
        rows = game if isinstance(game, str) else rows_of(game, Naming(unfinished=True))
        if not isinstance(rows, str):
            assert len({row["player"] for row in rows}) == len(rows)
            assert len({row["team"] for row in rows}) > 1
