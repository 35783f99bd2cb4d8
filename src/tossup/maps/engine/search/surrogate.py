"""What the real game would say of a map, from the built-in judge and the game's word on others.

The game's shares less the simulator's are fitted with a Gaussian process. Maps count as alike
when the simulator saw the same weapons kill on them, at the same pace.
"""

from collections.abc import Sequence

import numpy as np

from tossup.core.arrays import Array
from tossup.maps.engine.search.candidates import Candidate

# The usual size of an error in a share: common to all maps, to maps alike, and a map's own.
_COMMON, _ALIKE, _OWN = 0.03, 0.025, 0.015


class Correction:
    """For one pairing, by its place. With nothing played, it changes nothing."""

    def __init__(self, played: Sequence[Candidate], pairing: int) -> None:
        self._played, self._pairing = list(played), pairing
        pairs = [(one.simulated[pairing], one.played[pairing]) for one in played]
        self._pace = sum(game.pace for _, game in pairs) / (sum(s.pace for s, _ in pairs) or 1)
        if pairs:
            self._traits = np.array([_traits(one, pairing) for one in played])
            noise = [0.25 / (1 + game.total) + 0.25 / (1 + sim.total) for sim, game in pairs]
            covariance = np.array([self._covariance(one) for one in played]) + np.diag(noise)
            errors = [game.smoothed_shares - sim.smoothed_shares for sim, game in pairs]
            self._weights = np.linalg.solve(covariance, errors)

    def shares(self, candidate: Candidate) -> Array:
        shares = candidate.simulated[self._pairing].smoothed_shares
        if self._played:
            shares = np.maximum(shares + self._covariance(candidate) @ self._weights, 1e-3)
        return np.asarray(shares / shares.sum())

    def pace(self, candidate: Candidate) -> float:
        if candidate.played:
            return candidate.played[self._pairing].pace
        return candidate.simulated[self._pairing].pace * (self._pace if self._played else 1)

    def _covariance(self, candidate: Candidate) -> Array:
        apart = ((self._traits - _traits(candidate, self._pairing)) ** 2).sum(axis=1)
        same = np.array([one is candidate for one in self._played])
        return np.asarray(_COMMON**2 + _ALIKE**2 * np.exp(-apart / 2) + _OWN**2 * same)


def _traits(candidate: Candidate, pairing: int) -> Array:
    """Scaled so that maps 1 apart are still much alike."""
    tally = candidate.simulated[pairing]
    by_weapon = tally.kills.sum(axis=(0, 1)) / max(1, tally.total)
    return np.array(
        [*by_weapon / 0.25, np.log(tally.pace + 0.1) / 0.4, np.log(candidate.layout.area) / 0.6]
    )
