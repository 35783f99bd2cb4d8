"""What one match says about the performances in it.

A team's strength is the mean of its players' performances. Counts are compared first among
teammates, who faced the same opposition. Then the margin and the teams' counts are noisy readings
of the strengths, and last the result puts the strengths in order, whatever those readings said.
Every step takes time in proportion to the number of players.
"""

import math

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.rating.engine.models.mettle.beliefs import routine_shift, with_style
from tossup.rating.engine.models.mettle.finish_order import settle_ladder, settled
from tossup.rating.engine.records import LUCK, MARGIN, PARTY, SHORT_HANDED, SIDE_ADVANTAGE, STATS

_SEAT_DOUBT = 0.3  # how well the cost of an empty seat is known, as a share of it
# Two teams that tie are this close, as a share of their noise. A crowd that shares a place is less.
_TIE_VAR, _WIDEST_TIE_VAR = 0.1, 2.0


@kernel
def add_up_teams(
    seats: Array, squads: Array, count: int, stage: int, seat_value: float, rules: Record
) -> None:
    """Set each team's strength from its players, heeding only the causes up to `stage`."""
    fullest = presence = skills = 0.0
    for team in range(count):
        squad = squads[team]
        squad.presence = 0.0
        # A team that all walked out was not short-handed. It gave up, which is a plain loss.
        by_share = stage >= SHORT_HANDED and not math.isinf(squad.rank)
        for at in range(squad.first_seat, squad.first_seat + squad.size):
            seat = seats[at]
            seat.weight = seat.share if by_share else 1.0
            squad.presence += seat.weight
            skills += seat.weight * seat.skill
        fullest, presence = max(fullest, squad.presence), presence + squad.presence
    average, per_seat = skills / presence, 1 / fullest
    for team in range(count):
        squad = squads[team]
        empty = 1 - squad.presence * per_seat
        squad.mean = -seat_value * empty + (squad.side_points if stage >= SIDE_ADVANTAGE else 0.0)
        squad.noise = rules.team_luck**2 * max(1 - per_seat, 0.0) + empty * per_seat * LUCK**2
        squad.var = squad.side_var + (_SEAT_DOUBT * seat_value * empty) ** 2
        for at in range(squad.first_seat, squad.first_seat + squad.size):
            seat = seats[at]
            seat.weight *= per_seat
            seat.pull = seat.grip = seat.overlap = 0.0
            bonus = seat.bonus if stage >= PARTY else 0.0
            squad.mean += seat.weight * (seat.skill + bonus - average)
            squad.var += seat.weight**2 * seat.var
            squad.noise += (seat.weight * LUCK) ** 2
        squad.var += squad.noise


@kernel
def weigh(seats: Array, squads: Array, rungs: Array, count: int, stage: int, rules: Record) -> None:
    """Weigh the evidence up to `stage`, leaving a pull and a grip on each seat and each team."""
    scored = stage >= MARGIN and not math.isnan(squads[0].margin)
    if scored:
        _limit_margin(seats, squads, rungs, count, rules)
    for team in range(count if stage >= STATS else 0):
        _compare_teammates(seats, squads[team], rules)
    _weigh_teams(seats, squads, rungs, count, stage, rules)
    for team in range(count if scored else 0):
        squads[team].pull -= squads[team].excess_pull


@kernel
def _weigh_teams(
    seats: Array, squads: Array, rungs: Array, count: int, stage: int, rules: Record
) -> None:
    """Set each team's pull and grip. Its strength is left as it was found."""
    for team in range(count):
        squad = squads[team]
        squad.prior_mean, squad.prior_var = squad.mean, squad.var
    _take_readings(seats, squads, count, stage, rules)
    _put_in_order(squads, rungs, count)
    for team in range(count):
        squad = squads[team]
        squad.pull = (squad.mean - squad.prior_mean) / squad.prior_var
        squad.grip = max(squad.prior_var - squad.var - squad.spare_var, 0.0) / squad.prior_var**2
        squad.mean, squad.var = squad.prior_mean, squad.prior_var


@kernel
def _limit_margin(seats: Array, squads: Array, rungs: Array, count: int, rules: Record) -> None:
    """Damp the margin, so that it never takes the winners down or the last team up.

    A favourite's narrow win reads as bad news. Taken at face value it would cost them points, and
    players would fear to meet weaker ones. A middle place is a win and a loss, so it sets no limit.
    The pulls must still add up to zero: the middle places make up the difference, and where there
    are none, all teams are damped alike.
    """
    _weigh_teams(seats, squads, rungs, count, SHORT_HANDED, rules)
    for team in range(count):
        squads[team].result_pull = squads[team].pull
    _weigh_teams(seats, squads, rungs, count, MARGIN, rules)
    first, last = squads[squads[0].in_order].rank, squads[squads[count - 1].in_order].rank
    least_kept, excess, middles = 1.0, 0.0, 0
    for team in range(count):
        squad, kept = squads[team], 1.0
        direction = int(squad.rank == first) - int(squad.rank == last)
        against = direction * (squad.result_pull - squad.pull)
        if against > 0:
            # It nears the limit smoothly, so that of two narrow wins the wider still earns more.
            room = _room(seats, squad, direction, rules)
            kept = room / math.hypot(room, against)
        squad.excess_pull = (1 - kept) * (squad.pull - squad.result_pull)
        least_kept, excess = min(least_kept, kept), excess + squad.excess_pull
        middles += first < squad.rank < last
    for team in range(count):
        squad = squads[team]
        if not middles:
            squad.excess_pull = (1 - least_kept) * (squad.pull - squad.result_pull)
        elif first < squad.rank < last:
            squad.excess_pull = -excess / middles


