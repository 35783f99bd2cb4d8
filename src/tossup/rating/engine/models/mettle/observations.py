"""Turns counts, scores and durations into readings on one scale, against running norms.

A count is taken per minute played and as a multiple of the match's own pace, so neither a slow
map nor a long match skews it. Then it is compared with the norm for the mode and hero. Norms come
from earlier matches only and depend on no fitted parameter, so a fit works them out just once.
"""

import math
from typing import NamedTuple

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import entry_kernel, inlined, kernel

_MEMORY = 2000.0  # matches or rows over which a norm forgets
_KEPT = 1 - 1 / _MEMORY
_FURTHEST = 4.0  # standard deviations; anything wilder counts as this
_QUITTER_SHARE = 0.4  # of the match, where played_s is unknown
_LEAST_SHARE, _LEAST_SHARE_FOR_STATS = 0.02, 0.1
_FULL_HEED_FROM = 0.5  # of the usual duration; a stomp is short, and still counts in full

# What is assumed until the data says otherwise, and for how many observations that counts.
_USUAL_SECONDS = 480.0
_USUAL_MARGIN, _MARGIN_PRIOR = 0.18, 3.0  # from the mean score, as a share of the top one
_USUAL_STAT_SD, _STAT_PRIOR = 0.35, 8.0
_NEW_HERO_PRIOR = 3.0
_USUAL_LEAN, _LEAN_PRIOR = 0.05, 50.0
_FULL_LEAN = 0.3  # a stat that goes with winning this strongly has its whole default weight


class Norms(NamedTuple):
    modes: Array
    stats: Array  # [mode and hero, stat]


class NormSlots(NamedTuple):
    """Where each of a history's modes, stats and heroes has its norm."""

    modes: Array
    stats: Array
    unweighted: Array  # [mode, stat]: no weight is given, so the data must say if more is better
    hero_starts: Array  # for each cell of heroes, its span in the next two
    heroes: Array
    hero_shares: Array
    named: Array  # 1 for a hero, 0 for none


class Readings(NamedTuple):
    """What happened, in the form that the model weighs. NaN is unknown."""

    heed: Array  # for each match: 1, or less if it was cut short
    ranks: Array  # for each team; one that all walked out is last
    margins: Array  # for each team, in standard deviations
    shares: Array  # for each row, of the match played
    stats: Array  # [row, stat], in standard deviations


@entry_kernel
def take_readings(
    matches: Array,
    teams: Array,
    rows: Array,
    counts: Array,
    slots: NormSlots,
    norms: Norms,
    scratch: Array,
    readings: Readings,
) -> None:
    for number in range(len(matches)):
        match = matches[number]
        mode = norms.modes[slots.modes[match.mode]]
        span = slice(match.first_team, match.first_team + match.teams)
        squads, ranks = teams[span], readings.ranks[span]
        first, end = squads[0].first_row, squads[-1].first_row + squads[-1].size
        duration = _read_shares(match.duration, mode, rows[first:end], readings.shares[first:end])
        readings.heed[number] = _read_duration(duration, mode)
        _read_ranks(squads, rows, ranks)
        _read_margins(squads, ranks, mode, readings.margins[span])
        for stat in range(counts.shape[1]):
            if _read_stat(first, end, stat, rows, counts, slots, norms, scratch, readings):
                unweighted = slots.unweighted[match.mode, stat]
                overall = norms.stats[mode.no_hero, slots.stats[stat]]
                _orient(squads, ranks, stat, unweighted, overall, readings.stats)


