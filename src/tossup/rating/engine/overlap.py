"""Which matches of a history have been rated already, so that a resumed replay counts each once.

An id alone does not say so, since ids may restart or be row numbers. Nor do the players and the
result, since a rematch may end the same way. So this is deterministic record linkage: matches
are paired in passes, on ever fewer fields. Where nothing settles it, the history is refused.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array
from tossup.core.errors import InputError
from tossup.core.history import History, match_of_teams, select_matches, team_of_rows
from tossup.rating.engine.fingerprints import fingerprints_of, keys_of
from tossup.rating.engine.models.base import RatingModel
from tossup.rating.engine.ratings import Replay
from tossup.rating.engine.records import DAY, NOBODY, ReplayTrace
from tossup.rating.engine.state import RatingState, last_match_of

_CONTENT = ("time", "players", "result")
_LOG_SIGNIFICANCE = math.log(0.05)  # the usual 5% level, for a run of matches agreeing by chance
_MATCHES_PER_LATE_ONE = 3  # with more late arrivals among them, rated matches are no longer a run
_REMEDY = (
    "if the file is the whole history, drop --resume; if not, leave only the matches that are "
    "not yet rated in it, and add --all-new"
)


class Overlap(NamedTuple):
    new: Array  # for each match of the history, whether it is still to be rated
    whole: bool  # whether the history holds every match that was rated
    corrected: int = 0  # matches that differ from how they were rated


class _MatchPairing:
    """Pairs rated matches with a history's, one to one, in passes that each take what is left."""

    def __init__(self, rated: Array, given: Array) -> None:
        self.rated, self.given = rated, given
        self.missing, self.new = np.ones(len(rated), bool), np.ones(len(given), bool)

    def pair(self, *fields: str, among: Array | bool = True) -> int:
        """Pair matches that agree in these fields, the earliest first, and count the pairs."""
        rated, given = np.flatnonzero(self.missing), np.flatnonzero(self.new & among)
        rated_keys, given_keys = (
            _with_occurrence(keys_of(side, *fields))
            for side in (self.rated[rated], self.given[given])
        )
        _, found, old = np.intersect1d(rated_keys, given_keys, True, return_indices=True)
        self.missing[rated[found]] = self.new[given[old]] = False
        return len(found)


def find_overlap(state: RatingState, history: History) -> Overlap:
    rated, given = state.fingerprints(), fingerprints_of(history)
    if np.isnan(rated["time"]).all() or np.isnan(given["time"]).all():
        rated["time"] = given["time"] = np.nan  # a column of times was added or dropped
    pairing, timed = _MatchPairing(rated, given), ~np.isnan(given["time"])
    stable_ids = _has_stable_ids(state, history, rated, given)

    pairing.pair("id", *_CONTENT, among=timed | stable_ids)
    corrected = pairing.pair("id", "time", "players") if stable_ids else 0
    if stable_ids:
        pairing.pair(*_CONTENT, among=_exactly_timed(rated, given))
    else:
        pairing.pair(*_CONTENT, among=timed)
        corrected += pairing.pair("time", "players", among=_exactly_timed(rated, given))
        _pair_untimed(pairing)
    corrected += _pair_edited(pairing)

    overlap = Overlap(pairing.new, not pairing.missing.any(), corrected)
    return _with_untracked(overlap, state, history) if state.untracked.matches else overlap


def resume(
    model: RatingModel, history: History, overlap: Overlap, watch: str | None
) -> tuple[History, Replay]:
    """Rate the matches that are new. Gives those matches, and the replay of them alone."""
    new = select_matches(history, overlap.new)
    if not overlap.whole:
        return new, Replay(model, new, model.replay(new, watch))
    # Only a fresh start puts late matches in their places, and takes in corrections.
    names, model.state = model.state.display_names, RatingState()
    model.state.display_names = names
    forecasts, skills, changes = model.replay(history, watch)
    teams = overlap.new[match_of_teams(history)]
    rows = teams[team_of_rows(history)]
    changes = changes[rows[changes["row"]]]
    changes["row"] = np.searchsorted(np.flatnonzero(rows), changes["row"])
    return new, Replay(model, new, ReplayTrace(forecasts[teams], skills[rows], changes))


def _has_stable_ids(state: RatingState, history: History, rated: Array, given: Array) -> bool:
    """Whether ids name matches: they are no row numbers, kept their form, and are not reused."""
    if _has_row_numbers(history) or _id_pattern(history.match_ids[-1]) != _id_pattern(
        state.last_id
    ):
        return False
    shared = np.isin(given["id"], rated["id"])
    fields = "id", "time", "players"
    agreeing = np.isin(keys_of(given[shared], *fields), keys_of(rated, *fields))
    return bool(agreeing.all())


