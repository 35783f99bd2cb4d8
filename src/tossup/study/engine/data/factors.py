"""Derives the factors and outcomes of a study from a history."""

from collections.abc import Sequence

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import History
from tossup.core.ticket_log import TicketLog
from tossup.study.engine.data import observations as names
from tossup.study.engine.data.covariates import by_experience, by_time, capped
from tossup.study.engine.data.lag_features import follow_players, forgive_those_who_queued
from tossup.study.engine.data.lineups import Lineups
from tossup.study.engine.data.observations import Column, Observations, Records, Sheet


def lineups_of(history: History) -> Lineups:
    return Lineups(history.matches["teams"].copy(), history.teams["size"].copy())


def observe(
    records: Records,
    skill: Array,
    span_s: float,
    tickets: TicketLog | None,
    notes: list[str],
) -> Observations:
    """Whatever cannot be derived is left out, and added to the `notes`."""
    history, columns = records.history, records.columns
    lineups, player = lineups_of(history), history.rows["player"].copy()
    match = lineups.match_to_rows(np.arange(len(history), dtype=np.int32))
    unknown = np.full(len(player), np.nan, np.float32)
    quits, waits = columns.get("quit", unknown), columns.get("waited_s", unknown)
    if tickets is not None:
        log_player = _translated(tickets.player, tickets.players, history.names.players)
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
    trails = follow_players(player, wins, quits, started - np.nan_to_num(waits), left_at, span_s)
    if tickets is not None:
        until = left_at + span_s
        forgive_those_who_queued(trails.stop, player, started, until, tickets, log_player)

    party_size = history.rows["party_size"]
    derived = {
        names.TEAM_GAP: (lineups.team_gaps(skill), "a free-for-all has no teams"),
        names.PERSONAL_GAP: (lineups.personal_gaps(skill), "no opponent has a skill"),
        names.PING: (columns.get("ping", unknown), "the history has no ping"),
        names.WAIT: (waits, "the history has no waited_s"),
        names.LOSING_STREAK: (trails.losing_streak, ""),
        names.PARTY_GAP: (
            lineups.party_gaps(party_size) if party_size.max() > 1 else unknown,
            "no teammates share a party",
        ),
    }
    factors = {}
    for name, (values, lack) in derived.items():
        if not np.isnan(values).all():
            factors[name] = Column(values)
        elif name not in records.factors:
            notes.append(f"{name} is left out: {lack}.")

    outcomes = {names.QUIT: quits, names.STOP: trails.stop}
    if np.isnan(quits).all():
        notes.append("Quits are left out: the history has no quit column, or it is empty.")
        del outcomes[names.QUIT]
    if why := _why_no_stops(history.matches["time"], trails.stop, span_s):
        notes.append(f"Stops are left out: {why}.")
        del outcomes[names.STOP]

    games = columns.get("games_played", unknown)
    backdrop = {
        "skill": Column(skill),
        **by_time(started, columns.get("region")),
        "mode": capped(lineups.match_to_rows(history.matches["mode"])),
        "experience": by_experience(np.where(np.isnan(games), trails.games, games)),
        "party_size": capped(party_size),
        "sitting": by_experience(trails.sitting),
    }
    return Observations(
        factors | dict(records.factors),
        outcomes | dict(records.outcomes),
        backdrop,
        player,
        match,
        wins,
        trails.quit_habit if names.QUIT in outcomes else None,
    )


def observe_sheet(sheet: Sheet) -> Observations:
    columns = {name: cells for name, cells in sheet.columns.items() if not _empty(cells)}
    backdrop = {"skill": Column(columns["skill"])} if "skill" in columns else {}
    backdrop |= by_time(columns.get("started_at"), columns.get("region"))
    if "mode" in columns:
        backdrop["mode"] = capped(columns["mode"])
    if "games_played" in columns:
        backdrop["experience"] = by_experience(np.nan_to_num(columns["games_played"], nan=np.inf))
    player, match = (_each_its_own(columns.get(name)) for name in ("player", "match_id"))
    return Observations(sheet.factors, sheet.outcomes, backdrop, player, match, columns.get("won"))


def _empty(cells: Array) -> bool:
    return bool((cells < 0).all() if cells.dtype.kind == "i" else np.isnan(cells).all())


def _each_its_own(ids: Array | None) -> Array | None:
    """A row without an id shares it with no other."""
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
        return f"the history covers no more than the {span_s / 3600:g} hours that make a stop"
    return None


def _translated(codes: Array, theirs: Sequence[str], ours: Sequence[str]) -> Array:
    place = {name: at for at, name in enumerate(ours)}
    translated: Array = np.array([*(place.get(name, -1) for name in theirs), -1])[codes]
    return translated


def _logged_waits(history: History, match: Array, log: TicketLog, log_player: Array) -> Array:
    log_match = _translated(log.match, log.match_ids, history.match_ids)
    keys = np.where((log_match < 0) | (log_player < 0), -1, log_match << 32 | log_player)
    order = np.argsort(keys, kind="stable")
    wanted = match.astype(np.int64) << 32 | history.rows["player"]
    found = order[np.searchsorted(keys[order], wanted).clip(max=len(order) - 1)]
    return np.where(keys[found] == wanted, log.waited_s[found], np.nan).astype(np.float32)
