"""Seeded random numbers for kernels (SplitMix64), the same on every machine and thread.

The state is the field `random_state` of whatever record is passed.
"""

import math

import numpy as np

from tossup.core.arrays import Record
from tossup.jit.kernels import kernel


@kernel
def uniform(state: Record) -> float:
    """From 0 up to, but not including, 1."""
    state.random_state += np.uint64(0x9E3779B97F4A7C15)
    bits = state.random_state
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@kernel
def below(state: Record, bound: int) -> int:
    """A whole number from 0 up to, but not including, `bound`."""
    return int(uniform(state) * bound)


@kernel
def tolerated_loss(state: Record, temperature: float) -> float:
    """The Metropolis rule as a threshold on added cost. Drawn first, it lets scoring stop early."""
    return -temperature * math.log(1.0 - uniform(state))
