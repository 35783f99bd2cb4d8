"""The playlists that all replicas use: those that one of them loaded last."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic_core import from_json

from tossup.matching.passes import check_playlists
from tossup.model.playlist import Playlist, Queue
from tossup.model.words import plain_name
from tossup.service.store import shared
from tossup.service.store.transaction import Transaction, as_json


@dataclass(frozen=True)
class Rules:
    """What the actions need to know of the set-up. `waits` holds recent waits, in rising order."""

    playlists: Mapping[str, Playlist] = field(default_factory=dict)
    has_allocator: bool = False
    waits: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def timing(self, name: str | None) -> Queue:
        """A match may outlive its playlist."""
        return self.playlists[name].queue if name and name in self.playlists else Queue()

    def mode_of(self, name: str) -> str:
        """The rating that a playlist uses. One that is not served has a rating of its own."""
        same = (one for one in self.playlists.values() if plain_name(one.name) == plain_name(name))
        return next((playlist.mode or playlist.name for playlist in same), name)

    def patience(self, names: Iterable[str]) -> float:
        return max(self.timing(name).expire_s for name in names)


def load_playlists(sources: Sequence[str]) -> list[Playlist]:
    from tossup.files.playlists import load_playlist, preset_files

    playlists = [load_playlist(source) for source in sources or preset_files().values()]
    check_playlists(playlists)
    return playlists


def store_playlists(tx: Transaction, playlists: Sequence[Playlist]) -> None:
    shared.put(tx, {"playlists": [one.model_dump(exclude_unset=True) for one in playlists]})


def read_rules(tx: Transaction, has_allocator: bool) -> Rules:
    playlists = _parsed(as_json(shared.get(tx, "playlists") or []))
    waits = shared.get_many(tx, (f"waits {name}" for name in playlists))
    return Rules(
        playlists, has_allocator, {name: waits.get(f"waits {name}", ()) for name in playlists}
    )


def store_waits(tx: Transaction, waits: Mapping[str, Sequence[float]]) -> None:
    shared.put(tx, {f"waits {name}": sample for name, sample in waits.items()})


@lru_cache(maxsize=1)
def _parsed(documents: str) -> dict[str, Playlist]:
    return {document["name"]: Playlist(**document) for document in from_json(documents)}
