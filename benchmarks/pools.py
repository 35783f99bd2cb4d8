"""Generated pools with five regions and parties, for the tests and benchmarks of match quality."""

import numpy as np
import polars as pl

# Each region's place on a plane measured in ms, as a complex number, and its share of the players.
PLACES = {"us_east": 0, "us_west": -65, "eu": 85 + 10j, "asia": -165 - 30j, "brazil": 30 - 110j}
SHARES = [0.30, 0.18, 0.32, 0.14, 0.06]


def pool_csv(players: int, seed: int, local: bool) -> str:
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 2, 3, 4], players, p=[0.72, 0.18, 0.06, 0.04])
    party = np.repeat(np.arange(players), sizes)[:players]
    home = rng.choice(list(PLACES.values()), players, p=SHARES)[party] * (not local)
    place = home + rng.normal(0, 15, players) + 1j * rng.normal(0, 15, players)
    last_mile = rng.lognormal(2.3, 0.6, players)
    columns = {
        "id": np.arange(players),
        "party": party,
        "skill": rng.normal(rng.normal(1500, 270, players)[party], 130),
        "waited_s": rng.exponential(30, players)[party],
    }
    columns |= {f"ping_{name}": abs(place - at) + last_mile for name, at in PLACES.items()}
    return pl.DataFrame(
        {name: cells.round().astype(int) for name, cells in columns.items()}
    ).write_csv()
