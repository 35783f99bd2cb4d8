"""Loads every kernel that the worker may need, before it takes any lease."""

from tossup.core.playlist import Playlist
from tossup.core.tickets import Player, RunningMatch, Ticket
from tossup.matching.engine.matchmaker import match
from tossup.service.ratings import store as ratings


def load_kernels() -> None:
    duel = Playlist.model_validate({"name": "duel", "team_size": 1, "limits": {"team_gap": 10}})
    players = [Player(str(at), at**1.5) for at in range(60)]
    running = RunningMatch("running", [[Ticket([Player("left alone", 0)])], []])
    _ = match(players, duel, effort=0.01).waiting  # the search
    _ = match(players[:4], duel, running=[running], effort=0.01).waiting  # and the exact solver
    ratings.load_kernels()


if __name__ == "__main__":
    load_kernels()