@kernel
def _read_shares(duration: float, mode: Record, rows: Array, shares: Array) -> float:
    """Fill in who played how much of the match, and give its duration."""
    longest, timed = 0.0, True
    for row in rows:
        longest = max(longest, row.played) if row.played > 0 else longest
        timed &= not math.isnan(row.played)
    whole = duration if duration > 0 else longest
    if longest and not timed and not duration > 0:  # perhaps only those who left were timed
        whole, longest = max(longest, math.exp(_usual_log_duration(mode))), 0.0
    for at in range(len(rows)):
        if whole and not math.isnan(rows[at].played):
            shares[at] = min(max(rows[at].played / whole, _LEAST_SHARE), 1.0)
        else:
            shares[at] = _QUITTER_SHARE if rows[at].quit else 1.0
    return duration if duration >= 0 or not longest else longest


@kernel
def _read_duration(duration: float, mode: Record) -> float:
    if math.isnan(duration):
        return 1.0
    log_duration = math.log(max(duration, 1.0))
    usual = _usual_log_duration(mode)
    mode.durations = mode.durations * _KEPT + 1
    mode.log_durations = mode.log_durations * _KEPT + log_duration
    return min(math.exp(log_duration - usual) / _FULL_HEED_FROM, 1.0)


@inlined
def _usual_log_duration(mode: Record) -> float:
    return float((mode.log_durations + math.log(_USUAL_SECONDS)) / (mode.durations + 1))


@kernel
def _read_ranks(squads: Array, rows: Array, ranks: Array) -> None:
    walked_out = 0
    for team in range(len(squads)):
        squad, stayed = squads[team], False
        for row in rows[squad.first_row : squad.first_row + squad.size]:
            stayed |= not row.quit
        ranks[team] = squad.rank if stayed else math.inf
        walked_out += not stayed
    for team in range(len(squads) if walked_out == len(squads) else 0):
        ranks[team] = squads[team].rank


@kernel
def _read_margins(squads: Array, ranks: Array, mode: Record, margins: Array) -> None:
    """Scores count only if all are known and none contradicts the result, as after a forfeit."""
    mean = top = squares = 0.0
    for team in range(len(squads)):
        margins[team] = math.nan
        mean += squads[team].score / len(squads)
        top = max(top, abs(squads[team].score))
    if math.isnan(mean) or not top:
        return
    for team in range(len(squads)):
        squares += (squads[team].score - mean) ** 2 / len(squads)
        for other in range(len(squads)):
            if ranks[team] < ranks[other] and squads[team].score < squads[other].score:
                return
    assumed = _MARGIN_PRIOR * (_USUAL_MARGIN * top) ** 2 if mode.margins < 100 else 0.0
    var = (mode.margin_squares + assumed) / (mode.margins + (_MARGIN_PRIOR if assumed else 0.0))
    sd = max(math.sqrt(var), 1e-6 * top)
    for team in range(len(squads)):
        margins[team] = _clipped((squads[team].score - mean) / sd)
    mode.margins = mode.margins * _KEPT + 1
    mode.margin_squares = mode.margin_squares * _KEPT + min(squares, (_FURTHEST * sd) ** 2)


@kernel
def _read_stat(
    first: int,
    end: int,
    stat: int,
    rows: Array,
    counts: Array,
    slots: NormSlots,
    norms: Norms,
    scratch: Array,
    readings: Readings,
) -> bool:
    """Read one stat of one match, then teach the norms. Says whether there was anything to read."""
    column = slots.stats[stat]
    shares = size = total = usual = 0.0
    known = 0
    for row in range(first, end):
        readings.stats[row, stat] = math.nan
        work, share = scratch[row - first], readings.shares[row]
        work.known = share >= _LEAST_SHARE_FOR_STATS and not math.isnan(counts[row, stat])
        if work.known:
            _look_up(work, rows[row].heroes, column, slots, norms)
            known, shares = known + 1, shares + share
            size, total = size + abs(counts[row, stat]), total + counts[row, stat]
            usual += share * work.mean
    if known < 2 or not size:
        return False
    # Scale the match to the pace that these heroes usually have. A stat that can be negative may
    # have no usual pace, hence the floor.
    scale = max(usual, 0.2 * shares) / size
    level = (total * scale - usual) / shares
    for row in range(first, end):
        work, share = scratch[row - first], readings.shares[row]
        if work.known:
            excess = counts[row, stat] * scale / share - work.mean - level
            excess = _clipped(excess / work.sd) * work.sd
            readings.stats[row, stat] = excess / work.sd * work.trust
            work.excess, cell = excess, rows[row].heroes
            for at in range(slots.hero_starts[cell], slots.hero_starts[cell + 1]):
                norm = norms.stats[slots.heroes[at], column]
                _count_in(norm, excess, share * slots.hero_shares[at], share)
    # The means move last, so that the order of the rows cannot matter.
    for row in range(first, end):
        work, cell = scratch[row - first], rows[row].heroes
        if work.known:
            for at in range(slots.hero_starts[cell], slots.hero_starts[cell + 1]):
                weight = readings.shares[row] * slots.hero_shares[at]
                norms.stats[slots.heroes[at], column].total += weight * work.excess
    return True


