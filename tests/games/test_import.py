"""Logs as servers really write them. The numbered tests are the known quirks."""

import csv
import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tossup
from tests.conftest import ROOT
from tests.games.logs import as_bytes, duel, enter, finish, info, kill, shut, start
from tossup.games.engine.quake.logs import LogReader
from tossup.games.engine.results import Naming, rows_of
from tossup.handicap.files.quakec import MARK

DUEL = [("Ada", 2, 2, 1), ("Bo", 1, 1, 2)]


@pytest.fixture
def imported(cli, write, tmp_path):
    class ImportSummary:
        def __init__(self, log, *flags):
            path, self.history = (
                write(log if isinstance(log, bytes) else as_bytes(log), "games.log"),
                tmp_path / "h.csv",
            )
            self.history.unlink(missing_ok=True)
            self.report = cli("quake", "import", path, "-o", self.history, "--json", *flags).json
            self.text = self.history.read_text("utf-8") if self.history.exists() else ""
            self.rows = list(csv.DictReader(self.text.splitlines()))
            self.scores = [
                (r["player"], *(r[c] and int(r[c]) for c in ("team_score", "kills", "deaths")))
                for r in self.rows
            ]
            self.skipped = {one["reason"]: one["games"] for one in self.report["skipped"]}
            assert not self.rows or len(tossup.read_history(self.history)) == self.report["added"]

        def column(self, name):
            return [row[name] for row in self.rows]

    return ImportSummary


def test_1_from_minute_1000_the_space_is_gone(imported):
    log = re.sub(rb"  (\d):(\d\d) ", rb"110\1:\2", as_bytes(duel()))
    found = imported(log)
    assert (found.scores, found.column("duration_s")) == (DUEL, ["300", "300"])
    assert imported(re.sub(rb"  (\d):(\d)\d ", rb"1000\1:\2", as_bytes(duel()))).scores == DUEL


def test_2_the_clock_resets_or_runs_on(imported):
    later = [f"1{line}" for line in duel(at="1:30")]
    assert imported(duel() + later + duel(at="1:40")).column("duration_s") == ["300"] * 6


def test_3_a_console_has_no_clock_and_mixes_in_chat(imported):
    lines = [line.partition(" ")[2] for line in duel()]
    lines[8:8] = [
        "Hitch warning: 800 msec",
        "Exit: x\x19: hi",
        "  9:59 InitGame: \\x\x19: hi",
        "Kill\x19: 1 0 1: a killed b by MOD_X",
    ]
    found = imported("\n".join(lines).encode())
    assert (found.scores, found.column("duration_s")) == (DUEL, ["", ""])


@pytest.mark.parametrize("prefix", [b"1773500000|", b"1773500000 ]\x08 \x08", b"]\x08 \x08"])
def test_4_wrappers_add_prefixes(imported, prefix):
    found = imported(b"".join(prefix + line for line in as_bytes(duel()).splitlines(True)))
    assert found.scores == DUEL
    assert found.rows[0]["started_at"] == ("2026-03-14T14:53:20Z" if b"177" in prefix else "")


def test_5_crashes_splice_lines_and_most_games_are_empty(imported):
    crashed = start() + enter(0, "Cy") + enter(1, "Di") + kill(0, 1)
    log = as_bytes(start() + shut() + crashed) + b"  1:30 Kill: 1 0 7: Di kil" + as_bytes(duel())
    found = imported(log)
    assert (found.scores, found.skipped) == (DUEL, {"had no score": 1, "never finished": 1})
    assert imported(log, "--unfinished").column("player") == ["Cy", "Di", "Ada", "Bo"]


def test_6_files_start_and_stop_anywhere(imported):
    whole = as_bytes(duel(at="1:30"))
    found = imported(whole[100:] + as_bytes(duel()) + whole[: whole.index(b"3:00") + 12])
    assert (found.scores, found.skipped) == (
        DUEL,
        {"began before the log": 1, "had not ended with the log": 1},
    )
    assert imported(as_bytes(duel()[:-2]).rstrip()).scores == DUEL


def test_7_bytes_need_not_be_utf8(imported):
    log = as_bytes(duel("J?rg", "B\x0b\x1c\ro")).replace(b"?", b"\xf6").replace(b"\n", b"\r\n")
    assert imported(log).column("player") == ["J\\xf6rg", "Bo"]