def _has_row_numbers(history: History) -> bool:
    ids = history.match_ids
    if not all(map(str.isdecimal, ids)) or max(map(len, ids)) > len(str(len(ids))):
        return False
    numbers = np.fromiter(map(int, ids), np.int64, len(ids))
    return bool(numbers.min() <= 1 and np.ptp(numbers) < len(ids) + history.skipped)


def _id_pattern(match_id: str) -> tuple[bool, str]:
    """What the ids of one series share: being a number or not, and their punctuation."""
    return match_id.isdecimal(), re.sub(r"[^\W_]+", "x", match_id)


def _exactly_timed(rated: Array, given: Array) -> Array:
    """The same players cannot begin two matches at once, unless the times are only rough."""
    for side in (rated, given):
        keys = np.sort(keys_of(side[side["time"] % DAY > 0], "time", "players"))
        if (keys[1:] == keys[:-1]).any():
            return np.zeros(len(given), bool)
    return np.asarray(given["time"] % DAY > 0)


def _pair_edited(pairing: _MatchPairing) -> int:
    """A history that has most rated matches, and others in the places of the rest, was edited."""
    if not 0 < 2 * pairing.missing.sum() < len(pairing.rated):
        return 0
    trial = _MatchPairing(pairing.rated, pairing.given)
    trial.missing, trial.new = pairing.missing.copy(), pairing.new.copy()
    timed = ~np.isnan(pairing.given["time"])
    edited = trial.pair("time", "players", among=timed) + trial.pair("id", "time", among=timed)
    if all(len(np.unique(side["id"])) == len(side) for side in (trial.rated, trial.given)):
        edited += trial.pair("id", "players")
    if trial.missing.any():
        return 0
    pairing.missing, pairing.new = trial.missing, trial.new
    return edited


def _pair_untimed(pairing: _MatchPairing) -> None:
    """With neither times nor ids, only its neighbours tell a rated match from a rematch."""
    rated_at = np.flatnonzero(pairing.missing & np.isnan(pairing.rated["time"]))
    given_at = np.flatnonzero(pairing.new & np.isnan(pairing.given["time"]))
    rated = keys_of(pairing.rated[rated_at], *_CONTENT)
    given = keys_of(pairing.given[given_at], *_CONTENT)
    alike = np.isin(_with_occurrence(given), _with_occurrence(rated))
    if not alike.any():
        return
    tail = _longest_tail_within(rated, given)
    if tail == len(rated) or (alike.sum() == len(rated) and _share_a_run(rated, given)):
        pairing.pair(*_CONTENT)
        return
    if places := _overlap_at_start(rated[len(rated) - tail :].tolist(), given.tolist()):
        run, late = rated[-len(places) :], places[-1] + 1 - len(places)
        log_p = _log_probability(run, rated) + math.log(math.comb(len(run) + late, late))
        if len(run) > 1 and log_p < _LOG_SIGNIFICANCE:
            pairing.missing[rated_at[-len(run) :]] = pairing.new[given_at[places]] = False
            return
    elif not _share_a_run(rated, given):
        return
    raise InputError(
        "some of these matches look like rated ones, and without times or stable ids it cannot be "
        f"told whether they are rematches; {_REMEDY}"
    )


def _longest_tail_within(rated: Array, given: Array) -> int:
    """How many of the last rated matches the history has in the same order, with any between."""
    backwards, count = iter(given[::-1].tolist()), 0
    for key in rated[::-1].tolist():
        if key not in backwards:  # this uses the iterator up to the key
            break
        count += 1
    return count


def _overlap_at_start(tail: list[int], given: list[int]) -> list[int]:
    """The places of the longest end of `tail` with which the history begins, late matches aside."""
    for start in range(len(tail)):
        places: list[int] = []
        for at, key in enumerate(given):
            if key == tail[start + len(places)]:
                places.append(at)
            elif at - len(places) > len(places) // _MATCHES_PER_LATE_ONE:
                break
            if start + len(places) == len(tail):
                if len(places) > 1 or not at:
                    return places
                break
    return []


def _log_probability(run: Array, rated: Array) -> float:
    """The probability of these matches in a row, if each were drawn from the rated ones."""
    keys, counts = np.unique(rated, return_counts=True)
    return float(np.log(counts[np.searchsorted(keys, run)] / len(rated)).sum())


