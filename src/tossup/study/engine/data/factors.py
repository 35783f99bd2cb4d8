"""Derives a study's factors, outcomes and covariates from a history or a flat table."""

from collections.abc import Sequence

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import History
from tossup.core.ticket_log import TicketLog
from tossup.study.engine.data import observations as names
from tossup.study.engine.data.lag_features import clear_requeued_stops, lag_features
from tossup.study.engine.data.lineups import Lineups
from tossup.study.engine.data.observations import Column, FlatTable, FullHistory, Observations

_MAX_LEVELS = 30  # of a categorical covariate; the regression's cost grows with the square
_MAX_TIME_ZONES = 8  # regions with hour-of-day effects of their own; the rest share one set
_MAX_PERIODS = 14  # so that a fortnight has a fixed effect for each day
_ROWS_PER_LEVEL = 100  # small tables get fewer fixed effects, so that they do not overfit
# From a number of games to its level. Behaviour changes fastest in the first few.
_GAMES_LEVEL = np.searchsorted([1, 2, 3, 5, 8, 12, 20, 35, 60, 100, 300], np.arange(301), "right")


def lineups_of(history: History) -> Lineups:
    return Lineups(history.matches["teams"].copy(), history.teams["size"].copy())


def observe(
    records: FullHistory,
    skill: Array,
    span_s: float,
    tickets: TicketLog | None,
    notes: list[str],
) -> Observations:
    """A factor or outcome that cannot be derived is left out, with a line in `notes`."""
    history, columns = records.history, records.columns
    lineups, player = lineups_of(history), history.rows["player"].copy()
    match = lineups.match_to_rows(np.arange(len(history), dtype=np.int32))
    unknown = np.full(len(player), np.nan, np.float32)
    quits, waits = columns.get("quit", unknown), columns.get("waited_s", unknown)
    if tickets is not None:
        log_player = _recoded(tickets.player, tickets.players, history.names.players)
        logged = _logged_waits(history, match, tickets, log_player)
        if (log_player < 0).all():
            notes.append("The ticket log and the history have no player in common.")
        elif tickets.match_ids and (found := np.mean(~np.isnan(logged))) < 0.5:
            notes.append(
                f"The ticket log has a ticket for only {found:.0%} of the history's rows. Check "
                "that the two belong together, as the log changes waits and stops."
            )
        waits = np.where(np.isnan(logged), waits, logged)

    started = lineups.match_to_rows(history.matches["time"])
    left_at = started + seconds_in_match(history, lineups, quits)
    wins = lineups.wins(history.teams["rank"])
    lags = lag_features(player, wins, quits, started - np.nan_to_num(waits), left_at, span_s)
    if tickets is not None:
        until = left_at + span_s
        clear_requeued_stops(lags.stop, player, started, until, tickets, log_player)

    party_size = history.rows["party_size"]
    derived = {
        names.TEAM_GAP: (lineups.team_gaps(skill), "a free-for-all has no teams"),
        names.PERSONAL_GAP: (lineups.personal_gaps(skill), "no opponent has a skill"),
        names.PING: (columns.get("ping", unknown), "the history has no ping"),
        names.WAIT: (waits, "the history has no waited_s"),
        names.LOSING_STREAK: (lags.losing_streak, ""),
        names.PARTY_GAP: (
            lineups.party_gaps(party_size) if party_size.max() > 1 else unknown,
            "no teammates share a party",
        ),
    }
    factors = {}
    for name, (values, reason) in derived.items():
        if not np.isnan(values).all():
            factors[name] = Column(values)
        elif name not in records.factors:
            notes.append(f"{name} is left out: {reason}.")

    outcomes = {names.QUIT: quits, names.STOP: lags.stop}
    if np.isnan(quits).all():
        notes.append("Quits are left out: the history has no quit column, or it is empty.")
        del outcomes[names.QUIT]
    if why := _why_no_stops(history.matches["time"], lags.stop, span_s):
        notes.append(f"Stops are left out: {why}.")
        del outcomes[names.STOP]

    games = columns.get("games_played", unknown)
    covariates = {
        "skill": Column(skill),
        **_time_levels(started, columns.get("region")),
        "mode": _levels(lineups.match_to_rows(history.matches["mode"])),
        "experience": _count_levels(np.where(np.isnan(games), lags.games, games)),
        "party_size": _levels(party_size),
        "sitting": _count_levels(lags.session),  # its public name in the JSON
    }
    return Observations(
        factors | dict(records.factors),
        outcomes | dict(records.outcomes),
        covariates,
        player,
        match,
        wins,
        lags.past_quit_rate if names.QUIT in outcomes else None,
    )


