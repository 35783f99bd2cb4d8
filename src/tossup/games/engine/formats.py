"""Recognises a game's file by its content, and gives it to the right reader."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from typing import Any

from tossup.core.errors import InputError
from tossup.games.engine.match_reports.ktx import xml_documents
from tossup.games.engine.match_reports.reader import Reports
from tossup.games.engine.quake.logs import LogReader
from tossup.games.engine.records import Game, Omissions
from tossup.games.engine.valve.lines import LINE_START
from tossup.games.engine.valve.logs import valve_games

MAX_REPORT_MIB = 256  # they are read whole, unlike logs

_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')
_KTX_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<match ")
_VALVE_LINE = re.compile(b"^" + LINE_START.pattern.encode(), re.MULTILINE)
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
_QUAKE_START = b"InitGame: \\"
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")


class GameFiles:
    """Reads one file after another. `reports` gives its games last, as one may span files."""

    def __init__(self, encoding: str | None) -> None:
        self.omissions, self.reports = Omissions(), Reports()
        self._encoding = encoding

    def read(self, blocks: Iterator[bytes], name: str) -> Iterator[Game | str]:
        """The games of a log, or for each, why it is left out."""
        head = next(blocks, b"")
        if b"\n" not in head:  # elsewhere a carriage return may be chat that poses as a new line
            head, blocks = head.replace(b"\r", b"\n"), (b.replace(b"\r", b"\n") for b in blocks)
        blocks = chain([head], blocks)
        if _KTX_XML.match(head):
            self._take_reports(xml_documents(_whole(blocks, name)), name)
        elif _JSON.match(head):
            text = _whole(blocks, name).decode(self._encoding or "utf-8", "surrogateescape")
            self._take_reports(self._json_documents(text, name), name)
        elif _is_valve(head):
            yield from valve_games(blocks, self._encoding, self.omissions)
        elif not (yield from self._quake_games(blocks)):
            if head.startswith(_UTF_16):
                raise InputError(f"{name} is in UTF-16, which no server writes; save it as UTF-8")
            raise _no_game(name)

    def _quake_games(self, blocks: Iterable[bytes]) -> Generator[Game, None, bool]:
        """It returns whether this is a Quake log at all."""
        reader, found = LogReader(self._encoding), False
        for game in chain(chain.from_iterable(map(reader.feed, blocks)), reader.close()):
            found = True
            yield game
        self.omissions.games += reader.skipped
        self.omissions.lines += reader.damaged
        return bool(found or reader.games_begun or reader.skipped)

    def _take_reports(self, documents: Iterable[Any], name: str) -> None:
        if not sum(map(self.reports.take, documents)):
            raise _no_game(name)

    def _json_documents(self, text: str, name: str) -> Iterator[Any]:
        """One value, or several in a row as in JSON Lines. An array gives its elements."""
        decoder, end = json.JSONDecoder(strict=False), 0
        while (space := _BETWEEN_VALUES.match(text, end)) and space.end() < len(text):
            try:
                value, end = decoder.raw_decode(text, space.end())
            except json.JSONDecodeError as error:
                if end and text.find("\n", space.end()) < 0:  # a last line, still being written
                    self.omissions.lines += 1
                    return
                raise InputError(f"{name}, line {error.lineno}: bad JSON: {error.msg}") from None
            except (RecursionError, ValueError):
                raise InputError(
                    f"{name} is nested too deeply, or has a number that is too long"
                ) from None
            yield from value if isinstance(value, list) else [value]


def checked_encoding(encoding: str | None) -> str | None:
    """Servers write their own words in ASCII, so only an encoding that agrees with it can fit."""
    plain = bytes(range(128))
    try:
        if encoding is None or plain.decode(encoding) == plain.decode():
            return encoding
    except (LookupError, ValueError):
        pass
    raise InputError(f"--encoding takes one such as latin-1, cp1251 or shift_jis, not {encoding!r}")


def _is_valve(head: bytes) -> bool:
    """The first line of either kind decides, since chat may quote the other kind."""
    return bool(_VALVE_LINE.search(head.partition(_QUAKE_START)[0]))


def _whole(blocks: Iterable[bytes], name: str) -> bytearray:
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > MAX_REPORT_MIB << 20:
            raise InputError(f"{name} is larger than the limit of {MAX_REPORT_MIB} MiB for reports")
    return content


def _no_game(name: str) -> InputError:
    return InputError(
        f"{name} holds no game. Give a server's log of Quake 3, OpenArena, Urban Terror, "
        "Counter-Strike or Team Fortress 2, the statistics of KTX or Quake Live, or the console's "
        "output of a server with Tossup's QuakeC module"
    )
