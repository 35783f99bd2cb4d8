"""The circumstances of a row, as groups to adjust for. Small tables get fewer groups."""

import numpy as np

from tossup.core.arrays import Array
from tossup.study.engine.data.observations import Column

_MOST_GROUPS = 30
_MOST_CLOCKS = 8  # regions with an hour of the day of their own; the rest share one
_MOST_PERIODS = 14
_ROWS_A_GROUP = 100
_GAMES = np.searchsorted([1, 2, 3, 5, 8, 12, 20, 35, 60, 100, 300], np.arange(301), "right")


def capped(codes: Array, most: int = _MOST_GROUPS) -> Column:
    """The commonest values keep a group each, and the rest share one. -1 is a value too."""
    counts = np.bincount(codes + 1)
    order = np.argsort(-counts, kind="stable")
    kept = min(most - 1, int((counts >= _ROWS_A_GROUP // 4).sum()))
    groups = np.empty(len(counts), np.uint8)
    groups[order] = np.arange(len(counts)).clip(max=kept)
    return Column(groups[codes + 1], ())


def by_experience(games: Array) -> Column:
    return capped(_GAMES.astype(np.int8)[np.clip(games, 0, len(_GAMES) - 1).astype(np.int16)])


def by_time(times: Array | None, regions: Array | None) -> dict[str, Column]:
    """Evening comes to each region at another hour, so the hours are counted region by region."""
    columns = {} if regions is None else {"region": capped(regions)}
    if times is None or (unknown := np.isnan(times)).all():
        return columns
    room = max(1, len(times) // _ROWS_A_GROUP)
    clocks = min(_MOST_CLOCKS, max(1, room // 24))
    parts = next(parts for parts in (24, 12, 8, 6, 4, 3, 2, 1) if parts <= room)
    first, last = np.nanmin(times), np.nanmax(times)
    minutes = (np.where(unknown, first, times) / 60).astype(np.int32)
    hour = (minutes % 1440 // (1440 // parts)).astype(np.int16)
    if regions is not None:
        hour += parts * capped(regions, clocks).values
    # Whole days, or whole weeks in a long log, which takes out a launch, a patch or an outage.
    days = np.ceil((last - first + 60) / 86_400 / min(_MOST_PERIODS, room))
    period = (minutes - minutes.min()) // np.int32(min(1440 * days, 2**31 - 1))
    return columns | {
        "hour": capped(np.where(unknown, -1, hour), 24 * _MOST_CLOCKS + 1),
        "date": capped(np.where(unknown, -1, period)),
    }
