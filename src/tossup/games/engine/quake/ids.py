"""The ids of games in Quake logs. Histories hold them, so nothing that they hash may change."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tossup.games.engine.quake.lines import SCORES, LogLine

_FEW_TURNS = 12  # changes of killer, victim or weapon, which two games may well share


class Kill(NamedTuple):
    by: int
    of: int
    cause: str
    clock: int
    plain: bool  # nothing follows the cause on its line


def hashed_text(line: LogLine) -> str:
    """What an id hashes for the rest of a line. It is never shown, and ignores the encoding."""
    is_utf_8 = line.raw.decode(errors="ignore").encode() == line.raw
    if line.kind == SCORES:
        return (line.raw if is_utf_8 else bytes(byte & 0x7F for byte in line.raw)).decode()
    text = line.raw.decode("utf-8" if is_utf_8 else "latin-1")
    return text.partition(f"{line.kind}:")[2].removeprefix(" ")


def game_id(
    map_name: str | None, stamp: str | None, names: Mapping[int, str], kills: Sequence[Kill]
) -> str:
    """A console shows no clock, so it counts only where nothing else tells two games apart."""
    deaths = [(kill.by, kill.of, kill.cause) for kill in kills]
    fought = {slot for kill in kills for slot in (kill.by, kill.of)} or set(names)
    fighters = [names[slot] for slot in sorted(fought & names.keys())]
    turns = sum(one != other for one, other in pairwise(deaths))
    clocks = [kill.clock for kill in kills] if turns < _FEW_TURNS and not stamp else ()
    return text_id(ascii((map_name, stamp, fighters, deaths, clocks)))


def text_id(text: str) -> str:
    return f"q{hashlib.sha256(text.encode()).hexdigest()[:14]}"
