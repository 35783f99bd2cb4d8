"""Elo and the classic Bayesian model. Both heed only results, and have one skill for all modes."""

import math
from statistics import NormalDist

import numpy as np

from tossup.core.arrays import Array, Record
from tossup.core.history import History
from tossup.jit.kernels import entry_kernel, inlined, kernel
from tossup.rating.engine.models.base import Model, empty_outcome, scratch_for
from tossup.rating.engine.models.mettle.finish_order import settle_ladder, settled, sort_by_rank
from tossup.rating.engine.records import (
    CENTRE,
    EVERYBODY,
    FORECAST,
    LUCK,
    NOBODY,
    RESULT,
    STANDING,
    Outcome,
    Scratch,
)
from tossup.rating.engine.state import Book, Slots

_ELO_SCALE = 400 / math.log(10)
# The classic model adds skills up from a zero that lies six times the luck below a newcomer.
_CLASSIC_ZERO = CENTRE - 6 * LUCK
_LEAST_WEIGHT = 1e-4


class Elo(Model):
    """A team is its mean rating, and a match of many teams is a round of duels."""

    name = "elo"

    def replay(self, book: Book, history: History, slots: Slots, watched: int = NOBODY) -> Outcome:
        outcome, k = empty_outcome(history, slots, watched), self.parameters.elo.k
        tables = history.matches, history.teams, history.rows
        _replay_elo(*tables, slots.players, book.state.players, k, watched, outcome)
        return outcome

    def look_up(self, book: Book, players: Array, mode: str | None, time: float) -> Array:
        return _standings(book, players, 0.0)

    def foresee(self, book: Book, match: History, standings: Array, mode: str | None) -> Array:
        forecasts = np.zeros(len(match.teams), FORECAST)
        totals = np.add.reduceat(standings["skill"], match.teams["first_row"])
        forecasts["mean"] = totals / match.teams["size"]
        return forecasts

    def chances(self, history: History, forecasts: Array) -> Array:
        starts, sizes = history.matches["first_team"], history.matches["teams"]
        best = np.maximum.reduceat(forecasts["mean"], starts).repeat(sizes)
        odds: Array = np.exp((forecasts["mean"] - best) / _ELO_SCALE)
        return odds / np.add.reduceat(odds, starts).repeat(sizes)

    def leads(self, gaps: Array, variances: Array) -> Array:
        from scipy.special import expit, ndtri  # slow to import, and only a fit needs it

        leads: Array = ndtri(expit(np.clip(gaps / _ELO_SCALE, -30, 30)))
        return leads


class Classic(Model):
    """Herbrich, Minka and Graepel's model of 2006: a team is the sum of its performances."""

    name = "classic"

    def replay(self, book: Book, history: History, slots: Slots, watched: int = NOBODY) -> Outcome:
        given = self.parameters.classic
        draw_margin = NormalDist().inv_cdf((given.draw_chance + 1) / 2) * LUCK
        rules = given.spread**2, given.drift_per_match**2, draw_margin
        outcome, scratch = empty_outcome(history, slots, watched), scratch_for(history)
        tables = history.matches, history.teams, history.rows
        _replay_classic(
            *tables, slots.players, book.state.players, rules, watched, scratch, outcome
        )
        return outcome

    def look_up(self, book: Book, players: Array, mode: str | None, time: float) -> Array:
        return _standings(book, players, self.parameters.classic.spread**2)

    def foresee(self, book: Book, match: History, standings: Array, mode: str | None) -> Array:
        forecasts, starts = np.zeros(len(match.teams), FORECAST), match.teams["first_row"]
        noise = LUCK**2 + self.parameters.classic.drift_per_match**2
        forecasts["mean"] = np.add.reduceat(standings["skill"] - _CLASSIC_ZERO, starts)
        forecasts["var"] = np.add.reduceat(standings["var"] + noise, starts)
        return forecasts


def _standings(book: Book, slots: Array, newcomer_var: float) -> Array:
    found, known = np.zeros(len(slots), STANDING), slots != NOBODY
    players = book.state.players[slots[known]]
    found["skill"][known], found["var"][known] = players["base"], players["base_var"]
    found["games"][known] = players["games"]
    found["skill"] += CENTRE
    found["var"][found["games"] == 0] = newcomer_var
    return found