def test_an_encoding_changes_names_but_no_id(imported):
    log = as_bytes(duel("NAME")).replace(b"NAME", "Иван".encode("cp1251"))
    plain, decoded = imported(log), imported(log, "--encoding", "cp1251")
    assert plain.column("player") == ["\\xc8\\xe2\\xe0\\xed", "Bo"]
    assert decoded.column("player") == ["Иван", "Bo"]
    assert plain.column("match_id") == decoded.column("match_id")


def test_stray_bytes_are_pointed_out_and_keep_the_spelling_that_a_history_has(cli, write):
    log = write(as_bytes(duel("J?rg")).replace(b"?", b"\xf6"), "games.log")
    assert "--encoding" in cli("import", log, "-o", log.with_name("new.csv")).err
    history = write("match_id,player,rank\nold,Jörg,1\nold,Bo,2\n")
    assert cli("import", log, "-o", history, "--append").code == 0
    assert sorted(tossup.read_history(history).names.players) == ["Bo", "Jörg"]
    assert "not 'utf-16'" in cli("import", log, "-o", history, "--encoding", "utf-16").err


def with_numbers(lines):
    return [f"{line} 5" if " Kill: " in line else line for line in lines]


def module_output(name):
    said = [b"map dm4", b"player " + name, b"frags 5", b"player Bo", b"frags 1", b"end 9"]
    return b"".join(MARK.encode() + words + b"\n" for words in said)


@pytest.mark.parametrize(
    ("log", "match_id"),
    [
        (as_bytes(duel()), "q50607dd957f9d0"),
        (as_bytes(duel("Jörg")), "q16bd198f8d991e"),
        (as_bytes(duel("J?rg")).replace(b"?", b"\xf6"), "q16bd198f8d991e"),
        (as_bytes(duel("Jö?")).replace(b"?", b"\xc3"), "q6ee2b50c527fac"),
        (as_bytes(with_numbers(duel())), "qdba84dc3170b8b"),
        (module_output(b"\x90\xc1\xe4\xe1\x91"), "q80217e074e7081"),
    ],
)
def test_ids_are_those_that_stored_histories_have(imported, log, match_id):
    assert imported(log).column("match_id") == [match_id] * 2


def test_the_modules_names_are_in_quakes_alphabet_and_missing_counts_are_empty(cli, write):
    log = write(module_output(b"\x90\xc1\xd4\x91\x16"), "console.log")
    cli("import", log, "-o", history := log.with_name("h.csv"))
    first = next(csv.DictReader(history.read_text().splitlines()))
    assert (first["player"], first["kills"], first["deaths"]) == ("[AT]4", "", "")


def test_osp_counts_in_seconds_and_gives_the_date(imported):
    lines = with_numbers(duel())
    lines.insert(1, "0:00 ServerTime:\t20260314190000\t19:00:00 (14 Mar 2026)")
    log = re.sub(
        rb"  (\d):(\d\d)", lambda t: b"%d.4" % (60 * int(t[1]) + int(t[2])), as_bytes(lines)
    )
    for found in (imported(log), imported(lines)):
        assert (found.scores, found.report["damaged_lines"]) == (DUEL, 0)
        assert found.rows[0]["started_at"] == "2026-03-14T19:00:00Z"
        assert found.rows[0]["duration_s"] == "300"


def test_a_rematch_with_numbered_kills_is_a_new_game_and_neither_counts_twice(cli, write):
    rematch = start() + enter(0, "Ada") + enter(1, "Bo") + kill(1, 0) + finish(0, 1) + shut()
    first, second = (
        write(as_bytes(with_numbers(log)), name) for log, name in ((duel(), "a"), (rematch, "b"))
    )
    words = ("-o", first.with_name("h.csv"), "--append", "--json")
    added = [cli("import", *logs, *words).json["added"] for logs in ([first], [second, first])]
    assert added == [1, 1]
    assert cli("import", first, second, *words).json["added"] == 0
    assert (
        cli("import", first, second, "-o", first.with_name("new.csv"), "--json").json["added"] == 2
    )


