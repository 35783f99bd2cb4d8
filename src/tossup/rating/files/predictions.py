"""Each team's chance of winning, as CSV."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tossup.core.history import History, match_of_teams
from tossup.storage.outputs import guarded, replacing
from tossup.storage.sources import Source


def write_predictions(history: History, chances: NDArray[np.float64], target: Source) -> None:
    ids = guarded(pl.Series("match_id", history.match_ids, pl.String))
    teams = guarded(pl.Series("team", history.names.teams, pl.String))
    columns = [
        ids.gather(match_of_teams(history)),
        teams.gather(history.teams["name"]),
        pl.Series("win_probability", chances),
    ]
    with replacing(target) as draft, draft.open("wb") as file:
        pl.DataFrame(columns).write_csv(file)
