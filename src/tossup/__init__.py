"""Tossup makes multiplayer matches fair.

The names below, and those of tossup.client, are the whole Python API.
Each loads on first use, so importing is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tossup.files.histories import read_history
    from tossup.files.parameters import load_parameters, save_parameters
    from tossup.files.playlists import load_playlist
    from tossup.files.pools import read_pool
    from tossup.files.saved_ratings import load_ratings, save_ratings
    from tossup.handicap.keeping import Handicaps
    from tossup.handicap.rules import HandicapRule
    from tossup.matching.passes import match
    from tossup.matching.shapes import fair_playlist
    from tossup.matching.splitting import split_teams
    from tossup.matching.traffic import Traffic
    from tossup.model.errors import InputError, TossupError
    from tossup.model.history import History
    from tossup.model.matches import Backfill, Match, Pass, Split, Waiting
    from tossup.model.playlist import Playlist
    from tossup.model.results import Played
    from tossup.model.tickets import Player, RunningMatch, Ticket
    from tossup.rating.fitting import fit_ratings
    from tossup.rating.parameters import RatingParameters
    from tossup.rating.ratings import Change, Rating, Ratings, Replay

__all__ = [
    "Backfill",
    "Change",
    "HandicapRule",
    "Handicaps",
    "History",
    "InputError",
    "Match",
    "Pass",
    "Played",
    "Player",
    "Playlist",
    "Rating",
    "RatingParameters",
    "Ratings",
    "Replay",
    "RunningMatch",
    "Split",
    "Ticket",
    "TossupError",
    "Traffic",
    "Waiting",
    "fair_playlist",
    "fit_ratings",
    "load_parameters",
    "load_playlist",
    "load_ratings",
    "match",
    "read_history",
    "read_pool",
    "save_parameters",
    "save_ratings",
    "split_teams",
]

_HOMES = {
    "files.histories": ["read_history"],
    "files.parameters": ["load_parameters", "save_parameters"],
    "files.playlists": ["load_playlist"],
    "files.pools": ["read_pool"],
    "files.saved_ratings": ["load_ratings", "save_ratings"],
    "handicap.keeping": ["Handicaps"],
    "handicap.rules": ["HandicapRule"],
    "matching.passes": ["match"],
    "matching.shapes": ["fair_playlist"],
    "matching.splitting": ["split_teams"],
    "matching.traffic": ["Traffic"],
    "model.errors": ["InputError", "TossupError"],
    "model.history": ["History"],
    "model.matches": ["Backfill", "Match", "Pass", "Split", "Waiting"],
    "model.playlist": ["Playlist"],
    "model.results": ["Played"],
    "model.tickets": ["Player", "RunningMatch", "Ticket"],
    "rating.fitting": ["fit_ratings"],
    "rating.parameters": ["RatingParameters"],
    "rating.ratings": ["Change", "Rating", "Ratings", "Replay"],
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
