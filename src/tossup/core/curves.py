"""Cost curves, and limits that widen with waiting."""

from itertools import pairwise
from numbers import Real
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, model_validator

from tossup.core.settings import Section
from tossup.core.tickets import LARGEST_NUMBER

MAX_POINTS = 32


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _as_points(given: Any) -> Any:
    if not isinstance(given, list | tuple) or not all(
        isinstance(point, list | tuple) and len(point) == 2 and all(map(_is_number, point))
        for point in given
    ):
        raise ValueError("write a list of [x, y] points, such as [[0, 0], [100, 0.5]]")
    if not 1 <= len(given) <= MAX_POINTS:
        raise ValueError(f"give from 1 to {MAX_POINTS} points, not {len(given)}")
    if not all(abs(number) <= LARGEST_NUMBER for point in given for number in point):
        raise ValueError(f"every number must be finite, and {LARGEST_NUMBER:g} at most")
    for (before, _), (after, _) in pairwise(given):
        if after <= before:
            raise ValueError(f"the points must be in rising order, but {after} follows {before}")
    return given


Points: TypeAlias = Annotated[tuple[tuple[float, float], ...], BeforeValidator(_as_points)]


def _check_cost_curve(points: Points) -> Points:
    if any(cost < 0 for _, cost in points):
        raise ValueError("a cost cannot be negative")
    if len(points) > 1 and points[-1][1] < points[-2][1]:
        raise ValueError(
            "the last slope falls, so the cost would turn negative; end level or rising"
        )
    return points


def _check_widening(points: Points) -> Points:
    if any(number < 0 for point in points for number in point):
        raise ValueError("neither a wait nor a limit can be negative")
    return points


CostCurve: TypeAlias = Annotated[Points, AfterValidator(_check_cost_curve)]
Widening: TypeAlias = Annotated[
    Points,
    BeforeValidator(lambda given: [(0, given)] if _is_number(given) else given),
    AfterValidator(_check_widening),
]


class Limit(Section):
    """How large a measure may be, by seconds waited.

    `max` bounds both signs. `behind` bounds a gap against the player and `ahead` one in the
    player's favour, and each takes the place of `max` for its sign.
    """

    max: Widening | None = None
    behind: Widening | None = None
    ahead: Widening | None = None
    widen_by: Literal["own", "longest"] = "own"

    @model_validator(mode="wrap")
    @classmethod
    def _accept_short_form(cls, given: Any, validate: Any) -> Any:
        return validate(given if isinstance(given, dict | Limit) else {"max": given})

    @model_validator(mode="after")
    def _need_a_bound(self) -> Self:
        if not (self.max or self.behind or self.ahead):
            raise ValueError("give max, behind or ahead")
        return self
