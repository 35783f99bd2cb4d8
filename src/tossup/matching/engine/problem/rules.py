"""A playlist as kernels read it, and its curves over whole arrays."""

from functools import lru_cache

import numpy as np

from tossup.core.arrays import Array
from tossup.core.curves import Points
from tossup.core.playlist import MEASURES, Playlist, team_sizes
from tossup.matching.engine.problem.records import RULES


def pack_rules(playlist: Playlist) -> Array:
    rules = np.zeros((), RULES)
    _pack_shape(playlist, rules)
    _pack_measures(playlist, rules)
    _pack_roles(playlist, rules)
    rules["peer_hosted"] = playlist.hosting == "peer"
    rules["prices_waiting"] = "wait" in playlist.costs
    rules["attribute_count"] = len(playlist.attributes)
    for number, attribute in enumerate(playlist.attributes.values()):
        rules["by_overlap"][number] = attribute.rule == "shared"
    return rules


def level_off(points: Points | None, x: Array | float) -> Array:
    """A limit at each wait: linear between the points, flat outside them, infinite if absent."""
    if points is None:
        return np.full(np.shape(x), np.inf)
    return np.asarray(np.interp(x, *_columns(points)))


def first_reaching(points: Points | None, sizes: Array, never: float) -> Array:
    """The least wait at which a limit allows each size."""
    if points is None:
        return np.zeros(np.shape(sizes))
    waits, limits = _columns(points)
    later = np.interp(sizes, np.maximum.accumulate(limits), waits)
    return np.where(sizes <= limits[0], 0, np.where(sizes > limits.max(), never, later))


def cost_on(points: Points | None, x: Array) -> Array:
    """A cost curve at each x. It keeps its last slope."""
    if points is None:
        return np.zeros(np.shape(x))
    x = x if points[0][0] < 0 else np.abs(x)
    cost: Array = level_off(points, x) + _slopes(points)[-1] * np.maximum(x - points[-1][0], 0)
    return cost


@lru_cache(maxsize=1024)
def _columns(points: Points) -> tuple[Array, Array]:
    x, y = np.array(points, float).T.copy()
    return x, y


@lru_cache(maxsize=1024)
def _slopes(points: Points) -> Array:
    """The slope before the first point, which is 0, and then that of each segment."""
    x, y = _columns(points)
    return np.concatenate([[0.0], np.diff(y) / np.diff(x)])


def _pack_shape(playlist: Playlist, rules: Array) -> None:
    sizes = team_sizes(playlist)
    count = len(sizes)
    rules["teams"] = count
    rules["free_for_all"] = playlist.teams == "ffa"
    rules["least"][:count], rules["most"][:count] = np.transpose(sizes)
    rules["fewest_players"], rules["most_players"] = np.sum(sizes, axis=0)
    rules["sizes_vary"] = rules["fewest_players"] < rules["most_players"]
    rules["twin"][:count] = [sizes.index(size) for size in sizes]
    rules["uneven"] = playlist.uneven
    rules["seat_value"] = playlist.seat_value
    if isinstance(playlist.teams, tuple):
        rules["offset"][:count] = [team.offset for team in playlist.teams]
    last_alike: dict[object, int] = {}
    for team, kind in enumerate(zip(sizes, rules["offset"].tolist(), strict=False)):
        rules["mirror"][team] = last_alike.get(kind, team)
        last_alike[kind] = team


def _pack_measures(playlist: Playlist, rules: Array) -> None:
    by_longest = {name for name, limit in playlist.limits.items() if limit.widen_by == "longest"}
    named = {*playlist.limits, *playlist.costs}
    rules["pings_add_up"] = "ping_range" not in named and not by_longest & {"ping", "ping_excess"}
    for measure, name in enumerate(MEASURES):
        rules["named"][measure] = name in named
        rules["by_longest"][measure] = name in by_longest
        if points := playlist.costs.get(name):
            count = len(points) - 1
            rules["signed_cost"][measure] = points[0][0] < 0
            rules["base"][measure] = points[0][1]
            rules["knot_count"][measure] = count
            rules["knots"][measure, :count] = [x for x, _ in points[:-1]]
            rules["bends"][measure, :count] = np.diff(_slopes(points))


def _pack_roles(playlist: Playlist, rules: Array) -> None:
    if not playlist.roles:
        return
    rules["role_sets"] = count = 1 << len(playlist.roles)
    for role, (least, most) in enumerate(playlist.roles.values()):
        in_set = np.arange(count) >> role & 1
        rules["role_least"][:count] += in_set * least
        rules["role_most"][:count] += in_set * most
