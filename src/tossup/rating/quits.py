"""What quitting costs, beyond all that the match's evidence says."""

import math

from tossup.model.kernels import Array, Record, kernel
from tossup.rating.beliefs import skill_shift
from tossup.rating.gaussian import told_above
from tossup.rating.layout import LUCK, QUIT


@kernel
def settle_quits(
    seats: Array, squads: Array, forecasts: Array, rows: Array, heed: float, rules: Record
) -> None:
    """Set each seat's QUIT part. A quitter does no better than a plain loss, and pays a penalty.

    The opponents who stayed share what is paid, or else frequent quits would sink every rating.
    """
    paid, stayed = 0.0, 0
    for team in range(len(forecasts)):
        squad = squads[team]
        squad.paid, squad.stayed = 0.0, 0
        for at in range(squad.first_seat, squad.first_seat + squad.size):
            seat = seats[at]
            seat.parts[QUIT] = 0.0
            if rows[at].quit:
                plain_loss = _losing(forecasts, team, squad) * seat.var
                shift = skill_shift(seat, squad, rules)
                penalty = rules.quit_penalty * seat.var / (seat.var + LUCK**2)
                seat.parts[QUIT] = min(plain_loss - heed * shift, 0.0) - penalty
                squad.paid += (max(shift - plain_loss, 0.0) + penalty) / seat.var
            else:
                squad.stayed += 1
        stayed += squad.stayed
    for team in range(len(forecasts)):
        squad = squads[team]
        squad.paid /= max(stayed - squad.stayed, 1)
        paid += squad.paid
    for team in range(len(forecasts) if paid else 0):
        squad = squads[team]
        for at in range(squad.first_seat, squad.first_seat + squad.size):
            if not rows[at].quit:
                seats[at].parts[QUIT] = heed * (paid - squad.paid) * seats[at].var


@kernel
def _losing(forecasts: Array, team: int, squad: Record) -> float:
    """The pull on a player's skill had they stayed and simply lost. It is always below zero."""
    rivals_mean = rivals_var = 0.0
    for other in range(len(forecasts)):
        if other != team:
            rivals_mean += forecasts[other].mean / (len(forecasts) - 1)
            rivals_var += forecasts[other].var / (len(forecasts) - 1)
    sd = math.sqrt(forecasts[team].var + rivals_var)
    shift, _ = told_above((rivals_mean - forecasts[team].mean) / sd)
    return float(-max(shift, 1e-3) / sd / squad.size)
