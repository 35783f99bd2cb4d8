"""Hourly totals of quits with a planted effect. It shares no code with Tossup."""

import numpy as np


def hourly_quits(rng, is_b, effect=0.0, carried=0.0):
    """Quits and matches played in each hour. A share of the effect may be `carried` to the next.

    Evenings are 13 times as busy as mornings. Quits swing by the hour and the weekday, and drift.
    """
    hours = np.arange(len(is_b))
    evening = np.cos((hours - 20) * np.pi / 12)
    played = rng.poisson(700 * 13 ** (evening / 2))
    drift = np.zeros(len(hours))
    for hour in hours:
        drift[hour] = 0.8 * drift[hour - 1] + rng.normal(0, 0.005)
    chance = 0.15 - 0.05 * evening + 0.01 * (hours // 24 % 7 >= 5) + drift
    chance += effect * ((1 - carried) * is_b + carried * np.roll(is_b, 1))
    return rng.binomial(played, chance).astype(float), played.astype(float)
