"""Playlist files and presets: reading them, and editing their curves in place."""

import os
from collections.abc import Mapping
from pathlib import Path

import tomlkit

from tossup.core.curves import Points
from tossup.core.errors import InputError
from tossup.core.playlist import Playlist
from tossup.storage.documents import MAX_DOCUMENT_MIB, as_keys, read_document
from tossup.storage.outputs import write_text
from tossup.storage.sources import Source, decode, read_bytes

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


def playlist_text(source: Source) -> str:
    path = playlist_path(source)
    return decode(read_bytes(path, MAX_DOCUMENT_MIB), str(path))


def write_with_costs(
    source: Source, playlist: Playlist, costs: Mapping[str, Points], target: Source
) -> None:
    """`playlist` is what the source holds."""
    changed = playlist.model_copy(update={"costs": playlist.costs | dict(costs)})
    write_changed(playlist_text(source), playlist, changed, target)


def write_changed(text: str, playlist: Playlist, changed: Playlist, target: Source) -> None:
    """`playlist` is what the text holds, and `changed` has other costs, limits or patience."""
    document, old, new = tomlkit.parse(text), as_keys(playlist), as_keys(changed)
    document.setdefault("name", playlist.name)  # or it would take the new file's
    for section in ("limits", "costs", "patience"):
        for key, value in new.get(section, {}).items():
            if value != old.get(section, {}).get(key):
                document.setdefault(section, tomlkit.table())[key] = value
    write_text(target, tomlkit.dumps(document))
