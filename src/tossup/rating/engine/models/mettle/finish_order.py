"""What a finishing order says about the strengths in it, by expectation propagation.

Beliefs are held as a precision and a precision-weighted mean, in which form they simply add.
"""

import math

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.rating.engine.models.gaussian import told_above, told_within

_MOST_SWEEPS = 100
_SETTLED = 1e-6  # standard deviations


@kernel
def sort_by_rank(squads: Array, count: int) -> None:
    """Fill `in_order`. Teams that tied keep the order in which they were listed."""
    for team in range(count):
        place = team
        while place and squads[squads[place - 1].in_order].rank > squads[team].rank:
            squads[place].in_order = squads[place - 1].in_order
            place -= 1
        squads[place].in_order = team


@kernel
def settle_ladder(rungs: Array, count: int) -> None:
    """Pass messages down and up until each rung agrees with having beaten, or tied, the next."""
    for place in range(count):
        rung = rungs[place]
        rung.from_above[0] = rung.from_above[1] = rung.from_below[0] = rung.from_below[1] = 0.0
    for _ in range(_MOST_SWEEPS):
        moved = 0.0
        for step in range(2 * count - 3):
            place = step if step < count - 1 else 2 * count - 4 - step
            moved = max(moved, _compare(rungs[place], rungs[place + 1]))
        if count < 3 or moved < _SETTLED:
            return


@inlined
def settled(rung: Record) -> tuple[float, float]:
    """A rung's mean and variance, given the whole order."""
    var = 1 / (rung.precision + rung.from_above[0] + rung.from_below[0])
    return (rung.weighted + rung.from_above[1] + rung.from_below[1]) * var, var


@kernel
def _compare(upper: Record, lower: Record) -> float:
    """Renew the messages between two neighbours, and say how far that moved them."""
    upper_var = 1 / (upper.precision + upper.from_above[0])
    lower_var = 1 / (lower.precision + lower.from_below[0])
    upper_mean = (upper.weighted + upper.from_above[1]) * upper_var
    lower_mean = (lower.weighted + lower.from_below[1]) * lower_var
    var = upper_var + lower_var
    sd = math.sqrt(var)
    lead, margin = (upper_mean - lower_mean) / sd, upper.draw_margin / sd
    shift, loss = told_within(lead, margin) if upper.drew else told_above(lead - margin)

    to_upper, to_lower = 1 / (var - loss * upper_var), 1 / (var - loss * lower_var)
    before, _ = settled(upper)
    upper.from_below[0] = loss * to_upper
    upper.from_below[1] = (loss * upper_mean + shift * sd) * to_upper
    lower.from_above[0] = loss * to_lower
    lower.from_above[1] = (loss * lower_mean - shift * sd) * to_lower
    return float(abs(upper_mean + shift * upper_var / sd - before) / sd)
