"""Changes the curves of a playlist file, and keeps its comments and its order."""

from collections.abc import Mapping

import tomlkit

from tossup.files.documents import MAX_DOCUMENT_MIB
from tossup.files.playlists import playlist_path
from tossup.files.sources import Source, decode, read_bytes
from tossup.files.writing import write_text
from tossup.model.curves import Points
from tossup.model.playlist import Playlist


def write_with_costs(
    source: Source, playlist: Playlist, costs: Mapping[str, Points], target: Source
) -> None:
    """`playlist` is what the source holds."""
    path = playlist_path(source)
    document = tomlkit.parse(decode(read_bytes(path, MAX_DOCUMENT_MIB), str(path)))
    document.setdefault("name", playlist.name)  # or it would take the new file's
    for measure, points in costs.items():
        pairs = [[int(n) if float(n).is_integer() else n for n in point] for point in points]
        document.setdefault("costs", tomlkit.table())[measure] = pairs
    write_text(target, tomlkit.dumps(document))