def _share_a_run(rated: Array, given: Array) -> bool:
    """Whether both have a run of matches that is too long for coincidence, by w-shingling."""
    shares = np.unique(rated, return_counts=True)[1] / len(rated)
    if len(shares) == 1:
        return False
    width = math.ceil(
        (_LOG_SIGNIFICANCE - math.log(len(rated) * len(given))) / math.log(shares @ shares)
    )
    if width > min(len(rated), len(given)):
        return False
    return bool(np.isin(_shingles(given, width), _shingles(rated, width)).any())


def _shingles(keys: Array, width: int) -> Array:
    """A number for each run of `width` keys, in whatever order they come."""
    sums = np.cumsum(np.append(np.uint64(0), keys))
    return np.asarray(sums[width:] - sums[:-width])


def _with_occurrence(keys: Array) -> Array:
    """Adds to each key how often it came before, so that equal keys pair off one to one."""
    order, places = np.argsort(keys, kind="stable"), np.arange(len(keys), dtype=np.uint64)
    in_order, numbered = keys[order], np.empty_like(keys)
    first = np.maximum.accumulate(places * (in_order != np.roll(in_order, 1)))
    numbered[order] = in_order + places - first
    return numbered


def _with_untracked(overlap: Overlap, state: RatingState, history: History) -> Overlap:
    """Of matches without fingerprints, only the last one and each player's games are known."""
    untracked, times = state.untracked, history.matches["time"]
    last_times = _player_field(state, history, "last_time", -np.inf)
    if not state.beliefs.player_modes_used[0]:  # the baselines keep no times
        last_times[last_times > -np.inf] = np.nan
    starts = history.teams["first_row"][history.matches["first_team"]]
    idle_since = np.fmin.reduceat(last_times[history.rows["player"]], starts)
    surely_new = (times > untracked.last_time) | (times > idle_since) | np.isneginf(idle_since)
    ambiguous = overlap.new & ~surely_new
    if not ambiguous.any():
        return overlap._replace(whole=False)

    place = _place_of_last(state, history, ambiguous)
    if place is not None:
        old = ambiguous & (np.arange(len(history)) <= place)
        if (
            overlap.whole
            and old.sum() >= untracked.matches
            and _has_all_games(state, history, old | ~overlap.new)
        ):
            return overlap._replace(new=overlap.new & ~old)
    elif not (times[ambiguous] < untracked.last_time).any():
        # Any export that overlaps would hold the last match, perhaps under another row number.
        last = untracked.last_match
        lookalikes = (
            last_match_of(history, at).players for at in np.flatnonzero(ambiguous).tolist()
        )
        stable_ids = last and last.id and not _has_row_numbers(history)
        if (
            not last
            or (stable_ids and last.id not in history.match_ids)
            or last.players not in lookalikes
        ):
            return overlap._replace(whole=False)
    raise InputError(
        f"the saved ratings do not list all their matches, so it cannot be told whether "
        f"{ambiguous.sum():,} of these were rated; {_REMEDY}"
    )


def _place_of_last(state: RatingState, history: History, among: Array) -> int | None:
    """Where the last untracked match is: known by its players, with its time or else its id."""
    last, last_time = state.untracked.last_match, state.untracked.last_time
    if last is None:
        return None
    places = np.flatnonzero(among & (history.matches["time"] == last_time)).tolist()
    named = [at for at in np.flatnonzero(among).tolist() if history.match_ids[at] == last.id]
    if not _has_row_numbers(history) and _id_pattern(history.match_ids[-1]) == _id_pattern(last.id):
        places = []
    alike = [at for at in (*named, *places) if last_match_of(history, at).players == last.players]
    # A late match may have moved it down, and a rematch may follow it.
    enough = np.cumsum(among) >= state.untracked.matches
    return next((at for at in alike if enough[at]), alike[0] if alike else None)


def _has_all_games(state: RatingState, history: History, among: Array) -> bool:
    """Whether everybody has as many games in these matches as in the ratings."""
    sizes = np.add.reduceat(history.teams["size"], history.matches["first_team"])
    players = history.rows["player"][np.repeat(among, sizes)]
    games = np.bincount(players, minlength=len(history.names.players))
    covered = np.minimum(games, _player_field(state, history, "games", 0))
    return bool(covered.sum() == state.beliefs.players["games"].sum())


def _player_field(state: RatingState, history: History, field: str, unrated: float) -> Array:
    """A field of the record of each of the history's players."""
    slots = np.array([state.players.find(player) for player in history.names.players])
    values, rated = np.full(len(slots), float(unrated)), slots != NOBODY
    rated[rated] = state.beliefs.players["games"][slots[rated]] > 0
    values[rated] = state.beliefs.players[field][slots[rated]]
    return values
