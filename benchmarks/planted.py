"""Simulated histories with planted reasons to leave. It shares no code with Tossup.

Assumptions:

- Skills are 1500 ± 250. `skill` records them exactly, and `rating_noisy` with a lasting error.
- A round starts every quarter of an hour. Those online are sorted by skill plus noise, and cut
  into matches.
- At night that noise is larger, pings are higher, and everyone quits and stops more. So ping goes
  with the gaps and with both outcomes, and causes nothing unless it is planted.
- Players differ in their habits, and a bad server makes a whole match more likely to quit.
- Whoever stops is away for 9 to 30 hours.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

# From what players meet (team_gap, personal_gap, ping and wait) to the chance that it adds.
Reaction = Callable[[dict[str, np.ndarray]], np.ndarray | float]

_START, _ROUND_S, _HOUR_S = 1_767_225_600, 900, 3600


def indifferent(_: dict[str, np.ndarray]) -> float:
    return 0.0


def beyond(factor: str, bend: float, per_100: float) -> Reaction:
    return lambda met: per_100 * np.maximum(0, met[factor] - bend) / 100


def planted(
    players: int,
    days: float,
    seed: int = 0,
    quit: Reaction = indifferent,
    stop: Reaction = indifferent,
    team_size: int = 4,
    rating_error: float = 1500,
) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    skills, errors = random.normal(1500, 250, players), random.normal(0, rating_error, players)
    quit_habit, stop_habit = random.gamma(2, 0.5, players), random.uniform(0.5, 1.5, players)
    usual_ping = random.gamma(4, 10, players)
    back_at = random.uniform(0, 20 * _HOUR_S, players)
    rounds, matches = [], 0
    for now in range(0, int(days * 24 * _HOUR_S), _ROUND_S):
        night = now // _HOUR_S % 24 < 8
        online = random.permutation(np.flatnonzero(back_at <= now))
        online = online[len(online) % (2 * team_size) :]
        order = np.argsort(skills[online] + random.normal(0, 600 if night else 250, len(online)))
        seats = random.permuted(online[order].reshape(-1, 2 * team_size), axis=1)
        seats = seats.reshape(-1, 2, team_size)
        skill, count = skills[seats], len(seats)
        means = skill.mean(axis=2, keepdims=True)
        met = {
            "team_gap": np.broadcast_to(means[:, ::-1] - means, seats.shape),
            "personal_gap": means[:, ::-1] - skill,
            "ping": usual_ping[seats] + 40 * night + random.exponential(10, seats.shape),
            "wait": random.exponential(30, seats.shape),
        }
        bad_server = 0.2 * (random.random((count, 1, 1)) < 0.02)
        quits = 0.03 * quit_habit[seats] + 0.02 * night + bad_server + quit(met)
        stops = 0.12 * stop_habit[seats] + 0.05 * night + stop(met)
        leaving = seats[random.random(seats.shape) < stops]
        back_at[leaving] = now + random.uniform(9, 30, len(leaving)) * _HOUR_S
        lead = (means - means[:, ::-1]) + random.normal(0, 150, (count, 1, 1)) * [[1], [-1]]
        columns = {
            "match_id": matches + np.arange(count)[:, None, None],
            "started_at": _START + now,
            "duration_s": 600,
            "team": [[1], [2]],
            "rank": 1 + (lead < 0),
            "team_score": np.clip(50 + np.floor(lead / 10), 0, 50).astype(np.int8),
            "player": seats,
            "skill": skill.round(1),
            "rating_noisy": (skill + errors[seats]).round(1),
            "ping": met["ping"].round(1),
            "waited_s": met["wait"].round(1),
            "quit": (random.random(seats.shape) < quits).astype(np.int8),
        }
        rounds.append({k: np.broadcast_to(v, seats.shape).ravel() for k, v in columns.items()})
        matches += count
    rows = pl.DataFrame({name: np.concatenate([r[name] for r in rounds]) for name in rounds[0]})
    return rows.with_columns(
        pl.from_epoch("started_at").dt.cast_time_unit("ms"), player=pl.format("p{}", "player")
    )
