"""Finds the game, and builds the small library that lets it play without a screen or a clock."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tossup.core.errors import TossupError
from tossup.core.folders import cache_folder, cache_root

PACKAGES = "cube2 cube2-data gcc libc6-dev libegl1 libegl-mesa0 libgl1-mesa-dri"
HOW_TO_INSTALL = f"On Debian or Ubuntu: sudo apt install {PACKAGES}"

_SOURCE = Path(__file__).with_name("harness.c")
_LIBRARY = "harness.so"


class NotInstalledError(TossupError):
    pass


class Cube2Paths(NamedTuple):
    program: Path
    data: Path


def game_paths() -> Cube2Paths:
    """Where the game is, or would be. Its launcher is no use, since it picks its own home."""
    return Cube2Paths(
        Path(os.environ.get("TOSSUP_CUBE2") or "/usr/lib/cube2/cube2_client").absolute(),
        Path(os.environ.get("TOSSUP_CUBE2_DATA") or "/usr/share/games/cube2").absolute(),
    )


def find_game() -> Cube2Paths:
    game = game_paths()
    if not (game.program.is_file() and os.access(game.program, os.X_OK)):
        raise NotInstalledError(f"Cube 2 is not at {game.program}. {HOW_TO_INSTALL}")
    if not (game.data / "packages").is_dir():
        raise NotInstalledError(f"Cube 2's data is not in {game.data}. {HOW_TO_INSTALL}")
    return game


def find_harness(spare: Path) -> Path:
    """From the cache, even a read-only one. Otherwise built into it, or failing that `spare`."""
    name = f"cube2-{hashlib.sha256(_SOURCE.read_bytes()).hexdigest()[:16]}"
    for folder in (cache_root().absolute() / name, spare):
        if os.access(folder / _LIBRARY, os.R_OK):
            return folder / _LIBRARY
    try:
        folder = cache_folder(name)
    except OSError:
        folder = spare
    draft = folder / f"{spare.name}.so"  # others may be building it too
    _compile(draft)
    return draft.replace(folder / _LIBRARY)


def _compile(target: Path) -> None:
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if not compiler:
        raise NotInstalledError(f"judging in Cube 2 needs a C compiler. {HOW_TO_INSTALL}")
    command = [compiler, "-shared", "-fPIC", "-O2", "-o", str(target), str(_SOURCE), "-ldl"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = done.stderr.strip().partition("\n")[0]
        raise NotInstalledError(f"{compiler} failed ({said}). {HOW_TO_INSTALL}")
