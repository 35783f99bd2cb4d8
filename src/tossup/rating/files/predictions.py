"""Each team's win probability, as CSV."""

import polars as pl

from tossup.core.arrays import Array
from tossup.core.history import History, match_of_teams
from tossup.storage.outputs import guarded, replacing
from tossup.storage.sources import Source


def write_predictions(history: History, probabilities: Array, target: Source) -> None:
    ids = guarded(pl.Series("match_id", history.match_ids, pl.String))
    teams = guarded(pl.Series("team", history.names.teams, pl.String))
    columns = [
        ids.gather(match_of_teams(history)),
        teams.gather(history.teams["name"]),
        pl.Series("win_probability", probabilities),
    ]
    with replacing(target) as draft, draft.open("wb") as file:
        pl.DataFrame(columns).write_csv(file)
