"""The lines of a Quake 3 family log, and the names in them.

An event counts only at the start of a line, so that neither chat nor a name can pose as one.
"""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from tossup.games.quakec import MARK

MAX_LINE_BYTES = 8192
SCORES = "Tossup"  # the kind of the lines that the QuakeC module prints

# What consoles and wrappers put first: a prompt, a date, epoch seconds. Then the game's clock.
_START = re.compile(
    r"[\x08\] |]*(?:\[(?P<date>\d{4}-\d\d-\d\d[ T][\d:.+Z-]{5,21})\] ?)?"
    r"(?:(?P<epoch>\d{9,10})(?:\.\d{1,9})?(?:[ |\t]+|: *(?=\d+:\d)))?[\x08\] |]*"
    # The clock has room for seven characters, so from minute 10000 it loses its last digit.
    r"(?:(?P<minutes>\d{1,7}):(?P<seconds>[0-5]\d?) ?)?",
    re.ASCII,
)
_EVENT = re.compile(r"([A-Za-z_]{2,24}): ?(.*)", re.ASCII | re.DOTALL)
_SPLICED_START = re.compile(r"(\d{1,7}):([0-5]\d) ?InitGame: (\\.*)", re.ASCII | re.DOTALL)
_NOT_TYPED = {
    "Kill",
    "Item",
    "Award",
    "Hit",
    "PlayerScore",
    "score",
    "ClientBegin",
    "ClientConnect",
}
_CHAT_ON_A_CONSOLE = "\x19:"
_COLOURS = re.compile(r"\^{2,}(\d)\1?|\^[0-9A-Za-z]", re.ASCII)
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff]")
_LONGEST_NAME = 64


class Line(NamedTuple):
    kind: str
    rest: str
    clock: int | None  # the game's seconds
    time: float | None  # Unix seconds, where a wrapper gives them


def parse_line(raw: bytes) -> Line | None:
    if len(raw) > MAX_LINE_BYTES:
        return None
    text = _decoded(raw).rstrip("\r\n").lstrip("\ufeff\0")
    start = _START.match(text)
    assert start  # all of it is optional
    body, time = text[start.end() :], _time(start)
    clock = None
    if start["minutes"]:
        clock = int(start["minutes"]) * 60 + int(start["seconds"].ljust(2, "0"))
    if body.startswith(MARK) and clock is None:
        return Line(SCORES, _plain_quake(raw.partition(MARK.encode())[2]), None, time)
    event = _EVENT.fullmatch(body)
    if _CHAT_ON_A_CONSOLE in body:
        return None
    # After a crash the next run's first line follows what there was of the last one.
    cut_short = clock is not None and (not event or event[1] in _NOT_TYPED)
    if cut_short and (spliced := _SPLICED_START.search(body)):
        return Line("InitGame", spliced[3], int(spliced[1]) * 60 + int(spliced[2]), time)
    return Line(event[1], event[2], clock, time) if event and event[1] != SCORES else None


def clean_name(name: str) -> str:
    """Without colours, control characters or loose spaces."""
    return " ".join(_UNSEEN.sub("", _COLOURS.sub("", name[: 4 * _LONGEST_NAME])).split())[
        :_LONGEST_NAME
    ].strip()


def settings_in(text: str) -> dict[str, str]:
    """From key\\value\\key\\value."""
    parts = text.removeprefix("\\").split("\\")
    return dict(zip(map(str.lower, parts[::2]), parts[1::2], strict=False))


def time_in(text: str) -> float | None:
    """The server's own time, taken as UTC."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    moment = moment.replace(tzinfo=moment.tzinfo or UTC)
    return moment.timestamp() if 1990 <= moment.year <= 2200 else None


def _time(start: re.Match[str]) -> float | None:
    if start["epoch"]:
        return float(start["epoch"]) if int(start["epoch"]) < 7e9 else None
    return time_in(start["date"]) if start["date"] else None


def _decoded(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def _plain_quake(raw: bytes) -> str:
    """In Quake's own alphabet the top bit only colours a letter."""
    try:
        return raw.decode().rstrip("\r\n")
    except UnicodeDecodeError:
        return bytes(byte & 0x7F for byte in raw.rstrip(b"\r\n")).decode()
