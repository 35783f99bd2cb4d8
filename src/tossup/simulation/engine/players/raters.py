"""The real rating models, fed with simulated matches."""

from collections.abc import Sequence

import numpy as np

from tossup.core import history as layout
from tossup.core.arrays import Array
from tossup.core.history import History, Names, hero_shares
from tossup.rating.engine.ratings import Ratings, skill_estimates
from tossup.simulation.engine.players.deathmatch import Result
from tossup.study.engine.data.lineups import Lineups

_MODE = layout.DEFAULT_MODE


class Raters:
    """`skills` holds each system's present rating of each player."""

    def __init__(self, systems: Sequence[str], ids: Sequence[str]) -> None:
        self._ids = ids
        self._models = {name: Ratings(model=name) for name in systems if name != "true"}
        self.skills = {
            name: np.full(len(ids), model.rating("", mode=_MODE).skill)
            for name, model in self._models.items()
        }

    def learn(
        self,
        lineups: Lineups,
        player: Array,
        party_size: Array,
        share_played: Array,
        result: Result,
        started_at: Array,
    ) -> None:
        matches = np.zeros(len(lineups.team_counts), layout.MATCH)
        matches["first_team"], matches["teams"] = lineups.first_teams, lineups.team_counts
        matches["time"], matches["duration"] = started_at, result.duration_s
        teams = np.zeros(len(lineups.team_sizes), layout.TEAM)
        teams["first_row"], teams["size"] = lineups.first_rows, lineups.team_sizes
        teams["side"], teams["rank"], teams["score"] = -1, result.rank, result.score
        rows = np.zeros(len(player), layout.ROW)
        present, rows["player"] = np.unique(player, return_inverse=True)
        rows["played"] = share_played * lineups.match_to_rows(result.duration_s)
        rows["party_size"], rows["quit"] = party_size, share_played < 1

        ids = [self._ids[number] for number in present.tolist()]
        names = Names(ids, [""], [_MODE], [], [(_MODE, hero_shares(""))], ["deaths", "kills"])
        stats = np.stack([result.deaths, result.kills], axis=1).astype(np.float32)
        history = History([""] * len(matches), matches, teams, rows, stats, names)
        for name, model in self._models.items():
            model.replay(history)
            self.skills[name][present] = skill_estimates(model, ids, _MODE, started_at.max())[
                "skill"
            ]
