"""Common random numbers: each draw depends on a player and an occasion, not on the order of calls.

So under any playlist a player is equally patient with the third ticket of a session, and equally
ready to stop after it. This variance reduction makes two playlists comparable in a few runs.
"""

import numpy as np
from scipy.special import ndtri

from tossup.core.arrays import Array

PATIENCE, RETRY, PAUSE, QUIT, STOP, FOR_GOOD = range(6)


class RandomStreams:
    def __init__(self, rng: np.random.Generator) -> None:
        self._keys = rng.integers(1 << 63, size=FOR_GOOD + 1, dtype=np.uint64)

    def uniform(self, stream: int, who: Array, occasion: Array) -> Array:
        bits = _mixed(_mixed(who.astype(np.uint64) + self._keys[stream]) ^ occasion.astype("u8"))
        return ((bits >> np.uint64(12)) + 0.5) / 2.0**52

    def lognormal(self, stream: int, who: Array, occasion: Array, sigma: float) -> Array:
        """With a median of 1."""
        draws: Array = np.exp(sigma * ndtri(self.uniform(stream, who, occasion)))
        return draws


def _mixed(bits: Array) -> Array:
    """The output function of SplitMix64, which turns a counter into random bits."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits
