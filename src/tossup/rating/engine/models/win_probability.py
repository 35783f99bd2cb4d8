"""Each team's chance of coming first, from normal beliefs about the strengths."""

import math

import numpy as np

from tossup.core.arrays import Array
from tossup.jit.kernels import entry_kernel, kernel
from tossup.rating.engine.models.gaussian import area_below, density

_STEPS = 80
_REACH = 6.0  # standard deviations


def win_chances(matches: Array, forecasts: Array) -> Array:
    chances = np.zeros(len(forecasts))
    _fill_chances(matches, forecasts, chances)
    return chances


@entry_kernel
def _fill_chances(matches: Array, forecasts: Array, chances: Array) -> None:
    for match in matches:
        first, end = match.first_team, match.first_team + match.teams
        if match.teams == 2:
            one, other = forecasts[first], forecasts[first + 1]
            lead = (one.mean - other.mean) / math.sqrt(one.var + other.var)
            chances[first], chances[first + 1] = area_below(lead), area_below(-lead)
        else:
            _among_many(forecasts[first:end], chances[first:end])


@kernel
def _among_many(forecasts: Array, chances: Array) -> None:
    """Sum, over each strength that might win, the chance that a team has it and the rest less."""
    low = high = -math.inf
    for team in forecasts:
        low = max(low, team.mean - _REACH * math.sqrt(team.var))
        high = max(high, team.mean + _REACH * math.sqrt(team.var))
    total = 0.0
    for step in range(_STEPS):
        strength, all_below = low + (high - low) * (step + 0.5) / _STEPS, 1.0
        for team in forecasts:
            all_below *= area_below((strength - team.mean) / math.sqrt(team.var))
        for at in range(len(forecasts) if all_below > 1e-12 else 0):
            sd = math.sqrt(forecasts[at].var)
            deviations = (strength - forecasts[at].mean) / sd
            chance = all_below * density(deviations) / (sd * area_below(deviations))
            chances[at] += chance
            total += chance
    for at in range(len(forecasts)):
        chances[at] /= total
