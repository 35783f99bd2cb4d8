"""Whether an arm drives players away, and whether it can still be called the winner.

Those who leave are missing from the later blocks of both arms, perhaps for longer than any horizon.
So the arm does not bear the whole of its own loss, and may gain by losing those who fare worst.
"""

from collections.abc import Mapping
from typing import NamedTuple

from tossup.experiments.engine.plan import Arm, Outcome
from tossup.experiments.engine.switchback import Change, Effect, Parts, Switchback, Totals

_LEVEL = 0.01  # several signs are tested, and a false one withholds a true winner
_SHARES: tuple[Outcome, ...] = ("quit", "stop", "gave_up")
_SIGNS: tuple[Outcome, ...] = ("stop", "gave_up", "matches")


class Attrition(NamedTuple):
    arm: Arm
    share: float  # of the play that the other arm would have kept

    def could_explain(self, outcome: Outcome, gain: Change) -> bool:
        """By Manski's worst-case bound, in which all the lost play would have ended badly.

        Only a share has a worst case.
        """
        return outcome not in _SHARES or min(abs(gain.low), abs(gain.high)) <= self.share


def attrition_of(switchback: Switchback, totals: Mapping[Outcome, Totals]) -> list[Attrition]:
    """Each arm that shows one of the signs, with the greatest loss that they put on it."""
    shares: dict[Arm, float] = {}
    for outcome in _SIGNS:
        total = switchback.effect(totals[outcome]) if outcome in totals else None
        parts = total and switchback.parts(totals[outcome], total.horizon)
        if not (total and parts and (change := _clear_change(outcome, total, parts))):
            continue
        arm: Arm = "B" if (change > 0) != (outcome == "matches") else "A"
        # A visit lasts 1 / (chance of a stop) matches, so a loss of play is relative for stops too.
        whole = 1 if outcome == "gave_up" else max(total.a, total.b, abs(change))
        shares[arm] = max(shares.get(arm, 0), abs(change) / whole)
    return [Attrition(arm, share) for arm, share in sorted(shares.items())]


def _clear_change(outcome: Outcome, total: Effect, parts: Parts) -> float:
    """The total, or else the part where a loss shows first and most sharply. 0 if neither is clear.

    Players leave in the arm's own block, and are missed from the matches of the next. Matches that
    are only put off to the next block are no loss, so there the total must lean the same way.
    """
    if total.p_value < _LEVEL:
        return total.value
    part = parts.carried if outcome == "matches" else parts.immediate
    put_off = outcome == "matches" and part.value * total.value < 0
    return part.value if part.p_value < _LEVEL and not put_off else 0
