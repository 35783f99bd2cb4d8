"""SimulatedHistory 4v4 histories with known skills and planted effects.

Assumptions:

- Skills are 1500 ± 250 and never change. Each round deals all who play into teams at random.
- A performance is skill, plus the party's bonus, plus luck of ± 210.
- A team's strength is its mean performance, plus its side's advantage. The stronger team wins, and
  the score follows the gap, with noise of its own.
- 4% of players quit, the weak more often, at a random time. For the time that a seat is empty it
  plays like someone EMPTY_SEAT points below the match's mean skill.
- Counts are Poisson. In ten minutes an average player has 15 kills and 15 deaths; playing 250
  points above the opponents multiplies kills by 1.35 and divides deaths by it. Heroes scale kills,
  and each player has a lasting habit of ± 8% on kills that does nothing for the team.
- The last fifth of the players are newcomers, who join after a third of the rounds.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

PARTY_BONUS = {1: 0, 2: 30, 3: 70, 4: 120}
SIDE_ADVANTAGE = {"bunker": 80, "canyon": -40, "docks": 0}  # of attack over defence
HERO_KILLS = {"assault": 1.2, "medic": 0.5, "sniper": 1.3, "tank": 1.0}
EMPTY_SEAT = 600

_LUCK = 210
_PER_POINT = 0.0012
_PARTIES = np.array([[0, 1, 2, 3], [0, 0, 2, 3], [0, 0, 2, 2], [0, 0, 0, 3], [0, 0, 0, 0]])
_PARTY_SHARES = [0.4, 0.25, 0.1, 0.1, 0.15]


class SimulatedHistory(NamedTuple):
    rows: pl.DataFrame
    skills: dict[str, float]
    newcomers: list[str]


def simulate(players: int, rounds: int, seed: int = 0) -> SimulatedHistory:
    rng = np.random.default_rng(seed)
    skills, habits = rng.normal(1500, 250, players), rng.normal(0, 0.08, players)
    veterans = players * 4 // 5
    present = [veterans if number < rounds // 3 else players for number in range(rounds)]
    seats = np.concatenate([rng.permutation(n)[: n - n % 8] for n in present]).reshape(-1, 2, 4)
    round_of = np.repeat(np.arange(rounds), [n // 8 for n in present])
    skill, matches = skills[seats], len(seats)

    parties = _PARTIES[rng.choice(len(_PARTIES), (matches, 2), p=_PARTY_SHARES)]
    sizes = (parties[..., None] == parties[..., None, :]).sum(axis=-1)
    bonus = np.array([0, *PARTY_BONUS.values()])[sizes]
    performance = skill + bonus + rng.normal(0, _LUCK, seats.shape)
    quits = rng.random(seats.shape) < 0.08 / (1 + np.exp((skill - 1500) / 250))
    share = np.where(quits, rng.uniform(0.05, 0.9, seats.shape), 1)
    empty = skill.mean(axis=(1, 2), keepdims=True) - EMPTY_SEAT
    strength = (share * performance + (1 - share) * empty).mean(axis=2)
    maps = rng.integers(len(SIDE_ADVANTAGE), size=matches)
    gap = strength[:, 0] - strength[:, 1] + np.array([*SIDE_ADVANTAGE.values()])[maps]
    lost = np.stack([gap < 0, gap >= 0], axis=1)
    margin = np.clip(np.abs(gap + rng.normal(0, 120, matches)) / 8, 1, 100).round()

    duration = rng.uniform(480, 720, matches).round()[:, None, None]
    heroes = rng.integers(len(HERO_KILLS), size=seats.shape)
    edge = _PER_POINT * (performance - performance.mean(axis=2, keepdims=True)[:, ::-1])
    usual = 15 * share * duration / 600
    kill_rate = np.array([*HERO_KILLS.values()])[heroes] * np.exp(edge + habits[seats])

    def column(values: np.ndarray, *names: str) -> pl.Series:
        padded = values.reshape(values.shape + (1,) * (3 - values.ndim))
        cells = np.broadcast_to(padded, seats.shape).ravel()
        return pl.Series(names, dtype=pl.Enum(names)).gather(cells) if names else pl.Series(cells)

    ids, teams = [f"p{number}" for number in range(players)], np.array([[0, 1]])
    seconds = (
        1_750_000_000 + round_of * 21_600 + np.arange(matches) - np.searchsorted(round_of, round_of)
    )
    rows = {
        "match_id": column(np.arange(matches)),
        "started_at": (column(seconds) * 1000).cast(pl.Datetime("ms")),
        "duration_s": column(duration.astype(np.int16)),
        "map": column(maps, *SIDE_ADVANTAGE),
        "team": column(teams, "red", "blue"),
        "side": column(teams, "attack", "defence"),
        "rank": column(1 + lost.astype(np.int8)),
        "team_score": column((100 - lost * margin[:, None]).astype(np.int8)),
        "player": column(seats, *ids),
        "party": column(parties.astype(np.int8)),
        "hero": column(heroes, *HERO_KILLS),
        "kills": column(rng.poisson(usual * kill_rate).astype(np.int16)),
        "deaths": column(rng.poisson(usual * np.exp(-edge)).astype(np.int16)),
        "played_s": column((share * duration).astype(np.int16)),
        "quit": column(quits.astype(np.int8)),
    }
    return SimulatedHistory(pl.DataFrame(rows), dict(zip(ids, skills, strict=True)), ids[veterans:])
