"""Tossup makes multiplayer matches fair.

The names below are the whole Python API. Each loads on first use, so importing is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tossup.files.playlists import load_playlist
    from tossup.files.pools import read_pool
    from tossup.matching.passes import match
    from tossup.matching.shapes import fair_playlist
    from tossup.matching.splitting import split_teams
    from tossup.model.errors import InputError, TossupError
    from tossup.model.matches import Backfill, Match, Pass, Split, Waiting
    from tossup.model.playlist import Playlist
    from tossup.model.tickets import Player, RunningMatch, Ticket

__all__ = [
    "Backfill",
    "InputError",
    "Match",
    "Pass",
    "Player",
    "Playlist",
    "RunningMatch",
    "Split",
    "Ticket",
    "TossupError",
    "Waiting",
    "fair_playlist",
    "load_playlist",
    "match",
    "read_pool",
    "split_teams",
]

_HOMES = {
    "files.playlists": ["load_playlist"],
    "files.pools": ["read_pool"],
    "matching.passes": ["match"],
    "matching.shapes": ["fair_playlist"],
    "matching.splitting": ["split_teams"],
    "model.errors": ["InputError", "TossupError"],
    "model.matches": ["Backfill", "Match", "Pass", "Split", "Waiting"],
    "model.playlist": ["Playlist"],
    "model.tickets": ["Player", "RunningMatch", "Ticket"],
}

if not TYPE_CHECKING:  # a type checker would take this to mean that every name exists

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"tossup.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'tossup' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