@inlined
def _room(seats: Array, squad: Record, direction: int, rules: Record) -> float:
    """How much of the result's pull can go before any player of the team moves the other way."""
    needed = 0.0
    for at in range(squad.first_seat, squad.first_seat + squad.size):
        seat = seats[at]
        needed = max(needed, -direction * routine_shift(seat, rules) / (seat.weight * seat.var))
    return float(max(direction * squad.result_pull - needed, 0.0))


@kernel
def _compare_teammates(seats: Array, squad: Record, rules: Record) -> None:
    """A box score is performance, plus style, plus noise, plus an unknown level for the team."""
    first, end = squad.first_seat, squad.first_seat + squad.size
    noise = LUCK**2 * (1 + rules.stats_noise**2)
    total = mean_surprise = mean_link = 0.0
    for at in range(first, end):
        seat = seats[at]
        seat.precision = 0.0
        if not math.isnan(seat.box_score):
            mixed = with_style(seat, rules)
            seat.precision = 1 / (seat.var + 2 * mixed + seat.cell.style_var + noise / seat.share)
            expected = seat.skill + seat.bonus + seat.cell.style
            seat.pull = seat.box_score * rules.stats_scale * LUCK - expected
            seat.overlap = seat.weight * (seat.var + mixed + LUCK**2)
            total += seat.precision
            mean_surprise += seat.precision * seat.pull
            mean_link += seat.precision * seat.overlap
    if not total:
        return
    per_total = 1 / total
    for at in range(first, end):
        seat = seats[at]
        link = seat.overlap
        seat.pull = seat.precision * (seat.pull - mean_surprise * per_total)
        seat.overlap = seat.precision * (link - mean_link * per_total)
        seat.grip = seat.precision * (1 - seat.precision * per_total)
        squad.mean += link * seat.pull
        squad.var -= link * seat.overlap


@kernel
def _take_readings(seats: Array, squads: Array, count: int, stage: int, rules: Record) -> None:
    """The margin and the teams' counts read every strength, off by one unknown amount for all."""
    noise = 0.0
    for team in range(count):
        noise += squads[team].noise / count
    margin_unit = rules.margin_scale * math.sqrt(noise * (1 - 1 / count))
    players = squads[count - 1].first_seat + squads[count - 1].size
    stats_unit = rules.team_stats_scale * LUCK * math.sqrt(1 - 1 / players)
    total = level = 0.0
    for team in range(count):
        squad = squads[team]
        precision = weighted = 0.0
        if stage >= MARGIN and not math.isnan(squad.margin):
            precision = 1 / (noise * rules.margin_noise**2)
            weighted = precision * squad.margin * margin_unit
        if stage >= STATS:
            box_scores, shares = _team_box_score(seats, squad)
            sureness = 1 / (squad.presence * noise * rules.team_stats_noise**2)
            precision += sureness * shares
            weighted += sureness * box_scores * stats_unit
        squad.signal = weighted / precision - squad.mean if precision else 0.0
        squad.precision = precision / (1 + precision * squad.var)
        total += squad.precision
        level += squad.precision * squad.signal
    for team in range(count):
        squad = squads[team]
        squad.spare_var = 0.0
        if total:
            gain = squad.var * squad.precision
            squad.mean += gain * (squad.signal - level / total)
            squad.var *= 1 - gain
            # Doubt about the common amount cancels in a ranking, so it is set aside meanwhile.
            squad.spare_var = gain * gain / total


@inlined
def _team_box_score(seats: Array, squad: Record) -> tuple[float, float]:
    box_scores = shares = 0.0
    for at in range(squad.first_seat, squad.first_seat + squad.size):
        if not math.isnan(seats[at].box_score):
            box_scores += seats[at].share * seats[at].box_score
            shares += seats[at].share
    return box_scores, shares


@kernel
def _put_in_order(squads: Array, rungs: Array, count: int) -> None:
    """Teams that tied stand around one rung together, so the order of listing cannot matter."""
    places = 0
    for at in range(count):
        if not at or squads[squads[at].in_order].rank != squads[squads[at - 1].in_order].rank:
            rung = rungs[places]
            rung.first, rung.size, rung.drew = at, 0, 0
            rung.precision = rung.weighted = rung.draw_margin = 0.0
            places += 1
        rungs[places - 1].size += 1
    for place in range(places):
        rung = rungs[place]
        for at in range(rung.first, rung.first + rung.size):
            squad = squads[squads[at].in_order]
            precision = _closeness(squad, rung)
            rung.precision += precision
            rung.weighted += precision * squad.mean
    settle_ladder(rungs, places)
    for place in range(places):
        rung = rungs[place]
        mean, var = settled(rung)
        for at in range(rung.first, rung.first + rung.size):
            squad = squads[squads[at].in_order]
            gain = squad.var * _closeness(squad, rung)
            squad.mean += gain * (mean - squad.mean)
            squad.var = squad.var * (1 - gain) + gain * gain * var


@inlined
def _closeness(squad: Record, rung: Record) -> float:
    """The precision with which a team's strength tells where its rung stands."""
    return float(1 / (squad.var + squad.noise * min(_TIE_VAR * (rung.size - 1), _WIDEST_TIE_VAR)))
