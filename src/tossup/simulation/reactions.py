"""How likely a player is to quit a match, or to stop after it."""

from collections.abc import Mapping

import numpy as np

from tossup.matching.rules import cost_on
from tossup.model.kernels import Array
from tossup.simulation.scenario import Reaction

# These have nothing to do with the matchmaker, yet go with wide gaps and long waits. They are here
# so that a study has something to be fooled by.
_NIGHT_HOUR, _NIGHT_SWING = 3.0, 0.35
_BEGINNER_RESTLESSNESS = 0.4


def usual_chance(reaction: Reaction, habit: Array, local_hour: Array, greenness: Array) -> Array:
    """After an even match. `greenness` runs from 1 for a beginner to 0 for a veteran."""
    night = 1 + _NIGHT_SWING * np.cos((local_hour - _NIGHT_HOUR) * np.pi / 12)
    chance: Array = reaction.base * habit * night * (1 + _BEGINNER_RESTLESSNESS * greenness)
    return chance


def added_chance(reaction: Reaction, felt: Mapping[str, Array]) -> Array:
    """What the scenario's curves add. Unlike a playlist's costs, all of them keep the sign."""
    added = np.zeros(len(next(iter(felt.values()))))
    for factor, points in reaction.curves().items():
        if factor not in felt:
            continue
        signed = ((min(points[0][0], 0) - 1, points[0][1]), *points)
        added += np.nan_to_num(cost_on(signed, felt[factor]))
    return added
