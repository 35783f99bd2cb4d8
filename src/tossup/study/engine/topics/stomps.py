"""How matches ended: stomps, close ones and broken ones, against the rate in even matches."""

from dataclasses import dataclass

import numpy as np

from tossup.core.arrays import Array
from tossup.core.estimates import Z95, Estimate, around, share_of
from tossup.core.history import History
from tossup.study.engine.data.lineups import Lineups
from tossup.study.engine.data.observations import QUIT, STOP, TEAM_GAP, Observations

KINDS = ("won by far", "won narrowly", "lost narrowly", "lost by far", "broken", "drew")

_EVEN_SHARE = 0.2  # the share of each mode's matches, by smallest team gap, that counts as even
_MIN_EVEN_MATCHES = 30  # fewer even matches give no useful rate
_FULL_SIZE_SHARE = 0.8  # a team size found in this share of a mode's matches is its full size


@dataclass(frozen=True, slots=True)
class EndingShare:
    """One way for a match to end, from the player's side."""

    kind: str
    rows: int
    share: float
    stopped: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Endings:
    """The counts are of matches with two teams and a score, or that were broken."""

    stomp_ratio: float
    stomps: int
    close: int
    broken: int
    stomp_share: Estimate | None  # of those that were not broken
    by_chance: Estimate | None  # the same, in even matches
    even_within: float | None
    kinds: list[EndingShare]


def with_a_quitter(lineups: Lineups, quits: Array) -> Estimate:
    """Counted directly. Quits come in bunches, so team size times the rate would be too high."""
    hit = lineups.over_match(np.fmax, lineups.over_team(np.fmax, quits))
    return share_of((hit == 1).sum(), (~np.isnan(hit)).sum())


def endings(history: History, lineups: Lineups, data: Observations, ratio: float) -> Endings | None:
    """In a stomp the losers score at most `ratio` of the winners' score."""
    assert data.wins is not None
    scores = _scores(history, lineups)
    best, worst = (lineups.over_match(end, scores) for end in (np.maximum, np.minimum))
    # A share of the winners' score means nothing unless they scored.
    scored = (lineups.team_counts == 2) & ((best > 0) | (best == worst))
    if not scored.any():
        return None
    broken = (lineups.team_counts == 2) & _broken(history, lineups, data)
    intact = scored & ~broken
    stomp = intact & (best > worst) & (worst <= ratio * best)

    lost, one_sided = data.wins < 0.5, lineups.match_to_rows(stomp)
    kind = np.where(lost, np.int8(2) + one_sided, np.int8(1) - one_sided)
    kind[data.wins == 0.5] = KINDS.index("drew")
    kind[lineups.match_to_rows(broken)] = KINDS.index("broken")
    kind[lineups.match_to_rows(~(intact | broken))] = len(KINDS)
    by_chance, even_within = _by_chance(history, lineups, data, intact, stomp)
    return Endings(
        stomp_ratio=ratio,
        stomps=int(stomp.sum()),
        close=int((intact & ~stomp).sum()),
        broken=int(broken.sum()),
        stomp_share=share_of(stomp.sum(), intact.sum()) if intact.any() else None,
        by_chance=by_chance,
        even_within=even_within,
        kinds=_kinds(kind, data.outcomes.get(STOP)),
    )


def _scores(history: History, lineups: Lineups) -> Array:
    """The teams' kills stand in where there are no scores at all."""
    if np.isnan(history.teams["score"]).all() and "kills" in history.names.stats:
        return lineups.over_team(np.add, history.stats[:, history.names.stats.index("kills")])
    scores: Array = history.teams["score"]
    return scores


def _broken(history: History, lineups: Lineups, data: Observations) -> Array:
    """Someone quit, or the match was played short-handed."""
    broken = np.zeros(len(history), bool)
    if QUIT in data.outcomes:
        broken |= lineups.over_match(np.fmax, lineups.over_team(np.fmax, data.outcomes[QUIT])) == 1
    min_effect = lineups.over_match(np.minimum, lineups.team_sizes)
    for mode in range(len(history.names.modes)):
        if (its := (history.matches["mode"] == mode) & (lineups.team_counts == 2)).any():
            counts = np.bincount(min_effect[its])
            if counts.max() >= _FULL_SIZE_SHARE * counts.sum():
                broken |= its & (min_effect < counts.argmax())
    return broken


def _by_chance(
    history: History, lineups: Lineups, data: Observations, intact: Array, stomp: Array
) -> tuple[Estimate | None, float | None]:
    """Mode by mode, as scores spread differently in each."""
    if TEAM_GAP not in data.factors or data.factors[TEAM_GAP].labels is not None:
        return None, None
    gaps = np.abs(data.factors[TEAM_GAP].values[lineups.first_rows[lineups.first_teams]])
    intact = intact & ~np.isnan(gaps)
    share = variance = within = 0.0
    evens = 0
    for mode in np.unique(history.matches["mode"][intact]):
        its = intact & (history.matches["mode"] == mode)
        edge = np.quantile(gaps[its], _EVEN_SHARE, method="higher")
        even, weight = stomp[its & (gaps <= edge)], its.sum() / intact.sum()
        smoothed = (even.sum() + 1) / (len(even) + 2)
        share += weight * even.mean()
        variance += weight**2 * smoothed * (1 - smoothed) / len(even)
        within, evens = within + weight * edge, evens + len(even)
    if evens < _MIN_EVEN_MATCHES:
        return None, None
    found = around(share, Z95 * np.sqrt(variance))
    return Estimate(found.value, max(0.0, found.low), min(1.0, found.high)), float(within)


def _kinds(kind: Array, stops: Array | None) -> list[EndingShare]:
    rows = np.bincount(kind, minlength=len(KINDS))[: len(KINDS)]
    stayed, stopped = (
        np.bincount(kind[stops == value], minlength=len(KINDS)) if stops is not None else 0 * rows
        for value in (0, 1)
    )
    return [
        EndingShare(
            name,
            int(rows[at]),
            float(rows[at] / rows.sum()),
            float(stopped[at] / (stopped[at] + stayed[at])) if stopped[at] + stayed[at] else None,
        )
        for at, name in enumerate(KINDS)
        if rows[at] or name != "drew"
    ]
