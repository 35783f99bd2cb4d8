"""Mettle's main loop: predict each match, find its likelihood, and update the beliefs."""

import math
from typing import NamedTuple

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import entry_kernel, inlined, kernel
from tossup.rating.engine.models.gaussian_ranking import sort_by_rank, truncate_to_win
from tossup.rating.engine.models.mettle.beliefs import (
    add_experience,
    add_to_skill,
    adjust_for_smurf,
    drift,
    load_prior,
    skill_of,
    skill_shift,
    store_posterior,
    update_belief,
    update_other_modes,
)
from tossup.rating.engine.models.mettle.likelihood import predict_strengths, set_gradients
from tossup.rating.engine.models.mettle.observations import MatchObservations
from tossup.rating.engine.records import (
    EVERYBODY,
    EXPERIENCE,
    LUCK,
    NEW_ACCOUNT,
    NOBODY,
    QUIT,
    RUST,
    SHORT_HANDED,
    SIDE_ADVANTAGE,
    STATS,
    MatchScratch,
    ReplayTrace,
)
from tossup.rating.engine.state import Beliefs, Slots

_SIDE_MEMORY = 50_000  # matches after which a side's advantage may have changed altogether
_MIN_LOSS_SHIFT = 1e-3  # standard deviations, so that quitting a hopeless match still costs


class ParameterArrays(NamedTuple):
    """Modes and stats are in the history's order."""

    modes: Array
    stat_weights: Array  # [mode, stat]
    party_bonus: Array  # by size
    side_var: float


@entry_kernel
def replay_mettle(
    matches: Array,
    history_teams: Array,
    rows: Array,
    observed: MatchObservations,
    slots: Slots,
    parameters: ParameterArrays,
    beliefs: Beliefs,
    watched: int,
    scratch: MatchScratch,
    trace: ReplayTrace,
) -> None:
    members, traced = scratch.members, 0
    for index in range(len(matches)):
        match, match_weight = matches[index], observed.match_weights[index]
        params, teams = parameters.modes[match.mode], scratch.teams[: match.teams]
        forecasts = trace.forecasts[match.first_team : match.first_team + match.teams]
        first_row = history_teams[match.first_team].first_row
        _load_match(match, history_teams, rows, observed, slots, parameters, beliefs, scratch)
        explain = watched == EVERYBODY
        for at in range(teams[-1].end):
            trace.skills[first_row + at] = members[at].skill
            explain |= members[at].slot == watched

        predict_strengths(members, teams, SIDE_ADVANTAGE, params.extra_player, params)
        for number in range(match.teams):
            forecasts[number].mean, forecasts[number].var = teams[number].mean, teams[number].var

        # Only the last stage is applied. The others serve to split a change into its causes.
        for stage in range(0 if explain else STATS, STATS + 1):
            seat_cost = params.empty_seat if stage >= SHORT_HANDED else 0.0
            predict_strengths(members, teams, stage, seat_cost, params)
            for number in range(match.teams):
                forecast, team = forecasts[number], teams[number]
                forecast.hindsight_mean, forecast.hindsight_var = team.mean, team.var
            set_gradients(members, teams, scratch.nodes, stage, params)
            if explain:
                _attribute_cause(members, teams, stage, match_weight, params)

        _penalise_quits(members, teams, forecasts, rows[first_row:], match_weight, params)
        for number in range(match.teams):
            team, side = teams[number], history_teams[match.first_team + number].side
            for at in range(team.start, team.end):
                member, row = members[at], first_row + at
                _update_member(member, team, match_weight, rows[row].quit, beliefs, params)
                store_posterior(member, match.time, beliefs)
                if watched == EVERYBODY or member.slot == watched:
                    _trace_change(trace.changes[traced], member, row, params)
                    traced += 1
            if side >= 0:
                stored = beliefs.sides[slots.sides[side]]
                _update_side(stored, team, match_weight, parameters.side_var)


@kernel
def _load_match(
    match: Record,
    history_teams: Array,
    rows: Array,
    observed: MatchObservations,
    slots: Slots,
    parameters: ParameterArrays,
    beliefs: Beliefs,
    scratch: MatchScratch,
) -> None:
    """Fill the scratch space with a match's priors and observations."""
    params, stat_weights = parameters.modes[match.mode], parameters.stat_weights[match.mode]
    loaded, bonuses = 0, parameters.party_bonus
    for number in range(match.teams):
        team, given = scratch.teams[number], history_teams[match.first_team + number]
        team.start, team.end = loaded, loaded + given.size
        team.rank = observed.ranks[match.first_team + number]
        team.margin = observed.margins[match.first_team + number]
        load_side(team, slots.sides[given.side] if given.side >= 0 else NOBODY, beliefs.sides)
        for row in range(given.first_row, given.first_row + given.size):
            member = scratch.members[loaded]
            member.slot, member.share = slots.players[rows[row].player], observed.shares[row]
            member.bonus = bonuses[min(rows[row].party_size, len(bonuses) - 1)]
            member.box_score = _box_score(observed.stats[row], stat_weights)
            load_prior(member, beliefs, slots.modes[match.mode], params)
            drift(member, match.time, params)
            loaded += 1
    sort_by_rank(scratch.teams[: match.teams])