@entry_kernel
def _replay_elo(
    matches: Array,
    teams: Array,
    rows: Array,
    slots: Array,
    players: Array,
    k: float,
    watched: int,
    outcome: Outcome,
) -> None:
    changed = 0
    for match in matches:
        sides = range(match.first_team, match.first_team + match.teams)
        for side in sides:
            team, forecast = teams[side], outcome.forecasts[side]
            for row in range(team.first_row, team.first_row + team.size):
                forecast.mean += (CENTRE + players[slots[rows[row].player]].base) / team.size
        for side in sides:
            team, surprise = teams[side], 0.0
            for other in sides:
                gap = outcome.forecasts[other].mean - outcome.forecasts[side].mean
                won = 0.5 + 0.5 * np.sign(teams[other].rank - team.rank)
                surprise += (won - 1 / (1 + math.exp(gap / _ELO_SCALE))) / (match.teams - 1)
            for row in range(team.first_row, team.first_row + team.size):
                slot = slots[rows[row].player]
                noted = watched in (EVERYBODY, slot)
                changed = _move(players[slot], k * surprise, row, noted, changed, outcome)


@entry_kernel
def _replay_classic(
    matches: Array,
    teams: Array,
    rows: Array,
    slots: Array,
    players: Array,
    rules: tuple[float, float, float],
    watched: int,
    scratch: Scratch,
    outcome: Outcome,
) -> None:
    newcomer_var, drift, draw_margin = rules
    _, squads, rungs = scratch
    changed = 0
    for match in matches:
        for side in range(match.teams):
            team, squad = teams[match.first_team + side], squads[side]
            forecast = outcome.forecasts[match.first_team + side]
            squad.rank, squad.size, squad.prior_mean, squad.prior_var = team.rank, team.size, 0, 0
            for row in rows[team.first_row : team.first_row + team.size]:
                player, weight = players[slots[row.player]], _weight(row, match)
                player.base_var = (player.base_var if player.games else newcomer_var) + drift
                skill, var = CENTRE + player.base - _CLASSIC_ZERO, player.base_var + LUCK**2
                forecast.mean, forecast.var = forecast.mean + skill, forecast.var + var
                squad.prior_mean += weight * skill
                squad.prior_var += weight**2 * var
        _weigh_ranks(squads, rungs, match.teams, draw_margin)
        for side in range(match.teams):
            team, squad = teams[match.first_team + side], squads[side]
            for at in range(team.first_row, team.first_row + team.size):
                slot = slots[rows[at].player]
                player, noted = players[slot], watched in (EVERYBODY, slot)
                link = _weight(rows[at], match) * player.base_var
                player.base_var -= link * link * squad.grip
                changed = _move(player, link * squad.pull, at, noted, changed, outcome)


@inlined
def _weight(row: Record, match: Record) -> float:
    share = row.played / match.duration
    return 1.0 if math.isnan(share) else float(min(max(share, _LEAST_WEIGHT), 1.0))


@kernel
def _weigh_ranks(squads: Array, rungs: Array, count: int, draw_margin: float) -> None:
    sort_by_rank(squads, count)
    for place in range(count):
        squad, rung = squads[squads[place].in_order], rungs[place]
        below = squads[squads[min(place + 1, count - 1)].in_order]
        rung.precision, rung.weighted = 1 / squad.prior_var, squad.prior_mean / squad.prior_var
        rung.drew = squad.rank == below.rank
        rung.draw_margin = draw_margin * math.sqrt(squad.size + below.size)
    settle_ladder(rungs, count)
    for place in range(count):
        squad = squads[squads[place].in_order]
        mean, var = settled(rungs[place])
        squad.pull = (mean - squad.prior_mean) / squad.prior_var
        squad.grip = (squad.prior_var - var) / squad.prior_var**2


@kernel
def _move(
    player: Record, points: float, row: int, noted: bool, changed: int, outcome: Outcome
) -> int:
    """Move one rating, and give the number of changes noted so far."""
    outcome.skills[row] = before = CENTRE + player.base
    player.base += points
    player.games += 1
    if noted:
        change = outcome.changes[changed]
        change.row, change.before, change.after = row, before, CENTRE + player.base
        change.var, change.parts[RESULT] = player.base_var, points
    return changed + noted
