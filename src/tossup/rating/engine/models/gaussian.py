"""What a normal belief learns from being told that it lies above a line, or between two.

Each function returns how far the mean moves, in standard deviations, and the share of the variance
that goes. Both stay finite however surprising the news.
"""

import math

from tossup.jit.kernels import inlined, kernel

_FAR = -30.0  # beyond this the tail's area underflows, and a series takes over


@inlined
def density(x: float) -> float:
    return math.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


@inlined
def area_below(x: float) -> float:
    return 0.5 * math.erfc(-x / math.sqrt(2))


@kernel
def told_above(lead: float) -> tuple[float, float]:
    """The value was above a line that its mean leads by `lead`."""
    if lead < _FAR:
        small = 1 / (lead * lead)
        shift = -lead * (1 + small * (1 - small * (2 - 10 * small)))
        return shift, 1 - max(small * (1 - 6 * small), 1e-9)
    shift = density(lead) / area_below(lead)
    return shift, shift * (shift + lead)


@kernel
def told_within(mean: float, margin: float) -> tuple[float, float]:
    """The value was within `margin` of zero."""
    toward_zero = -1.0 if mean > 0 else 1.0
    near, far = margin - abs(mean), -margin - abs(mean)
    if near < _FAR:
        shift, loss = told_above(near)
        return toward_zero * shift, loss
    area = area_below(near) - area_below(far)
    shift = (density(near) - density(far)) / area
    loss = shift * shift + (near * density(near) - far * density(far)) / area
    return toward_zero * shift, min(loss, 1 - 1e-9)
