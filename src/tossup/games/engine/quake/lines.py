"""The lines of a Quake 3 family log.

An event counts only at the start of a line, so that neither chat nor a name can pose as one.
"""

import re
from typing import NamedTuple

from tossup.games.engine.names import QUAKE_ALPHABET
from tossup.games.engine.records import time_in
from tossup.handicap.engine.rules import MARK

MAX_LINE_BYTES = 8192
SCORES = "Tossup"  # the kind of the lines that the QuakeC module prints

# What consoles and wrappers put first: a prompt, a date, epoch seconds. Then the game's clock.
_START = re.compile(
    r"[\x08\] |]*(?:\[(?P<date>\d{4}-\d\d-\d\d[ T][\d:.+Z-]{5,21})\] ?)?"
    r"(?:(?P<epoch>\d{9,10})(?:\.\d{1,9})?(?:[ |\t]+|: *(?=\d+:\d)))?[\x08\] |]*"
    # The clock has room for seven characters, so from minute 10000 it loses its last digit.
    r"(?:(?P<minutes>\d{1,7}):(?P<seconds>[0-5]\d?) ?|(?P<decimal>\d{1,8})\.\d{1,3}[ \t]+)?",
    re.ASCII,
)
_EVENT = re.compile(r"([A-Za-z_]{2,24}): ?(.*)", re.ASCII | re.DOTALL)
_SPLICED_START = re.compile(
    r"(?:(?P<minutes>\d{1,7}):(?P<seconds>[0-5]\d) ?|(?P<decimal>\d{1,8})\.\d )"
    r"InitGame: (?P<settings>\\.*)",
    re.ASCII | re.DOTALL,
)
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


class LogLine(NamedTuple):
    kind: str
    rest: str
    raw: bytes
    clock: int | None  # the game's seconds
    time: float | None  # Unix seconds, where a wrapper gives them
    decimal_clock: bool = False  # as OSP writes it


def parse_line(raw: bytes, encoding: str | None = None) -> LogLine | None:
    """Without an encoding, Quake 3's text is UTF-8 and Quake's is in its own alphabet."""
    if len(raw) > MAX_LINE_BYTES:
        return None
    raw = raw.rstrip(b"\r\n")
    text = raw.decode(encoding or "utf-8", "surrogateescape").lstrip("\ufeff\0")
    start = _START.match(text)
    assert start  # all of it is optional
    body, clock, time = text[start.end() :], _clock(start), _time(start)
    if body.startswith(MARK) and clock is None:
        own = raw.partition(MARK.encode())[2]
        rest = body[len(MARK) :] if encoding else "".join(QUAKE_ALPHABET[byte] for byte in own)
        return LogLine(SCORES, rest, own, None, time)
    event = _EVENT.fullmatch(body)
    if _CHAT_ON_A_CONSOLE in body:
        return None
    # After a crash the next run's first line follows what there was of the last one.
    cut_short = clock is not None and (not event or event[1] in _NOT_TYPED)
    if cut_short and (new := _SPLICED_START.search(body)):
        return LogLine("InitGame", new["settings"], raw, _clock(new), time, bool(new["decimal"]))
    if not event or event[1] == SCORES:
        return None
    return LogLine(event[1], event[2], raw, clock, time, bool(start["decimal"]))


def settings_in(text: str) -> dict[str, str]:
    """From key\\value\\key\\value."""
    parts = text.removeprefix("\\").split("\\")
    return dict(zip(map(str.lower, parts[::2]), parts[1::2], strict=False))


def _clock(found: re.Match[str]) -> int | None:
    if found["minutes"]:
        return int(found["minutes"]) * 60 + int(found["seconds"].ljust(2, "0"))
    return int(found["decimal"]) if found["decimal"] else None


def _time(start: re.Match[str]) -> float | None:
    if start["epoch"]:
        return float(start["epoch"]) if int(start["epoch"]) < 7e9 else None
    return time_in(start["date"]) if start["date"] else None
