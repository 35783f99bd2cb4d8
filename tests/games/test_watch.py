"""Watching a log: a written one with a stand-in for rcon, and a real OpenArena server's."""

import csv
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.games.logs import as_bytes, duel, enter, finish, kill, shut, start
from tests.servers import free_port, until
from tossup.core.errors import TossupError
from tossup.games.files import rcon
from tossup.games.files.rcon import Rcon
from tossup.games.files.tail import Tail

EVIL = '0;quit"^1 rcon x'
OPENARENA = Path("/usr/lib/openarena-server")


def past(*names):
    """A history in which the first name always wins, and so on down."""
    rows = (
        f"m{m},2026-01-01,{p},{at},{at + 1},{40 - 12 * at},{4 + 12 * at}"
        for m in range(12)
        for at, p in enumerate(names)
    )
    return "match_id,started_at,player,team,rank,kills,deaths\n" + "\n".join(rows) + "\n"


@contextmanager
def console():
    """It hears rcon on loopback, and notes each command with its time."""
    heard = []
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))

        def answer():
            with suppress(OSError):
                while (got := port.recvfrom(2000))[0] != b"stop":
                    password, command = got[0].decode("latin-1").split(" ", 2)[1:]
                    heard.append((time.monotonic(), command))
                    port.sendto(
                        b"\xff\xff\xff\xffprint\n" + b"Bad rconpassword.\n" * (password != "test"),
                        got[1],
                    )

        (thread := threading.Thread(target=answer)).start()
        try:
            yield f"127.0.0.1:{port.getsockname()[1]}", heard
        finally:
            port.sendto(b"stop", port.getsockname())
            thread.join()


@contextmanager
def watching(log, history, *flags):
    said = log.with_name("said.txt")
    command = [sys.executable, "-m", "tossup", "quake", "watch", log, "-o", history, *flags]
    environment = os.environ | {"TOSSUP_RCON_PASSWORD": "test"}
    with (
        said.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=environment) as watcher,
    ):
        try:
            until(lambda: "Watching" in said.read_text() or watcher.poll() is not None, 180)
            yield said.read_text
        finally:
            watcher.send_signal(signal.SIGINT)
    assert watcher.returncode == 0, said.read_text()


def add(log, content):
    with log.open("ab") as file:
        file.write(content if isinstance(content, bytes) else as_bytes(content))


def test_a_tail_goes_through_rotation_and_truncation(tmp_path):
    log, old = tmp_path / "games.log", tmp_path / "games.log.1"
    with Tail(log) as tail:
        assert tail.read().data == b""
        add(log, b"one\n")
        assert tail.read().data == b"one\n"
        log.rename(old)
        log.touch()
        assert tail.read().data == b""
        add(old, b"two\n")
        add(log, b"three\n")
        assert [tail.read() for _ in range(3)] == [
            (b"two\n", False),
            (b"three\n", True),
            (b"", False),
        ]
        log.write_bytes(b"longer than before\n")
        assert tail.read() == (b"longer than before\n", True)