@inlined
def _look_up(work: Record, cell: int, column: int, slots: NormSlots, norms: Norms) -> None:
    """The norm for a player's heroes, and how far it can be trusted yet."""
    work.mean = work.trust = var = 0.0
    for at in range(slots.hero_starts[cell], slots.hero_starts[cell + 1]):
        norm, share = norms.stats[slots.heroes[at], column], slots.hero_shares[at]
        _forget(norm)
        work.mean += share * hero_mean(norm)
        var += share * (norm.squares + _STAT_PRIOR * _USUAL_STAT_SD**2) / (norm.seen + _STAT_PRIOR)
        doubt = slots.named[at] * _NEW_HERO_PRIOR / (norm.weight + 1 + _NEW_HERO_PRIOR)
        work.trust += share * (1 - doubt)
    work.sd = max(math.sqrt(var), 0.05)


@inlined
def hero_mean(norm: Record) -> float:
    return float((norm.total + 1) / (norm.weight + 1))


@inlined
def _forget(norm: Record) -> None:
    if norm.weight > _MEMORY:
        norm.weight, norm.total = _MEMORY, norm.total * _MEMORY / norm.weight
    if norm.seen > _MEMORY:
        norm.seen, norm.squares = _MEMORY, norm.squares * _MEMORY / norm.seen


@inlined
def _count_in(norm: Record, excess: float, weight: float, share: float) -> None:
    """Add an observation, as yet without moving the mean."""
    norm.weight, norm.total = norm.weight + weight, norm.total + weight * hero_mean(norm)
    norm.seen += weight
    norm.squares += weight * share * excess * excess


@kernel
def _orient(
    squads: Array, ranks: Array, stat: int, unweighted: bool, overall: Record, stats: Array
) -> None:
    """Track whether more of a stat wins matches, and turn one that has no given weight that way."""
    turn = lean(overall) if unweighted else 1.0
    goes_with_winning = 0.0
    for team in range(len(squads)):
        squad, total = squads[team], 0.0
        for row in range(squad.first_row, squad.first_row + squad.size):
            if not math.isnan(stats[row, stat]):
                total += stats[row, stat]
                stats[row, stat] *= turn
        wins = 0
        for rank in ranks:
            wins += int(ranks[team] < rank) - int(ranks[team] > rank)
        goes_with_winning += wins / (len(squads) - 1) * total / math.sqrt(squad.size) / len(squads)
    overall.leans = overall.leans * _KEPT + 1
    overall.lean_total = overall.lean_total * _KEPT + goes_with_winning


@inlined
def lean(norm: Record) -> float:
    """From -1 for a stat that losers have more of, to 1 for one that winners have more of."""
    mean = (norm.lean_total + _LEAN_PRIOR * _USUAL_LEAN) / (norm.leans + _LEAN_PRIOR)
    return float(min(max(mean / _FULL_LEAN, -1.0), 1.0))


@inlined
def _clipped(deviations: float) -> float:
    return min(max(deviations, -_FURTHEST), _FURTHEST)