@inlined
def load_side(team: Record, slot: int, sides: Array) -> None:
    team.side_advantage = sides[slot].advantage if slot >= 0 else 0.0
    team.side_var = sides[slot].var if slot >= 0 else 0.0


@inlined
def _box_score(stats: Array, weights: Array) -> float:
    """The known stats as one z-score, by Stouffer's weighted method."""
    total = squares = 0.0
    for stat in range(len(stats)):
        if not math.isnan(stats[stat]):
            total += weights[stat] * stats[stat]
            squares += weights[stat] ** 2
    return total / math.sqrt(squares) if squares else math.nan


@kernel
def _attribute_cause(
    members: Array, teams: Array, stage: int, match_weight: float, params: Record
) -> None:
    """A cause's part of a change is what its stage adds to the earlier ones."""
    for team in teams:
        for member in members[team.start : team.end]:
            shift = match_weight * skill_shift(member, team, params)
            for earlier in range(stage):
                shift -= member.causes[earlier]
            member.causes[stage] = shift


@kernel
def _update_member(
    member: Record, team: Record, match_weight: float, quit: bool, beliefs: Beliefs, params: Record
) -> None:
    base, base_var = member.player.base, member.player.base_var
    member.causes[RUST] = member.old_rust - member.player.rust
    update_belief(member, team, match_weight, params)
    member.causes[NEW_ACCOUNT] = 0.0 if quit else adjust_for_smurf(member, params)
    if member.causes[QUIT]:
        add_to_skill(member, member.causes[QUIT], params)
    member.causes[EXPERIENCE] = add_experience(member, 0.0 if quit else match_weight, params)
    update_other_modes(member, base, base_var, beliefs.player_modes)


@kernel
def _trace_change(change: Record, member: Record, row: int, params: Record) -> None:
    change.row, change.before = row, member.skill - member.causes[RUST]
    member.causes[RUST] = member.old_rust - member.player.rust
    change.after, change.var = skill_of(member, params)
    for cause in range(len(change.causes)):
        change.causes[cause] = member.causes[cause]


@inlined
def _update_side(side: Record, team: Record, match_weight: float, prior_var: float) -> None:
    side.advantage += match_weight * team.side_var * team.gradient
    side.var *= 1 - match_weight * team.side_var * team.curvature
    side.var += (prior_var - side.var) / _SIDE_MEMORY


@kernel
def _penalise_quits(
    members: Array, teams: Array, forecasts: Array, rows: Array, match_weight: float, params: Record
) -> None:
    """Set each QUIT cause. A quitter does no better than a plain loss, and pays a penalty.

    The opponents who stayed share what is forfeited, or else quits would deflate every rating.
    """
    forfeited, stayed = 0.0, 0
    for number in range(len(teams)):
        team = teams[number]
        team.forfeited, team.stayed = 0.0, 0
        for at in range(team.start, team.end):
            member = members[at]
            member.causes[QUIT] = 0.0
            if rows[at].quit:
                loss = _loss_gradient(forecasts, number) / (team.end - team.start) * member.var
                shift = skill_shift(member, team, params)
                penalty = params.quit_penalty * member.var / (member.var + LUCK**2)
                member.causes[QUIT] = min(loss - match_weight * shift, 0.0) - penalty
                team.forfeited += (max(shift - loss, 0.0) + penalty) / member.var
            else:
                team.stayed += 1
        stayed += team.stayed
    for team in teams:
        team.forfeited /= max(stayed - team.stayed, 1)
        forfeited += team.forfeited
    if not forfeited:
        return
    for team in teams:
        gradient = match_weight * (forfeited - team.forfeited)
        for at in range(team.start, team.end):
            if not rows[at].quit:
                members[at].causes[QUIT] = gradient * members[at].var


@kernel
def _loss_gradient(forecasts: Array, team: int) -> float:
    """The team's gradient had it simply lost to its average rival. It is always below zero."""
    rivals_mean = rivals_var = 0.0
    for other in range(len(forecasts)):
        if other != team:
            rivals_mean += forecasts[other].mean / (len(forecasts) - 1)
            rivals_var += forecasts[other].var / (len(forecasts) - 1)
    sd = math.sqrt(forecasts[team].var + rivals_var)
    shift, _ = truncate_to_win((rivals_mean - forecasts[team].mean) / sd)
    return float(-max(shift, _MIN_LOSS_SHIFT) / sd)
