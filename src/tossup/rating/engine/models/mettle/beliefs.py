"""One player's belief: recalled for a match, moved by its evidence, and stored again."""

import math

from tossup.core.arrays import Array, Record
from tossup.jit.kernels import inlined, kernel
from tossup.rating.engine.records import CENTRE, DAY

_RUST_FREE_DAYS = 3.0
_HALF_RUSTY_DAYS = 30.0
_RUST_KEPT = 0.7  # after each match back

# A strong player on a new account is taken to be this many spreads above a beginner, give or take
# one. The suspicion fades with each match that does not bear it out.
_OLD_HAND_LEAD = 2.5
_OLD_HAND_MATCHES = 10
_SUSPICION_KEPT = 0.75


@kernel
def recall(seat: Record, players: Array, cells: Array, mode: int, rules: Record) -> None:
    """Copy what is stored about `seat.slot` in a mode into the seat, or else the prior."""
    player, cell = seat.player, seat.cell
    seat.cell_at = -1
    if seat.slot >= 0 and players[seat.slot].games:
        copy_player(player, players[seat.slot])
        seat.cell_at = player.first_cell
        while seat.cell_at >= 0 and cells[seat.cell_at].mode != mode:
            seat.cell_at = cells[seat.cell_at].next
    else:
        player.base, player.base_var, player.rust = 0.0, rules.mode_overlap, 0.0
        player.last_time, player.games, player.first_cell = math.nan, 0, -1
    if seat.cell_at >= 0:
        _copy_cell(cell, cells[seat.cell_at])
    else:
        cell.offset = cell.style = cell.base_offset = cell.base_style = cell.offset_style = 0.0
        cell.offset_var, cell.style_var = 1 - rules.mode_overlap, rules.style_spread**2
        cell.last_time, cell.games, cell.mode, cell.next = math.nan, 0, mode, player.first_cell


@kernel
def age(seat: Record, time: float, rules: Record) -> None:
    """Widen the belief for the time away, though never past a stranger's, and add rust."""
    player, cell = seat.player, seat.cell
    days, days_in_mode = days_since(player.last_time, time), days_since(cell.last_time, time)
    shared = rules.mode_overlap * (rules.drift_per_match + rules.drift_per_day * days)
    own = (1 - rules.mode_overlap) * (rules.drift_per_match + rules.drift_per_day * days_in_mode)
    room = max(1 - (player.base_var + cell.offset_var + 2 * cell.base_offset), 0.0)
    if shared + own > room:
        shared, own = shared * room / (shared + own), own * room / (shared + own)
    player.base_var += shared
    cell.offset_var += own
    cell.style_var += (shared + own) * rules.style_spread**2
    seat.old_rust = player.rust
    if days > _RUST_FREE_DAYS:
        idle = days - _RUST_FREE_DAYS
        player.rust += (rules.rust - player.rust) * idle / (idle + _HALF_RUSTY_DAYS)
    seat.skill, seat.var = skill_of(seat, rules)


@inlined
def days_since(then: float, now: float) -> float:
    return (now - then) / DAY if now > then else 0.0  # also 0 where either is unknown


@inlined
def skill_of(seat: Record, rules: Record) -> tuple[float, float]:
    """The mean and variance of a seat's skill, in points."""
    player, cell = seat.player, seat.cell
    mean = CENTRE + rules.spread * (player.base + cell.offset) - player.rust
    var = rules.spread**2 * (player.base_var + cell.offset_var + 2 * cell.base_offset)
    return mean - still_to_learn(player.games, rules), var


@inlined
def still_to_learn(games: int, rules: Record) -> float:
    return float(rules.newcomer_gap * rules.newcomer_matches / (rules.newcomer_matches + games))


@inlined
def with_style(seat: Record, rules: Record) -> float:
    """The covariance of skill and style."""
    return float(rules.spread * (seat.cell.base_style + seat.cell.offset_style))


@inlined
def skill_shift(seat: Record, squad: Record, rules: Record) -> float:
    """How far the evidence that has been weighed would move the skill."""
    with_box = seat.var + with_style(seat, rules)
    with_team = seat.weight * seat.var - with_box * seat.overlap
    return float(with_box * seat.pull + with_team * squad.pull)


@kernel
def absorb(seat: Record, squad: Record, heed: float, rules: Record) -> None:
    """Move base, offset and style together, each by its covariance with what was seen."""
    player, cell = seat.player, seat.cell
    base_skill = rules.spread * (player.base_var + cell.base_offset)
    offset_skill = rules.spread * (cell.offset_var + cell.base_offset)
    style_skill = with_style(seat, rules)
    # Each pair is a covariance with the box score, and one with the team's strength.
    base = _covariances(seat, base_skill, cell.base_style)
    offset = _covariances(seat, offset_skill, cell.offset_style)
    style = _covariances(seat, style_skill, cell.style_var)
    pull, grip = (heed * seat.pull, heed * squad.pull), (heed * seat.grip, heed * squad.grip)
    player.base += base[0] * pull[0] + base[1] * pull[1]
    cell.offset += offset[0] * pull[0] + offset[1] * pull[1]
    cell.style += style[0] * pull[0] + style[1] * pull[1]
    player.base_var -= _learnt(base, base, grip)
    cell.offset_var -= _learnt(offset, offset, grip)
    cell.style_var -= _learnt(style, style, grip)
    cell.base_offset -= _learnt(base, offset, grip)
    cell.base_style -= _learnt(base, style, grip)
    cell.offset_style -= _learnt(offset, style, grip)


