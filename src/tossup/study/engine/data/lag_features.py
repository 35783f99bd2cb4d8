"""Follows each player from match to match: streaks, sittings and stops."""

import math
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array, record_type
from tossup.core.ticket_log import TicketLog
from tossup.jit.kernels import entry_kernel

_HABIT_PRIOR = 15.0  # a player starts with this many matches at everyone's rate of quitting

_TRAIL = record_type(last_row="i8", games="f8", quits="f8", streak="f8", sitting="f8")


class Trails(NamedTuple):
    """For each row. All but the stop come from earlier rows only."""

    games: Array
    losing_streak: Array
    sitting: Array  # matches since the player last stopped
    quit_habit: Array
    stop: Array


def follow_players(
    player: Array, wins: Array, quits: Array, queued_at: Array, left_at: Array, span_s: float
) -> Trails:
    """A stop is `span_s` without queueing. The log's last span is unknown, whoever came back."""
    trails = Trails(*np.zeros((len(Trails._fields), len(player)), np.float32))
    state = np.zeros(player.max() + 1, _TRAIL)
    usual = np.count_nonzero(quits == 1) / len(quits)
    _follow(player, wins, quits, queued_at, left_at, float(span_s), usual, state, trails)
    trails.stop[~(left_at + span_s <= np.fmax.reduce(queued_at))] = np.nan
    return trails


def forgive_those_who_queued(
    stop: Array, player: Array, since: Array, until: Array, log: TicketLog, log_player: Array
) -> None:
    """Whoever queued again did not stop, match or no match. `log_player` is on our numbers."""
    rows = np.flatnonzero(stop == 1)
    # Complex numbers sort by their real part and then by their imaginary one.
    entries = np.sort(np.append(log_player + 1j * log.queued_at, np.inf))
    following = entries[np.searchsorted(entries, player[rows] + 1j * since[rows], "right")]
    stop[rows[(following.real == player[rows]) & (following.imag < until[rows])]] = 0


@entry_kernel
def _follow(
    player: Array,
    wins: Array,
    quits: Array,
    queued_at: Array,
    left_at: Array,
    span_s: float,
    usual: float,
    state: Array,
    trails: Trails,
) -> None:
    for row in range(len(player)):
        trail = state[player[row]]
        if trail.games:
            away = queued_at[row] - left_at[trail.last_row]
            trails.stop[trail.last_row] = math.nan if math.isnan(away) else away >= span_s
            trail.sitting = 0 if away >= span_s else trail.sitting + 1
        trails.games[row], trails.losing_streak[row] = trail.games, trail.streak
        trails.sitting[row], trails.stop[row] = trail.sitting, 1
        trails.quit_habit[row] = (trail.quits + usual * _HABIT_PRIOR) / (trail.games + _HABIT_PRIOR)
        trail.last_row = row
        trail.games += 1
        trail.quits += quits[row] == 1
        trail.streak = trail.streak + 1 if wins[row] < 0.5 else 0
