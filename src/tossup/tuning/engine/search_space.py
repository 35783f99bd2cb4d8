"""The ways in which tuning may change a playlist. Each knob runs from -1 to 1, and 0 is as given.

A limit never ends wider than it does in the given playlist, as that is its owner's last word.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from tossup.core.curves import Points
from tossup.core.errors import InputError, suggest
from tossup.core.playlist import Playlist

# For a playlist that has costs but no price on time, in chances that a player leaves.
USUAL_WAIT_CURVE: Points = ((0, 0.04), (60, 0.12), (300, 0.5))

_WEIGHT, _WAIT_PRICE, _WAIT_START, _PACE, _TIGHTEST_START, _TIGHTEST_FIXED = 4, 8, 4, 8, 3, 2
_SIDES = ("max", "behind", "ahead")


def knobs_of(playlist: Playlist, keep: Sequence[str] = ()) -> list[str]:
    """`keep` names what must stay as it is, such as costs or limits.ping."""
    knobs = [f"costs.{name}.weight" for name in playlist.costs if name != "wait"]
    if playlist.costs:
        knobs += ["costs.wait.weight"] + ["costs.wait.start"] * (not playlist.patience.follow)
    for name, limit in playlist.limits.items():
        bounds = [points for side in _SIDES if (points := getattr(limit, side))]
        if any(map(_widens, bounds)):
            knobs += [f"limits.{name}.start", f"limits.{name}.pace"]
        elif any(len(points) == 1 and points[0][1] for points in bounds):
            knobs.append(f"limits.{name}.size")
    parts = ["costs", "limits", *(f"costs.{name}" for name in ("wait", *playlist.costs))]
    parts += [f"limits.{name}" for name in playlist.limits]
    for part in keep:
        if part not in parts:
            raise InputError(f"{playlist.name} has no {part!r} to keep; {suggest(part, parts)}")
        knobs = [knob for knob in knobs if not knob.startswith(part + ".")]
    if not knobs:
        raise InputError(f"{playlist.name} has no cost or limit left to tune; give it one")
    return knobs


def following(playlist: Playlist) -> Playlist:
    keys = playlist.model_dump(exclude_unset=True)
    keys["patience"] = keys.get("patience", {}) | {"follow": True}
    return Playlist(**keys)


def turned(playlist: Playlist, knobs: Mapping[str, float]) -> Playlist:
    """Its numbers are rounded, so that what is simulated is what is written."""
    costs, limits = dict(playlist.costs), {}
    keys: dict[str, Any]
    if "costs.wait.weight" in knobs:
        costs.setdefault("wait", USUAL_WAIT_CURVE)
    for name, points in costs.items():
        weight, start = (knobs.get(f"costs.{name}.{part}", 0) for part in ("weight", "start"))
        if weight or start:
            factor = (_WAIT_PRICE if name == "wait" else _WEIGHT) ** weight
            lift = min(y for _, y in points) * (_WAIT_START**start - 1)
            prices = _rounded([(y + lift) * factor for _, y in points])
            costs[name] = tuple(zip((x for x, _ in points), prices, strict=True))
    for name, limit in playlist.limits.items():
        turns = [knobs.get(f"limits.{name}.{part}", 0) for part in ("start", "pace", "size")]
        keys = limit.model_dump(exclude_unset=True)
        limits[name] = keys | {
            side: _bound(keys[side], *turns) for side in _SIDES if keys.get(side)
        }
    keys = playlist.model_dump(exclude_unset=True) | {"costs": costs, "limits": limits}
    return Playlist(**keys)


def _widens(points: Points) -> bool:
    limits = [limit for _, limit in points]
    return limits == sorted(limits) and limits[0] < limits[-1]


def _bound(points: Points, start: float, pace: float, size: float) -> Points:
    first, last = points[0][1], points[-1][1]
    if len(points) == 1 and size < 0:
        return ((points[0][0], min(last, *_rounded([last * _TIGHTEST_FIXED**size]))),)
    if not _widens(points) or not (start or pace):
        return points
    begins = first + start * (last - first) if start > 0 else first * _TIGHTEST_START**start
    stretch = (last - begins) / (last - first)
    limits = _rounded([last - (last - limit) * stretch for _, limit in points])
    limits = [
        last if old == last else min(new, last)
        for new, (_, old) in zip(limits, points, strict=True)
    ]
    waits = _rounded([wait / _PACE**pace for wait, _ in points])
    return tuple(zip(waits, limits, strict=True))


def _rounded(numbers: Sequence[float]) -> list[float]:
    """To three digits, or to as many more as keep them apart."""
    for digits in range(3, 17):
        rounded = [float(f"{number:.{digits}g}") for number in numbers]
        if len(set(rounded)) == len(set(numbers)):
            break
    return rounded
