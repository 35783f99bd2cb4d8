"""One match between bots in the real game."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tossup.core.errors import TossupError
from tossup.maps.engine.arena.rules import MATCH_MS, SIDE, TILE
from tossup.maps.engine.bots import Pairing
from tossup.maps.engine.layout import Map
from tossup.maps.engine.tally import Tally, tally_of_deaths
from tossup.maps.files.cube2.installation import (
    HOW_TO_INSTALL,
    Cube2Paths,
    NotInstalledError,
    find_game,
    find_harness,
)
from tossup.maps.files.cube2.map_files import map_files

_FREE_FOR_ALL, _WITH_TEAM_STARTS = 0, 13
_TEAM_NAMES = ("evil", "good")  # of the first bot and the second
# Debian's data has no team colours, so players and guns would be invisible.
_PLAIN_SKINS = "testteam 1; teamhudguns 0"
_USERS_MAPS = "~/.cube2/packages/base"
_FIRST_BOT = 128  # its number as a client
_OFFLINE = 'updatemaster 0\nmastername ""\n'
# The frame rate changes how bots play, and a minimised game obeys both limits.
_SETTINGS = "maxfps 100\nmenufps 100\nvsync 0\nshadowmap 0\nblobs 0\nragdoll 0\n"
_HEADLESS = {
    "SDL_VIDEODRIVER": "offscreen",
    "SDL_AUDIODRIVER": "dummy",
    "LIBGL_ALWAYS_SOFTWARE": "1",
    "LP_NUM_THREADS": "0",
}


def play(
    layout: Map,
    pairing: Pairing,
    seed: int,
    timeout_s: float,
    scratch: Path | None = None,
) -> Tally:
    """The game gets a new home, in `scratch` if this machine has that folder."""
    within = scratch if scratch and scratch.is_dir() else None
    with tempfile.TemporaryDirectory(prefix="tossup-cube2-", dir=within) as folder:
        home = Path(folder)
        prepare_home(home, layout, pairing, f"echo BEGIN; sleep {MATCH_MS} [echo END; quit]")
        log = run(find_game(), home, seed, timeout_s)
        if f"loaded {layout.area} waypoints" not in log:
            raise TossupError(f"Cube 2 did not load the map; it said: {_last_line(log)}")
        noted = np.array((home / "deaths.txt").read_text().split(), np.int32).reshape(-1, 5)
    deaths = noted[noted[:, 0] >= _FIRST_BOT] - [_FIRST_BOT, _FIRST_BOT, 0, 0, 0]
    deaths[:, 3:] = np.minimum(deaths[:, 3:] // TILE, SIDE - 1)
    tally = tally_of_deaths(deaths, len(pairing.bots))
    killers = [int(number) - _FIRST_BOT for number in re.findall(r"\[(\d+)\] fragged", log)]
    if tally.by_bot.tolist() != [killers.count(bot) for bot in range(len(pairing.bots))]:
        raise TossupError(
            "cannot read the kills from this build of Cube 2; Debian's cube2 is known to work"
        )
    return tally


def prepare_home(home: Path, layout: Map, pairing: Pairing, then: str) -> None:
    maps = home / "packages" / "base"
    maps.mkdir(parents=True)
    for suffix, content in map_files(layout, pairing).items():
        (maps / f"judged{suffix}").write_bytes(content)
    set_offline(home)
    (home / "match.cfg").write_text(watching_script("judged", pairing, then))


def set_offline(home: Path) -> None:
    (home / "init.cfg").write_text(_OFFLINE + "usesound 0\n")
    (home / "autoexec.cfg").write_text(_OFFLINE + _SETTINGS)


def run(
    game: Cube2Paths, home: Path, seed: int, timeout_s: float, size: tuple[int, int] = (320, 200)
) -> str:
    """Runs the game until its script quits, and gives its log."""
    (home / "harness.so.link").symlink_to(find_harness(home))  # LD_PRELOAD splits at spaces
    environment = os.environ | _HEADLESS
    environment |= {
        "LD_PRELOAD": "./harness.so.link",
        "TOSSUP_SEED": str(seed % 2**31),
        "TOSSUP_DEATHS": "deaths.txt",
    }
    command = [str(game.program), f"-q{home}", f"-k{game.data}", "-t0", "-glog.txt"]
    command += [f"-w{size[0]}", f"-h{size[1]}", "-xexec match.cfg"]
    try:
        done = subprocess.run(
            command,
            cwd=home,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout_s,
            start_new_session=True,  # Ctrl-C is for the judge, which then ends the game
        )
    except subprocess.TimeoutExpired:
        raise TossupError(
            f"Cube 2 hung: a match did not end in {timeout_s:g} s, so the game was stopped. "
            "If this machine is only slow, raise --timeout"
        ) from None
    except OSError as error:
        raise NotInstalledError(f"cannot run {game.program}: {error.strerror}") from None
    written = home / "log.txt"
    log = written.read_text(errors="replace") if written.exists() else ""
    said = _last_line(log or done.stderr.decode(errors="replace"))
    if "BEGIN" not in log:
        raise NotInstalledError(f"Cube 2 did not start; it said: {said}. {HOW_TO_INSTALL}")
    if done.returncode or "END" not in log:
        raise TossupError(f"Cube 2 ended early, with status {done.returncode}; it said: {said}")
    return log


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:200] or "nothing"


def watching_script(name: str, pairing: Pairing, then: str) -> str:
    bots = "; ".join(f"addbot {bot.skill}" for bot in pairing.bots)
    return _script(name, pairing, "spectator 1; ", f"{bots}; {then}")


def play_command(stem: Path, pairing: Pairing) -> str:
    """A shell command with which a person takes the place of the least skilled bot."""
    seat = min(range(len(pairing.bots)), key=lambda at: pairing.bots[at].skill)
    # A new life is the only way to get the new team's weapon.
    joining = (
        f"{_PLAIN_SKINS}; team {_TEAM_NAMES[seat]}; suicide; " if pairing.armed_at_start else ""
    )
    bots = "; ".join(f"addbot {bot.skill}" for at, bot in enumerate(pairing.bots) if at != seat)
    script = shlex.quote("-x" + _script(stem.name, pairing, joining, bots))
    files = shlex.join(f"{stem}{suffix}" for suffix in (".ogz", ".wpt", ".cfg"))
    return f"mkdir -p {_USERS_MAPS} && cp -- {files} {_USERS_MAPS} && cube2 {script}"


def _script(name: str, pairing: Pairing, first: str, then: str) -> str:
    """Bots learn of a shared weapon within a second, so `then` waits that out."""
    return (
        f"aiforcegun {pairing.shared_weapon or -1}; "
        f"mapstart = [mapstart = []; sleep 200 [{first}sleep 1500 [{then}]]]; "
        f"mode {_WITH_TEAM_STARTS if pairing.armed_at_start else _FREE_FOR_ALL}; map {name}"
    )
