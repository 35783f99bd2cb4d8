"""Changes the curves of a playlist file, and keeps its comments and its order."""

from collections.abc import Mapping

import tomlkit

from tossup.files.documents import MAX_DOCUMENT_MIB
from tossup.files.playlists import playlist_path
from tossup.files.sources import Source, decode, read_bytes
from tossup.files.toml_writing import as_keys
from tossup.files.writing import write_text
from tossup.model.curves import Points
from tossup.model.playlist import Playlist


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
