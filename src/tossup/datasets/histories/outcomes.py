"""The ways in which people write who won, read as ranks."""

import math
import re
from collections.abc import Sequence

from tossup.storage.tables.table import NO, YES

WON, DREW, LOST = 1.0, 1.5, 2.0
LAST = 1e6  # for one who did not finish
UNREADABLE = -math.inf
DRAWS = ("draw", "drew", "drawn", "d", "tie", "tied", "t", "stalemate", "unentschieden", "empate")

_WORDS = {
    **dict.fromkeys(("dnf", "dq", "dsq", "ret", "retired", "disqualified"), LAST),
    **dict.fromkeys(("win", "won", "w", "wins", "winner", "victory", "v", "sieg"), WON),
    **dict.fromkeys(DRAWS, DREW),
    **dict.fromkeys(("loss", "lost", "lose", "l", "loses", "loser", "defeat", "niederlage"), LOST),
}
_WITH_SCORE = re.compile(r"(?<=[a-z])[ ,(]+\d+ ?[-:] ?\d+\)?$")  # as in W 13-7
_NUMBER = re.compile(r"[#t=]?(-?\d{1,9}(?:[.,]\d+)?(?:e\+0\d)?)(?:st|nd|rd|th|\.)?")


def read_ranks(cells: Sequence[str]) -> list[float]:
    """The rank for each of a column's different cells, or UNREADABLE."""
    words = [_WITH_SCORE.sub("", cell.casefold()) for cell in cells]
    numbers = _numbers(words)
    if counts_wins(cells):  # 1 won, 0.5 drew and 0 lost; or 1, 0 and -1
        least = min(0.0, *numbers.values())
        numbers = {word: LOST - (n - least) / (1 - least) for word, n in numbers.items()}
    flags = {**dict.fromkeys(YES, WON), **dict.fromkeys(NO, LOST)}
    ranks = flags | _WORDS | ({"t": WON} if "f" in words else {}) | numbers
    if {"v", "d"} <= set(words) and "l" not in words:  # victory and defeat
        ranks["d"] = LOST
    return [ranks.get(word, UNREADABLE) for word in words]


def counts_wins(cells: Sequence[str]) -> bool:
    """Whether the numbers look like 1 for a win and less for anything else."""
    numbers = set(_numbers([cell.casefold() for cell in cells]).values())
    return bool(numbers - {1}) and numbers <= {1, 0.5, 0, -1}


def _numbers(words: Sequence[str]) -> dict[str, float]:
    found = ((word, _NUMBER.fullmatch(word)) for word in words)
    return {word: float(number[1].replace(",", ".")) for word, number in found if number}
