"""Random numbers that belong to a player and an occasion, not to the order of asking.

So under any playlist a player is equally patient with the third ticket of a visit, and equally
ready to stop after it. That is what makes two playlists comparable in a few runs.
"""

import numpy as np
from scipy.special import ndtri

from tossup.core.arrays import Array

PATIENCE, RETRY, PAUSE, QUIT, STOP, FOR_GOOD = range(6)


class Dice:
    def __init__(self, rng: np.random.Generator) -> None:
        self._keys = rng.integers(1 << 63, size=FOR_GOOD + 1, dtype=np.uint64)

    def uniform(self, purpose: int, who: Array, occasion: Array) -> Array:
        bits = _mixed(_mixed(who.astype(np.uint64) + self._keys[purpose]) ^ occasion.astype("u8"))
        return ((bits >> np.uint64(12)) + 0.5) / 2.0**52

    def lognormal(self, purpose: int, who: Array, occasion: Array, spread: float) -> Array:
        """With a median of 1."""
        draws: Array = np.exp(spread * ndtri(self.uniform(purpose, who, occasion)))
        return draws


def _mixed(bits: Array) -> Array:
    """With the constants of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits
