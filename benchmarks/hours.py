"""Totals of quits, block by block, with a planted effect. It shares no code with Tossup."""

import numpy as np


def quits_by_block(rng, is_b, effects=(0.0,), block_h=1.0):
    """Quits and matches played in each block. `effects` are B's on its own block and each later.

    Evenings are 13 times as busy as mornings. Quits swing by the hour and the weekday, and drift.
    """
    hours = np.arange(len(is_b)) * block_h
    evening = np.cos((hours - 20) * np.pi / 12)
    played = rng.poisson(700 * block_h * 13 ** (evening / 2))
    kept = 0.8**block_h
    drift = rng.normal(0, 0.005 * ((1 - kept**2) / (1 - 0.8**2)) ** 0.5, len(hours))
    for block in range(1, len(hours)):
        drift[block] += kept * drift[block - 1]
    chance = 0.15 - 0.05 * evening + 0.01 * (hours // 24 % 7 >= 5) + drift
    chance += np.convolve(is_b, effects)[: len(hours)]
    return rng.binomial(played, chance).astype(float), played.astype(float)


def fading(total, kept):
    """Effects that decay geometrically: each block has the share `kept` of the one before."""
    return total * (1 - kept) * kept ** np.arange(200)


def draining_pool(rng, is_b):
    """Matches and stops in each hour, where B buys 5% more matches with 3 points more stops.

    Half of those further stops are for good, so the pool of both arms shrinks.
    """
    pool, played, stops = 20_000, [], []
    for hour, b in enumerate(is_b):
        busy = 0.035 * 13 ** (np.cos((hour - 20) * np.pi / 12) / 2)
        played.append(rng.poisson(pool * busy * (1 + 0.05 * b)))
        _, usual, further = rng.multinomial(played[-1], [0.82 - 0.03 * b, 0.18, 0.03 * b])
        stops.append(usual + further)
        pool -= rng.binomial(further, 0.5)
    return np.array(played, float), np.array(stops, float)
