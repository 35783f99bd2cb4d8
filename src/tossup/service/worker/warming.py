"""Loads every kernel that the worker may need, before it takes on any duty."""

from tossup.matching.passes import match
from tossup.model.playlist import Playlist
from tossup.model.tickets import Player, RunningMatch, Ticket
from tossup.service.actions import rating


def load_kernels() -> None:
    duel = Playlist.model_validate({"name": "duel", "team_size": 1, "limits": {"team_gap": 10}})
    players = [Player(str(at), at**1.5) for at in range(60)]
    running = RunningMatch("running", [[Ticket([Player("left alone", 0)])], []])
    for some in (players, players[:4]):  # the search, and the exact solver
        _ = match(some, duel, running=[running], effort=0.01).waiting
    rating.load_kernels()
