"""How strong each player of a group is in a fight, from a list, a table, a history or ratings."""

from collections.abc import Callable, Mapping

import numpy as np

from tossup.core.errors import InputError, suggest
from tossup.core.history import History
from tossup.core.text import spelt_as_known, split_list
from tossup.datasets.histories import read_history
from tossup.handicap.engine.advice import strength_of
from tossup.handicap.files.scoreboards import read_group
from tossup.rating.engine.ratings import Ratings
from tossup.rating.files.saved_ratings import holds_ratings, load_ratings
from tossup.storage.sources import Source

_MIN_RATING = 200  # a skill column that stays below this holds no ratings
_MAX_STRENGTH = 1e9


def strengths_of(
    source: Source | None,
    players: str | None,
    strengths: str | None,
    columns: Mapping[str, str],
    tell: Callable[[str], None],
) -> dict[str, float]:
    """`players` and `strengths` are lists as typed."""
    if strengths:
        items = (item.rpartition("=") for item in split_list(strengths))
        return _checked(
            {name.strip() or f"Player {at}": _number(n) for at, (name, _, n) in enumerate(items, 1)}
        )
    known = _in_file(source, columns, tell) if source else {}
    if not players:
        return known
    chosen, typed = {}, {}
    for item in split_list(players):
        name, equals, number = item.rpartition("=")
        if equals:
            typed[name.strip()] = _number(number)
        elif (name := spelt_as_known([item], known)[item]) in known:
            chosen[name] = known[name]
        else:
            hint = suggest(item, known) if known else f"write {item}=1600, or give a history"
            raise InputError(f"--players: {item!r} has no skill; {hint}")
    return chosen | _from_skills(typed, tell)


def _in_file(
    source: Source, columns: Mapping[str, str], tell: Callable[[str], None]
) -> dict[str, float]:
    if source == "-":
        raise InputError("give the group as a file, not on standard input")
    if holds_ratings(source):
        return _from_ratings(load_ratings(source))
    if listed := read_group(source, columns):
        column, numbers = listed
        return _checked(numbers) if column == "strength" else _from_skills(numbers, tell)
    history, ratings = read_history(source, columns=columns), Ratings()
    if ratios := _kills_over_deaths(history):
        tell("Each player's strength is their kills over their deaths in the history.")
        return ratios
    ratings.replay(history)
    return _from_ratings(ratings)


def _kills_over_deaths(history: History) -> dict[str, float] | None:
    """They say more about single fights than a rating does. None unless every player has them."""
    if not {"kills", "deaths"} <= set(names := list(history.names.stats)):
        return None
    counts = history.stats[:, [names.index("kills"), names.index("deaths")]]
    known, players = ~np.isnan(counts).any(axis=1), history.names.players
    who = history.rows["player"][known]
    if len(np.unique(who)) < len(players):
        return None
    kills, deaths = (np.bincount(who, part).clip(min=0) + 1 for part in counts[known].T)
    return dict(zip(players, (kills / deaths).tolist(), strict=True))


def _from_ratings(ratings: Ratings) -> dict[str, float]:
    return {player: strength_of(ratings[player].skill) for player in ratings}


def _from_skills(skills: Mapping[str, float], tell: Callable[[str], None]) -> dict[str, float]:
    if skills and 0 < min(skills.values()) <= max(skills.values()) < _MIN_RATING:
        tell("These skills are far below a rating's 1500, so they are read as strengths.")
        return _checked(skills)
    return {player: strength_of(skill) for player, skill in skills.items()}


def _checked(strengths: Mapping[str, float]) -> dict[str, float]:
    for player, strength in strengths.items():
        if not 1 / _MAX_STRENGTH <= strength <= _MAX_STRENGTH:
            raise InputError(
                f"the strength of {player} must be above 0, and {_MAX_STRENGTH:g} at most"
            )
    return dict(strengths)


def _number(text: str) -> float:
    try:
        if np.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise InputError(f"{text!r:.60} is not a number")