def observe_table(table: FlatTable) -> Observations:
    columns = {name: cells for name, cells in table.columns.items() if not _empty(cells)}
    covariates = {"skill": Column(columns["skill"])} if "skill" in columns else {}
    covariates |= _time_levels(columns.get("started_at"), columns.get("region"))
    if "mode" in columns:
        covariates["mode"] = _levels(columns["mode"])
    if "games_played" in columns:
        covariates["experience"] = _count_levels(np.nan_to_num(columns["games_played"], nan=np.inf))
    player, match = (_fill_ids(columns.get(name)) for name in ("player", "match_id"))
    return Observations(
        table.factors, table.outcomes, covariates, player, match, columns.get("won")
    )


def _empty(cells: Array) -> bool:
    return bool((cells < 0).all() if cells.dtype.kind == "i" else np.isnan(cells).all())


def _fill_ids(ids: Array | None) -> Array | None:
    """Give each row without an id a new one, so that it is a cluster by itself."""
    return None if ids is None else np.where(ids < 0, ids.max() + np.cumsum(ids < 0), ids)


def seconds_in_match(history: History, lineups: Lineups, quits: Array) -> Array:
    whole, played = lineups.match_to_rows(history.matches["duration"]), history.rows["played"]
    left_early = (quits == 1) & ~np.isnan(played)
    seconds: Array = np.nan_to_num(np.where(left_early | np.isnan(whole), played, whole))
    return seconds


def _why_no_stops(times: Array, stops: Array, span_s: float) -> str | None:
    if np.isnan(times).all():
        return "the history has no started_at"
    if span_s < 86_400 and not np.nansum(times % 86_400):
        return "the history has dates but no times of day; try --stop-hours 24"
    if np.isnan(stops).all():
        return f"the history covers no more than the {span_s / 3600:g} hours that define a stop"
    return None


def _recoded(codes: Array, old_names: Sequence[str], new_names: Sequence[str]) -> Array:
    place = {name: at for at, name in enumerate(new_names)}
    recoded: Array = np.array([*(place.get(name, -1) for name in old_names), -1])[codes]
    return recoded


def _logged_waits(history: History, match: Array, log: TicketLog, log_player: Array) -> Array:
    log_match = _recoded(log.match, log.match_ids, history.match_ids)
    keys = np.where((log_match < 0) | (log_player < 0), -1, log_match << 32 | log_player)
    order = np.argsort(keys, kind="stable")
    wanted = match.astype(np.int64) << 32 | history.rows["player"]
    found = order[np.searchsorted(keys[order], wanted).clip(max=len(order) - 1)]
    return np.where(keys[found] == wanted, log.waited_s[found], np.nan).astype(np.float32)


def _levels(codes: Array, most: int = _MAX_LEVELS) -> Column:
    """Levels for a fixed effect: one for each common value (-1 too), and one for all the rest."""
    counts = np.bincount(codes + 1)
    order = np.argsort(-counts, kind="stable")
    kept = min(most - 1, int((counts >= _ROWS_PER_LEVEL // 4).sum()))
    groups = np.empty(len(counts), np.uint8)
    groups[order] = np.arange(len(counts)).clip(max=kept)
    return Column(groups[codes + 1], ())


def _count_levels(games: Array) -> Column:
    capped = np.clip(games, 0, len(_GAMES_LEVEL) - 1).astype(np.int16)
    return _levels(_GAMES_LEVEL.astype(np.int8)[capped])


def _time_levels(times: Array | None, regions: Array | None) -> dict[str, Column]:
    """Region, hour and date effects. Hours are per region, as each has its own evening."""
    columns = {} if regions is None else {"region": _levels(regions)}
    if times is None or (unknown := np.isnan(times)).all():
        return columns
    max_levels = max(1, len(times) // _ROWS_PER_LEVEL)
    zones = min(_MAX_TIME_ZONES, max(1, max_levels // 24))
    parts = next(parts for parts in (24, 12, 8, 6, 4, 3, 2, 1) if parts <= max_levels)
    first, last = np.nanmin(times), np.nanmax(times)
    minutes = (np.where(unknown, first, times) / 60).astype(np.int32)
    hour = (minutes % 1440 // (1440 // parts)).astype(np.int16)
    if regions is not None:
        hour += parts * _levels(regions, zones).values
    # Whole days, or whole weeks in a long log, which takes out a launch, a patch or an outage.
    days = np.ceil((last - first + 60) / 86_400 / min(_MAX_PERIODS, max_levels))
    period = (minutes - minutes.min()) // np.int32(min(1440 * days, 2**31 - 1))
    return columns | {
        "hour": _levels(np.where(unknown, -1, hour), 24 * _MAX_TIME_ZONES + 1),
        "date": _levels(np.where(unknown, -1, period)),
    }
