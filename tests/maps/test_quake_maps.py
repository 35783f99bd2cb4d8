import re

import numpy as np

from tests.maps.drawing import YARD
from tossup.maps.files.quake_maps import quake_map


def brushes(text):
    """Each as its planes' outward normals and distances, by the format's own rule."""
    for brush in re.findall(r"\{\n((?:\(.*\n)+)\}", text):
        points = np.array([one.split() for one in re.findall(r"\( (.*?) \)", brush)], float)
        first, second, third = points.reshape(-1, 3, 3).transpose(1, 0, 2)
        normals = np.cross(first - second, third - second)
        yield normals, (normals * second).sum(axis=1)


def is_solid(text, points):
    inside = [(points @ normals.T < distances).all(axis=1) for normals, distances in brushes(text)]
    return np.any(inside, axis=0)


def test_walls_stand_where_the_map_has_them_between_a_floor_and_a_sky():
    y, x = np.indices((64, 64)).reshape(2, -1)
    for height, expected in ((-8, True), (40, ~YARD.floor.ravel()), (400, True)):
        middles = np.column_stack([64 * (x - 31.5), 64 * (31.5 - y), np.full(len(x), height)])
        assert (is_solid(quake_map(YARD), middles) == expected).all()


def test_starts_and_items_stand_in_the_open():
    text = quake_map(YARD)
    origins = np.array([one.split() for one in re.findall('"origin" "(.*)"', text)], float)
    assert not is_solid(text, origins).any()
    kinds = re.findall('"classname" "(.*)"', text)
    assert kinds[0] == "worldspawn"
    assert [kinds.count(one) for one in ("info_player_deathmatch", "item_armor2")] == [6, 1]
