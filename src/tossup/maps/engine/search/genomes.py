"""From genes to a map. A gene is a row of numbers from 0 up to 1, and makes one feature."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from tossup.core.arrays import Array
from tossup.maps.engine.arena.rules import GRENADE, ITEMS, SIDE
from tossup.maps.engine.layout import Item, Map, Start, largest_component, touching

GENE_WIDTH = 7
PRESENT = 0  # the column that says whether a gene's feature is there: it is from a half up
KIND = 3  # of an item; for a start, the way that it faces
START_GENES, ITEM_GENES = 16, 64
MIN_STARTS = 8
START_SPACING = 4  # tiles; a start nearer than this to an earlier one is left out

_ROOMS, _CORRIDORS = 20, 60
_CELLS = 15  # along each edge of the grid; those that do not fit on the map are left out
_KINDS = tuple(ITEMS.values())


class Genome(NamedTuple):
    """First comes a gene for the style of the whole floor, then the floor's, starts' and items'."""

    floor_genes: int
    floor_gene_width: int  # the columns in use; a start or an item uses four
    carve: Callable[[list[float], Array], Array]
    density: tuple[float, float]  # the range of the share of floor genes present at the outset

    @property
    def parts(self) -> tuple[range, range, range]:
        floor = range(1, 1 + self.floor_genes)
        starts = range(floor.stop, floor.stop + START_GENES)
        return floor, starts, range(starts.stop, starts.stop + ITEM_GENES)

    def random(self, rng: np.random.Generator) -> Array:
        genes = rng.random((self.parts[-1].stop, GENE_WIDTH))
        shares = rng.uniform(*self.density), rng.uniform(0.5, 1), rng.random() ** 2
        for part, share in zip(self.parts, shares, strict=True):
            genes[part, PRESENT] = (genes[part, PRESENT] + (rng.random(len(part)) < share)) / 2
        # Few kinds of item give a map a character that selection can tell from noise.
        genes[self.parts[-1], KIND] = rng.choice(rng.random(rng.geometric(0.3)), ITEM_GENES)
        if rng.random() < 0.3:
            genes[self.parts[-1], 1:KIND] = far_apart(rng, ITEM_GENES)
        return genes

    def set_ammunition(self, genes: Array, ammunition: int) -> None:
        """Fills every box of ammunition with this kind."""
        boxes = [at for at in self.parts[-1] if kind_of(genes[at, KIND]) <= GRENADE]
        genes[boxes, KIND] = (_KINDS.index(ammunition) + 0.5) / len(_KINDS)

    def decode(self, genes: Array, min_area: int) -> Map | None:
        """None if the map would be too small, or have too few starts."""
        floor_genes, start_genes, item_genes = (genes[part] for part in self.parts)
        carved = self.carve(genes[0].tolist(), floor_genes)
        carved[[0, -1]] = carved[:, [0, -1]] = False
        floor = largest_component(carved)
        if floor.sum() < min_area:
            return None
        place = _placer(floor)
        starts: list[Start] = []
        for _, across, down, facing, *_ in _present(start_genes):
            x, y = place(across, down)
            if all((x - one.x) ** 2 + (y - one.y) ** 2 >= START_SPACING**2 for one in starts):
                starts.append(Start(x, y, 45 * _to_int(facing, 0, 7)))
        items: list[Item] = []
        for _, across, down, kind, *_ in _present(item_genes):
            item = Item(*place(across, down), kind_of(kind))
            if not any(touching(item, other) for other in items):
                items.append(item)
        return Map(floor, tuple(starts), tuple(items)) if len(starts) >= MIN_STARTS else None


def far_apart(rng: np.random.Generator, count: int) -> Array:
    """Places near the corners of a map. Items there keep bots on the move, and at a distance."""
    return np.abs(0.999 * rng.integers(2, size=(count, 2)) - rng.uniform(0, 0.1, (count, 2)))


def kind_of(share: float) -> int:
    return _KINDS[_to_int(share, 0, len(_KINDS) - 1)]


