"""Features from each player's earlier matches, such as streaks, and whether a session ended."""

import math
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array, record_type
from tossup.core.ticket_log import TicketLog
from tossup.jit.kernels import entry_kernel

_PRIOR_MATCHES = 15.0  # shrinks each quit rate towards the overall one; a few quits prove little

_PLAYER_STATE = record_type(last_row="i8", games="f8", quits="f8", streak="f8", session="f8")


class LagFeatures(NamedTuple):
    """A value for each row. All but `stop` depend on earlier rows only."""

    games: Array
    losing_streak: Array
    session: Array  # matches since the player last stopped
    past_quit_rate: Array
    stop: Array


def lag_features(
    player: Array, wins: Array, quits: Array, queued_at: Array, left_at: Array, span_s: float
) -> LagFeatures:
    """A stop is `span_s` without queueing. In the log's last `span_s` it is censored (NaN)."""
    lags = LagFeatures(*np.zeros((len(LagFeatures._fields), len(player)), np.float32))
    state = np.zeros(player.max() + 1, _PLAYER_STATE)
    prior_quits = np.count_nonzero(quits == 1) / len(quits) * _PRIOR_MATCHES
    _scan_rows(player, wins, quits, queued_at, left_at, float(span_s), prior_quits, state, lags)
    lags.stop[~(left_at + span_s <= np.fmax.reduce(queued_at))] = np.nan
    return lags


def clear_requeued_stops(
    stop: Array, player: Array, since: Array, until: Array, log: TicketLog, log_player: Array
) -> None:
    """Queueing again is no stop, even without a match. `log_player` uses the history's codes."""
    rows = np.flatnonzero(stop == 1)
    # Complex numbers sort by their real part and then by their imaginary one.
    entries = np.sort(np.append(log_player + 1j * log.queued_at, np.inf))
    following = entries[np.searchsorted(entries, player[rows] + 1j * since[rows], "right")]
    stop[rows[(following.real == player[rows]) & (following.imag < until[rows])]] = 0


@entry_kernel
def _scan_rows(
    player: Array,
    wins: Array,
    quits: Array,
    queued_at: Array,
    left_at: Array,
    span_s: float,
    prior_quits: float,
    state: Array,
    lags: LagFeatures,
) -> None:
    for row in range(len(player)):
        past = state[player[row]]
        if past.games:
            away = queued_at[row] - left_at[past.last_row]
            lags.stop[past.last_row] = math.nan if math.isnan(away) else away >= span_s
            past.session = 0 if away >= span_s else past.session + 1
        lags.games[row], lags.losing_streak[row] = past.games, past.streak
        lags.session[row], lags.stop[row] = past.session, 1
        lags.past_quit_rate[row] = (past.quits + prior_quits) / (past.games + _PRIOR_MATCHES)
        past.last_row = row
        past.games += 1
        past.quits += quits[row] == 1
        past.streak = past.streak + 1 if wins[row] < 0.5 else 0