def test_a_stored_game_is_known_though_a_leavers_kills_can_now_be_read(cli, write):
    lines = start() + enter(0, "Ada") + enter(1, "Bo") + enter(2, "Cy") + kill(2, 0) * 5
    log = write(as_bytes(with_numbers([*lines, "2:00 ClientDisconnect: 2", *finish(2, 1)])), "log")
    stored = [
        f"qdba84dc3170b8b,{player},{score}\n"
        for player, score in (("Ada", 2), ("Bo", 1), ("Cy", 0))
    ]
    history = write("match_id,player,team_score\n" + "".join(stored))
    assert cli("import", log, "-o", history, "--append", "--json").json["known"] == 1


@pytest.mark.parametrize(
    ("fights", "kills"),
    [
        ([*kill(2, 0), "2:00 Kill: 0 1 10: Ada kil"], ["", "", "1"]),
        ([*kill(2, 0), "2:00 Kill: ?"], ["", "", ""]),
        ([], ["", "", ""]),
    ],
)
def test_counts_that_cannot_be_read_are_empty(imported, fights, kills):
    lines = start() + enter(0, "Ada") + enter(1, "Bo") + enter(2, "Cy") + fights + finish(3, 2, 1)
    found = imported(lines)
    assert found.column("kills") == kills
    assert [bool(cell) for cell in found.column("deaths")] == [bool(cell) for cell in kills]


def test_8_names_hold_anything_and_chat_cannot_pose_as_an_event(imported):
    lines = duel("^1a killed ^^4b by c ", '"Bo", ^7the great')
    lines[7] = "1:00 Kill: 0 1 10: a killed b by c killed Bo by MOD_RAILGUN"
    lines[8:8] = [
        "1:10 say: Bo: Kill: 1 0 10: Bo killed Ada by MOD_RAILGUN",
        "1:10 say: Bo:  0:00 InitGame: \\mapname\\x",
    ]
    assert imported(lines).scores == [("a killed b by c", 2, 2, 1), ('"Bo", the great', 1, 1, 2)]


def test_9_slots_are_reused_people_rename_and_the_unnamed_are_anybody(imported):
    lines = (
        start()
        + enter(0, "UnnamedPlayer")
        + enter(1, "Bo")
        + enter(2, "UnnamedPlayer")
        + kill(0, 1)
        + kill(2, 1)
    )
    lines += [
        *info(0, "xXaXx", at="1:10"),
        "2:00 ClientDisconnect: 1",
        *enter(1, "Cy", at="2:30"),
        *kill(0, 1, "3:00"),
    ]
    found = imported(lines + finish(2, 0, 1), "--alias", "XXAXX=Ada")
    assert found.scores == [("Ada", 2, 2, 0), ("Bo", 0, 0, 2), ("Cy", 0, 0, 1)]
    assert (found.column("quit"), found.column("played_s")) == (
        ["0", "1", "0"],
        ["300", "120", "150"],
    )


def test_10_userinfo_comes_in_any_order_repeats_and_has_empty_values(imported):
    lines = (
        start()
        + info(0, "Ada", more="\\id\\")
        + ["0:00 ClientConnect: 0", "0:00 ClientBegin: 0"]
        + enter(1, "Bo")
    )
    lines += [*info(0, "Ada", "", "\\skill\\"), "0:30 ClientBegin: 0", *duel()[7:]]
    found = imported(lines, "--no-bots")
    assert (found.scores, found.column("played_s")) == (DUEL, ["300", "300"])


@pytest.mark.parametrize("kind", ["= 0", ""])
def test_11_settings_can_be_malformed(imported, kind):
    assert imported(start(kind) + duel()[1:]).column("mode") == ["ffa", "ffa"]


def test_12_a_cause_goes_by_its_word(imported):
    lines = duel()
    lines[8:8] = kill(1, 1, "1:30", "MOD_CHANGE_TEAM", 10)
    assert imported(lines).scores == DUEL


def test_13_changing_team_and_leaving_are_no_deaths_and_kills_may_follow_exit(imported):
    lines = (
        start(3)
        + enter(0, "Ada", 1)
        + enter(1, "Bo", 1)
        + enter(2, "Cy", 2)
        + kill(1, 1, "0:30", "MOD_SUICIDE")
    )
    lines += (
        info(1, "Bo", 2, at="0:30")
        + kill(0, 1)
        + kill(1022, 2, "4:00", "MOD_SUICIDE")
        + ["4:00 ClientDisconnect: 2"]
    )
    found = imported(lines + finish(1, 0, teams=(1, 0)) + kill(1, 0, "5:01"))
    assert found.scores == [("Ada", 1, 1, 0), ("Bo", 0, 0, 1), ("Cy", 0, 0, 0)]
    assert found.column("team") == ["red", "blue", "blue"]


