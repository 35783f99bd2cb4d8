"""Finds the game, and builds the small library that lets it play without a screen or a clock."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tossup.core.errors import TossupError
from tossup.core.folders import cache_folder

PACKAGES = "cube2 cube2-data gcc libc6-dev libegl1 libegl-mesa0 libgl1-mesa-dri"
HOW_TO_INSTALL = f"On Debian or Ubuntu: sudo apt install {PACKAGES}"

_SOURCE = Path(__file__).with_name("harness.c")


class NotInstalledError(TossupError):
    pass


class Game(NamedTuple):
    program: Path
    data: Path


def game_paths() -> Game:
    """Where the game is, or would be. Its launcher is no use, since it picks its own home."""
    return Game(
        Path(os.environ.get("TOSSUP_CUBE2") or "/usr/lib/cube2/cube2_client").absolute(),
        Path(os.environ.get("TOSSUP_CUBE2_DATA") or "/usr/share/games/cube2").absolute(),
    )


def find_game() -> Game:
    game = game_paths()
    if not (game.program.is_file() and os.access(game.program, os.X_OK)):
        raise NotInstalledError(f"Cube 2 is not at {game.program}. {HOW_TO_INSTALL}")
    if not (game.data / "packages").is_dir():
        raise NotInstalledError(f"Cube 2's data is not in {game.data}. {HOW_TO_INSTALL}")
    return game


def find_harness(spare: Path) -> Path:
    """Built once and kept in the user's cache, or in `spare` if that cannot be written."""
    try:
        folder = cache_folder(f"cube2-{hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:16]}")
    except OSError:
        folder = spare
    library = folder / "harness.so"
    if not library.exists():
        draft = folder / f"{spare.name}.so"  # others may be building it too
        _compile(draft)
        draft.replace(library)
    return library


def _compile(target: Path) -> None:
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if not compiler:
        raise NotInstalledError(f"judging in Cube 2 needs a C compiler. {HOW_TO_INSTALL}")
    command = [compiler, "-shared", "-fPIC", "-O2", "-o", str(target), str(_SOURCE), "-ldl"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = done.stderr.strip().partition("\n")[0]
        raise NotInstalledError(f"{compiler} failed ({said}). {HOW_TO_INSTALL}")