def _carve_all_black(style: list[float], genes: Array) -> Array:
    """All is wall at first. A gene clears a square room, or a straight corridor."""
    corridor, largest_room = _to_int(style[0], 1, 3), _to_int(style[1], 3, 18)
    longest = _to_int(style[2], 12, 32)
    # A long and narrow frame makes the sight lines that a rifle needs.
    across, down = _to_int(style[3] ** 0.5, 32, SIDE - 2), _to_int(style[4], 8, SIDE - 2)
    floor = np.zeros((SIDE, SIDE), bool)
    for at, (present, x, y, size, *_) in enumerate(genes.tolist()):
        if present < 0.5:
            continue
        if at < _ROOMS:
            width = depth = _to_int(size, 2, largest_room)
        else:
            length = _to_int(abs(2 * size - 1), 5, longest)
            width, depth = (length, corridor) if size >= 0.5 else (corridor, length)
        depth = min(depth, down)
        left = (SIDE - across) // 2 + _to_int(x, 0, across - width)
        top = (SIDE - down) // 2 + _to_int(y, 0, down - depth)
        floor[top : top + depth, left : left + width] = True
    return floor


def _carve_grid_graph(style: list[float], genes: Array) -> Array:
    """A gene is one cell of a grid: at most one room, and corridors to the east and the south."""
    cell_width, cell_depth = _to_int(style[0], 2, 8), _to_int(style[1], 2, 8)
    corridor = _to_int(style[2] ** 2, 1, min(3, cell_width - 1, cell_depth - 1))
    roominess, closed = max(0.0, 2 * style[3] - 0.6), 0.5 * style[4]
    columns = min(_to_int(style[5], 5, _CELLS), (SIDE - 2) // cell_width)
    rows = min(_to_int(style[6], 2, _CELLS), (SIDE - 2) // cell_depth)
    floor = np.zeros((SIDE, SIDE), bool)
    rooms = {}
    for at, (present, wide, deep, x, y, east, south) in enumerate(genes.tolist()):
        row, column = divmod(at, _CELLS)
        if present >= 0.5 and row < rows and column < columns:
            left, width = _room(wide * roominess, x * roominess, cell_width, corridor)
            top, depth = _room(deep * roominess, y * roominess, cell_depth, corridor)
            left += (SIDE - columns * cell_width) // 2 + column * cell_width
            top += (SIDE - rows * cell_depth) // 2 + row * cell_depth
            floor[top : top + depth, left : left + width] = True
            door = left + (width - corridor) // 2, top + (depth - corridor) // 2
            rooms[row, column] = (*door, east, south)
    for (row, column), (x, y, east, south) in rooms.items():
        for way, neighbour in ((east, (row, column + 1)), (south, (row + 1, column))):
            if way >= closed and neighbour in rooms:
                to_x, to_y, *_ = rooms[neighbour]
                floor[y : y + corridor, min(x, to_x) : max(x, to_x) + corridor] = True
                floor[min(y, to_y) : max(y, to_y) + corridor, to_x : to_x + corridor] = True
    return floor


def _room(size: float, shift: float, cell: int, corridor: int) -> tuple[int, int]:
    """Where a room begins in its cell along one axis, and its length."""
    length = _to_int(size, corridor, cell)
    return _to_int(shift, 0, cell - length), length


GENOMES = {
    "grid-graph": Genome(_CELLS**2, 7, _carve_grid_graph, (0.65, 1.0)),
    "all-black": Genome(_ROOMS + _CORRIDORS, 4, _carve_all_black, (0.3, 1.0)),
}


def _placer(floor: Array) -> Callable[[float, float], tuple[int, int]]:
    """Takes shares of the way across and down the map, and gives the nearest floor tile."""
    nearest_y, nearest_x = distance_transform_edt(
        ~floor, return_distances=False, return_indices=True
    )
    rows, columns = np.flatnonzero(floor.any(axis=1)), np.flatnonzero(floor.any(axis=0))
    left, right, top, bottom = map(int, (columns[0], columns[-1], rows[0], rows[-1]))

    def place(across: float, down: float) -> tuple[int, int]:
        spot = _to_int(down, top, bottom), _to_int(across, left, right)
        return int(nearest_x[spot]), int(nearest_y[spot])

    return place


def _present(genes: Array) -> list[list[float]]:
    return [gene for gene in genes.tolist() if gene[PRESENT] >= 0.5]


def _to_int(share: float, least: int, most: int) -> int:
    return min(most, least + int(share * (most - least + 1)))