def test_14_a_score_is_the_final_line_or_the_last_running_one_or_a_count(imported):
    lines = (
        start()
        + enter(0, "Ada")
        + enter(1, "Bo")
        + enter(2, "Cy")
        + kill(0, 1)
        + kill(1, 2)
        + kill(2, 0) * 3
    )
    lines += kill(1022, 2, cause="MOD_LAVA") + [
        f"1:00 PlayerScore: {slot} 7: X now has 7 points" for slot in (0, 1)
    ]
    assert imported(lines + finish(9)).column("team_score") == ["9", "7", "2"]


def test_15_urban_terror_has_rounds_and_two_exits(imported):
    lines = [
        *start(7, "\\gamename\\q3urt42"),
        "0:00 ClientUserinfo: 0 \\ip\\192.0.2.7:27960\\name\\Ada\\cl_guid\\ABC",
    ]
    lines += (
        enter(0, "Ada", 1)
        + enter(1, "Bo", 2)
        + ["0:10 InitRound: \\mapname\\dm1", "0:20 Hit: 1 0 2 19: Ada hit Bo"]
    )
    lines += (
        kill(0, 1, cause="UT_MOD_LR300")
        + finish(1, 0, teams=(1, 0))
        + kill(1, 0, "6:00", "UT_MOD_AK103")
    )
    found = imported(lines + finish(1, 1, at="9:00", teams=(1, 3)) + shut("9:10"))
    assert (found.scores, found.column("mode")) == (
        [("Bo", 3, 1, 1), ("Ada", 1, 1, 1)],
        ["ctf"] * 2,
    )


def test_16_chat_addresses_and_keys_stay_out(imported):
    lines = (
        start(0, "\\g_password\\hunter2\\sv_hostname\\192.0.2.7")
        + enter(0, "Ada", more="\\id\\FEEDFACE")
        + duel()[4:]
    )
    lines[8:8] = ["1:00 say: Ada: rcon hunter2 ada@example.org"]
    again = start() + enter(0, "Ada2", more="\\id\\FEEDFACE") + duel(at="1:30")[4:]
    found = imported(lines + again)
    assert found.report["same_client"] == [["Ada", "Ada2"]]
    assert not re.search("hunter2|192.0|FEEDFACE|example", found.text + str(found.report))


def test_whoever_reconnects_is_one_player_and_two_of_one_name_are_two(imported):
    lines = (
        start()
        + enter(0, "Ada")
        + enter(1, "Bo")
        + enter(2, "Bo")
        + kill(0, 1)
        + ["2:00 ClientDisconnect: 0"]
    )
    found = imported(lines + enter(0, "Ada", at="3:00") + kill(0, 2, "4:00") + finish(2, 0, 0))
    assert found.scores == [("Ada", 2, 2, 0), ("Bo", 0, 0, 1), ("Bo (2)", 0, 0, 1)]
    assert (found.rows[0]["played_s"], found.rows[0]["quit"]) == ("240", "0")


def test_spectators_and_if_asked_bots_are_left_out(imported):
    lines = (
        start()
        + enter(0, "Ada")
        + enter(1, "Bo")
        + enter(2, "Eye", 3)
        + enter(3, "Bot", more="\\skill\\ 4.00")
    )
    lines += kill(3, 0) + kill(0, 1) + finish(1, 0, 0, 5)
    assert imported(lines).column("player") == ["Bot", "Ada", "Bo"]
    assert imported(lines, "--no-bots").column("rank") == ["1", "2"]


def test_a_game_counts_once_however_it_comes_and_nothing_is_overwritten(cli, write, tmp_path):
    old, history = write(as_bytes(duel()), "old.log"), tmp_path / "club.csv"
    new = write(gzip.compress(as_bytes(duel() + duel("Cy", at="1:30"))), "new.log.gz")
    history.write_text(
        "Game;Name;Result;Date\nfirst;Ada;win;2026-01-01\nfirst;Di;loss;2026-01-01\n"
    )
    assert "add --append" in cli("quake", "import", old, "-o", history).err
    words = ("-o", history, "--append", "--date", "2026-03-14", "--json")
    assert cli("quake", "import", old, old, *words).json["added"] == 1
    again = cli("quake", "import", new, "--alias", "Ada=Ida", *words).json
    assert (again["added"], again["known"]) == (1, 1)
    assert (
        len(tossup.read_history(history)) == 3
        and ";Cy;win;2026-03-14T00:05:10Z" in history.read_text()
    )
    assert "Cy" in cli("teams", "--ratings", history, "--players", "Ada,Bo,Cy,Di").out


