"""The sides that headers name where a row holds a match, as in red_score and team1_player2."""

import re
from functools import lru_cache
from typing import NamedTuple

from tossup.core.history import STAT
from tossup.datasets.histories.columns import ALIASES, IDS, QUALIFIERS
from tossup.storage.tables.headers import Vocabulary, words_of

WINNER, LOSER, OPPONENT = "winner", "loser", "opponent"
BY_OUTCOME, BY_NUMBER, BY_LETTER, BY_PLACE = "outcome", "number", "letter", "place"
_COLOURS = ("red", "blue", "orange", "green", "yellow", "purple", "white", "black")
_SIDES = {  # each word's family, and its side there
    **{word: ("colour", word) for word in _COLOURS},
    **{word: ("venue", word) for word in ("home", "away", "visitor")},
    **{word: ("hand", word) for word in ("left", "right")},
    **{word: ("faction", word) for word in ("allies", "axis", "radiant", "dire", "alpha", "bravo")},
    **{word: ("challenge", word) for word in ("challenger", "challenged", "challengee")},
    "blu": ("colour", "blue"),
    "defender": ("challenge", "defender"),
}
_NUMBERS = {
    **{word: str(n) for n, word in enumerate(("one", "two", "three", "four", "five", "six"), 1)},
    **{letter: str(n) for n, letter in enumerate("abcd", 1)},
}
_ORDINALS = {w: str(n) for n, w in enumerate(("first", "second", "third", "fourth", "fifth"), 1)}
_ORDINAL_ENDS = {"st", "nd", "rd", "th"}
_OTHER_SIDES = {
    **dict.fromkeys(("winner", "winners", "winning", "win", "won", "w"), (BY_OUTCOME, WINNER)),
    **dict.fromkeys(("loser", "losers", "losing", "looser", "l"), (BY_OUTCOME, LOSER)),
    **dict.fromkeys(("lose", "loss", "lost"), (BY_OUTCOME, LOSER)),
    **dict.fromkeys(("opponent", "opponents", "opp", "enemy", "vs"), (OPPONENT, OPPONENT)),
    **{word: ("round", word) for word in ("ct", "terrorists", "attackers", "defenders")},
    "gewinner": (BY_OUTCOME, WINNER),
    "verlierer": (BY_OUTCOME, LOSER),
    "t": ("round", "terrorists"),
}
SEATS = {
    *("offense", "offence", "off", "attack", "att", "attacker", "striker", "forward", "front"),
    *("defense", "defence", "def", "defender", "goalie", "keeper", "back", "captain", "partner"),
    *("teammate", "top", "jungle", "mid", "bot", "adc", "support", "tank", "dps", "healer"),
}
TEAM_WORDS, PLAYER_WORDS = {"team", "side", "t"}, {"player", "players", "p", "user", "spieler"}
_GLUED = re.compile(
    "(team|player|score|{})(.+)".format("|".join(w for w in (*_SIDES, WINNER, LOSER) if w != "blu"))
)

# Beside a side's mark, a few more words are clear.
_MORE = {
    "skill": ("elo", "rating", "mmr"),
    "team_score": (*ALIASES["team_score"], "rounds", "sets", "wins"),
}
_FIELDS = Vocabulary(ALIASES | _MORE, [STAT], qualifiers=QUALIFIERS)


class Marked(NamedTuple):
    """What a header says: team1_player2_kills is the kills of seat 2 on side 1, by number."""

    family: str
    side: str
    seat: str
    field: str | None  # ours, or "id", "name" or "team" for who it is; None if it is not known


@lru_cache(maxsize=4096)
def marked(header: str) -> Marked | None:
    words = [part for word in words_of(header) for part in _parts_of(word)]
    words = ["second"] if words == ["runner", "up"] else words
    # Neither a date nor a figure names a side.
    if all(map(str.isdigit, words)) or any(word.isdigit() and len(word) > 3 for word in words):
        return None
    if not (found := _side_among(words)):
        return None
    at, family, side = found
    of_team = "team" in words or "t" in words[:at]
    others = [word for word in (*words[:at], *words[at + 1 :]) if word not in _ORDINAL_ENDS]
    seats = [_NUMBERS.get(w, w) for w in others if w.isdigit() or w in _NUMBERS or w in SEATS]
    rest = [w for w in others if not (w.isdigit() or w in _NUMBERS or w in SEATS)]
    of_player = bool(seats) or not PLAYER_WORDS.isdisjoint(rest)
    what = "_".join(w for w in rest if w not in TEAM_WORDS and w not in PLAYER_WORDS)
    if family == BY_PLACE and what == "place":
        what = ""
    field = _FIELDS.meaning(what) if what else "name"
    if what in IDS or field == "id":
        field = "id"
    elif field in ("player", "players"):
        field = "name"
    elif field in ("winner", "won"):
        field = "won"
    # team1 names a team and player1_team a player's team, but team1_player names a player.
    names_team = not of_player or (words[-1] == "team" and family in (BY_NUMBER, BY_LETTER))
    if field in ("id", "name") and of_team and names_team and what not in ALIASES["players"]:
        field = "team"
    return Marked(family, side, "_".join(seats), field)


def side_named(text: str) -> str | None:
    """The side that a cell names: "Team A" and "p1" are side 1, and "Red wins" is red."""
    text = re.sub(r"(?i)\s+wins?$", "", text)
    found = marked("team " + text.removesuffix(".0") if text[:1].isdigit() else text)
    return (
        found.side if found and found.field in ("name", "team", "won") and not found.seat else None
    )


def _parts_of(word: str) -> list[str]:
    """team1, playerone and redscore are two words each."""
    glued = _GLUED.fullmatch(word)
    known = (_NUMBERS, _SIDES, ("team", "player", "score", "name", "id"))
    if glued and any(glued[2] in words for words in known):
        return list(glued.groups())
    return re.findall(r"\d+|\D+", word)


def _side_among(words: list[str]) -> tuple[int, str, str] | None:
    """A side's own name counts first, then a team's number, and then whichever mark comes first."""
    numbers = {at: _NUMBERS.get(w, w) for at, w in enumerate(words) if w.isdigit() or w in _NUMBERS}
    for at, word in enumerate(words):
        if word in _SIDES and not (word in SEATS and len(words) > 1):
            return at, *_SIDES[word]
    for at, number in numbers.items():
        if (
            at
            and words[at - 1] in TEAM_WORDS
            and words[0] not in ("winning", "losing", WINNER, LOSER)
        ):
            return at, *_numbered(words[at], number)
    for at, word in enumerate(words):
        if word in _ORDINALS or (word.isdigit() and _ORDINAL_ENDS & {*words[at + 1 : at + 2]}):
            of_a_seat = not (PLAYER_WORDS | TEAM_WORDS).isdisjoint(words) and "place" not in words
            return at, BY_NUMBER if of_a_seat else BY_PLACE, _ORDINALS.get(word, word)
        if at in numbers:
            return at, *_numbered(word, numbers[at])
        if word in _OTHER_SIDES:
            return at, *_OTHER_SIDES[word]
    return None


def _numbered(word: str, number: str) -> tuple[str, str]:
    """Letters are a family of their own, since beside p1 and p2, c1 is no third side."""
    return BY_LETTER if len(word) == 1 and word.isalpha() else BY_NUMBER, number.lstrip("0") or "0"
