"""The Mettle model: lays out its parameters and a history for the kernels, and runs them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tossup.core.arrays import Array
from tossup.core.history import MAX_MATCH_PLAYERS, History
from tossup.jit.kernels import entry_kernel
from tossup.rating.engine.models.base import RatingModel, empty_trace, largest_match, scratch_for
from tossup.rating.engine.models.mettle.beliefs import drift, load_prior
from tossup.rating.engine.models.mettle.likelihood import predict_strengths
from tossup.rating.engine.models.mettle.observations import (
    MatchObservations,
    MomentSlots,
    RunningMoments,
    standardise,
)
from tossup.rating.engine.models.mettle.replay import ParameterArrays, load_side, replay_mettle
from tossup.rating.engine.parameters import UNKNOWN_STAT_WEIGHT, RatingParameters, in_mode
from tossup.rating.engine.records import (
    EXPECTED_STAT,
    FORECAST,
    MEMBER,
    MODE_PARAMS,
    NOBODY,
    SIDE,
    SIDE_ADVANTAGE,
    SKILL_ESTIMATE,
    MatchScratch,
    ReplayTrace,
)
from tossup.rating.engine.state import Beliefs, RatingState, Slots


class Mettle(RatingModel):
    name = "mettle"

    def __init__(self, parameters: RatingParameters, state: RatingState | None = None) -> None:
        super().__init__(parameters, state)
        self._modes = {mode: in_mode(parameters, mode) for mode in parameters.modes}
        self._shared = in_mode(parameters, None)

    def update(self, history: History, slots: Slots, watched: int = NOBODY) -> ReplayTrace:
        return self.update_beliefs(history, slots, self.observe(history, slots), watched)

    def observe(self, history: History, slots: Slots) -> MatchObservations:
        """The first half of an update. Of the parameters, it uses only which stats have weights."""
        names, state = history.names, self.state
        heroes = [(mode, *share) for mode, shares in names.heroes for share in shares]
        moment_slots = MomentSlots(
            modes=slots.modes,
            stats=state.stats.add(names.stats),
            unweighted=np.isnan(self._stat_weights(history)),
            hero_starts=np.cumsum([0, *(len(shares) for _, shares in names.heroes)]),
            heroes=state.heroes.add((mode, hero) for mode, hero, _ in heroes),
            hero_shares=np.array([share for _, _, share in heroes], float),
            named=np.array([bool(hero) for _, hero, _ in heroes], float),
        )
        observed = MatchObservations(
            match_weights=np.empty(len(history)),
            ranks=np.empty(len(history.teams)),
            margins=np.empty(len(history.teams)),
            shares=np.empty(len(history.rows), np.float32),
            stats=np.empty_like(history.stats),
        )
        moments = RunningMoments(state.mode_moments, state.stat_moments)
        tables = history.matches, history.teams, history.rows, history.stats
        scratch = np.zeros(largest_match(history), EXPECTED_STAT)
        standardise(*tables, moment_slots, moments, scratch, observed)
        return observed

    def update_beliefs(
        self, history: History, slots: Slots, observed: MatchObservations, watched: int = NOBODY
    ) -> ReplayTrace:
        """The second half of an update."""
        modes, weights = self._mode_params(history.names.modes), self._stat_weights(history)
        weights[np.isnan(weights)] = UNKNOWN_STAT_WEIGHT
        arrays = ParameterArrays(modes, weights, self._party_bonus, self.parameters.side_spread**2)
        trace, scratch = empty_trace(history, slots, watched), scratch_for(history)
        tables = history.matches, history.teams, history.rows
        replay_mettle(*tables, observed, slots, arrays, self.state.beliefs, watched, scratch, trace)
        return trace

    def _estimates(self, slots: Array, mode: str | None, time: float) -> Array:
        found, scratch = np.zeros(len(slots), SKILL_ESTIMATE), np.zeros(1, MEMBER)
        modes = [*self.state.modes.names, mode, None]  # an unknown mode goes after the others
        number, params = modes.index(mode) if mode else NOBODY, self._mode_params(modes)
        _fill_estimates(slots, number, time, params, self.state.beliefs, scratch, found)
        return found

    def _forecasts(self, match: History, estimates: Array, mode: str | None) -> Array:
        sides = np.array([self.state.side(one, self.parameters) for one in match.names.sides], SIDE)
        bonuses = self._party_bonus.take(match.rows["party_size"], mode="clip")
        found, params = np.zeros(len(match.teams), FORECAST), self._mode_params([mode])
        _fill_forecasts(match.teams, estimates, bonuses, sides, params, scratch_for(match), found)
        return found

    @cached_property
    def _party_bonus(self) -> Array:
        sizes, points = zip(*self.parameters.party_bonus, strict=True)
        largest = int(min(max(sizes[-1], 1), MAX_MATCH_PLAYERS))
        return np.asarray(np.interp(np.arange(largest + 2), sizes, points))

    def _stat_weights(self, history: History) -> Array:
        """[mode, stat], and NaN where none is given."""
        modes, stats = history.names.modes, history.names.stats
        given = [self._modes.get(mode, self._shared)["weights"] for mode in modes]
        weights = [[weights.get(stat, np.nan) for stat in stats] for weights in given]
        return np.array(weights, float).reshape(len(modes), len(stats))

    def _mode_params(self, modes: Sequence[str | None]) -> Array:
        packed = [_packed(self._modes.get(mode or "", self._shared)) for mode in modes]
        return np.array(packed, MODE_PARAMS)


def _packed(params: dict[str, Any]) -> tuple[float, ...]:
    # A belief is kept in units of the spread, so drift becomes a variance in those units.
    keys = "drift_per_match", "drift_per_day"
    drifts = {key: (params[key] / params["spread"]) ** 2 for key in keys}
    return tuple(drifts.get(key, params[key]) for key in MODE_PARAMS.names or ())


@entry_kernel
def _fill_estimates(
    slots: Array,
    mode: int,
    time: float,
    params: Array,
    beliefs: Beliefs,
    scratch: Array,
    found: Array,
) -> None:
    """Each player's skill in a mode. For the mode NOBODY, it is the mean weighted by games.

    `params` is in the state's order of modes, with the shared ones last.
    """
    member = scratch[0]
    for at in range(len(slots)):
        member.slot, estimate = slots[at], found[at]
        games = beliefs.players[member.slot].games if member.slot >= 0 else 0
        if mode != NOBODY or not games:
            load_prior(member, beliefs, mode, params[mode])
            drift(member, time, params[mode])
            estimate.skill, estimate.var = member.skill, member.var
            estimate.games = member.player_mode.games
            continue
        estimate.skill, estimate.var, estimate.games = 0.0, 0.0, games
        link = beliefs.players[member.slot].first_mode
        while link >= 0:
            played = beliefs.player_modes[link]
            load_prior(member, beliefs, played.mode, params[played.mode])
            drift(member, time, params[played.mode])
            estimate.skill += member.skill * (played.games / games)
            estimate.var += member.var * (played.games / games)
            link = played.next


@entry_kernel
def _fill_forecasts(
    history_teams: Array,
    estimates: Array,
    bonuses: Array,
    sides: Array,
    params: Array,
    scratch: MatchScratch,
    found: Array,
) -> None:
    """The strengths of one match's teams, just as a replay would predict them."""
    members, teams = scratch.members, scratch.teams[: len(history_teams)]
    for at in range(len(estimates)):
        members[at].skill, members[at].var = estimates[at].skill, estimates[at].var
        members[at].bonus = bonuses[at]
    for number in range(len(teams)):
        team, given = teams[number], history_teams[number]
        team.start, team.end = given.first_row, given.first_row + given.size
        load_side(team, given.side, sides)
    predict_strengths(members, teams, SIDE_ADVANTAGE, params[0].extra_player, params[0])
    for number in range(len(teams)):
        found[number].mean, found[number].var = teams[number].mean, teams[number].var
