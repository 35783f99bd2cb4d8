"""The lines of the HL log standard: a time, who acted, and what they did."""

import re
from functools import lru_cache
from typing import NamedTuple

from tossup.games.engine.records import time_in

MAX_LINE_BYTES = 8192

# Before the time may come a container's own time, or the header of a log packet.
LINE_START = re.compile(
    r"(?:\[?\d{4}-\d\d-\d\d[T ][\d:.+Z-]{5,30}\]? )?[^ -~\n]{0,8}(?:log |R|S\d{1,20})?(?:L )?"
    r"(\d\d?/\d\d?/\d{4} - \d\d:\d\d:\d\d)(?:\.\d{1,6})?(?::| -) ",
    re.ASCII,
)
# "name<slot><Steam id><side>", and in some games a position. A name may hold quotes and brackets,
# but never reaches past the end of another player's tag.
_ACTOR = re.compile(
    r'"((?:(?!>" ).){0,128}?)<-?\d{1,9}><([^<>"]{0,40})>(?:<([^<>"]{0,24})>)?"'
    r"(?: \[[-\d. ]{5,60}\])?(?: |$)",
    re.ASCII,
)
_CHAT = ('>" say "', '>" say_team "')
_SIDES = {"CT": "CT", "TERRORIST": "T", "T": "T", "RED": "red", "BLUE": "blue", "BLU": "blue"}


class Actor(NamedTuple):
    name: str
    steam_id: str  # or a word such as BOT
    team: str | None  # None where the line does not say


def event_in(line: str) -> tuple[float | None, str]:
    """A line's time, if it has one, and the rest. Chat is dropped, as it may pose as anything."""
    if _CHAT[0] in line or _CHAT[1] in line:
        return None, ""
    if not (start := LINE_START.match(line)):
        return None, line
    return _time(start[1]), line[start.end() :].rstrip("\r\0 ")


def actor_in(text: str) -> tuple[Actor | None, str]:
    """The player with whom the text begins, and the rest."""
    found = _ACTOR.match(text)
    return (Actor(*found.groups()), text[found.end() :]) if found else (None, text)


def side_of(team: str | None) -> str | None:
    """None for spectators and the unassigned."""
    return _SIDES.get((team or "").upper())


@lru_cache(maxsize=1)  # many lines share a second
def _time(stamp: str) -> float | None:
    date, _, time = stamp.partition(" - ")
    month, day, year = date.split("/")
    return time_in(f"{year}-{month:0>2}-{day:0>2} {time}")
