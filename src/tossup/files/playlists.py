"""Playlist files, and the presets that ship with the package."""

import os
from pathlib import Path

from tossup.files.documents import read_document
from tossup.files.sources import Source
from tossup.model.errors import InputError
from tossup.model.playlist import Playlist

_PRESETS = Path(__file__).with_name("presets")


def preset_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_PRESETS.glob("*.toml"))}


def load_playlist(source: Source) -> Playlist:
    """Read a playlist from a TOML file, or take a preset by its name."""
    path = playlist_path(source)
    return read_document(path, Playlist, name=path.stem)


def playlist_path(source: Source) -> Path:
    path, presets = Path(source), preset_files()
    if not os.path.isfile(path) and str(path).casefold() in presets:  # noqa: PTH113 (never raises)
        return presets[str(path).casefold()]
    if not os.path.lexists(path):
        raise InputError(f"{path} is neither a file nor a preset ({', '.join(presets)})")
    return path