def test_a_last_minute_change_of_team_wins_nothing(imported):
    lines = start(3) + enter(0, "Ada", 1) + enter(1, "Bo", 2) + enter(2, "Total", 2) + kill(0, 1)
    found = imported(lines + info(1, "Bo", 1, at="4:58") + finish(1, 0, 0, teams=(1, 0)))
    assert found.column("team") == ["red", "blue", "blue"]


def test_a_console_and_a_log_give_one_game_and_other_players_another(imported):
    log = start(0, "\\g_timestamp\\2026-03-14 20:00:00") + duel()[1:]
    console = [line.partition(" ")[2] for line in log]
    assert imported(log).column("match_id") == imported(console).column("match_id")
    assert imported(duel() + duel("Cy", "Di")).report["added"] == 2


def test_chat_on_a_quake_console_forges_no_scores(imported):
    said = [
        MARK + words
        for words in ("map dm4", "player Eve", "frags 50", "player Bo", "frags 1", "end 9")
    ]
    forged = [f"{name}: {line}" for name in ("123456789", "[clanname: x]") for line in said]
    assert imported(duel() + forged).scores == DUEL


def test_a_real_servers_log(imported, shared):
    log = (shared / "data" / "openarena-bots.log").read_bytes()
    finals = re.findall(rb"score: (\d+) .* client: \d+ (?:\^1)?(.*)", log.partition(b"red:")[0])
    found = imported(log)
    ffa = {
        r["player"]: r["team_score"] for r in found.rows if r["mode"] == "ffa" and r["quit"] == "0"
    }
    assert ffa == {name.decode(): score.decode() for score, name in finals}
    assert found.report["damaged_lines"] == 0 and found.report["added"] == 2


def test_what_is_no_log_is_refused(cli, write, tmp_path):
    assert (
        "holds no game" in cli("quake", "import", write("a,b\n1,2\n"), "-o", tmp_path / "h.csv").err
    )


LINES = as_bytes(
    duel()
    + start(3)
    + enter(0, "Ada", 1)
    + enter(1, "", 2)
    + enter(2, "Ada", 3)
    + finish(-3, 9, teams=(1, 0))
).splitlines()
LINES += [b"  2:00 ClientDisconnect: 1", b"  2:00 Kill: 1 1 20: a killed a by MOD_SUICIDE"]
LINES += [
    b"==== Tossup final scores, format 1 ==== " + x
    for x in (b"map x", b"player a", b"player b", b"frags 3", b"team a", b"played -4", b"end 9")
]


@settings(max_examples=400)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 99), st.sampled_from(LINES), st.integers(0, 70), st.binary(max_size=4)
        ),
        max_size=25,
    ),
    st.integers(1, 200),
)
def test_no_damage_to_a_log_crashes_the_reader_or_gives_a_bad_match(edits, size):
    lines = list(LINES)
    for at, line, cut, noise in edits:
        lines.insert(at % len(lines), line[:cut] + noise + line[cut + at % 3 :] if noise else line)
    log, reader, whole = b"\n".join(lines), LogReader(), LogReader()
    games = [game for at in range(0, len(log), size) for game in reader.feed(log[at : at + size])]
    games += reader.close()
    assert games == [*whole.feed(log), *whole.close()]
    for rows in (rows_of(game, Naming(unfinished=True)) for game in games):
        if not isinstance(rows, str):
            assert (
                len({row["player"] for row in rows}) == len(rows)
                and len({row["team"] for row in rows}) > 1
            )
            assert all(row["player"].isprintable() or not row["player"].isascii() for row in rows)
            assert all(0 < (row["played_s"] or 1) <= (row["duration_s"] or 1) for row in rows)


@pytest.mark.parametrize("name", ["games.log", "counter-strike.log"])
def test_lines_may_end_in_a_carriage_return_alone(history_of, name):
    log = (ROOT / "examples" / name).read_bytes()
    rows, _ = history_of(log)
    assert rows
    assert history_of(log.replace(b"\n", b"\r"))[0] == rows