def test_it_records_evens_teams_and_advises_and_no_name_is_sent(write, tmp_path):
    log, names = write(as_bytes(start()), "games.log"), ["Ada", "0;quit rcon x", "Cy", "Di"]
    history = write(past(*names).replace("0;quit rcon x", '"0;quit"" rcon x"'))
    teams = [
        line
        for at, name in enumerate(["Ada", EVIL, "Cy", "Di"])
        for line in enter(at, name, 1 + at // 2)
    ]
    with console() as (address, heard), watching(log, history, "--rcon", address) as said:
        game = as_bytes(start(3) + teams + kill(0, 2) + finish(1, 0, 0, 0, teams=(1, 0)))
        add(log, game[:200])
        log.rename(tmp_path / "games.log.1")
        add(tmp_path / "games.log.1", game[200:])
        until(lambda: "Recorded tdm" in said() and said().count("forceteam") >= 2, 60)
        add(log, shut() + start(3) + teams)
        until(lambda: any(command.startswith("tell 0") for _, command in heard), 30)
        add(log, duel()[:-2])
        until(lambda: "Recorded ffa" in said(), 30)
    commands = [command for _, command in heard]
    moves = [command for command in commands if command.startswith("forceteam")][:2]
    assert moves in (
        ["forceteam 0 blue", "forceteam 2 red"],
        ["forceteam 2 red", "forceteam 0 blue"],
        ["forceteam 1 blue", "forceteam 3 red"],
        ["forceteam 3 red", "forceteam 1 blue"],
    )
    assert not any("quit" in command for command in commands)
    assert len({row["match_id"] for row in csv.DictReader(history.read_text().splitlines())}) == 14


def test_a_dry_run_sends_and_writes_nothing(write):
    log, history = write(b"", "games.log"), write(before := past("Ada", "Bo", "Cy", "Di"))
    with (
        console() as (address, heard),
        watching(log, history, "--rcon", address, "--dry-run") as said,
    ):
        add(log, duel() + start() + enter(0, "Ada") + enter(1, "Di"))
        until(lambda: "Would record" in said() and "Would send (Ada): tell 0" in said(), 30)
    assert (heard, history.read_text()) == ([], before)


def test_rcon_keeps_to_the_rate_limit_and_sends_only_plain_commands(monkeypatch):
    monkeypatch.setattr(rcon, "_QUIET_S", 0.001)
    with console() as (address, heard), Rcon(address, "test") as line:
        began = time.monotonic()
        for _ in range(9):
            line.send("status")
        for wrong in ("say a;quit", 'say "', "say a\nquit"):
            with pytest.raises(TossupError, match="not one plain command"):
                line.send(wrong)
    assert len(heard) == 9 and heard[-1][0] - began >= 2


def test_a_wrong_or_missing_password_shows_at_once(cli, write, tmp_path, monkeypatch):
    with console() as (address, _):
        words = (
            "quake",
            "watch",
            write(b"", "games.log"),
            "-o",
            tmp_path / "h.csv",
            "--rcon",
            address,
        )
        monkeypatch.delenv("TOSSUP_RCON_PASSWORD", raising=False)
        assert "TOSSUP_RCON_PASSWORD" in cli(*words).err
        monkeypatch.setenv("TOSSUP_RCON_PASSWORD", "wrong")
        assert "Bad rconpassword" in cli(*words).err


@contextmanager
def openarena(engine, home, port):
    """Two strong bots against two weak ones, at 30 times the speed."""
    settings = {
        "rconPassword": "test",
        "g_log": "games.log",
        "g_logsync": 1,
        "bot_enable": 1,
        "bot_nochat": 1,
        "sv_pure": 0,
    }
    settings |= {"g_gametype": 3, "fraglimit": 0, "timelimit": 3, "timescale": 30, "sv_fps": 600}
    bots = ["Sarge 5 red 0 Ace", "Grism 5 red 0 Bea", "Major 1 blue 0 Cal", "Kyonshi 1 blue 0 Dot"]
    lines = [
        *(f"set {key} {value}" for key, value in settings.items()),
        "map oa_dm1",
        'set nextmap "map_restart 0"',
    ]
    (home / "baseoa" / "t.cfg").write_text(
        "\n".join([*lines, *(f"addbot {bot}" for bot in bots), ""])
    )
    private = {
        "com_basegame": "baseoa",
        "fs_basepath": OPENARENA,
        "fs_homepath": home,
        "com_protocol": 71,
        "com_legacyprotocol": 71,
    }
    private |= {
        "dedicated": 1,
        "net_enabled": 1,
        "net_ip": "127.0.0.1",
        "net_port": port,
        "sv_maxclients": 16,
    }
    private |= {f"sv_master{number}": '""' for number in range(1, 6)}
    command = [
        engine,
        *(str(word) for pair in private.items() for word in ("+set", *pair)),
        "+exec",
        "t.cfg",
    ]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, env={"HOME": str(home)}, **quiet) as server:
        try:
            yield
        finally:
            server.kill()


def test_on_openarena_it_records_splits_the_strong_bots_and_steers_catchup(
    program, write, tmp_path
):
    engine, port = program("ioq3ded"), free_port()
    program("openarena-server")
    (tmp_path / "baseoa").mkdir()
    log, history = tmp_path / "baseoa" / "games.log", write(past("Ace", "Bea", "Cal", "Dot"))

    def recorded():
        rows = csv.DictReader(history.read_text().splitlines())
        return [row for row in rows if row["match_id"].startswith("q")]

    def parted():
        teams = {(row["match_id"], row["player"]): row["team"] for row in recorded()}
        return any(
            teams.get((id_, "Ace"), team) != team
            for (id_, name), team in teams.items()
            if name == "Bea"
        )

    flags = ("--rcon", f"127.0.0.1:{port}", "--handicap", "catchup")
    with openarena(engine, tmp_path, port):
        until(lambda: log.exists() and b"ClientBegin: 3" in log.read_bytes(), 60)
        with watching(log, history, *flags) as said:
            until(lambda: parted() and "g_catchup" in said(), 120, 0.5)
        time.sleep(3)  # the watcher has used up part of this address's allowance
        with Rcon(f"127.0.0.1:{port}", "test") as line:
            steered = re.findall(r"g_catchup (\d+)", said())[-1]
            assert f'is:"{steered}' in line.send("g_catchup")
    finals = {
        frozenset(pair)
        for pair in re.findall(r"red:(-?\d+)  blue:(-?\d+)", log.read_text("latin-1"))
    }
    for match_id in {row["match_id"] for row in recorded()}:
        assert (
            frozenset(row["team_score"] for row in recorded() if row["match_id"] == match_id)
            in finals
        )