@inlined
def _covariances(seat: Record, with_skill: float, with_own_style: float) -> tuple[float, float]:
    with_box = with_skill + with_own_style
    return with_box, seat.weight * with_skill - with_box * seat.overlap


@inlined
def _learnt(
    one: tuple[float, float], other: tuple[float, float], grip: tuple[float, float]
) -> float:
    return one[0] * other[0] * grip[0] + one[1] * other[1] * grip[1]


@kernel
def shift_skill(seat: Record, points: float, rules: Record) -> None:
    """Move the skill, sharing the move between base and offset by how unsure each is."""
    player, cell = seat.player, seat.cell
    base, offset = player.base_var + cell.base_offset, cell.offset_var + cell.base_offset
    player.base += points / rules.spread * base / (base + offset)
    cell.offset += points / rules.spread * offset / (base + offset)


@kernel
def suspect_old_hand(seat: Record, rules: Record) -> float:
    """Weigh the chance that a new account hides a strong player. Returns the points added.

    The match's evidence is read back from how it moved the belief. It is then weighed against a
    prior that has a second, far higher hump, and the two outcomes are merged into one.
    """
    if seat.player.games >= _OLD_HAND_MATCHES or not rules.old_hands:
        return 0.0
    skill, var = skill_of(seat, rules)
    slope = (skill - seat.skill) / seat.var * rules.spread
    grip = (seat.var - var) / seat.var**2 * rules.spread**2
    lead = (_OLD_HAND_LEAD + slope) / (1 + grip)
    log_ratio = 0.5 * (lead * lead * (1 + grip) - _OLD_HAND_LEAD**2 - math.log(1 + grip))
    prior = rules.old_hands * _SUSPICION_KEPT**seat.player.games
    chance = prior / (prior + (1 - prior) * math.exp(min(-log_ratio, 50.0)))
    # Only a rise in suspicion counts, so that an ordinary match leaves a beginner alone.
    chance, unlearnt = max(chance - prior, 0.0), var / seat.var
    lead = min(max(lead, 0.0), 2 * _OLD_HAND_LEAD)
    seat.player.base += chance * lead * unlearnt
    seat.player.base_var += chance * (1 / (1 + grip) + (1 - chance) * lead * lead) * unlearnt**2
    return float(chance * lead * unlearnt * rules.spread)


@kernel
def inform_other_modes(seat: Record, base: float, base_var: float, cells: Array) -> None:
    """The base has moved from `base`, so move what the player's other cells know through it."""
    moved = (seat.player.base - base) / base_var
    kept = min(seat.player.base_var / base_var, 1.0)
    learnt, at = (1 - kept) / base_var, seat.player.first_cell
    while at >= 0:
        cell = cells[at]
        if at != seat.cell_at:
            cell.offset += cell.base_offset * moved
            cell.style += cell.base_style * moved
            cell.offset_var -= cell.base_offset**2 * learnt
            cell.style_var -= cell.base_style**2 * learnt
            cell.offset_style -= cell.base_offset * cell.base_style * learnt
            cell.base_offset *= kept
            cell.base_style *= kept
        at = cell.next


@kernel
def practise(seat: Record, amount: float, rules: Record) -> float:
    """Count a match, of which `amount` was practice. Returns the points that experience adds."""
    player = seat.player
    step = still_to_learn(player.games, rules) - still_to_learn(player.games + 1, rules)
    if amount < 1:
        shift_skill(seat, (amount - 1) * step, rules)
    player.rust *= 1 - amount * (1 - _RUST_KEPT)
    player.games += 1
    seat.cell.games += 1
    return amount * step


@inlined
def routine_shift(seat: Record, rules: Record) -> float:
    """The points that experience and rust add in a full match, whatever happens in it."""
    games, rust = seat.player.games, seat.player.rust
    step = still_to_learn(games, rules) - still_to_learn(games + 1, rules)
    return float(step + seat.old_rust - rust * _RUST_KEPT)


@kernel
def store(seat: Record, time: float, players: Array, cells: Array, cells_used: Array) -> None:
    player, cell = seat.player, seat.cell
    player.last_time, cell.last_time = latest(player.last_time, time), latest(cell.last_time, time)
    if seat.cell_at < 0:
        seat.cell_at = player.first_cell = cells_used[0]
        cells_used[0] += 1
    copy_player(players[seat.slot], player)
    _copy_cell(cells[seat.cell_at], cell)


@inlined
def latest(then: float, now: float) -> float:
    return then if math.isnan(now) or then > now else now


@inlined
def copy_player(to: Record, source: Record) -> None:
    to.base, to.base_var, to.rust = source.base, source.base_var, source.rust
    to.last_time, to.games, to.first_cell = source.last_time, source.games, source.first_cell


@inlined
def _copy_cell(to: Record, source: Record) -> None:
    to.offset, to.offset_var, to.base_offset = source.offset, source.offset_var, source.base_offset
    to.style, to.style_var, to.base_style = source.style, source.style_var, source.base_style
    to.offset_style, to.last_time = source.offset_style, source.last_time
    to.games, to.mode, to.next = source.games, source.mode, source.next
